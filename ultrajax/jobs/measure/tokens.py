"""What is measured of each labelled interval: its contours, and the timing of its gesture."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int, Shaped

from ultrajax.analysis import motion
from ultrajax.analysis.curves import resample
from ultrajax.io import precision
from ultrajax.io.contours import UNCERTAINTY_COLUMNS, Contours
from ultrajax.io.frame_times import nearest_frames
from ultrajax.io.labels.marks import Mark
from ultrajax.io.recording import frame_period
from ultrajax.io.tables.writing import Columns, whole
from ultrajax.jobs.measure.frames import DECIMALS, RECORDING_COLUMNS, Trajectory, measurable
from ultrajax.jobs.measure.options import Options

_TOKEN_COLUMNS = ("speaker", "recording", "token", "label")
_CONTEXT_COLUMNS = ("session", "previous", "next", "start_s", "end_s", "status")
_PLACE_COLUMNS = ("x_mm", "y_mm", "angle_rad", "radius_mm", "confidence", "x_px", "y_px")
# These are in the order of the fields of `motion.Gesture`.
_GESTURE_COLUMNS = ("onset_s", "target_s", "extremum_s", "release_s", "offset_s", "speed_in", "speed_out")
_SAMPLE_COLUMNS = ("time_norm", "frame", "point", *_PLACE_COLUMNS, "time_s")
POINT_COLUMNS = (*_TOKEN_COLUMNS, *_SAMPLE_COLUMNS, *_CONTEXT_COLUMNS, *UNCERTAINTY_COLUMNS)
TIMING_COLUMNS = (*_TOKEN_COLUMNS, "landmark", *_GESTURE_COLUMNS, "unit", *_CONTEXT_COLUMNS)

_TOUCHING = 1e-4  # Seconds between intervals that are still neighbours.
_FURTHEST_FRAME = 0.04  # Seconds, however sparse the frames.
_LONGEST_FLANK = 1.0  # Seconds.
_NO_FRAME = -1
_SHAPE_POINTS = 50
_CURVES_AT_ONCE = 500


@dataclasses.dataclass(frozen=True, eq=False)
class Tokens:
    """A recording's labelled intervals, in order of time, and numbered from `first_number`."""

    contours: Contours
    marks: Sequence[Mark]
    first_number: int
    options: Options

    def labels_by_frame(self) -> Shaped[np.ndarray, " frame"]:
        """Returns the label of the interval that each frame is in, or ""."""
        labels = np.full(len(self.contours.times), "", object)
        for mark in self.marks:
            start, end = np.searchsorted(self.contours.times, [mark.start, mark.end])
            labels[start:end] = mark.label
        return labels

    def points(self) -> Columns:
        """Returns the rows of `points.csv`. A time with no frame has one row, which is empty."""
        contours = self.contours
        is_first_point = np.arange(contours.points.shape[1]) == 0
        is_listed = (self._rows != _NO_FRAME)[..., None] | is_first_point
        token, time, point = np.nonzero(is_listed)
        row = self._rows[token, time]
        has_frame = row != _NO_FRAME

        def if_framed(values: np.ndarray) -> Float[np.ndarray, " row"]:
            return np.where(has_frame, values, np.nan)

        pixels = np.where(has_frame[:, None], contours.points[row, point], np.nan)
        x_mm, y_mm = contours.to_mm(pixels).T
        forward, up = contours.upright(pixels).T
        unknown = np.full(len(row), np.nan)
        uncertainty = if_framed(contours.uncertainty[row, point])
        numbers = {
            "time_norm": self._shares[time],
            "time_s": if_framed(contours.times[row]),
            "x_mm": x_mm,
            "y_mm": y_mm,
            "angle_rad": np.arctan2(forward, up) if contours.apex else unknown,
            "radius_mm": np.hypot(x_mm, y_mm) if contours.apex else unknown,
            "confidence": if_framed(contours.confidence[row, point]),
            "x_px": pixels[:, 0] if contours.has_pixels else unknown,
            "y_px": pixels[:, 1] if contours.has_pixels else unknown,
            "uncertainty_px": contours.distances_in("px", uncertainty),
            "uncertainty_mm": contours.distances_in("mm", uncertainty),
        }
        return {
            **{name: column[token] for name, column in self._description.items()},
            **{name: column.round(DECIMALS) for name, column in numbers.items()},
            "frame": whole(if_framed(contours.frames[row])),
            "point": whole(if_framed(point)),
            "bridged": whole(if_framed(contours.bridged[row])),
        }

    def shapes(self) -> Iterator[Float[np.ndarray, "point 2"]]:
        """Yields each token's mean over those of its contours that can be measured, or NaN."""
        block_count = min(self._rows.size // _CURVES_AT_ONCE + 1, len(self._rows))
        for block in np.array_split(self._rows, block_count):
            rows = block.ravel()
            curves = resample(measurable(self.contours, rows, self.options), _SHAPE_POINTS)
            curves[rows == _NO_FRAME] = np.nan
            by_token = np.ma.masked_invalid(curves.reshape(*block.shape, -1, 2))
            yield from by_token.mean(1).filled(np.nan)

    def timing(self, landmark: str, trajectory: Trajectory) -> Columns:
        """Returns the rows of `timing.csv`: for each interval, the landmark's highest turning point in it."""
        height = trajectory.places[:, 1]
        is_peak = (height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:])
        peaks = np.flatnonzero(is_peak) + 1
        peak_times = trajectory.times[peaks]
        gestures = np.full((len(self.marks), len(_GESTURE_COLUMNS)), np.nan)
        for token, mark in enumerate(self.marks):
            start, end = np.searchsorted(peak_times, [mark.start, mark.end])
            inside = peaks[start:end]
            if not len(inside):
                continue
            gesture = _gesture_round(inside[height[inside].argmax()], trajectory)
            if gesture:
                gestures[token] = gesture
        return {
            **self._description,
            **{name: gestures[:, place].round(DECIMALS) for place, name in enumerate(_GESTURE_COLUMNS)},
            "landmark": np.full(len(self.marks), landmark),
        }

    @functools.cached_property
    def _description(self) -> dict[str, np.ndarray]:
        """The columns that both tables have, by token. Across a pause a token has no neighbour."""
        starts = np.array([mark.start for mark in self.marks])
        ends = np.array([mark.end for mark in self.marks])
        labels = np.array([mark.label for mark in self.marks])
        touches_next = starts[1:] - ends[:-1] < _TOUCHING
        return {
            **{name: np.full(len(labels), getattr(self.contours, name)) for name in RECORDING_COLUMNS},
            "token": self.first_number + np.arange(len(labels)),
            "label": labels,
            "previous": np.append("", np.where(touches_next, labels[:-1], "")),
            "next": np.append(np.where(touches_next, labels[1:], ""), ""),
            "start_s": precision.round_times(starts),
            "end_s": precision.round_times(ends),
        }

    @functools.cached_property
    def _shares(self) -> Float[np.ndarray, " time"]:
        """The times at which each interval is sampled, from 0 at its start to 1 at its end."""
        if self.options.times == 1:
            return np.array([0.5])
        return np.linspace(0, 1, self.options.times)

    @functools.cached_property
    def _rows(self) -> Int[np.ndarray, "token time"]:
        """The row of the contours that is nearest to each of those times, or `_NO_FRAME` if none is near."""
        times = self.contours.times
        moments = np.array([mark.start + self._shares * (mark.end - mark.start) for mark in self.marks])
        rows = nearest_frames(times, moments)
        reach = min(frame_period(times) or np.inf, _FURTHEST_FRAME)
        return np.where(np.abs(times[rows] - moments) <= reach + 1e-9, rows, _NO_FRAME)


def _gesture_round(peak: int, trajectory: Trajectory) -> motion.Gesture | None:
    times = trajectory.times
    start, end = np.searchsorted(times, [times[peak] - _LONGEST_FLANK, times[peak] + _LONGEST_FLANK])
    return motion.landmarks_round(peak - start, times[start:end], trajectory.velocity[start:end, 1])
