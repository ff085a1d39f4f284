"""Reads `contours.csv` back, a recording at a time, with the tables beside it."""

import dataclasses
import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io import sheets, tables
from ultrajax.io.contours import OTHER_PARTS, RECORDING_COLUMNS, Contours, tip_side
from ultrajax.io.settings import Settings, read_settings

_TEXTS = ("recording", "image", "landmark", "label")
_NUMBERS = ("frame", "time_s", "point", "x_px", "y_px", "x_mm", "y_mm", "confidence", "repeat")
_ROWS_AT_ONCE = 200_000

Columns = dict[str, np.ndarray]


def read_table(path: Path, with_landmarks: bool) -> Iterator[Contours]:
    about = read_settings(beside) if (beside := path.with_name("recordings.csv")).is_file() else {}
    has_landmarks = with_landmarks and path.with_name("landmarks.csv").is_file()
    landmarks = _recordings(path.with_name("landmarks.csv"), "landmark") if has_landmarks else iter(())
    pending = next(landmarks, None)
    for columns in _recordings(path, "point"):
        name = sheets.from_cell(columns["recording"][0])
        contours = _contours(path, name, columns, about.get(name, Settings()))
        if pending and pending["recording"][0] == columns["recording"][0]:
            contours, pending = _with_landmarks(path, contours, pending), next(landmarks, None)
        yield contours


def _recordings(path: Path, key: str) -> Iterator[Columns]:
    def stretches() -> Iterator[Columns]:
        for chunk in _chunks(path, key):
            names = chunk["recording"]
            for start, end in itertools.pairwise(
                [0, *np.flatnonzero(names[1:] != names[:-1]) + 1, len(names)]
            ):
                yield {name: column[start:end] for name, column in chunk.items()}

    seen = set()
    for name, group in itertools.groupby(stretches(), lambda columns: columns["recording"][0]):
        if name in seen:
            raise InputError(f"{path} has the rows of '{name}' in several places. Sort it by recording.")
        seen.add(name)
        parts = list(group)
        yield {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


def _chunks(path: Path, key: str) -> Iterator[Columns]:
    separator, (line, header) = tables.find_header(path, key)
    keys = tables.keys_of(path, header)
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
            tables.opened(path) as file,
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
        and not (abs(numbers := chunk[name].to_numpy(float)) >= tables.LARGEST).any()
    ):
        return numbers
    codes, cells = pandas.factorize(chunk[name])
    return tables.parse_numbers([*map(str, cells), ""], f"{path}, column {name}")[codes]


def _grid(path: Path, columns: Columns, frames: np.ndarray, places: np.ndarray, count: int) -> Columns:
    """Each column as [frame, point]."""
    cells = np.searchsorted(frames, columns["frame"]) * count + places
    if len(cells) != len(frames) * count or np.bincount(cells).max() > 1 or cells.max() >= len(cells):
        name = columns["recording"][0]
        raise InputError(
            f"{path} lacks or repeats rows of '{name}'. Give each of its frames each point once."
        )
    order = np.argsort(cells, kind="stable")
    return {name: column[order].reshape(-1, count) for name, column in columns.items()}


def _pairs(grid: Columns, unit: str) -> Float[np.ndarray, "frame point 2"]:
    return np.stack([grid[f"x_{unit}"], grid[f"y_{unit}"]], -1)


def _contours(path: Path, name: str, columns: Columns, about: Settings) -> Contours:
    frames, (numbers, places) = np.unique(columns["frame"]), np.unique(columns["point"], return_inverse=True)
    if not ((np.abs(frames) < 1e9).all() and (frames % 1 == 0).all()) or np.isnan(numbers).any():
        raise InputError(f"{path} has a row of '{name}' with no whole frame or point number. Correct it.")
    if len(numbers) < 2:
        raise InputError(f"{path} has rows of '{name}' with one point alone. Sort it by recording.")
    grid = _grid(path, columns, frames, places, len(numbers))
    times = grid["time_s"][:, 0]
    if (np.diff(times) < 0).any():
        raise InputError(f"{path} has times that run back in '{name}'. Correct time_s or frame.")
    images, labels = (
        tuple(map(sheets.from_cell, grid[column][:, 0]))
        if column in grid and grid[column][:, 0].any()
        else ()
        for column in ("image", "label")
    )
    carried = {tables.column_key(heading): cell for heading, cell in about.carried.items()}
    return Contours.of(
        **_geometry(_pairs(grid, "px"), _pairs(grid, "mm"), about),
        recording=name,
        frames=frames.astype(int),
        times=times,
        confidence=grid["confidence"],
        repeats=(grid["repeat"][:, 0] == 1) | (np.diff(times, prepend=np.nan) == 0),
        images=images,
        labels=labels,
        on_audio_clock=carried.get("clock", "frames" if images else "audio") == "audio",
        speaker=about.speaker or "",
        session=about.session or "",
        carried={
            k: cell for k, cell in about.carried.items() if tables.column_key(k) not in RECORDING_COLUMNS
        },
    )


def _geometry(pixels: np.ndarray, mm: np.ndarray, about: Settings) -> dict[str, Any]:
    """The scale and the origin are those that turn the table's pixels into its millimetres."""
    if np.isnan(mm).all():
        return {"points": pixels, "tip": tip_side(pixels), "apex": about.apex, "mm_per_px": about.mm_per_px}
    if (both := np.isfinite(pixels + mm).all(-1)).any() and (spread := pixels[both].std(0).sum()):
        scale, tip = float(mm[both].std(0).sum() / spread), tip_side(pixels)
        origins = pixels[both] - mm[both] * (1 if tip == "right" else -1, -1) / scale
        if np.ptp(origins, axis=0).max() < 0.1:
            apex = tuple(origins.mean(0).tolist()) if np.abs(origins).max() > 0.5 else None
            return {"points": pixels, "tip": tip, "apex": apex, "mm_per_px": scale}
    apex = about.apex and (0.0, 0.0)
    return {"points": mm * (1, -1), "tip": "right", "apex": apex, "mm_per_px": 1.0, "has_pixels": False}


def _with_landmarks(path: Path, contours: Contours, columns: Columns) -> Contours:
    order = {part.lower(): place for place, part in enumerate(OTHER_PARTS)}
    places = np.array([order.get(cell.lower(), 0) for cell in columns["landmark"]])
    grid = _grid(path.with_name("landmarks.csv"), columns, contours.frames, places, len(OTHER_PARTS))
    points = _pairs(grid, "px") if contours.has_pixels else _pairs(grid, "mm") * (1, -1)
    return dataclasses.replace(contours, landmarks=points, landmark_confidence=grid["confidence"])
