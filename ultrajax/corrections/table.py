"""`corrections.csv`, which has a row for each point that a person has placed."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ultrajax.corrections.applying import Correction
from ultrajax.errors import InputError
from ultrajax.io import precision
from ultrajax.io.contours import OTHER_PARTS, TONGUE_PARTS
from ultrajax.io.output.results import CORRECTIONS
from ultrajax.io.recording import MAX_SIDE
from ultrajax.io.tables.by_recording import Record, RecordingRecords
from ultrajax.io.tables.reading import parse_number

_COLUMNS = ("recording", "frame", "point", "x_px", "y_px")
_GROUPED = re.compile(r"\d+[.,]000")  # It may be one, or a thousand.


class CorrectionsTable:
    """The table in a folder. There may be none.

    Args:
        folder: Holds the tables of contours.
        names: Recordings that it may name, beside those of `recordings.csv`.

    Attributes:
        by_recording: Each recording's corrections, by frame.

    Raises:
        InputError: If the table is at fault.
    """

    def __init__(self, folder: Path, names: Sequence[str] = ()) -> None:
        self.path = folder / CORRECTIONS
        self._table = RecordingRecords(self.path, _COLUMNS, names)
        self.by_recording = {name: _by_frame(records) for name, records in self._table.records.items()}

    def save(self, recording: str, frame: int, correction: Correction | None) -> None:
        """Replaces the rows of one frame, or with None removes them. Only the tongue's points are saved.

        Raises:
            InputError: If a point is far outside any picture.
        """
        rows = [] if correction is None else _rows_of(frame, correction)
        new = _by_frame([Record(f"Frame {frame}", cells) for cells in rows])
        records = self._table.records.get(recording, [])
        others = [record.cells for record in records if _whole_number(record, "frame") != frame]
        self._table.save({recording: others + rows})
        corrections = self.by_recording.setdefault(recording, {})
        corrections.pop(frame, None)
        corrections |= new


def _rows_of(frame: int, correction: Correction) -> list[dict[str, str]]:
    tongue = precision.round_values(correction[: len(TONGUE_PARTS)])
    has_no_tongue = np.isnan(tongue).all()
    rows = []
    for point, place in enumerate(tongue.tolist()):
        if has_no_tongue or not np.isnan(place).all():
            x, y = ("", "") if has_no_tongue else map(str, place)
            rows.append({"frame": str(frame), "point": str(point), "x_px": x, "y_px": y})
    return rows


def _by_frame(records: Sequence[Record]) -> dict[int, Correction]:
    by_frame = collections.defaultdict(list)
    for record in records:
        for key in _COLUMNS[1:]:
            if key not in record.cells:
                raise InputError(f"{record.where} has no '{key}'. Head the table {','.join(_COLUMNS)}.")
        by_frame[_whole_number(record, "frame")].append(record)
    return {frame: _correction_of(own) for frame, own in by_frame.items()}


def _correction_of(records: Sequence[Record]) -> Correction:
    """Joins one frame's rows."""
    correction = np.full((len(TONGUE_PARTS) + len(OTHER_PARTS), 2), np.nan)
    places = np.array(
        [[parse_number(cells[key], where) for key in ("x_px", "y_px")] for where, cells in records]
    )
    if np.isnan(places).all():
        return correction
    for record, place in zip(records, precision.round_values(places), strict=True):
        if np.isnan(place).any():
            raise InputError(
                f"{record.where} lacks a coordinate, though its frame has others. "
                "Fill it in or delete the row, or for no tongue empty them all."
            )
        if abs(place).max() > MAX_SIDE:
            raise InputError(f"{record.where} lies far outside the picture. Give pixels, with no grouping.")
        point = _whole_number(record, "point")
        if point >= len(TONGUE_PARTS):
            raise InputError(f"{record.where} has the point {point}. Count from 0 at the root to 10.")
        if not np.isnan(correction[point, 0]) and (correction[point] != place).any():
            raise InputError(f"{record.where} puts a point in a second place. Keep one row for it.")
        correction[point] = place
    return correction


def _whole_number(record: Record, key: str) -> int:
    number = parse_number(record.cells[key], record.where)
    if not (number >= 0 and number.is_integer()) or _GROUPED.fullmatch(record.cells[key]):
        raise InputError(
            f"{record.where}: {key} is '{record.cells[key]}'. Give a whole number from 0, in digits alone."
        )
    return int(number)
