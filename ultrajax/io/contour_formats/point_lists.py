"""Bare lists of points: EdgeTrak's .con, plain shape CSV, and AutoTrace's .traced.txt."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.contours import MOST_POINTS, Contours
from ultrajax.io.recording import spread
from ultrajax.io.sector import Edge
from ultrajax.io.tables.reading import (
    first_rows,
    is_number,
    is_text,
    parse_numbers,
    separator_of_numbers,
    stream_rows,
    trimmed,
)

_LONGEST_STEP = 0.5  # Of a contour's whole length.
_FAINTEST_ARCH = 0.03  # A contour's mean height, over the distance between its ends.


def _is_numbers(cells: Sequence[str]) -> bool:
    return sum(map(is_number, cells)) > max(1, sum(map(is_text, cells)))


def width_of(path: Path) -> int:
    """The number of columns of a table of bare numbers, or else 0. Only a title or x and y may head it."""
    for _, cells in first_rows(path, separator := separator_of_numbers(path)):
        if _is_numbers(cells):
            return len(trimmed(cells))
        named = [cell for cell in cells if cell]
        if separator != " " and len(named) > 1 and not all(re.search("[xy]", cell, re.I) for cell in named):
            return 0
    return 0


def _read_numbers(path: Path) -> Float[np.ndarray, "row column"]:
    rows = stream_rows(path, separator_of_numbers(path))
    rows = itertools.dropwhile(lambda row: not _is_numbers(row[1]), rows)
    kept = itertools.islice(rows, MOST_POINTS + 1)  # With one too many the file is refused, and not read on.
    numbers = [parse_numbers(cells, f"{path}, line {line}") for line, cells in kept]
    table = np.full((len(numbers), max(map(len, numbers), default=0)), np.nan)
    for row, values in zip(table, numbers, strict=True):
        row[: len(values)] = values
    return table[:, : np.flatnonzero(~np.isnan(table).all(0)).max(initial=-1) + 1]


def looks_like_curves(points: Float[np.ndarray, "frame point 2"]) -> bool:
    """For files that do not name their columns. Misread columns zigzag, or leap."""
    steps = np.nan_to_num(np.diff(points, axis=1))
    lengths = np.linalg.norm(steps, axis=-1)
    onward = (steps[:, 1:] * steps[:, :-1]).sum(-1)
    is_smooth = (lengths.max(1, initial=0) <= _LONGEST_STEP * lengths.sum(1)) & (
        (onward < 0).sum(1) <= 0.2 * (onward != 0).sum(1)
    )
    return lengths.any() and is_smooth[lengths.any(1)].mean() > 0.7


def probe_edge_of(points: Float[np.ndarray, "frame point 2"]) -> Edge | None:
    """Whether the probe is at the bottom or the top, if the contours tell: a tongue arches away from it."""
    curves = (curve[np.isfinite(curve).all(1)] @ (1, 1j) for curve in points[spread(len(points), 200)])
    # With its ends at 0 and 1, from left to right, a curve's imaginary part is its height over that line.
    ordered = (curve if curve[0].real < curve[-1].real else curve[::-1] for curve in curves if len(curve) > 2)
    arches = np.array([((c - c[0]) / (c[-1] - c[0])).imag.mean() for c in ordered if c[-1] != c[0]])
    if len(arches) and abs(np.median(arches)) > _FAINTEST_ARCH and abs(np.sign(arches).mean()) >= 0.8:
        return "top" if np.median(arches) > 0 else "bottom"
    return None


def read_columns(path: Path, name: str) -> Contours:
    """A row for each point, and a pair of columns for each frame."""
    table = _read_numbers(path)
    if table.size and not table.shape[1] % 2:
        points = table.reshape(len(table), -1, 2).swapaxes(0, 1)
        if looks_like_curves(points):
            return Contours.of(points, recording=name)
    raise InputError(
        f"{path} is not curves in pairs of x and y columns. Check its separator and decimal mark."
    )


def read_autotrace(files: Sequence[Path], name: str) -> Contours:
    """A file for each image, with lines of a number, x and y. A missing point is -1."""
    frames = [_read_numbers(file) for file in files]
    for file, frame in zip(files, frames, strict=True):
        if (
            frame.shape != (len(frames[0]), 3)
            or not ((frame[:, 0] == np.arange(len(frame)) + 1) | (frame[:, 0] < 0)).all()
        ):
            raise InputError(
                f"{file} is not {len(frames[0])} numbered lines of x and y. Trace or export it again."
            )
    points = np.stack(frames)[..., 1:]
    images = tuple(re.sub(r"(\.[^.]+\.traced)?\.txt$", "", file.name, flags=re.I) for file in files)
    if len(set(images)) < len(images):
        raise InputError(f"{files[0].parent} has two people's traces of one image. Give each a folder.")
    return Contours.of(np.where(points < 0, np.nan, points), recording=name, images=images)
