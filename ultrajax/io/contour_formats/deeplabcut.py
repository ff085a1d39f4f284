"""DeepLabCut's tables of labelled or predicted points."""

import array
import collections
import csv
import dataclasses
import statistics
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import natsort
import numpy as np
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io.contours import OTHER_PARTS, TONGUE_PARTS, Contours, tip_side
from ultrajax.io.recording_formats.images import SUFFIXES
from ultrajax.io.tables.reading import column_key, fitted, parse_numbers, read_rows, trimmed
from ultrajax.io.tables.writing import from_cell, to_cell, to_cells

PARTS = TONGUE_PARTS + OTHER_PARTS
_AXES = ("x", "y", "likelihood")
_OTHERS = [part.lower() for part in OTHER_PARTS]


class _Place(NamedTuple):
    folder: str
    name: str  # An image's, or a frame's number.


class _Table(NamedTuple):
    places: list[_Place]
    tongue: Float[np.ndarray, "row point axis"]
    others: Float[np.ndarray, "row landmark axis"]
    is_root_first: bool  # Whether the parts' names say so.


def _tongue_parts(count: int) -> Sequence[str]:
    """The speech model's names, or for another number of points ones that tell their order."""
    return TONGUE_PARTS if count == len(TONGUE_PARTS) else [f"rootToTip{point}" for point in range(count)]


def _read(path: Path) -> _Table:
    rows = read_rows(path, "bodyparts")
    (_, parts), (_, axes) = next(rows), next(rows, (0, []))
    headings = [(column_key(part), axis.lower()) for part, axis in zip(parts, axes, strict=False)]
    places = [place for place, (_, axis) in enumerate(headings) if axis in _AXES]
    columns = [headings[place] for place in places]
    if not any(axis == "x" for _, axis in columns):
        raise InputError(f"{path} has no row of x and y below its body parts. Save it again from DeepLabCut.")
    if len(set(columns)) < len(columns):
        raise InputError(f"{path} has a body part twice. Keep one individual and one scorer.")
    # The frame is named under `bodyparts`, and in any columns with no heading that follow it.
    start = [part for part, _ in headings].index("bodyparts")
    end = min((place for place in places if place > start), default=len(headings))
    lines, index, numbers = [], [], array.array("d")
    for line, cells in rows:
        cells = fitted(cells, max(end, places[-1] + 1, len(trimmed(parts))), where := f"{path}, line {line}")
        lines.append(line)
        place = PureWindowsPath(*map(from_cell, cells[start:end]))
        index.append(_Place(place.parent.name, place.name))
        numbers.frombytes(parse_numbers([*(cells[column] for column in places), "nan"], where).tobytes())
    values = np.frombuffer(numbers).reshape(-1, len(columns) + 1)
    kept = _frames_among(path, [place.name for place in index], values, lines)
    index = [index[row] for row in kept]
    column_of = {name: number for number, name in enumerate(columns)}

    def take(names: Sequence[str]) -> np.ndarray:
        wanted = np.array([[column_of.get((name, axis), -1) for axis in _AXES] for name in names], int)
        taken = values[kept[:, None, None], wanted]
        taken[np.isnan(taken[..., :2]).any(-1)] = np.nan
        return taken

    present = [part for part, axis in columns if axis == "x" and part not in _OTHERS]
    if len(present) < 2:
        raise InputError(f"{path} has {len(present)} tongue points. Label 11, from the root to the tip.")
    for count in (len(TONGUE_PARTS), len(present)):
        if set(known := [part.lower() for part in _tongue_parts(count)]) <= set(present):
            return _Table(index, take(known), take(_OTHERS), True)
    return _Table(index, take(present), take(_OTHERS), False)


def _frames_among(
    path: Path, names: Sequence[str], values: Float[np.ndarray, "row column"], lines: Sequence[int]
) -> Int[np.ndarray, " frame"]:
    """The rows that are frames. A remark is passed over, and a row of sums or means is refused."""
    kinds = np.array([_kind_of(name) for name in names])
    has_points = ~np.isnan(values).all(1)
    voters = kinds[has_points] if has_points.any() else kinds
    is_frame = kinds == statistics.mode(voters.tolist() or ["image"])
    if len(strays := np.flatnonzero(has_points & ~is_frame)):
        row = strays[0]
        raise InputError(
            f"{path}, line {lines[row]}: '{names[row]}' names no frame as the others do. Remove that row."
        )
    return np.flatnonzero(is_frame)


def _kind_of(name: str) -> str:
    if name.isdecimal():
        return "number"
    if PureWindowsPath(name).suffix.lower() in SUFFIXES:
        return "image"
    return "numbered name" if any(map(str.isdecimal, name)) and " " not in name else "other"


def read_contours(path: Path, name: str) -> Iterator[Contours]:
    """One recording for each folder of images that the table lists."""
    table, by_folder = _read(path), collections.defaultdict(list)
    for row in natsort.index_natsorted([place.name for place in table.places], alg=natsort.ns.IGNORECASE):
        by_folder[table.places[row].folder].append(row)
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
    # The editor matches rows to images by the last three parts of their paths.
    index = [(*path.absolute().parts[-3:-1], image) for image in labels.images]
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
            writer.writerow([*map(to_cell, place), *to_cells(row.ravel())])
