"""Reads tables of bare numbers, for the formats that have no headings."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.curve_checks import looks_like_curves
from ultrajax.io.contour_formats.interface import Preview, ReadRequest
from ultrajax.io.contours import MOST_POINTS
from ultrajax.io.tables.reading import (
    is_number,
    is_text,
    parse_numbers,
    separator_of_numbers,
    stream_rows,
    trimmed,
)

_FEW_POINTS = 5  # So few do not show whether they run smoothly.


def width_of(preview: Preview) -> int:
    """Counts the columns of a table of bare numbers, or returns 0. Only a title or x and y may head it."""
    for _, cells in preview.rows:
        if _is_numbers(cells):
            return len(trimmed(cells))
        filled = [cell for cell in cells if cell]
        may_be_title = preview.separator == " " or len(filled) <= 1
        names_axes = all(re.search("[xy]", cell, re.IGNORECASE) for cell in filled)
        if not (may_be_title or names_axes):
            return 0
    return 0


def read_numbers(path: Path) -> Float[np.ndarray, "row column"]:
    """Reads the numbers below any title. Short rows end in NaN, and empty columns at the end are dropped."""
    rows = stream_rows(path, separator_of_numbers(path))
    rows = itertools.dropwhile(lambda row: not _is_numbers(row[1]), rows)
    # With one row too many the file is refused, so it is not read on.
    kept = itertools.islice(rows, MOST_POINTS + 1)
    numbers = [parse_numbers(cells, f"{path}, line {line}") for line, cells in kept]
    table = np.full((len(numbers), max(map(len, numbers), default=0)), np.nan)
    for row, values in zip(table, numbers, strict=True):
        row[: len(values)] = values
    filled_columns = np.flatnonzero(~np.isnan(table).all(0))
    return table[:, : filled_columns.max(initial=-1) + 1]


def read_column_pairs(request: ReadRequest) -> Float[np.ndarray, "frame point 2"]:
    """Reads a table with a row for each point, and a pair of columns for each frame.

    Raises:
        InputError: If the numbers do not make curves when they are read so.
    """
    path = request.path
    table = read_numbers(path)
    if table.size and table.shape[1] % 2 == 0:
        points = table.reshape(len(table), -1, 2).swapaxes(0, 1)
        if _is_y_first(Preview(path)):
            points = points[..., ::-1]
        is_few_clicks = request.subject != "tongue" and len(table) <= _FEW_POINTS
        if is_few_clicks or looks_like_curves(points):
            return points
    raise InputError(
        f"{path} is not curves in pairs of x and y columns. Check its separator and decimal mark."
    )


def _is_y_first(preview: Preview) -> bool:
    """Tells whether a header names y before x."""
    return any([cell[:1].lower() for cell in cells[:2]] == ["y", "x"] for _, cells in preview.rows)


def _is_numbers(cells: Sequence[str]) -> bool:
    numbers = sum(map(is_number, cells))
    texts = sum(map(is_text, cells))
    return numbers > max(1, texts)
