"""Reads tables as people and spreadsheets save them."""

import contextlib
import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io.tables.writing import from_cell
from ultrajax.io.text import opened

Row = tuple[int, list[str]]  # The line number, and the cells.

LARGEST = 1e12  # No coordinate, time or count comes near it.
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "*"}
_SEPARATORS = "\t;|,"  # In a tie the comma comes last, since it may be a decimal mark.
_HEAD_CHARACTERS, _HEAD_ROWS = 1 << 17, 40
_LONGEST_LINE = 8_000_000
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d++([.,]\d*+)?|[.,]\d++)([eE][+-]?\d+)?")


def head(path: Path) -> str:
    """A file's start, to tell its kind by. It is empty if the file is not text."""
    with contextlib.suppress(InputError), opened(path) as file:
        return file.read(_HEAD_CHARACTERS)
    return ""


def column_key(cell: str) -> str:
    """A heading without its case, spacing and brackets: `Scale (mm/px)` is `scale_mm_per_px`."""
    return re.sub(r"[\s_()\[\],-]+", "_", cell.lower().replace("/", " per ")).strip("_")


def mentions(path: Path, heading: str) -> bool:
    return heading in column_key(head(path)[:4000])


def first_rows(path: Path, separator: str) -> list[Row]:
    with contextlib.suppress(InputError):
        return list(itertools.islice(_rows(path, io.StringIO(head(path)), separator), _HEAD_ROWS))
    return []


def stream_rows(path: Path, separator: str, first_line: int = 1) -> Iterator[Row]:
    """The rows that are not empty."""
    with opened(path) as file:
        yield from (row for row in _rows(path, file, separator) if row[0] >= first_line)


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
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Save it again as CSV.") from None


def find_header(path: Path, heading: str) -> tuple[str, Row]:
    """The first row with the cell `heading`, and the separator that splits it most."""
    found = [
        (separator, row)
        for separator in _SEPARATORS
        for row in first_rows(path, separator)
        if heading in map(column_key, row[1])
    ]
    if not found:
        next(stream_rows(path, ","), None)  # The encoding may be at fault.
        raise InputError(f"{path} has no heading '{heading}'. Add it, and save the table as CSV.")
    separator, (line, cells) = min(found, key=lambda reading: (reading[1][0], -len(reading[1][1])))
    return separator, (line, cells)


def separator_of_numbers(path: Path) -> str:
    """For a table that may have no header: the separator that gives the most numbers."""

    def numbers(separator: str) -> int:
        return sum(is_number(cell) for _, cells in first_rows(path, separator)[:12] for cell in cells)

    return max("\t;| ,", key=numbers)


def read_rows(path: Path, heading: str) -> Iterator[Row]:
    """From the header on."""
    separator, (line, _) = find_header(path, heading)
    return stream_rows(path, separator, line)


def keys_of(path: Path, header: Sequence[str]) -> list[str]:
    keys = list(map(column_key, header))
    if twice := {key for key in keys if key and keys.count(key) > 1}:
        raise InputError(f"{path} has two columns named '{twice.pop()}'. Rename or remove one.")
    return keys


def trimmed(cells: Sequence[str]) -> Sequence[str]:
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell), default=0)]


def fitted(cells: list[str], width: int, where: str) -> list[str]:
    """Spreadsheets drop and add empty cells at the end of a row."""
    if any(cells[width:]):
        raise InputError(
            f"{where} has too many cells. Use decimal points, and put quotes round cells with commas."
        )
    return cells[:width] + [""] * (width - len(cells))


def read_records(path: Path, heading: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row by its headings, with the words that locate it in a message."""
    (_, header), *rows = read_rows(path, heading)
    keys_of(path, header)
    for line, cells in rows:
        where = f"{path}, line {line}"
        pairs = zip(header, fitted(cells, len(header), where), strict=True)
        yield where, {name: from_cell(cell) for name, cell in pairs if name}


def read_keyed(path: Path, heading: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Like `read_records`, with each heading as its `column_key`."""
    for where, record in read_records(path, heading):
        yield where, {column_key(name): cell for name, cell in record.items()}


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_text(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def parse_number(cell: str, where: str) -> float:
    """With a decimal point or comma; NaN if missing."""
    if is_missing(cell):
        return math.nan
    with contextlib.suppress(ValueError):
        if abs(number := float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))) < LARGEST:
            return number
    raise InputError(f"{where}: '{cell}' is not a number. Write it like 12.5, with no unit or grouping.")


def parse_numbers(cells: Sequence[str], where: str) -> np.ndarray:
    with contextlib.suppress(ValueError):  # Most rows are plain, and this is ten times as fast.
        if not (np.abs(numbers := np.array(cells, float)) >= LARGEST).any():
            return numbers
    return np.array([parse_number(cell, where) for cell in cells])
