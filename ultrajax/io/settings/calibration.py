"""`calibration.csv`: the settings that were clicked in `ultrajax review`, in the form of `--recordings`."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float

from ultrajax.io.identity import digest
from ultrajax.io.output.atomic import replacing
from ultrajax.io.settings.values import Settings
from ultrajax.io.tables.by_recording import RecordingRecords
from ultrajax.io.tables.reading import is_missing

TRACES = ("palate", "bite_plane")  # Their cells name files.
_COLUMNS = ("recording", "mm_per_px", "apex", *TRACES)


class Calibration:
    """The table in a folder of contours. There may be none.

    Raises:
        InputError: If it is at fault.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "calibration.csv"
        self._table = RecordingRecords(self.path, _COLUMNS)

    @property
    def version(self) -> str:
        """A name that changes with any cell."""
        return digest([[record.cells for record in records] for records in self._table.records.values()])

    def cells(self, recording: str) -> dict[str, str]:
        """Returns those of a recording that are not empty."""
        records = self._table.records.get(recording, [])
        return {key: cell for record in records for key, cell in record.cells.items() if not is_missing(cell)}

    def settings_of(self, recording: str) -> Settings:
        """Returns a recording's settings, without its traces."""
        cells = self.cells(recording)
        return Settings(**Settings.parse(cells, f"{self.path}, row of '{recording}': ").values())

    def settings(self) -> dict[str, Settings]:
        """Returns `settings_of` each recording that has a row."""
        return {recording: self.settings_of(recording) for recording in self._table.records}

    def traces_of(self, recording: str) -> dict[str, str]:
        """Returns the absolute paths of a recording's palate and bite plane, as far as it has them."""
        cells = self.cells(recording)
        return {kind: str(self.path.absolute().parent / cells[kind]) for kind in TRACES if kind in cells}

    def set(self, recordings: Iterable[str], column: str, cell: str) -> None:
        """Saves one cell for each of these recordings."""
        self._table.save({name: [self.cells(name) | {column: cell}] for name in recordings})

    def write_trace(self, kind: str, pixels: Float[np.ndarray, "point 2"]) -> str:
        """Writes a palate or a bite plane to a new file, and returns the cell that names it."""
        folder = self.path.parent
        names = (f"calibration/{kind}_{number}.csv" for number in itertools.count(1))
        name = next(name for name in names if not (folder / name).exists())
        with replacing(folder / name, is_precious=True) as path:
            np.savetxt(path, pixels, fmt="%.2f", delimiter=",", header="x,y", comments="")
        return name
