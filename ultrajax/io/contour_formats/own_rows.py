"""Streams the rows of `contours.csv` or `landmarks.csv`, as a spreadsheet may have saved them."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io import text
from ultrajax.io.contours import VALUE_COLUMNS
from ultrajax.io.tables.reading import LARGEST, find_header, keys_of, parse_numbers

Rows = dict[str, np.ndarray]  # By column.

_TEXT_COLUMNS = ("recording", "image", "landmark", "label")
_NUMBER_COLUMNS = ("frame", "time_s", "point", *VALUE_COLUMNS)
_ROWS_AT_ONCE = 50_000


class RecordingRows(NamedTuple):
    """One recording's part of a table."""

    cell: str  # What the column `recording` says.
    stretches: Iterator[Rows]  # They must be read before the next recording is asked for.


def by_recording(path: Path, heading: str) -> Iterator[RecordingRows]:
    """Yields each recording's rows.

    Args:
        path: The table.
        heading: That of the column which tells a frame's rows apart.

    Raises:
        InputError: If a recording's rows are not together, or the table is at fault.
    """
    seen = set()
    for cell, stretches in itertools.groupby(_stretches(path, heading), lambda rows: rows["recording"][0]):
        if cell in seen:
            raise InputError(f"{path} has the rows of '{cell}' in several places. Sort it by recording.")
        seen.add(cell)
        yield RecordingRows(cell, _with_first_two_joined(stretches))


def concatenate(stretches: list[Rows]) -> Rows:
    """Joins stretches of rows that have the same columns."""
    return {column: np.concatenate([rows[column] for rows in stretches]) for column in stretches[0]}


def _with_first_two_joined(stretches: Iterator[Rows]) -> Iterator[Rows]:
    """A first stretch may be one row long, which is too little to tell the geometry by."""
    start = concatenate(list(itertools.islice(stretches, 2)))
    return itertools.chain([start], stretches)


def _stretches(path: Path, heading: str) -> Iterator[Rows]:
    """Yields the chunks, cut wherever the recording changes."""
    for chunk in _chunks(path, heading):
        names = chunk["recording"]
        changes = np.flatnonzero(names[1:] != names[:-1]) + 1
        for start, end in itertools.pairwise([0, *changes, len(names)]):
            yield {name: column[start:end] for name, column in chunk.items()}


def _chunks(path: Path, heading: str) -> Iterator[Rows]:
    separator, (header_line, header) = find_header(path, heading)
    keys = keys_of(path, header)
    for required in ("recording", "frame"):
        if required not in keys:
            raise InputError(f"{path} has no column '{required}'. Give it the columns of contours.csv.")
    # pandas needs a name for every column, and no key starts with a space.
    names = [key or f" {place}" for place, key in enumerate(keys)]
    try:
        with (
            text.opened(path) as file,
            warnings.catch_warnings(action="error", category=pandas.errors.ParserWarning),
        ):
            for _ in range(header_line):
                file.readline()
            for chunk in pandas.read_csv(
                file,
                sep=separator,
                decimal="," if separator == ";" else ".",
                names=names,
                index_col=False,
                dtype={name: object for name in names if name not in _NUMBER_COLUMNS},
                na_values={name: [""] for name in _NUMBER_COLUMNS},
                keep_default_na=False,
                skipinitialspace=True,
                chunksize=_ROWS_AT_ONCE,
                low_memory=False,
            ):
                numbers = {name: _numbers(path, chunk, name) for name in _NUMBER_COLUMNS}
                texts = {name: _texts(chunk, name) for name in _TEXT_COLUMNS if name in chunk}
                is_filled = (texts["recording"] != "") | ~np.isnan(numbers["frame"])
                if is_filled.any():
                    yield {name: column[is_filled] for name, column in (numbers | texts).items()}
    except (pandas.errors.ParserError, pandas.errors.ParserWarning):
        raise InputError(
            f"{path} has a row with too many cells, or a lone quote. Save it again as CSV."
        ) from None


def _texts(chunk: pandas.DataFrame, name: str) -> np.ndarray:
    # Each distinct cell is stripped once. A missing one has the code -1, and so gets the "" at the end.
    codes, cells = pandas.factorize(chunk[name].to_numpy())
    return np.array([*(cell.strip() for cell in cells), ""], object)[codes]


def _numbers(path: Path, chunk: pandas.DataFrame, name: str) -> Float[np.ndarray, " row"]:
    if name not in chunk:
        return np.full(len(chunk), np.nan)
    if pandas.api.types.is_numeric_dtype(chunk[name]):
        numbers = chunk[name].to_numpy(float)
        if not (abs(numbers) >= LARGEST).any():
            return numbers
    # Our own parser takes more spellings than pandas does, and names a cell that is no number.
    codes, cells = pandas.factorize(chunk[name])
    return parse_numbers([*map(str, cells), ""], f"{path}, column {name}")[codes]
