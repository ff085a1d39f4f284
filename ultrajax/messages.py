"""What users are told while a job runs."""

import sys
from collections.abc import Sequence

import tqdm

_MOST_NAMED = 3


def tell(message: str) -> None:
    """Prints a line on stderr that a progress bar does not garble."""
    tqdm.tqdm.write(f"ultrajax: {message}", file=sys.stderr)


def a_few(names: Sequence[str]) -> str:
    """Lists the first few names, and counts the rest."""
    listed = ", ".join(names[:_MOST_NAMED])
    if len(names) > _MOST_NAMED:
        return f"{listed} and {len(names) - _MOST_NAMED} more"
    return listed
