"""Reads tables as people and spreadsheets save them, and writes ours."""

import contextlib
import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ultrajax.errors import InputError

Row = tuple[int, list[str]]  # The line number, and the cells.
Columns = Mapping[str, np.ndarray]

_HEAD_CHARACTERS = 20_000
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "*"}
_FORMULA = re.compile(r"\s*[=+\-@].", re.DOTALL)  # A lone sign is text to a spreadsheet, and @ is a phone.


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 (in Excel, 'CSV UTF-8')."
        ) from None


def column_key(cell: str) -> str:
    """A heading without its case and spacing."""
    return re.sub(r"[\s_-]+", "_", cell.strip().lower())


def read_rows(path: Path, heading: str) -> list[Row]:
    """The rows that are not empty, from the first with the cell `heading`. That row tells the separator."""
    text = read_text(path)
    readings = []
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            rows = [
                (reader.line_num, [cell.strip() for cell in row]) for row in reader if "".join(row).strip()
            ]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from None
        headers = (index for index, (_, cells) in enumerate(rows) if heading in map(column_key, cells))
        if (start := next(headers, None)) is not None:
            readings.append(rows[start:])
    if not readings:
        raise InputError(f"{path} has no heading '{heading}'. Add it, and save the table as CSV.")
    return max(readings, key=lambda rows: len(rows[0][1]))


def read_records(path: Path, heading: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row by its headings, with the words that locate it in a message."""
    (_, header), *rows = read_rows(path, heading)
    names = [column_key(name) for name in header if name]
    if twice := {name for name in names if names.count(name) > 1}:
        raise InputError(f"{path} has two columns named '{twice.pop()}'. Rename or remove one.")
    for line, cells in rows:
        where = f"{path}, line {line}"
        if any(cells[len(header) :]):
            raise InputError(f"{where} has more cells than the header. Put quotes round cells with commas.")
        cells += [""] * (len(header) - len(cells))
        yield where, {name: cell for name, cell in zip(header, cells, strict=False) if name}


def read_keyed(path: Path, heading: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Like `read_records`, with each heading as its `column_key`."""
    for where, record in read_records(path, heading):
        yield where, {column_key(name): cell for name, cell in record.items()}


def mentions(path: Path, heading: str) -> bool:
    """Whether a file's start holds this heading, in any encoding that a spreadsheet uses."""
    with path.open(encoding="latin-1") as file:
        return heading in column_key(file.read(_HEAD_CHARACTERS).replace("\0", ""))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def parse_number(cell: str, where: str) -> float:
    """With a decimal point or comma; NaN if missing."""
    if is_missing(cell):
        return math.nan
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))):
            return number
    raise InputError(f"{where}: '{cell}' is not a number. Write it like 12.5, with no unit or grouping.")


@contextlib.contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Columns], None]]:
    """Yields a function that appends columns. NaN becomes an empty cell, and text cannot become a formula."""
    # Without the byte-order mark Excel garbles IPA.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, header))
        yield lambda columns: writer.writerows(zip(*(_cells(columns[name]) for name in header), strict=True))


def write_records(path: Path, records: Sequence[Mapping[str, object]]) -> None:
    """A small table, with every column that any record has."""
    header = list(dict.fromkeys(name for record in records for name in record))
    with table_writer(path, header) as append:
        for record in records:
            append({name: np.array([record.get(name, "")]) for name in header})


def _cells(column: np.ndarray) -> list:
    if column.dtype.kind == "f":
        return np.where(np.isnan(column), "", column.astype(object)).tolist()
    if column.dtype.kind in "iub":
        return column.astype(int).tolist()
    cells = column.tolist()
    safe = {cell: _as_text(cell) for cell in set(cells)}
    return [safe[cell] for cell in cells]


def _as_text(cell: str) -> str:
    is_number = re.fullmatch(r"[+-]?\d+(\.\d+)?", cell)
    return "'" + cell if _FORMULA.match(cell) and not is_number else cell
