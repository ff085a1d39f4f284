"""Reads `contours.csv` back, a recording at a time, with the tables beside it."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.contour_formats import own_axes
from ultrajax.io.contour_formats.interface import Preview, ReadRequest
from ultrajax.io.contour_formats.own_rows import Rows, by_recording, concatenate
from ultrajax.io.contour_formats.recordings_table import RecordingsTable
from ultrajax.io.contours import OTHER_PARTS, Contours, tip_side
from ultrajax.io.settings.values import Settings
from ultrajax.io.tables.writing import from_cell

# These are the same in all of a frame's rows.
_FRAME_COLUMNS = ("frame", "time_s", "repeat", "bridged", "corrected", "image", "label")
_MOST_FRAMES = 1e9
_EDITED_NOTE = (
    "some points' pixels and millimetres disagree, so the pixels were taken; "
    "to correct a point, edit x_px and y_px"
)


def recognises(preview: Preview) -> bool:
    """Tells whether the file has our headings for a point and its place, and not DeepLabCut's."""
    words = preview.words
    return "point" in words and ("x_px" in words or "x_mm" in words) and "bodyparts" not in words


def is_points_csv(preview: Preview) -> bool:
    """Tells whether the file is the `points.csv` of `measure`, which has those headings too."""
    return recognises(preview) and "token" in preview.words


def read(request: ReadRequest) -> Iterator[Contours | InputError]:
    """Yields the table's recordings, under the names that it gives them."""
    return read_table(request.path, request.with_landmarks)


def read_table(path: Path, with_landmarks: bool) -> Iterator[Contours | InputError]:
    """Yields each recording, or what is wrong with its rows, which does not keep the others from being read.

    Args:
        path: The table. Any `recordings.csv` beside it is read too.
        with_landmarks: Whether to read any `landmarks.csv` beside it as well.

    Raises:
        InputError: If a table as a whole is at fault.
    """
    recordings = RecordingsTable(path.with_name("recordings.csv"))
    landmarks_path = path.with_name("landmarks.csv")
    has_landmarks = with_landmarks and landmarks_path.is_file()
    landmark_table = by_recording(landmarks_path, "landmark") if has_landmarks else iter(())
    next_landmarks = next(landmark_table, None)
    for cell, stretches in by_recording(path, "point"):
        name = recordings.name_of(from_cell(cell))
        tongue = _PointCollector(path, name, stated=recordings.settings_of(name) or Settings())
        for rows in stretches:
            tongue.add(rows, rows["point"])
        if len(tongue.point_numbers()) < 2:
            raise InputError(f"{path} has rows of '{name}' with one point alone. Sort it by recording.")

        landmarks = None
        if next_landmarks and recordings.name_of(from_cell(next_landmarks.cell)) == name:
            landmarks = _PointCollector(landmarks_path, name, stated=Settings(), axes=tongue.axes)
            for rows in next_landmarks.stretches:
                landmarks.add(rows, _landmark_numbers(rows["landmark"]))
            next_landmarks = next(landmark_table, None)
        try:
            yield recordings.described(_contours_of(tongue, landmarks))
        except InputError as fault:
            yield fault


def as_read_back(traced: Contours, speaker: str, session: str) -> Contours:
    """Returns traced contours as `read_table` would give them, had they been written with this speaker."""
    rounded = traced.rounded()
    untimed = dataclasses.replace(
        rounded,
        # A cell is read without the spaces round it.
        recording=traced.recording.strip(),
        speaker=speaker.strip(),
        session=session.strip(),
        times=np.full(len(traced.times), np.nan),
        tip=tip_side(rounded.points, traced.probe),
        notes=(),  # Tracing has told them.
    )
    return untimed.timed(rounded.times)


class _Points(NamedTuple):
    """What is kept of a stretch of rows."""

    frames: Float[np.ndarray, " row"]
    numbers: Float[np.ndarray, " row"]
    values: Float[np.ndarray, "row 4"]  # x, y, confidence and uncertainty.


