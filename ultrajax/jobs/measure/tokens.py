"""What is measured of each labelled interval, for `points.csv` and `tokens.csv`."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.analysis.curves import resample
from ultrajax.io import precision
from ultrajax.io.contours import QUALITY_COLUMNS, TONGUE_PARTS
from ultrajax.io.frame_times import nearest_frames
from ultrajax.io.labels.marks import Mark
from ultrajax.io.recording import frame_period
from ultrajax.io.tables.writing import Columns, whole
from ultrajax.jobs.measure.frames import DECIMALS, SHAPE_COLUMNS, STRETCH_COLUMNS, measurable
from ultrajax.jobs.measure.scope import Scope
from ultrajax.jobs.measure.sureness import in_blocks
from ultrajax.jobs.measure.trajectories import AMPLITUDE_COLUMNS, GESTURE_COLUMNS

_NAMES = ("speaker", "recording", "token", "label")
_CONTEXT = ("session", "previous", "next", "start_s", "end_s", "status")
_PLACE = ("x_mm", "y_mm", "angle_rad", "radius_mm", "confidence", "x_px", "y_px")
_SAMPLE = ("time_norm", "frame", "point", *_PLACE, "time_s")
_POSITIONS = ("highest_x", "highest_y", "root_x", "root_y")
POINT_COLUMNS = (*_NAMES, *_SAMPLE, *_CONTEXT, *QUALITY_COLUMNS, "x_norm", "y_norm")
TIMING_COLUMNS = (
    *(*_NAMES, "landmark", *GESTURE_COLUMNS, "unit", *_CONTEXT),
    *(*AMPLITUDE_COLUMNS, "least_amplitude", "speed_unit", "reason", "corrected", "fan_line_rad"),
)
TOKEN_COLUMNS = (
    *(*_NAMES, "duration_s", "frame", "time_s", *_POSITIONS, *SHAPE_COLUMNS, "unit", *STRETCH_COLUMNS),
    *(*(f"{name}_norm" for name in _POSITIONS), *_CONTEXT, "reason", "corrected"),
)
SHAPE_POINTS = 50  # Of a curve in a figure.

_TOUCHING = 1e-4  # Seconds between intervals that are still neighbours.
_FURTHEST_FRAME = 0.04  # Seconds, however sparse the frames.
_STAND_IN = 0.25  # Of an interval: a frame so near may stand in for one that is not measured.
_NO_FRAME = -1
_FINE_POINTS = 400  # Of the curve whose highest point is sought.


@dataclasses.dataclass(frozen=True, eq=False)
class Tokens:
    """Those of a recording's labelled intervals that are chosen.

    Attributes:
        scope: The recording.
        all_marks: All its intervals, in order of time.
        first_number: That of its first token.
        measures: Its rows of `measures.csv`.
    """

    scope: Scope
    all_marks: Sequence[Mark]
    first_number: int
    measures: Columns

    @functools.cached_property
    def marks(self) -> list[Mark]:
        """The tokens' intervals."""
        return [mark for mark in self.all_marks if self.scope.options.chooses(mark.label)]

    @functools.cached_property
    def description(self) -> dict[str, np.ndarray]:
        """The columns that all tables of tokens have. Across a pause a token has no neighbour."""
        starts, ends, labels = (np.array(values) for values in zip(*self.all_marks, strict=True))
        touches_next = starts[1:] - ends[:-1] < _TOUCHING
        contours = self.scope.contours
        corrected_times = contours.times[contours.corrected]
        columns = {
            "corrected": np.searchsorted(corrected_times, ends) > np.searchsorted(corrected_times, starts),
            "label": labels,
            "previous": np.append("", np.where(touches_next, labels[:-1], "")),
            "next": np.append(np.where(touches_next, labels[1:], ""), ""),
            "start_s": precision.round_times(starts),
            "end_s": precision.round_times(ends),
        }
        is_chosen = [self.scope.options.chooses(mark.label) for mark in self.all_marks]
        numbers = self.first_number + np.arange(len(self.marks))
        return {name: column[is_chosen] for name, column in columns.items()} | {"token": numbers}

    def points(self) -> Columns:
        """Returns the rows of `points.csv`. A time with no frame has one row, which is empty."""
        contours = self.scope.contours
        placing = self.scope.placing
        rows = self._nearest_rows(self._shares)
        is_first_point = np.arange(contours.points.shape[1]) == 0
        token, time, point = np.nonzero((rows != _NO_FRAME)[..., None] | is_first_point)
        row = rows[token, time]

        pixels = _at(row, contours.points[row, point])
        aligned = self.scope.aligned(pixels)
        forward, up = (aligned - (np.nan if placing.apex is None else placing.apex)).T
        x_norm, y_norm = placing.normalised(aligned).T
        if_mm = 1 if contours.mm_per_px else np.nan
        if_pixels = 1 if contours.has_pixels else np.nan
        uncertainty = _at(row, contours.uncertainty[row, point])
        numbers = {
            "time_norm": self._shares[time],
            "time_s": _at(row, contours.times[row]),
            "x_mm": aligned[:, 0] * if_mm,
            "y_mm": aligned[:, 1] * if_mm,
            "angle_rad": np.arctan2(forward, up),
            "radius_mm": np.hypot(forward, up) * if_mm,
            "confidence": _at(row, contours.confidence[row, point]),
            "x_px": pixels[:, 0] * if_pixels,
            "y_px": pixels[:, 1] * if_pixels,
            "uncertainty_px": contours.distances_in("px", uncertainty),
            "uncertainty_mm": contours.distances_in("mm", uncertainty),
            "x_norm": x_norm,
            "y_norm": y_norm,
        }
        return {
            **{name: column[token] for name, column in self.description.items()},
            **{name: column.round(DECIMALS) for name, column in numbers.items()},
            "frame": whole(_at(row, contours.frames[row])),
            "point": whole(_at(row, point)),
            "bridged": whole(_at(row, contours.bridged[row])),
            "corrected": whole(_at(row, contours.corrected[row])),
        }

    def summaries(self) -> Columns:
        """Returns the rows of `tokens.csv`, each of which is of the frame in the middle of its interval."""
        contours = self.scope.contours
        middle = np.array([0.5])
        row = self._measured_rows(middle)[:, 0]
        is_measured = row != _NO_FRAME
        positions = _at(row, np.concatenate([self._positions(block) for block in in_blocks(row)]))
        normalised = self.scope.placing.normalised(positions)
        numbers = {
            **dict(zip(_POSITIONS, positions.reshape(-1, 4).T, strict=True)),
            **dict(zip((f"{name}_norm" for name in _POSITIONS), normalised.reshape(-1, 4).T, strict=True)),
            **{name: _at(row, self.measures[name][row]) for name in SHAPE_COLUMNS if name != "ninfl"},
            "duration_s": self.description["end_s"] - self.description["start_s"],
            "time_s": _at(row, contours.times[row]),
        }
        has_frame = self._nearest_rows(middle)[:, 0] != _NO_FRAME
        reasons = np.where(has_frame, "the tongue is unsure or missing", "there are no frames here")
        return {
            **self.description,
            **{name: column.round(DECIMALS) for name, column in numbers.items()},
            "ninfl": np.where(is_measured, self.measures["ninfl"][row], ""),
            "frame": whole(_at(row, contours.frames[row])),
            "reason": np.where(is_measured, "", reasons),
        }

    def shapes(self) -> Float[np.ndarray, "token point 2"]:
        """Returns each token's mean over those of its contours that are measured, or NaN."""
        rows = self._measured_rows(self._shares)
        sums = np.zeros((len(rows), SHAPE_POINTS, 2))
        counts = (rows != _NO_FRAME).sum(1)
        for block in in_blocks(np.flatnonzero(rows != _NO_FRAME)):
            curves = resample(measurable(self.scope, rows.flat[block]), SHAPE_POINTS)
            np.add.at(sums, block // rows.shape[1], curves)
        return sums / np.where(counts, counts, np.nan)[:, None, None]

    def _positions(self, rows: Int[np.ndarray, " row"]) -> Float[np.ndarray, "row 2 2"]:
        """Returns the highest point and the root of each of these contours."""
        points = measurable(self.scope, rows)
        curves = resample(points, _FINE_POINTS)
        highest = curves[np.arange(len(rows)), curves[..., 1].argmax(1)]
        first, last = self.scope.stretch
        has_landmarks = self.scope.contours.points.shape[1] == len(TONGUE_PARTS)
        root = TONGUE_PARTS.index("tongueRoot2") - first if has_landmarks else (last - first) // 5
        is_in_stretch = 0 <= root <= last - first
        return np.stack([highest, points[:, root] if is_in_stretch else highest * np.nan], axis=1)

    @functools.cached_property
    def _shares(self) -> Float[np.ndarray, " time"]:
        """The times at which each interval is sampled, from 0 at its start to 1 at its end."""
        count = self.scope.options.times
        return np.array([0.5]) if count == 1 else np.linspace(0, 1, count)

    @functools.cached_property
    def _frame_reach(self) -> float:
        return min(frame_period(self.scope.contours.times) or np.inf, _FURTHEST_FRAME)

    def _nearest_rows(self, shares: Float[np.ndarray, " time"]) -> Int[np.ndarray, "token time"]:
        """Returns the row of the contours that is nearest to each of these times, if one is near."""
        return self._nearest_of(np.ones(len(self.scope.contours.times), bool), shares, stand_in=0)

    def _measured_rows(self, shares: Float[np.ndarray, " time"]) -> Int[np.ndarray, "token time"]:
        """Returns the same among the rows that have shape measures."""
        return self._nearest_of(self.measures["points"] > 0, shares, _STAND_IN)

    def _nearest_of(
        self, is_allowed: Bool[np.ndarray, " frame"], shares: Float[np.ndarray, " time"], stand_in: float
    ) -> Int[np.ndarray, "token time"]:
        starts = np.array([[mark.start] for mark in self.marks])
        durations = np.array([[mark.end - mark.start] for mark in self.marks])
        moments = starts + shares * durations
        allowed = np.flatnonzero(is_allowed)
        if not len(allowed):
            return np.full(moments.shape, _NO_FRAME)
        times = self.scope.contours.times
        rows = allowed[nearest_frames(times[allowed], moments)]
        reach = np.maximum(self._frame_reach, stand_in * durations)
        return np.where(np.abs(times[rows] - moments) <= reach + 1e-9, rows, _NO_FRAME)


def _at(rows: Int[np.ndarray, " row"], values: np.ndarray) -> Float[np.ndarray, " row *rest"]:
    """Returns the values that were taken at these rows, with NaN where there is no frame."""
    return np.where(rows != _NO_FRAME, values.T, np.nan).T
