"""DeepLabCut's tables of labelled or predicted points."""

import csv
import dataclasses
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io import tables
from ultrajax.io.contours import OTHER_PARTS, TONGUE_PARTS

PARTS = TONGUE_PARTS + OTHER_PARTS


@dataclasses.dataclass(frozen=True, eq=False)
class Labels:
    images: Sequence[str]  # File names, without the folders that the table gives.
    points: Float[np.ndarray, "image part 2"]  # For `PARTS`; NaN where not seen.


def read_labels(path: Path) -> Labels:
    rows = tables.read_rows(path, "bodyparts")
    (_, parts), (_, coords), *body = rows if len(rows) > 1 else [*rows, (0, [])]
    coords = [cell.lower() for cell in coords]
    if "x" not in coords[1:]:
        raise InputError(f"{path} has no row of x and y below its body parts. Save it again from DeepLabCut.")
    columns = {
        (tables.column_key(part), axis): i for i, (part, axis) in enumerate(zip(parts, coords, strict=False))
    }
    names = _part_names(path, [part for part, axis in columns if axis == "x" and (part, "y") in columns])
    images, points = [], np.full((len(body), len(PARTS), 2), np.nan)
    for row, (line, cells) in enumerate(body):
        where = f"{path}, line {line}"
        if any(cells[len(coords) :]):
            raise InputError(f"{where} has more cells than the header. Save it with decimal points.")
        cells += [""] * (len(coords) - len(cells))
        images.append(PureWindowsPath(cells[coords.index("x") - 1]).name)
        for index, name in enumerate(names):
            if (name, "x") in columns:
                points[row, index] = [tables.parse_number(cells[columns[name, axis]], where) for axis in "xy"]
    points[np.isnan(points).any(-1)] = np.nan
    return Labels(images, points)


def _part_names(path: Path, present: Sequence[str]) -> list[str]:
    """The table's names for `PARTS`. A tongue under other names is taken in the table's order."""
    tongue, others = ([part.lower() for part in parts] for parts in (TONGUE_PARTS, OTHER_PARTS))
    if not set(tongue) <= set(present):
        tongue = [part for part in present if part not in others]
    if len(tongue) != len(TONGUE_PARTS):
        raise InputError(f"{path} has {len(tongue)} tongue points. Label 11, from the root to the tip.")
    return tongue + others


def write_labels(path: Path, labels: Labels, scorer: str) -> None:
    """For images in the same folder, in the layout of DeepLabCut 2.3 and later."""
    rows = [
        ["scorer", "", "", *[scorer] * 2 * len(PARTS)],
        ["bodyparts", "", "", *np.repeat(PARTS, 2)],
        ["coords", "", "", *"xy" * len(PARTS)],
    ]
    for image, points in zip(labels.images, labels.points, strict=True):
        cells = ["" if np.isnan(value) else f"{value:.3f}" for value in points.ravel()]
        rows.append(["labeled-data", path.parent.name, image, *cells])
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