@dataclasses.dataclass
class _PointCollector:
    """Gathers one recording's rows. It keeps only numbers of each point, so a long one takes little room."""

    path: Path
    name: str
    stated: Settings  # Its row of recordings.csv.
    axes: Contours | None = None  # They are settled by the first rows that have coordinates.
    is_edited: bool = False  # Whether some point's pixels and millimetres disagree.
    _points: list[_Points] = dataclasses.field(default_factory=list)
    _first_rows: list[Rows] = dataclasses.field(default_factory=list)

    def add(self, rows: Rows, point_numbers: Float[np.ndarray, " row"]) -> None:
        """Takes in a stretch of rows."""
        pixels = np.column_stack([rows["x_px"], rows["y_px"]])
        mm = np.column_stack([rows["x_mm"], rows["y_mm"]])
        if self.axes is None and not (np.isnan(pixels).all() and np.isnan(mm).all()):
            self.axes = own_axes.axes_of(pixels, mm, point_numbers, self.stated)
        if self.axes and own_axes.any_disagree(self.axes, pixels, mm):
            self.is_edited = True
        is_in_mm = self.axes and not self.axes.has_pixels
        places = mm * (1, -1) if is_in_mm else pixels
        uncertainty = rows["uncertainty_mm" if is_in_mm else "uncertainty_px"]
        points = _Points(
            frames=rows["frame"].copy(),  # A view would keep its whole chunk in memory.
            numbers=point_numbers.astype(np.float32),
            values=np.column_stack([places, rows["confidence"], uncertainty]),
        )
        self._points.append(points)
        _, firsts = np.unique(rows["frame"], return_index=True)
        self._first_rows.append({column: rows[column][firsts] for column in _FRAME_COLUMNS if column in rows})

    def point_numbers(self) -> Float[np.ndarray, " point"]:
        """Returns the distinct numbers of the points, in order."""
        return np.unique(np.concatenate([np.unique(points.numbers) for points in self._points]))

    def by_frame(self) -> Rows:
        """Returns what the first row of each frame says of it, in the order of the frames."""
        rows = concatenate(self._first_rows)
        frames, firsts = np.unique(rows["frame"], return_index=True)
        are_whole = (np.abs(frames) < _MOST_FRAMES).all() and (frames % 1 == 0).all()
        if not are_whole or np.isnan(self.point_numbers()).any():
            raise InputError(
                f"{self.path} has a row of '{self.name}' with no whole frame or point number. Correct it."
            )
        return {column: values[firsts] for column, values in rows.items()}

    def take_grid(
        self, frames: Float[np.ndarray, " frame"], point_numbers: Float[np.ndarray, " point"]
    ) -> Float[np.ndarray, "frame point 4"]:
        """Returns each point's x, y, confidence and uncertainty. The rows are given up as the grid fills."""
        fault = (
            f"{self.path} lacks or repeats rows of '{self.name}'. Give each of its frames each point once."
        )
        if sum(len(points.values) for points in self._points) != len(frames) * len(point_numbers):
            raise InputError(fault)
        grid = np.empty((len(frames), len(point_numbers), 4))
        is_filled = np.zeros(grid.shape[:2], bool)
        while self._points:
            points = self._points.pop()
            if not np.isin(points.frames, frames).all():
                raise InputError(fault)
            rows = np.searchsorted(frames, points.frames)
            columns = np.searchsorted(point_numbers, points.numbers)
            grid[rows, columns] = points.values
            is_filled[rows, columns] = True
        if not is_filled.all():
            raise InputError(fault)
        return grid


def _contours_of(tongue: _PointCollector, landmarks: _PointCollector | None) -> Contours:
    by_frame = tongue.by_frame()
    frames = by_frame["frame"]
    times = by_frame["time_s"]
    if (np.diff(times) < 0).any():
        raise InputError(
            f"{tongue.path} has times that run back in '{tongue.name}'. Correct time_s or frame."
        )
    grid = tongue.take_grid(frames, tongue.point_numbers())
    images = _texts_in(by_frame, "image")
    axes = tongue.axes or own_axes.stated_axes(tongue.stated)
    contours = Contours.of(
        grid[..., :2],
        recording=tongue.name,
        frames=frames.astype(int),
        confidence=grid[..., 2],
        uncertainty=grid[..., 3],
        repeats=by_frame["repeat"] == 1,
        bridged=by_frame["bridged"] == 1,
        corrected=by_frame["corrected"] == 1,
        images=images,
        labels=_texts_in(by_frame, "label"),
        on_audio_clock=not images,
        tip=tip_side(grid, axes.probe) if axes.has_pixels else "right",
        probe=axes.probe,
        mm_per_px=axes.mm_per_px,
        apex=axes.apex,
        has_pixels=axes.has_pixels,
        given=Settings(mm_per_px=axes.mm_per_px if axes.has_pixels else None, apex=axes.apex),
    )
    contours = contours.timed(times)
    if landmarks:
        grid = landmarks.take_grid(frames, np.arange(len(OTHER_PARTS)))
        contours = dataclasses.replace(
            contours,
            landmarks=grid[..., :2],
            landmark_confidence=grid[..., 2],
            landmark_uncertainty=grid[..., 3],
        )
    if tongue.is_edited:
        contours = contours.with_notes(_EDITED_NOTE)
    return contours


def _texts_in(rows: Rows, column: str) -> tuple[str, ...]:
    """Returns a column's cells, or none if it is absent or empty."""
    if column not in rows or not rows[column].any():
        return ()
    return tuple(map(from_cell, rows[column]))


def _landmark_numbers(cells: np.ndarray) -> np.ndarray:
    order = {part.lower(): place for place, part in enumerate(OTHER_PARTS)}
    return np.array([order.get(cell.lower(), 0) for cell in cells])
