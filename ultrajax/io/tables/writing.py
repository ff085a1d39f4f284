"""Writes tables that R, pandas and spreadsheets all read as they were meant."""

import contextlib
import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

Columns = Mapping[str, np.ndarray]

_ROWS_AT_ONCE = 10_000  # As Python objects, cells take ten times the room.
# A lone sign is text to a spreadsheet. So are SAMPA's @: and @U: an @ runs only a function or a link.
_FORMULA = re.compile(r"\s*([=+\-].|@.*[(|!])", re.DOTALL)
_ESCAPED = re.compile(r"'\s*[=+\-@].", re.DOTALL)


@contextlib.contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Columns], None]]:
    """Yields a function that appends columns. NaN becomes an empty cell, and text cannot become a formula."""
    # Without the byte-order mark Excel garbles IPA.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(to_cell, header))

        def append(columns: Columns) -> None:
            for start in range(0, len(columns[header[0]]), _ROWS_AT_ONCE):
                cells = (to_cells(columns[name][start : start + _ROWS_AT_ONCE]) for name in header)
                writer.writerows(zip(*cells, strict=True))

        yield append


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """A small table, with every column that any record has."""
    header = list(dict.fromkeys(name for record in records for name in record))
    with table_writer(path, header) as append:
        for record in records:
            append({name: np.array([record.get(name, "")]) for name in header})


def whole(numbers: np.ndarray) -> np.ndarray:
    """A column of counts, which may be NaN."""
    return np.where(np.isnan(numbers), "", np.nan_to_num(numbers).astype(int).astype(str))


def to_cells(column: np.ndarray) -> list:
    if column.dtype.kind == "f":
        return np.where(np.isnan(column), "", column.astype(object)).tolist()
    if column.dtype.kind in "iub":
        return column.astype(int).tolist()
    cells = column.tolist()
    safe = {cell: to_cell(cell) for cell in set(cells)}
    return [safe[cell] for cell in cells]


def to_cell(text: str) -> str:
    """With a leading ' where a spreadsheet would run the text as a formula."""
    is_plain_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", text)
    return "'" + text if _FORMULA.match(text) and not is_plain_number else text


def from_cell(cell: str) -> str:
    """Without a ' that kept the text from being run."""
    return cell[1:] if _ESCAPED.match(cell) else cell
