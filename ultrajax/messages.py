"""What users are told while a job runs."""

import sys
from collections.abc import Iterable, Sequence

import tqdm

MOST_NAMED = 3


def tell(message: str) -> None:
    """Prints a line on stderr that a progress bar does not garble."""
    tqdm.tqdm.write(f"ultrajax: {message}", file=sys.stderr)


def with_progress[Item](recordings: Sequence[Item], title: str) -> Iterable[Item]:
    """Returns the recordings behind a progress bar, which a terminal shows if they take long."""
    return tqdm.tqdm(recordings, title, unit="recording", disable=None, delay=2, leave=False)


def a_few(names: Sequence[str]) -> str:
    """Lists the first few names, and counts the rest."""
    listed = ", ".join(names[:MOST_NAMED])
    if len(names) > MOST_NAMED:
        return f"{listed} and {len(names) - MOST_NAMED} more"
    return listed
