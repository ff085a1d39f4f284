"""A table that both the user and `ultrajax review` edit. Saving keeps the user's own rows and columns."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io.inputs.names import loose, plain
from ultrajax.io.output.atomic import replacing
from ultrajax.io.tables.reading import column_key, read_records
from ultrajax.io.tables.writing import table_writer


class Record(NamedTuple):
    """One row."""

    where: str  # As a message locates it.
    cells: dict[str, str]  # By `column_key`.


class RecordingRecords:
    """The rows of a table beside `recordings.csv`. A file that is missing or empty has none.

    Args:
        path: The table.
        columns: The keys that it is written with, of which the first is "recording".
        names: Recordings that it may name, beside those of `recordings.csv`.

    Attributes:
        records: The rows of each recording, under its name as we spell it.

    Raises:
        InputError: If the file is at fault.
    """

    def __init__(self, path: Path, columns: Sequence[str], names: Sequence[str] = ()) -> None:
        self.path = path
        self.records: dict[str, list[Record]] = {}
        self._headings = {key: key for key in columns}
        self._names = names
        if not path.exists() or not path.stat().st_size:
            return
        key_of = functools.cache(column_key)
        for where, by_heading in read_records(path, "recording"):
            cells = {key_of(heading): cell for heading, cell in by_heading.items()}
            if not self.records:
                self._headings = dict(zip(cells, by_heading, strict=True)) | self._headings
            if not cells["recording"]:
                raise InputError(f"{where} names no recording. Fill that in, or delete the row.")
            self.records.setdefault(self._spelled(cells["recording"]), []).append(Record(where, cells))

    def save(self, changes: Mapping[str, Sequence[Mapping[str, str]]]) -> None:
        """Writes the table with these rows in place of each recording's. If that fails, nothing changes."""
        records = self.records | {
            name: [Record(str(self.path), {**cells, "recording": name}) for cells in rows]
            for name, rows in changes.items()
        }
        rows = [record.cells for own in records.values() for record in own]
        columns = {
            heading: np.array([cells.get(key, "") for cells in rows], object)
            for key, heading in self._headings.items()
        }
        with replacing(self.path, is_precious=True) as path, table_writer(path, list(columns)) as append:
            append(columns)
        self.records = records

    def _spelled(self, cell: str) -> str:
        """Undoes a change of letter case, and a spreadsheet's turning of 001 into 1."""
        name = cell.replace("\\", "/")
        return self._spellings.get(plain(name)) or self._spellings.get(loose(name), name)

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        listing = self.path.with_name("recordings.csv")
        listed = (
            [cells.get("recording", "") for _, cells in read_records(listing, "recording")]
            if listing.is_file()
            else []
        )
        names = [*listed, *self._names]
        return {loose(name): name for name in names} | {plain(name): name for name in names}
