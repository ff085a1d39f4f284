"""The tables of `measure`, while they are being written."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.tables.writing import Columns
from ultrajax.jobs.measure import comparisons, frames, left_out, pixel_differences, placing, tokens
from ultrajax.jobs.measure.options import Options


def headers(options: Options) -> dict[str, Sequence[str]]:
    """Returns each table's own headings, by its name."""
    return {
        "measures.csv": frames.header(options),
        "points.csv": tokens.POINT_COLUMNS,
        "timing.csv": tokens.TIMING_COLUMNS,
        "tokens.csv": tokens.TOKEN_COLUMNS,
        "left_out.csv": left_out.COLUMNS,
        "alignment.csv": placing.COLUMNS,
        "differences.csv": comparisons.COLUMNS,
        "pixel_difference.csv": pixel_differences.COLUMNS,
    }


class MeasureTables:
    """Takes rows within a `with` block. Earlier tables stay as they are unless that succeeds.

    Attributes:
        filled: The names of the tables that have rows.
    """

    def __init__(self, out: OutputFolder, options: Options, user_headings: Sequence[str]) -> None:
        self.filled: set[str] = set()
        self._out = out
        self._headers = {name: [*header, *user_headings] for name, header in headers(options).items()}
        self._files = contextlib.ExitStack()
        self._appenders: dict[str, Callable[[Columns], None]] = {}

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as files:
            for name, header in self._headers.items():
                self._appenders[name] = files.enter_context(self._out.table(name, header))
                # One that gets no rows has its header, so none is left from an earlier run.
                self._appenders[name](dict.fromkeys(header, np.zeros(0)))
            self._files = files.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._files.__exit__(*error)

    def append(self, name: str, columns: Columns, cells: Mapping[str, str]) -> None:
        """Adds rows to the table of this name, or one if there are no `columns`. All have these `cells`."""
        count = len(next(iter(columns.values()))) if columns else 1
        self._appenders[name](
            {
                heading: columns[heading] if heading in columns else np.full(count, cells[heading], object)
                for heading in self._headers[name]
            }
        )
        if count:
            self.filled.add(name)
