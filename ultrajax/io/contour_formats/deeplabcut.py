"""DeepLabCut's tables of labelled or predicted points."""

import array
import collections
import csv
import dataclasses
import statistics
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import natsort
import numpy as np
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.interface import Preview, ReadRequest
from ultrajax.io.contours import OTHER_PARTS, TONGUE_PARTS, Contours, tip_side
from ultrajax.io.recording_formats.images import SUFFIXES
from ultrajax.io.tables.reading import column_key, fitted, parse_numbers, read_rows, trimmed
from ultrajax.io.tables.writing import from_cell, number_cells, to_cell

PARTS = TONGUE_PARTS + OTHER_PARTS

_HEADER_ROWS = ("scorer", "bodyparts", "coords")
_AXES = ("x", "y", "likelihood")
_LANDMARK_KEYS = [part.lower() for part in OTHER_PARTS]
_MOST_FRAME_DIGITS = 9


@dataclasses.dataclass(frozen=True, eq=False)
class Labels:
    """What a labelling folder's table holds.

    Attributes:
        images: File names, without the folders that the table gives.
        points: Pixels for each of `PARTS`, `[image, part, 2]`. They are NaN where a part is not seen.
    """

    images: Sequence[str]
    points: Float[np.ndarray, "image part 2"]


class _Header(NamedTuple):
    value_columns: dict[tuple[str, str], int]  # By body part and axis.
    frame_columns: slice  # Those that name a row's frame.
    width: int


class _FrameName(NamedTuple):
    folder: str
    name: str  # An image's, or a frame's number.


class _Table(NamedTuple):
    frames: list[_FrameName]
    tongue: Float[np.ndarray, "frame point axis"]
    landmarks: Float[np.ndarray, "frame landmark axis"]
    is_root_first: bool  # Whether the parts' names say so.


def recognises(preview: Preview) -> bool:
    """Tells whether the file has DeepLabCut's heading for body parts."""
    return "bodyparts" in preview.words


def read(request: ReadRequest) -> Iterator[Contours]:
    """Yields one recording for each folder of images that the table lists."""
    table = _read_table(request.path)
    all_names = [frame.name for frame in table.frames]
    rows_by_folder = collections.defaultdict(list)
    for row in natsort.index_natsorted(all_names, alg=natsort.ns.IGNORECASE):
        rows_by_folder[table.frames[row].folder].append(row)
    for folder, rows in rows_by_folder.items():
        names = [all_names[row] for row in rows]
        if len(set(names)) < len(names):
            raise InputError(f"{request.path} lists a frame twice. Keep one row for each.")
        tongue = table.tongue[rows]
        landmarks = table.landmarks[rows]
        if np.isnan(landmarks).all():
            landmarks = landmarks[:, :0]
        is_video = all(name.isdecimal() and len(name) <= _MOST_FRAME_DIGITS for name in names)
        yield Contours.of(
            tongue[..., :2],
            recording=f"{request.name}/{folder}" if len(rows_by_folder) > 1 else request.name,
            frames=np.array(names, int) if is_video else np.arange(len(names)),
            images=() if is_video else tuple(names),
            confidence=tongue[..., 2],
            landmarks=landmarks[..., :2],
            landmark_confidence=landmarks[..., 2],
            tip=tip_side(tongue) if table.is_root_first else None,
        )


def read_labels(path: Path) -> Labels:
    """Reads a labelling folder's table. A tongue under other names is taken in the table's order.

    Raises:
        InputError: If the tongue has not 11 points, or the table is at fault.
    """
    table = _read_table(path)
    count = table.tongue.shape[1]
    if count != len(TONGUE_PARTS):
        raise InputError(f"{path} has {count} tongue points. Label 11, from the root to the tip.")
    values = np.concatenate([table.tongue, table.landmarks], axis=1)
    return Labels([frame.name for frame in table.frames], values[..., :2])


def write_contours(path: Path, contours: Contours) -> None:
    """Writes contours as DeepLabCut writes its predictions, without likelihoods if none is known."""
    points = np.concatenate([contours.points, contours.landmarks], axis=1)
    confidence = np.concatenate([contours.confidence, contours.landmark_confidence], axis=1)
    values = points if np.isnan(confidence).all() else np.dstack([points, confidence])
    parts = [*_tongue_parts(contours.points.shape[1]), *OTHER_PARTS[: contours.landmarks.shape[1]]]
    names = contours.images or [str(frame) for frame in contours.frames]
    _write_csv(path, [[name] for name in names], parts, values, scorer="converted")


def write_labels(path: Path, labels: Labels, scorer: str) -> None:
    """Writes labels of the images beside `path` as DeepLabCut 2.3 and later does: CSV, or HDF5 for `.h5`."""
    # The editor matches rows to images by the last three parts of their paths.
    folders = path.absolute().parts[-3:-1]
    index = [(*folders, image) for image in labels.images]
    if path.suffix != ".h5":
        _write_csv(path, index, PARTS, labels.points.round(3), scorer)
        return
    import pandas  # It is slow to import.

    table = pandas.DataFrame(
        labels.points.reshape(len(index), -1),
        index=pandas.MultiIndex.from_tuples(index),
        columns=pandas.MultiIndex.from_product([[scorer], PARTS, _AXES[:2]], names=_HEADER_ROWS),
    )
    # pandas warns that it pickles the headings, which is what the editor expects.
    with warnings.catch_warnings(action="ignore"):
        table.to_hdf(path, key="df_with_missing")


