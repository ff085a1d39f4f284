"""Streams the rows of `contours.csv` or `landmarks.csv`, as a spreadsheet may have saved them."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io import text
from ultrajax.io.tables.reading import LARGEST, find_header, keys_of, parse_numbers

Rows = dict[str, np.ndarray]  # By column.

_TEXTS = ("recording", "image", "landmark", "label")
_NUMBERS = ("frame", "time_s", "point", "x_px", "y_px", "x_mm", "y_mm", "confidence", "repeat")
_ROWS_AT_ONCE = 50_000


def by_recording(path: Path, key: str) -> Iterator[tuple[str, Iterator[Rows]]]:
    """Each recording's cell in the column `recording`, with its rows a stretch at a time.

    Args:
        path: The table.
        key: The heading that tells a frame's rows apart.
    """
    seen = set()
    for name, stretches in itertools.groupby(_stretches(path, key), lambda rows: rows["recording"][0]):
        if name in seen:
            raise InputError(f"{path} has the rows of '{name}' in several places. Sort it by recording.")
        seen.add(name)
        # A first stretch may be one row long, and is too little to tell the geometry by.
        start = list(itertools.islice(stretches, 2))
        joined = {column: np.concatenate([rows[column] for rows in start]) for column in start[0]}
        yield name, itertools.chain([joined], stretches)  # noqa: B031


def _stretches(path: Path, key: str) -> Iterator[Rows]:
    for chunk in _chunks(path, key):
        names = chunk["recording"]
        edges = [0, *np.flatnonzero(names[1:] != names[:-1]) + 1, len(names)]
        for start, end in itertools.pairwise(edges):
            yield {name: column[start:end] for name, column in chunk.items()}


def _chunks(path: Path, key: str) -> Iterator[Rows]:
    separator, (line, header) = find_header(path, key)
    keys = keys_of(path, header)
    if missing := [name for name in ("recording", "frame") if name not in keys]:
        raise InputError(f"{path} has no column '{missing[0]}'. Give it the columns of contours.csv.")
    names = [name or f" {place}" for place, name in enumerate(keys)]
    options: dict[str, Any] = {
        "dtype": {name: object for name in names if name not in _NUMBERS},
        "na_values": {name: [""] for name in _NUMBERS},
        "keep_default_na": False,
        "decimal": "," if separator == ";" else ".",
    }
    try:
        with (
            text.opened(path) as file,
            warnings.catch_warnings(action="error", category=pandas.errors.ParserWarning),
        ):
            list(itertools.islice(file, line))
            for chunk in pandas.read_csv(
                file,
                sep=separator,
                names=names,
                index_col=False,
                chunksize=_ROWS_AT_ONCE,
                low_memory=False,
                skipinitialspace=True,
                **options,
            ):
                columns = {name: _numbers(path, chunk, name) for name in _NUMBERS}
                columns |= {name: _texts(chunk, name) for name in _TEXTS if name in chunk}
                is_filled = (columns["recording"] != "") | ~np.isnan(columns["frame"])
                if is_filled.any():
                    yield {name: column[is_filled] for name, column in columns.items()}
    except (pandas.errors.ParserError, pandas.errors.ParserWarning):
        raise InputError(
            f"{path} has a row with too many cells, or a lone quote. Save it again as CSV."
        ) from None


def _texts(chunk: pandas.DataFrame, name: str) -> np.ndarray:
    codes, cells = pandas.factorize(chunk[name].to_numpy())
    return np.array([*(cell.strip() for cell in cells), ""], object)[codes]


def _numbers(path: Path, chunk: pandas.DataFrame, name: str) -> Float[np.ndarray, " row"]:
    if name not in chunk:
        return np.full(len(chunk), np.nan)
    if (
        chunk[name].dtype.kind in "fiub"
        and not (abs(numbers := chunk[name].to_numpy(float)) >= LARGEST).any()
    ):
        return numbers
    codes, cells = pandas.factorize(chunk[name])
    return parse_numbers([*map(str, cells), ""], f"{path}, column {name}")[codes]
