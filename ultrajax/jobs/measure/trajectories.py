"""Each landmark's path through a recording: its speed, and its gestures for `timing.csv`."""

import bisect
import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis import motion, timing
from ultrajax.analysis.fan_lines import fan_line_path
from ultrajax.analysis.timing import REACH, Raising
from ultrajax.io import uncertainty
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.labels.marks import Mark
from ultrajax.io.tables.writing import Columns
from ultrajax.jobs.measure.frames import DECIMALS
from ultrajax.jobs.measure.scope import Scope
from ultrajax.jobs.measure.sureness import in_blocks, is_sure

# These are in the order of the fields of `motion.Gesture`.
GESTURE_COLUMNS = ("onset_s", "target_s", "extremum_s", "release_s", "offset_s", "speed_in", "speed_out")
AMPLITUDE_COLUMNS = ("amplitude", "amplitude_out")

# A gesture's least amplitude is the greater of these: in `path_noise`, and in lengths of the tongue.
_CLEAR_OF_NOISE = 8  # White noise then makes less than one gesture a minute.
_LEAST_AMPLITUDE = 0.015  # A tracer also drifts, too slowly for that to show as noise.


@dataclasses.dataclass(frozen=True, eq=False)
class Trajectory:
    """A landmark's path over the scans, which are the frames that are no repeats.

    Attributes:
        scope: Its recording.
        rows: Each scan's place among the contours.
        times: Seconds.
        traced: Aligned places. They are NaN where the landmark is unsure.
        smoothed: The same after smoothing, which fills short gaps.
        fan_line: The angle in radians of the fan line that is followed in the landmark's place, or NaN.
    """

    scope: Scope
    rows: Int[np.ndarray, " scan"]
    times: Float[np.ndarray, " scan"]
    traced: Float[np.ndarray, "scan 2"]
    smoothed: Float[np.ndarray, "scan 2"]
    fan_line: float

    def speeds(self) -> Float[np.ndarray, " frame"]:
        """Returns the speed in the plane at each frame. It is NaN at a repeat, and at an unsure point."""
        speeds = np.full(len(self.scope.contours.frames), np.nan)
        speed = np.hypot(*motion.velocity(self.times, self.smoothed).T)
        speeds[self.rows] = np.where(np.isnan(self.traced[:, 0]), np.nan, speed)
        return speeds

    @functools.cached_property
    def least_amplitude(self) -> float:
        """How far a gesture must rise and fall, in the contours' unit."""
        contours = self.scope.contours
        scale = contours.mm_per_px or 1
        if limit := self.scope.options.min_amplitude:
            [per_pixel] = uncertainty.in_unit(limit.unit, np.ones(1), contours)
            if not np.isnan(per_pixel):
                return float(limit.value / per_pixel * scale)
        noise = timing.path_noise(self.times, self.traced)
        return float(np.fmax(_CLEAR_OF_NOISE * noise, _LEAST_AMPLITUDE * contours.tongue_length * scale))

    def findings(self, marks: Sequence[Mark]) -> list[Raising | str]:
        """Returns each interval's gesture, or why it has none."""
        is_tangential = self.scope.options.velocity == "tangential"
        raisings = timing.find_raisings(
            self.times, self.smoothed, self.least_amplitude, tangential=is_tangential
        )
        extrema = [raising.gesture.extremum for raising in raisings]
        findings: list[Raising | str] = []
        for mark in marks:
            # The plateau of the gesture to each side may still reach the interval.
            first = max(bisect.bisect(extrema, mark.start - REACH) - 1, 0)
            last = bisect.bisect(extrema, mark.end + REACH)
            found = timing.raising_of(raisings[first : last + 1], mark.start, mark.end)
            findings.append(found or self._why_none(mark))
        return findings

    def _why_none(self, mark: Mark) -> str:
        middle = (mark.start + mark.end) / 2
        start = min(mark.start, middle - REACH)
        end = max(mark.end, middle + REACH)
        heights = self._heights_between(start, end)
        if not len(heights):
            return "there are no frames here"
        if np.isnan(heights).any():
            return "the landmark is unsure or missing"
        if np.ptp(heights) < self.least_amplitude:
            return "no movement is clear of the noise"
        is_near_end = start - REACH < self.times[0] or end + REACH > self.times[-1]
        if is_near_end or np.isnan(self._heights_between(start - REACH, end + REACH)).any():
            return "no whole rise and fall is seen before the track ends"
        return "the landmark moves, but has no clear peak here"

    def _heights_between(self, start: float, end: float) -> Float[np.ndarray, " scan"]:
        return self.smoothed[slice(*np.searchsorted(self.times, [start, end])), 1]


def trajectories_of(scope: Scope) -> dict[str, Trajectory]:
    """Returns the trajectory of each landmark that is asked for, or none if they cannot be followed.

    The points of a dense trace are not fixed to the tongue, so only the 11 landmarks have a trajectory.
    """
    contours = scope.contours
    options = scope.options
    if contours.points.shape[1] != len(TONGUE_PARTS) or not contours.tip or np.isnan(contours.times).any():
        return {}
    is_later = np.diff(contours.times, prepend=-np.inf) > 0
    rows = np.flatnonzero(is_later & ~contours.repeats)
    if not len(rows):
        return {}
    times = contours.times[rows]
    sure = np.concatenate([is_sure(contours, block, options) for block in in_blocks(rows)])
    trajectories = {}
    for name in options.landmarks:
        point = TONGUE_PARTS.index(name)
        if options.fan_lines and contours.apex:
            tongues = np.where(sure[..., None], contours.upright(contours.points[rows]), np.nan)
            fan_line, upright = fan_line_path(tongues, point)
        else:
            fan_line = np.nan
            upright = np.where(sure[:, point, None], contours.upright(contours.points[rows, point]), np.nan)
        traced = scope.placing.alignment.apply(upright)
        smoothed = timing.smooth_path(times, traced, options.smooth_ms / 1000)
        trajectories[name] = Trajectory(scope, rows, times, traced, smoothed, fan_line)
    return trajectories


def timing_columns(findings: Sequence[Raising | str], trajectory: Trajectory) -> Columns:
    """Returns what `timing.csv` says of these findings of one landmark."""
    names = (*GESTURE_COLUMNS, *AMPLITUDE_COLUMNS)
    numbers = np.full((len(findings), len(names)), np.nan)
    for row, found in enumerate(findings):
        if isinstance(found, Raising):
            numbers[row] = *found.gesture, found.amplitude, found.amplitude_out
    return {
        **dict(zip(names, numbers.round(DECIMALS).T, strict=True)),
        "least_amplitude": np.full(len(findings), trajectory.least_amplitude).round(DECIMALS),
        "fan_line_rad": np.full(len(findings), trajectory.fan_line).round(DECIMALS),
        "reason": np.array([found if isinstance(found, str) else "" for found in findings], object),
    }
