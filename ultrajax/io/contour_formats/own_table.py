"""Reads `contours.csv` back, a recording at a time, with the tables beside it."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.own_rows import Rows, by_recording
from ultrajax.io.contour_formats.recordings_table import RecordingsTable
from ultrajax.io.contours import OTHER_PARTS, Contours, tip_side
from ultrajax.io.sector import TO_UPRIGHT
from ultrajax.io.settings.values import Settings, Side
from ultrajax.io.tables.writing import from_cell

_BY_FRAME = ("frame", "time_s", "repeat", "image", "label")
_AGREEMENT_PX = 0.05  # Rounding parts a point's pixels from its millimetres by less.


def read_table(path: Path, with_landmarks: bool) -> Iterator[Contours | InputError]:
    """Each recording, or what is wrong with its rows, which does not keep the others from being read."""
    about = RecordingsTable(path.with_name("recordings.csv"))
    landmarks_path = path.with_name("landmarks.csv")
    has_landmarks = with_landmarks and landmarks_path.is_file()
    landmarks = by_recording(landmarks_path, "landmark") if has_landmarks else iter(())
    pending = next(landmarks, None)
    for cell, stretches in by_recording(path, "point"):
        name = about.name_of(from_cell(cell))
        tongue = _Gathered(path, name, about.settings_of(name))
        for rows in stretches:
            tongue.add(rows, rows["point"])
        if len(tongue.point_numbers()) < 2:
            raise InputError(f"{path} has rows of '{name}' with one point alone. Sort it by recording.")
        others = None
        if pending and about.name_of(from_cell(pending[0])) == name:
            others = _Gathered(landmarks_path, name, None, tongue.axes)
            for rows in pending[1]:
                others.add(rows, _landmark_numbers(rows["landmark"]))
            pending = next(landmarks, None)
        try:
            yield about.described(_contours(tongue, others))
        except InputError as fault:
            yield fault


@dataclasses.dataclass
class _Gathered:
    """One recording's rows. Only numbers are kept of each point, so a long recording takes little room."""

    path: Path
    name: str
    settings: Settings | None  # From recordings.csv.
    axes: Contours | None = None  # Empty, with the scale and the origin. The first coordinates tell them.
    disagreements: int = 0
    _points: list[tuple[np.ndarray, ...]] = dataclasses.field(default_factory=list)
    _frames: list[Rows] = dataclasses.field(default_factory=list)

    def add(self, rows: Rows, numbers: Float[np.ndarray, " row"]) -> None:
        pixels, mm = (np.c_[rows[f"x_{unit}"], rows[f"y_{unit}"]] for unit in ("px", "mm"))
        if self.axes is None and not (np.isnan(pixels).all() and np.isnan(mm).all()):
            self.axes = _axes(pixels, mm, numbers, self.settings)
        if self.axes and self.axes.has_pixels:
            self.disagreements += np.count_nonzero(_disagrees(self.axes, pixels, mm))
        places = mm * (1, -1) if self.axes and not self.axes.has_pixels else pixels
        self._points.append((rows["frame"].copy(), np.float32(numbers), np.c_[places, rows["confidence"]]))
        _, firsts = np.unique(rows["frame"], return_index=True)
        self._frames.append({column: rows[column][firsts] for column in _BY_FRAME if column in rows})

    def point_numbers(self) -> Float[np.ndarray, " point"]:
        return np.unique(np.concatenate([np.unique(numbers) for _, numbers, _ in self._points]))

    def by_frame(self) -> Rows:
        """What the first row of each frame says of it, in the order of the frames."""
        joined = {
            column: np.concatenate([rows[column] for rows in self._frames]) for column in self._frames[0]
        }
        frames, firsts = np.unique(joined["frame"], return_index=True)
        if (
            not ((np.abs(frames) < 1e9).all() and (frames % 1 == 0).all())
            or np.isnan(self.point_numbers()).any()
        ):
            raise InputError(
                f"{self.path} has a row of '{self.name}' with no whole frame or point number. Correct it."
            )
        return {column: values[firsts] for column, values in joined.items()}

    def take_grid(self, frames: np.ndarray, numbers: np.ndarray) -> Float[np.ndarray, "frame point 3"]:
        """Each point's x, y and confidence. The rows are given up as it fills."""
        fault = (
            f"{self.path} lacks or repeats rows of '{self.name}'. Give each of its frames each point once."
        )
        if sum(len(values) for _, _, values in self._points) != len(frames) * len(numbers):
            raise InputError(fault)
        grid = np.empty((len(frames), len(numbers), 3))
        is_filled = np.zeros(grid.shape[:2], bool)
        while self._points:
            own_frames, own_numbers, values = self._points.pop()
            if not np.isin(own_frames, frames).all():
                raise InputError(fault)
            cells = np.searchsorted(frames, own_frames), np.searchsorted(numbers, own_numbers)
            grid[cells] = values
            is_filled[cells] = True
        if not is_filled.all():
            raise InputError(fault)
        return grid


