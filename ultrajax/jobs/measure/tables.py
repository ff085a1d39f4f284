"""The four tables of `measure`, while they are being written."""

import contextlib
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.tables.writing import Columns
from ultrajax.jobs.measure import frames, pixel_differences, tokens
from ultrajax.jobs.measure.options import Options


class MeasureTables:
    """Takes rows within a `with` block. Earlier tables stay as they are until `commit`."""

    def __init__(self, out: OutputFolder, options: Options) -> None:
        self._out = out
        self._headers = {
            "measures.csv": frames.header(options),
            "points.csv": tokens.POINT_COLUMNS,
            "timing.csv": tokens.TIMING_COLUMNS,
            "pixel_difference.csv": pixel_differences.COLUMNS,
        }
        self._files = contextlib.ExitStack()
        self._appenders: dict[str, Callable[[Columns], None]] = {}

    def __enter__(self) -> Self:
        for name, header in self._headers.items():
            self._appenders[name] = self._files.enter_context(self._out.table(name, header))
        return self

    def __exit__(self, *error: Any) -> None:
        self._files.__exit__(*error)

    def append(self, name: str, columns: Columns) -> None:
        """Adds rows to the table of this name."""
        self._appenders[name](columns)

    def commit(self) -> None:
        """Puts the tables in place. One with no rows gets its header, so none is left from an earlier run."""
        for name, header in self._headers.items():
            self.append(name, dict.fromkeys(header, np.zeros(0)))
        self._files.close()
