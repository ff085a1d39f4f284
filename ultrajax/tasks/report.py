"""Scores beside their baselines."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.tables.writing import write_records


@dataclasses.dataclass(frozen=True)
class Report:
    split: str
    scores: Mapping[str, Mapping[str, float]]  # By method, then by measure.
    figures: Sequence[str] = ()  # Names in the output folder.

    def save(self, out: OutputFolder, name: str = "scores.csv") -> None:
        with out.write(name) as path:
            rows = [
                {"method": method, **scores, "split": self.split} for method, scores in self.scores.items()
            ]
            write_records(path, rows)

    def __str__(self) -> str:
        measures = list(next(iter(self.scores.values())))
        rows = [["", *measures], *([name, *map(_shown, row.values())] for name, row in self.scores.items())]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows]
        return "\n".join([f"Scored on {self.split}.", *lines])


def _shown(value: float) -> str:
    return str(value) if isinstance(value, int) else "" if math.isnan(value) else f"{value:.3f}"
