"""What is measured of each labelled interval: its contours, and the timing of its gesture."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis import motion
from ultrajax.analysis.curves import resample
from ultrajax.io.contours import Contours
from ultrajax.io.frame_times import nearest_frames
from ultrajax.io.labels.marks import Mark
from ultrajax.io.recording import frame_period
from ultrajax.io.tables.writing import Columns, whole
from ultrajax.jobs.measure.frames import Options, Trajectory, measurable

_ABOUT = ("session", "previous", "next", "start_s", "end_s", "status")
POINT_COLUMNS = (
    *("speaker", "recording", "token", "label", "time_norm", "frame", "point", "x_mm", "y_mm"),
    *("angle_rad", "radius_mm", "confidence", "x_px", "y_px", "time_s", *_ABOUT),
)
_GESTURE = ("onset_s", "target_s", "extremum_s", "release_s", "offset_s", "speed_in", "speed_out")
TIMING_COLUMNS = ("speaker", "recording", "token", "label", "landmark", *_GESTURE, "unit", *_ABOUT)

_TOUCHING = 1e-4  # Seconds between intervals that are still neighbours.
_FURTHEST_FRAME = 0.04  # Seconds, however sparse the frames.
_LONGEST_FLANK = 1.0  # Seconds.
_SHAPE_POINTS = 50
_CURVES_AT_ONCE = 500


@dataclasses.dataclass(frozen=True, eq=False)
class Tokens:
    """A recording's labelled intervals, numbered from `first`."""

    contours: Contours
    marks: Sequence[Mark]
    first: int
    options: Options

    def labels_by_frame(self) -> np.ndarray:
        labels = np.full(len(self.contours.times), "", object)
        for mark in self.marks:
            labels[slice(*np.searchsorted(self.contours.times, [mark.start, mark.end]))] = mark.label
        return labels

    @functools.cached_property
    def _about(self) -> dict[str, np.ndarray]:
        """A row for each token. Across a pause it has no neighbour."""
        starts, ends, labels = map(np.array, zip(*self.marks, strict=True))
        touches, names = (
            starts[1:] - ends[:-1] < _TOUCHING,
            ("speaker", "recording", "session", "unit", "status"),
        )
        return {name: np.full(len(labels), getattr(self.contours, name)) for name in names} | {
            "token": self.first + np.arange(len(labels)),
            "label": labels,
            "previous": np.r_[[""], np.where(touches, labels[:-1], "")],
            "next": np.r_[np.where(touches, labels[1:], ""), [""]],
            "start_s": starts.round(6),
            "end_s": ends.round(6),
        }

    @functools.cached_property
    def _moments(self) -> tuple[Float[np.ndarray, " time"], Int[np.ndarray, "token time"]]:
        """Times as shares of an interval, and the row of each one's frame: -1 if none is near."""
        times, shares = self.contours.times, np.linspace(0, 1, self.options.times)
        shares = shares if len(shares) > 1 else np.array([0.5])
        moments = np.array([mark.start + shares * (mark.end - mark.start) for mark in self.marks])
        rows, reach = nearest_frames(times, moments), min(frame_period(times) or np.inf, _FURTHEST_FRAME)
        return shares, np.where(np.abs(times[rows] - moments) <= reach + 1e-9, rows, -1)

    def points(self) -> Columns:
        """The rows of `points.csv`. A time with no frame has one, which is empty."""
        contours, (shares, rows) = self.contours, self._moments
        token, time, point = np.nonzero((rows >= 0)[..., None] | (np.arange(contours.points.shape[1]) == 0))
        row, known = rows[token, time], np.where(rows[token, time] >= 0, 1, np.nan)
        pixels = contours.points[row, point] * known[:, None]
        x, y = contours.to_mm(pixels).T
        polar = 1 if contours.apex else np.nan
        numbers = {
            "time_norm": shares[time],
            "time_s": contours.times[row] * known,
            "x_mm": x,
            "y_mm": y,
            "angle_rad": np.arctan2(*contours.upright(pixels).T) * polar,
            "radius_mm": np.hypot(x, y) * polar,
            "confidence": contours.confidence[row, point] * known,
            **dict(zip(("x_px", "y_px"), pixels.T * (1 if contours.has_pixels else np.nan), strict=True)),
        }
        counts = {"frame": whole(contours.frames[row] * known), "point": whole(point * known)}
        about = {name: column[token] for name, column in self._about.items()}
        return about | counts | {name: column.round(5) for name, column in numbers.items()}

    def shapes(self) -> Iterator[Float[np.ndarray, "point 2"]]:
        """Each token's mean over those of its contours that can be measured, or NaN."""
        _, rows = self._moments
        for block in np.array_split(rows, min(rows.size // _CURVES_AT_ONCE + 1, len(rows))):
            curves = resample(measurable(self.contours, block.ravel(), self.options), _SHAPE_POINTS)
            curves[block.ravel() < 0] = np.nan
            yield from np.ma.masked_invalid(curves.reshape(*block.shape, -1, 2)).mean(1).filled(np.nan)

    def timing(self, landmark: str, course: Trajectory) -> Columns:
        """The rows of `timing.csv`: for each interval, the landmark's highest turning point within it."""
        values, height = np.full((len(self.marks), len(_GESTURE)), np.nan), course.places[:, 1]
        rate = course.velocity[:, 1]
        peaks = np.flatnonzero((height[1:-1] > height[:-2]) & (height[1:-1] >= height[2:])) + 1
        for row, mark in zip(values, self.marks, strict=True):
            if len(inside := peaks[slice(*np.searchsorted(course.times[peaks], [mark.start, mark.end]))]):
                peak = inside[height[inside].argmax()]
                start, end = np.searchsorted(
                    course.times, course.times[peak] + [-_LONGEST_FLANK, _LONGEST_FLANK]
                )
                row[:] = (
                    motion.landmarks_round(peak - start, course.times[start:end], rate[start:end]) or np.nan
                )
        columns = dict(zip(_GESTURE, values.T.round(5), strict=True))
        return self._about | columns | {"landmark": np.full(len(values), landmark)}
