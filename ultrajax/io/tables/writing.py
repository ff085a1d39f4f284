"""Writes tables that R, pandas and spreadsheets all read as they were meant."""

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import numpy as np
from jaxtyping import Float, Shaped

Columns = Mapping[str, np.ndarray]  # Arrays of one length, by their headings.

_ROWS_AT_ONCE = 10_000  # As Python objects, cells take ten times the room.
# A lone sign is text to a spreadsheet. So are SAMPA's @: and @U: an @ runs only a function or a link.
_FORMULA = re.compile(r"\s*([=+\-].|@.*[(|!])", re.DOTALL)
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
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
        file.write(",".join(map(_text_field, header)) + "\n")

        def append(columns: Columns) -> None:
            row_count = len(columns[header[0]])
            for start in range(0, row_count, _ROWS_AT_ONCE):
                rows = slice(start, start + _ROWS_AT_ONCE)
                fields_by_column = (_fields(columns[name][rows]) for name in header)
                file.write("\n".join(map(",".join, zip(*fields_by_column, strict=True))) + "\n")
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


def number_cells(column: Shaped[np.ndarray, " row"]) -> list[str]:
    """Returns the shortest text of each of one or more numbers. NaN is empty, and a boolean is 0 or 1."""
    numbers = column if column.dtype.kind == "f" else column.astype(int)
    # msgspec prints numbers several times as fast as Python does.
    return msgspec.json.encode(numbers.tolist())[1:-1].replace(b"null", b"").decode().split(",")


def _fields(column: Shaped[np.ndarray, " row"]) -> list[str]:
    """Returns a column as it stands between the commas. `csv` would search every number for a quote."""
    if column.dtype.kind in "fiub":
        return number_cells(column)
    texts = column.tolist()
    # A column repeats a few texts many times.
    field_of = {text: _text_field(text) for text in set(texts)}
    return list(map(field_of.__getitem__, texts))


def _text_field(text: str) -> str:
    cell = to_cell(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def to_cell(text: str) -> str:
    """Returns the text, with a leading ' where a spreadsheet would run it as a formula."""
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return "'" + text
    return text


def from_cell(cell: str) -> str:
    """Returns a cell's text, without a ' that kept it from being run."""
    return cell[1:] if _ESCAPED.match(cell) else cell
