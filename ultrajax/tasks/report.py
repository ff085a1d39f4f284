"""Scores beside their baselines."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas

from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.tables.writing import write_records


@dataclasses.dataclass(frozen=True)
class Report:
    """A model's scores beside those of trivial methods. Printing it gives what the command prints.

    Attributes:
        split: Says what was scored, and how much of it was trained on.
        scores: By method, and then by measure.
        figures: The pictures that were written.

    Example:
        >>> import ultrajax
        >>> scores = {"model": {"frames": 40, "msd_mm": 0.9}, "mean contour": {"frames": 40, "msd_mm": 7.3}}
        >>> print(ultrajax.Report("made-up data", scores))
        Scored on made-up data.
                      frames  msd_mm
        model             40   0.900
        mean contour      40   7.300
    """

    split: str
    scores: Mapping[str, Mapping[str, float]]
    figures: Sequence[Path] = ()

    def to_dataframe(self) -> pandas.DataFrame:
        """Returns the scores, with a row for each method."""
        return pandas.DataFrame(list(self.scores.values()), index=list(self.scores))

    def save(self, out: OutputFolder, name: str = "scores.csv") -> None:
        """Writes the scores as a table, each row of which names the split."""
        rows = [{"method": method, **scores, "split": self.split} for method, scores in self.scores.items()]
        with out.write(name) as path:
            write_records(path, rows)

    def __str__(self) -> str:
        lines = [f"Scored on {self.split}.", self.to_dataframe().to_string(na_rep="", float_format="%.3f")]
        if self.figures:
            lines.append(f"Figures: {', '.join(map(str, self.figures))}")
        return "\n".join(lines)
