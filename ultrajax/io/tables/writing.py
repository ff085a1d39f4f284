"""Writes tables that R, pandas and spreadsheets all read as they were meant."""

import contextlib
import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Shaped

Columns = Mapping[str, np.ndarray]  # Arrays of one length, by their headings.

_ROWS_AT_ONCE = 10_000  # As Python objects, cells take ten times the room.
# A lone sign is text to a spreadsheet. So are SAMPA's @: and @U: an @ runs only a function or a link.
_FORMULA = re.compile(r"\s*([=+\-].|@.*[(|!])", re.DOTALL)
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
_ESCAPED = re.compile(r"'\s*[=+\-@].", re.DOTALL)


@contextlib.contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Columns], None]]:
    """Opens a CSV file with this header, and yields a function that appends rows to it.

    That function takes `Columns` with every heading. NaN becomes an empty cell, and text cannot become a
    formula.
    """
    # Without the byte-order mark Excel garbles IPA.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(to_cell, header))

        def append(columns: Columns) -> None:
            row_count = len(columns[header[0]])
            for start in range(0, row_count, _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                cells_by_column = (to_cells(columns[name][rows]) for name in header)
                writer.writerows(zip(*cells_by_column, strict=True))
            file.flush()  # A full disk must show before any of a job's tables is put in place.

        yield append


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """Writes a small table, with a row for each record and every column that any record has."""
    header = list(dict.fromkeys(name for record in records for name in record))
    with table_writer(path, header) as append:
        for record in records:
            append({name: np.array([record.get(name, "")]) for name in header})


def whole(numbers: Float[np.ndarray, " row"]) -> Shaped[np.ndarray, " row"]:
    """Returns a column of counts as text with no decimal point. NaN becomes an empty cell."""
    digits = np.nan_to_num(numbers).astype(int).astype(str)
    return np.where(np.isnan(numbers), "", digits)


def to_cells(column: np.ndarray) -> list:
    """Returns a column's cells for `csv`: NaN is empty, a boolean is 0 or 1, and text goes by `to_cell`."""
    if column.dtype.kind == "f":
        return np.where(np.isnan(column), "", column.astype(object)).tolist()
    if column.dtype.kind in "iub":
        return column.astype(int).tolist()
    texts = column.tolist()
    # A column repeats a few texts many times.
    cell_of = {text: to_cell(text) for text in set(texts)}
    return [cell_of[text] for text in texts]


def to_cell(text: str) -> str:
    """Returns the text, with a leading ' where a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return "'" + text
    return text


def from_cell(cell: str) -> str:
    """Returns a cell's text, without a ' that kept it from being run."""
    return cell[1:] if _ESCAPED.match(cell) else cell