def _tongue_parts(count: int) -> Sequence[str]:
    """Returns the speech model's names, or for another number of points names that tell their order."""
    if count == len(TONGUE_PARTS):
        return TONGUE_PARTS
    return [f"rootToTip{point}" for point in range(count)]


def _read_header(path: Path, part_cells: Sequence[str], axis_cells: Sequence[str]) -> _Header:
    parts = [column_key(cell) for cell in part_cells[: len(axis_cells)]]
    axes = [cell.lower() for cell in axis_cells[: len(part_cells)]]
    if "x" not in axes:
        raise InputError(f"{path} has no row of x and y below its body parts. Save it again from DeepLabCut.")
    columns = [column for column, axis in enumerate(axes) if axis in _AXES]
    value_columns = {(parts[column], axes[column]): column for column in columns}
    if len(value_columns) < len(columns):
        raise InputError(f"{path} has a body part twice. Keep one individual and one scorer.")
    # The frame is named under `bodyparts`, and in any columns with no heading that follow it.
    start = parts.index("bodyparts")
    end = min((column for column in columns if column > start), default=len(parts))
    width = max(end, columns[-1] + 1, len(trimmed(part_cells)))
    return _Header(value_columns, slice(start, end), width)


def _read_table(path: Path) -> _Table:
    rows = read_rows(path, "bodyparts")
    _, part_cells = next(rows)
    _, axis_cells = next(rows, (0, []))
    header = _read_header(path, part_cells, axis_cells)

    lines = []
    frames = []
    numbers = array.array("d")
    for line, cells in rows:
        where = f"{path}, line {line}"
        cells = fitted(cells, header.width, where)
        image = PureWindowsPath(*map(from_cell, cells[header.frame_columns]))
        # A last column of NaN stands for every part and axis that the table lacks.
        value_cells = [*(cells[column] for column in header.value_columns.values()), "nan"]
        lines.append(line)
        frames.append(_FrameName(image.parent.name, image.name))
        numbers.frombytes(parse_numbers(value_cells, where).tobytes())
    values = np.frombuffer(numbers).reshape(-1, len(header.value_columns) + 1)
    kept = _frames_among(path, [frame.name for frame in frames], values, lines)
    place_of = {heading: place for place, heading in enumerate(header.value_columns)}

    def values_of(parts: Sequence[str]) -> Float[np.ndarray, "frame part axis"]:
        places = np.array([[place_of.get((part, axis), -1) for axis in _AXES] for part in parts], int)
        taken = values[kept[:, None, None], places]
        taken[np.isnan(taken[..., :2]).any(-1)] = np.nan
        return taken

    present = [part for part, axis in header.value_columns if axis == "x" and part not in _LANDMARK_KEYS]
    if len(present) < 2:
        raise InputError(f"{path} has {len(present)} tongue points. Label 11, from the root to the tip.")
    from_root = _in_order_from_root(present)
    return _Table(
        frames=[frames[row] for row in kept],
        tongue=values_of(from_root or present),
        landmarks=values_of(_LANDMARK_KEYS),
        is_root_first=from_root is not None,
    )


def _in_order_from_root(parts: Sequence[str]) -> list[str] | None:
    """Returns the tongue's parts from the root to the tip, if their names tell that order."""
    for count in (len(TONGUE_PARTS), len(parts)):
        known = [part.lower() for part in _tongue_parts(count)]
        if set(known) <= set(parts):
            return known
    return None


def _frames_among(
    path: Path, names: Sequence[str], values: Float[np.ndarray, "row column"], lines: Sequence[int]
) -> Int[np.ndarray, " frame"]:
    """Returns the rows that are frames. A remark is passed over, and a row of sums or means is refused."""
    kinds = np.array([_kind_of(name) for name in names])
    has_points = ~np.isnan(values).all(1)
    voters = kinds[has_points] if has_points.any() else kinds
    is_frame = kinds == statistics.mode(voters.tolist() or ["image"])
    strays = np.flatnonzero(has_points & ~is_frame)
    if len(strays):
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
    if any(map(str.isdecimal, name)) and " " not in name:
        return "numbered name"
    return "other"


def _write_csv(
    path: Path,
    index: Sequence[Sequence[str]],
    parts: Sequence[str],
    values: Float[np.ndarray, "row part axis"],
    scorer: str,
) -> None:
    axes = _AXES[: values.shape[2]]
    columns = [(scorer, part, axis) for part in parts for axis in axes]
    padding = [""] * (len(index[0]) - 1)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for level, heading in enumerate(_HEADER_ROWS):
            writer.writerow([heading, *padding, *(column[level] for column in columns)])
        for frame, row in zip(index, values, strict=True):
            writer.writerow([*map(to_cell, frame), *number_cells(row.ravel())])
