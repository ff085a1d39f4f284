"""How many frames and tokens of each label have no shape measures, for `left_out.csv`."""

import collections
import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np
from jaxtyping import Bool, Shaped

from ultrajax.jobs.measure.columns import shared_cells
from ultrajax.jobs.measure.frames import STRETCH_COLUMNS

_COUNTS = ("frames", "frames_left_out", "tokens", "tokens_left_out")
COLUMNS = ("speaker", "session", "label", *_COUNTS, *STRETCH_COLUMNS)

_MOST_TOLD = 5


@dataclasses.dataclass
class LeftOut:
    """Counts by speaker, session and label."""

    _counts: dict[tuple[str, str, str], collections.Counter[str]] = dataclasses.field(
        default_factory=lambda: collections.defaultdict(collections.Counter)
    )
    _cells: dict[tuple[str, str, str], dict[str, str]] = dataclasses.field(default_factory=dict)

    def add(
        self,
        kind: str,
        cells: Mapping[str, str],
        labels: Shaped[np.ndarray, " row"],
        is_left_out: Bool[np.ndarray, " row"],
    ) -> None:
        """Counts the "frames" or the "tokens" of the recording that has these cells."""
        left_out = collections.Counter(labels[is_left_out].tolist())
        for label, count in collections.Counter(labels.tolist()).items():
            key = cells["speaker"], cells["session"], label
            self._counts[key][kind] += count
            self._counts[key][f"{kind}_left_out"] += left_out[label]
            self._cells[key] = shared_cells(cells, self._cells.get(key))

    def rows(self) -> Iterator[dict[str, str]]:
        """Yields the cells of each row."""
        for key, counts in sorted(self._counts.items()):
            yield self._cells[key] | {"label": key[2]} | {name: str(counts[name]) for name in _COUNTS}

    def sentence(self) -> str:
        """Returns the counts of the labels that lost most, or "" if none lost any."""
        totals: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        for (_, _, label), counts in self._counts.items():
            totals[label].update(counts)
        losers = [label for label, of in totals.items() if of["frames_left_out"] or of["tokens_left_out"]]
        losers.sort(key=lambda label: (-totals[label]["tokens_left_out"], -totals[label]["frames_left_out"]))
        told = [_in_words(label, totals[label]) for label in losers[:_MOST_TOLD]]
        if len(losers) > _MOST_TOLD:
            told.append(f"and some of {len(losers) - _MOST_TOLD} more label(s)")
        return "; ".join(told)


def _in_words(label: str, counts: Mapping[str, int]) -> str:
    frames = f"{counts['frames_left_out']} of {counts['frames']}"
    if not label:
        return f"{frames} unlabelled frames"
    tokens = f" and {counts['tokens_left_out']} of {counts['tokens']} tokens" if counts["tokens"] else ""
    return f"{frames} frames{tokens} of '{label}'"