def _contours(tongue: _Gathered, others: _Gathered | None) -> Contours:
    columns = tongue.by_frame()
    frames, times = columns["frame"], columns["time_s"]
    if (np.diff(times) < 0).any():
        raise InputError(
            f"{tongue.path} has times that run back in '{tongue.name}'. Correct time_s or frame."
        )
    grid = tongue.take_grid(frames, tongue.point_numbers())
    images, labels = (
        tuple(map(from_cell, columns[name])) if name in columns and columns[name].any() else ()
        for name in ("image", "label")
    )
    nothing = np.zeros((0, 2))
    axes = tongue.axes or _axes(nothing, nothing, nothing[:, 0], tongue.settings)
    contours = Contours.of(
        grid[..., :2],
        recording=tongue.name,
        frames=frames.astype(int),
        confidence=grid[..., 2],
        repeats=columns["repeat"] == 1,
        images=images,
        labels=labels,
        on_audio_clock=not images,
        tip=tip_side(grid, axes.probe) if axes.has_pixels else "right",
        probe=axes.probe,
        mm_per_px=axes.mm_per_px,
        apex=axes.apex,
        has_pixels=axes.has_pixels,
        given=Settings(mm_per_px=axes.mm_per_px if axes.has_pixels else None, apex=axes.apex),
    ).timed(times)
    if others:
        grid = others.take_grid(frames, np.arange(len(OTHER_PARTS)))
        contours = dataclasses.replace(contours, landmarks=grid[..., :2], landmark_confidence=grid[..., 2])
    if tongue.disagreements:
        return contours.noting(
            "some points' pixels and millimetres disagree, so the pixels were taken; "
            "to correct a point, edit x_px and y_px"
        )
    return contours


def _axes(pixels: np.ndarray, mm: np.ndarray, numbers: np.ndarray, settings: Settings | None) -> Contours:
    """The scale and the origin: as `recordings.csv` has them, or else as most rows' millimetres imply."""
    nothing = np.zeros((0, 2, 2))
    is_placed = np.isfinite(pixels).all(1)
    if not is_placed.any() and np.isfinite(mm).any():
        apex = (0.0, 0.0) if settings and settings.apex else None
        return Contours.of(nothing, tip="right", apex=apex, mm_per_px=1.0, has_pixels=False)
    both = is_placed & np.isfinite(mm).all(1)
    settings = settings or Settings()
    probe = settings.probe_at
    if both.any() and not probe:  # Millimetres have y up, as pixels do only if the probe is at the top.
        probe = "top" if (pixels[both, 1] - pixels[both, 1].mean()) @ mm[both, 1] > 0 else "bottom"
    upright = pixels[is_placed] @ TO_UPRIGHT[probe or "bottom"]
    axes = Contours.of(nothing, tip=_tip_of(upright[:, 0], numbers[is_placed]), probe=probe)
    pixels, mm = pixels[both], mm[both]
    steps, steps_mm = (np.linalg.norm(np.diff(places, axis=0), axis=1) for places in (pixels, mm))
    is_step = (steps > 0) & (steps_mm > 0)
    if settings.mm_per_px or not is_step.any():
        return dataclasses.replace(axes, apex=settings.apex, mm_per_px=settings.mm_per_px)
    axes = dataclasses.replace(axes, mm_per_px=float(np.median(steps_mm[is_step] / steps[is_step])))
    origin = np.median(pixels - mm @ np.linalg.inv(axes.to_mm(np.eye(2))), axis=0)
    return dataclasses.replace(axes, apex=tuple(origin.tolist()) if np.abs(origin).max() > 0.5 else None)


def _tip_of(x: np.ndarray, numbers: np.ndarray) -> Side:
    """Points are numbered from the root, so x falls with the number if the tip is on the left."""
    return "left" if len(x) and (x - x.mean()) @ numbers < 0 else "right"


def _disagrees(axes: Contours, pixels: np.ndarray, mm: np.ndarray) -> Bool[np.ndarray, " row"]:
    if not axes.mm_per_px:
        return np.zeros(len(pixels), bool)
    return (np.abs(axes.to_mm(pixels) - mm) > _AGREEMENT_PX * axes.mm_per_px + 1e-3).any(1)


def _landmark_numbers(cells: np.ndarray) -> np.ndarray:
    order = {part.lower(): place for place, part in enumerate(OTHER_PARTS)}
    return np.array([order.get(cell.lower(), 0) for cell in cells])
