"""Reads tables as people and spreadsheets save them.

An argument `where` holds the words that locate a row in a message, such as "ages.csv, line 3". An argument
`heading` is written as `column_key` gives it.
"""

import contextlib
import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.tables.writing import from_cell
from ultrajax.io.text import opened

Row = tuple[int, list[str]]  # The line number, and the cells. A NamedTuple would slow every row.

LARGEST = 1e12  # No coordinate, time or count comes near it.
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "*"}
# In a tie the comma comes last, since it may be a decimal mark.
_SEPARATORS = "\t;|,"
_SEPARATORS_OF_NUMBERS = "\t;| ,"
_HEAD_CHARACTERS = 1 << 17
_HEAD_ROWS = 40
_LONGEST_LINE = 8_000_000
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d++([.,]\d*+)?|[.,]\d++)([eE][+-]?\d+)?")


class _Header(NamedTuple):
    separator: str
    line: int
    cells: list[str]


def head(path: Path) -> str:
    """Returns a file's start, to tell its kind by. It is empty if the file is not text."""
    try:
        with opened(path) as file:
            return file.read(_HEAD_CHARACTERS)
    except InputError:
        return ""


def column_key(cell: str) -> str:
    """Returns a heading without its case, spacing and brackets: `Scale (mm/px)` is `scale_mm_per_px`."""
    words = cell.lower().replace("/", " per ")
    return re.sub(r"[\s_()\[\],-]+", "_", words).strip("_")


def mentions(path: Path, heading: str) -> bool:
    """Returns whether the heading is anywhere in the file's first 4,000 characters."""
    return heading in column_key(head(path)[:4000])


def first_rows(path: Path, separator: str) -> list[Row]:
    """Returns the first few rows that are not empty, or none if the file is no such table."""
    rows = _rows(path, io.StringIO(head(path)), separator)
    try:
        return list(itertools.islice(rows, _HEAD_ROWS))
    except InputError:
        return []


def stream_rows(path: Path, separator: str, first_line: int = 1) -> Iterator[Row]:
    """Yields the rows that are not empty, from `first_line` on, with their cells stripped of spaces.

    Raises:
        InputError: If the file is not text, or cannot be split into cells.
    """
    with opened(path) as file:
        for line, cells in _rows(path, file, separator):
            if line >= first_line:
                yield line, cells


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(_LONGEST_LINE):
        if len(line) == _LONGEST_LINE:
            raise InputError(
                f"{path} has a line of over {_LONGEST_LINE:,} characters. Export fewer frames a file."
            )
        yield line


def _rows(path: Path, file: TextIO, separator: str) -> Iterator[Row]:
    reader = csv.reader(_lines(path, file), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from None


def find_header(path: Path, heading: str) -> tuple[str, Row]:
    """Finds the first row that has the cell `heading`.

    Returns:
        The separator that splits that row into the most cells, and the row.

    Raises:
        InputError: If none of the first few rows has the heading.
    """
    candidates = []
    for separator in _SEPARATORS:
        for line, cells in first_rows(path, separator):
            if heading in map(column_key, cells):
                candidates.append(_Header(separator, line, cells))
    if not candidates:
        # If the encoding is at fault, this raises the error that says so.
        next(stream_rows(path, ","), None)
        raise InputError(f"{path} has no heading '{heading}'. Add it, and save the table as CSV.")
    header = min(candidates, key=lambda candidate: (candidate.line, -len(candidate.cells)))
    return header.separator, (header.line, header.cells)


def separator_of_numbers(path: Path) -> str:
    """Returns the separator that gives the most numbers, for a table that may have no header."""

    def count_numbers(separator: str) -> int:
        return sum(is_number(cell) for _, cells in first_rows(path, separator)[:12] for cell in cells)

    return max(_SEPARATORS_OF_NUMBERS, key=count_numbers)


def read_rows(path: Path, heading: str) -> Iterator[Row]:
    """Returns a stream of rows that begins with the header, which is the first row to have `heading`."""
    separator, (line, _) = find_header(path, heading)
    return stream_rows(path, separator, line)


def keys_of(path: Path, header: Sequence[str]) -> list[str]:
    """Returns the `column_key` of each heading.

    Raises:
        InputError: If two columns have the same key.
    """
    keys = [column_key(heading) for heading in header]
    repeated = {key for key in keys if key and keys.count(key) > 1}
    if repeated:
        raise InputError(f"{path} has two columns named '{repeated.pop()}'. Rename or remove one.")
    return keys


def trimmed(cells: Sequence[str]) -> Sequence[str]:
    """Returns a row without the empty cells at its end."""
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]


def fitted(cells: list[str], width: int, where: str) -> list[str]:
    """Returns a row with `width` cells, since spreadsheets drop and add empty cells at the end of one.

    Raises:
        InputError: If a cell beyond that width is not empty.
    """
    if any(cells[width:]):
        raise InputError(
            f"{where} has too many cells. Use decimal points, and put quotes round cells with commas."
        )
    return cells[:width] + [""] * (width - len(cells))


def read_records(path: Path, heading: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields each row below the header, as its `where` and its cells by their headings.

    A column with no heading is left out.
    """
    (_, header), *rows = read_rows(path, heading)
    keys_of(path, header)  # It refuses two columns of one name.
    for line, cells in rows:
        where = f"{path}, line {line}"
        named_cells = zip(header, fitted(cells, len(header), where), strict=True)
        yield where, {name: from_cell(cell) for name, cell in named_cells if name}


def read_keyed(path: Path, heading: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields what `read_records` does, with each heading as its `column_key`."""
    for where, record in read_records(path, heading):
        yield where, {column_key(name): cell for name, cell in record.items()}


def is_number(cell: str) -> bool:
    """Returns whether a cell is a number in digits, with a decimal point or comma."""
    return bool(_NUMBER.fullmatch(cell))


def is_text(cell: str) -> bool:
    """Returns whether a cell is neither a number nor missing."""
    return not (is_number(cell) or is_missing(cell))


def is_missing(cell: str) -> bool:
    """Returns whether a cell is empty, or is a usual mark for no value, such as `NA`."""
    return cell.strip().lower() in _MISSING


def parse_number(cell: str, where: str) -> float:
    """Returns the number in a cell, which may have a decimal point or comma. It is NaN if missing.

    Raises:
        InputError: If the cell is no number, or its size is `LARGEST` or more.
    """
    if is_missing(cell):
        return math.nan
    with contextlib.suppress(ValueError):
        number = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
        if abs(number) < LARGEST:
            return number
    raise InputError(f"{where}: '{cell}' is not a number. Write it like 12.5, with no unit or grouping.")


def parse_numbers(cells: Sequence[str], where: str) -> Float[np.ndarray, " cell"]:
    """Returns the `parse_number` of each cell."""
    # Most rows are plain, and NumPy reads those ten times as fast.
    with contextlib.suppress(ValueError):
        numbers = np.array(cells, float)
        if not (np.abs(numbers) >= LARGEST).any():
            return numbers
    return np.array([parse_number(cell, where) for cell in cells])
