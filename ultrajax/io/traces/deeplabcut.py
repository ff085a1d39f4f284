"""DeepLabCut's tables of labelled or predicted points."""

import collections
import csv
import dataclasses
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import natsort
import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io import sheets, tables
from ultrajax.io.contours import OTHER_PARTS, TONGUE_PARTS, Contours, tip_side

PARTS = TONGUE_PARTS + OTHER_PARTS
_AXES = ("x", "y", "likelihood")
_OTHERS = [part.lower() for part in OTHER_PARTS]


class _Table(NamedTuple):
    places: list[PureWindowsPath]  # Of images, or frame numbers.
    tongue: Float[np.ndarray, "row point axis"]
    others: Float[np.ndarray, "row landmark axis"]
    is_root_first: bool  # Whether the parts' names say so.


def _tongue_parts(count: int) -> Sequence[str]:
    """The speech model's names, or for another number of points ones that tell their order."""
    return TONGUE_PARTS if count == len(TONGUE_PARTS) else [f"rootToTip{point}" for point in range(count)]


def _read(path: Path) -> _Table:
    rows = tables.read_rows(path, "bodyparts")
    (_, parts), (_, axes) = next(rows), next(rows, (0, []))
    axes = [cell.lower() for cell in axes]
    if "x" not in axes[1:]:
        raise InputError(f"{path} has no row of x and y below its body parts. Save it again from DeepLabCut.")
    first = axes.index("x")
    columns = [
        (tables.column_key(part), axis) for part, axis in zip(parts, axes, strict=False) if axis in _AXES
    ]
    if len(set(columns)) < len(columns):
        raise InputError(f"{path} has a body part twice. Keep one individual and one scorer.")
    index, numbers = [], []
    for line, cells in rows:
        cells = tables.fitted(cells, first + len(columns), where := f"{path}, line {line}")
        index.append(PureWindowsPath(*map(sheets.from_cell, cells[:first])))
        numbers.append(tables.parse_numbers([*cells[first:], "nan"], where))
    values, places = np.reshape(numbers, (-1, len(columns) + 1)), {name: i for i, name in enumerate(columns)}

    def take(names: Sequence[str]) -> np.ndarray:
        taken = values[:, np.array([[places.get((name, axis), -1) for axis in _AXES] for name in names], int)]
        return np.where(np.isnan(taken[..., :2]).any(-1, keepdims=True), np.nan, taken)

    present = [part for part, axis in columns if axis == "x" and part not in _OTHERS]
    if len(present) < 2:
        raise InputError(f"{path} has {len(present)} tongue points. Label 11, from the root to the tip.")
    for count in (len(TONGUE_PARTS), len(present)):
        if set(known := [part.lower() for part in _tongue_parts(count)]) <= set(present):
            return _Table(index, take(known), take(_OTHERS), True)
    return _Table(index, take(present), take(_OTHERS), False)


def read_contours(path: Path, name: str) -> Iterator[Contours]:
    """One recording for each folder of images that the table lists."""
    table, by_folder = _read(path), collections.defaultdict(list)
    for row in natsort.index_natsorted([place.name for place in table.places], alg=natsort.ns.IGNORECASE):
        by_folder[table.places[row].parent.name].append(row)
    for folder, rows in by_folder.items():
        cells, tongue, others = (
            [table.places[row].name for row in rows],
            table.tongue[rows],
            table.others[rows],
        )
        if len(set(cells)) < len(cells):
            raise InputError(f"{path} lists a frame twice. Keep one row for each.")
        others = others[:, : 0 if np.isnan(others).all() else None]
        is_video = all(cell.isdecimal() and len(cell) < 10 for cell in cells)
        yield Contours.of(
            tongue[..., :2],
            recording=f"{name}/{folder}" if len(by_folder) > 1 else name,
            confidence=tongue[..., 2],
            landmarks=others[..., :2],
            landmark_confidence=others[..., 2],
            tip=tip_side(tongue) if table.is_root_first else None,
            **({"frames": np.array(cells, int)} if is_video else {"images": tuple(cells)}),
        )


def write_contours(path: Path, contours: Contours) -> None:
    """As DeepLabCut writes its predictions, without likelihoods if none is known."""
    points = np.concatenate([contours.points, contours.landmarks], axis=1)
    confidence = np.concatenate([contours.confidence, contours.landmark_confidence], axis=1)
    values = points if np.isnan(confidence).all() else np.dstack([points, confidence])
    parts = [*_tongue_parts(contours.points.shape[1]), *OTHER_PARTS][: points.shape[1]]
    _write(
        path, [[cell] for cell in contours.images or map(str, contours.frames)], parts, values, "converted"
    )


@dataclasses.dataclass(frozen=True, eq=False)
class Labels:
    """What a labelling folder's table holds."""

    images: Sequence[str]  # File names, without the folders that the table gives.
    points: Float[np.ndarray, "image part 2"]  # For `PARTS`; NaN where not seen.


def read_labels(path: Path) -> Labels:
    """A tongue under other names is taken in the table's order."""
    table = _read(path)
    if (count := table.tongue.shape[1]) != len(TONGUE_PARTS):
        raise InputError(f"{path} has {count} tongue points. Label 11, from the root to the tip.")
    return Labels([place.name for place in table.places], np.hstack([table.tongue, table.others])[..., :2])


def write_labels(path: Path, labels: Labels, scorer: str) -> None:
    """For images in the same folder, as DeepLabCut 2.3 and later has them: CSV, or HDF5 for `.h5`."""
    index = [("labeled-data", path.parent.name, image) for image in labels.images]
    if path.suffix == ".h5":
        import pandas  # Slow to import.

        columns = pandas.MultiIndex.from_product([[scorer], PARTS, _AXES[:2]], names=_HEADINGS)
        values = labels.points.reshape(len(index), -1)
        with warnings.catch_warnings(
            action="ignore"
        ):  # That pandas pickles the headings, as the editor expects.
            pandas.DataFrame(values, pandas.MultiIndex.from_tuples(index), columns).to_hdf(
                path, key="df_with_missing"
            )
    else:
        _write(path, index, PARTS, labels.points.round(3), scorer)


_HEADINGS = ("scorer", "bodyparts", "coords")


def _write(
    path: Path,
    index: Sequence[Sequence[str]],
    parts: Sequence[str],
    values: Float[np.ndarray, "row part axis"],
    scorer: str,
) -> None:
    columns: list[Any] = [(scorer, part, axis) for part in parts for axis in _AXES[: values.shape[2]]]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for heading, cells in zip(_HEADINGS, zip(*columns, strict=True), strict=True):
            writer.writerow([heading, *[""] * (len(index[0]) - 1), *cells])
        for place, row in zip(index, values, strict=True):
            writer.writerow([*map(sheets.to_cell, place), *sheets.to_cells(row.ravel())])
