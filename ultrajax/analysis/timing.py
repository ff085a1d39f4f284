"""Finds the gestures in a landmark's noisy path, and which of them belongs to a labelled interval."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import interpolate, signal

from ultrajax.analysis.motion import Gesture, gesture_of, measure_flank
from ultrajax.analysis.smoothing import StiffPaths
from ultrajax.analysis.tracking import LONGEST_GAP
from ultrajax.io.recording import frame_period

# A plateau that comes within these seconds of an interval's middle may be that interval's.
REACH = 0.1

# Smoothing over t seconds halves the frequency of this many cycles in t.
_HALVED_CYCLES = 0.457
# What a path does faster than either of these is taken for noise.
_NOISE_HZ = 10.0
_NOISE_FRAMES = 6  # In a cycle.
_DEVIATIONS_PER_MEDIAN = 1.4826  # Of normal errors.
# A dip that is shallower than this share of the rise before it and the fall after it splits no gesture.
_SHALLOW_DIP = 0.2
_LONGEST_FLANK = 1.5  # Seconds.
_STEPS_PER_FRAME = 3
_LONGEST_STEP = LONGEST_GAP + 1e-6  # Times are rounded.

Times = Float[np.ndarray, " frame"]
Places = Float[np.ndarray, "frame 2"]


class Raising(NamedTuple):
    """One rise and fall of a landmark, as `find_raisings` gives it.

    Attributes:
        gesture: Its times and peak speeds.
        amplitude: How far the landmark goes from the onset to the extremum.
        amplitude_out: How far it goes from the extremum to the offset.
        height: The height at the extremum.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.linspace(0, 1, 101)
        >>> places = np.c_[0 * times, 10 * np.sin(np.pi * times) ** 2]
        >>> [raising] = analysis.find_raisings(times, places, least_amplitude=1)
        >>> round(raising.amplitude, 1), round(raising.gesture.extremum, 2)
        (9.9, 0.5)
    """

    gesture: Gesture
    amplitude: float
    amplitude_out: float
    height: float


def smooth_path(times: Times, places: Places, seconds: float) -> Places:
    """Smooths a landmark's path with no lag, and carries it over gaps of up to 0.1 s.

    It is Whittaker's smoother, which takes far less from a gesture's peak speed than a mean as wide would.

    Args:
        times: Rising times `[frame]`, in seconds.
        places: x and y, `[frame, 2]`. They are NaN where the landmark is missing or unsure.
        seconds: The width of the smoother's weights at half their height. With 0, gaps alone are filled.

    Returns:
        The path `[frame, 2]`. It is NaN in longer gaps, and beyond the first and last known places.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.arange(50) / 100
        >>> places = np.c_[times, 10 * times]
        >>> places[20] = np.nan
        >>> analysis.smooth_path(times, places, seconds=0.02)[20].round(2).tolist()
        [0.2, 2.0]
    """
    is_known = ~np.isnan(places[:, 0])
    known = np.flatnonzero(is_known)
    result = np.full(places.shape, np.nan)
    if not len(known):
        return result
    # A gap has no weight, but needs numbers.
    path = np.interp(times, times[known], places[known] @ (1, 1j))[:, None]
    if seconds:
        paths = StiffPaths(times, _HALVED_CYCLES / seconds, _LONGEST_STEP, least_stiffness=0)
        path = paths.fit(path, weights=is_known[:, None].astype(float))
    for run in _runs(times, known):
        result[run] = path[run].view(float)
    return result


def path_noise(times: Times, places: Places) -> float:
    """Returns how much a landmark's height jitters: its robust standard deviation above 10 Hz.

    Below 60 frames a second, it is that above a sixth of the frame rate.

    Args:
        times: Rising times `[frame]`, in seconds.
        places: x and y, `[frame, 2]`, not smoothed. They are NaN where the landmark is missing or unsure.

    Returns:
        The noise in the unit of `places`, or NaN if no place is known.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.arange(2000) / 200
        >>> height = 10 * np.sin(5 * times) + np.random.default_rng(0).normal(0, 0.5, 2000)
        >>> round(analysis.path_noise(times, np.c_[0 * times, height]), 1)
        0.5
    """
    cycle = max(1 / _NOISE_HZ, _NOISE_FRAMES * frame_period(times))
    residuals = (places - smooth_path(times, places, _HALVED_CYCLES * cycle))[:, 1]
    residuals = residuals[~np.isnan(residuals)]
    return float(_DEVIATIONS_PER_MEDIAN * np.median(np.abs(residuals))) if len(residuals) else np.nan


def find_raisings(
    times: Times, places: Places, least_amplitude: float, *, tangential: bool = False
) -> list[Raising]:
    """Finds each time that a landmark rises and falls again, with the landmarks of `gesture_landmarks`.

    Wiggles below `least_amplitude` make no gesture and split none. Nor does a dip of less than a fifth of the
    gesture's height. A gesture that runs into a gap or an end of the path is left out.

    Args:
        times: Rising times `[frame]`, in seconds.
        places: A smooth path `[frame, 2]` with y up, as `smooth_path` gives it.
        least_amplitude: How far the landmark must rise, and fall. `measure` takes 8 times the `path_noise`.
        tangential: Whether speeds and amplitudes are in the plane. By default they are vertical.

    Returns:
        The gestures, in order of time.

    Example:
        The second of three bumps is too small.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.linspace(0, 3, 301)
        >>> height = np.sin(np.pi * times) ** 2 * np.where((times > 1) & (times < 2), 0.5, 10)
        >>> found = analysis.find_raisings(times, np.c_[0 * times, height], least_amplitude=1)
        >>> [round(raising.gesture.extremum, 2) for raising in found]
        [0.5, 2.5]
    """
    raisings = []
    for run in _runs(times, np.flatnonzero(~np.isnan(places[:, 0]))):
        if np.ptp(places[run, 1]) < least_amplitude or run.stop - run.start < 5:
            continue
        path = _FinePath.through(times[run], places[run], tangential)
        turns = _turning_points(path.heights, least_amplitude)
        for start, peak, stop in zip(turns[:-1:2], turns[1::2], turns[2::2], strict=True):
            if raising := path.raising(start, peak, stop, least_amplitude):
                raisings.append(raising)
    return raisings


def raising_of(raisings: Sequence[Raising], start: float, end: float) -> Raising | None:
    """Chooses the gesture of a labelled interval. Neighbouring intervals may get the same one.

    Its plateau lies within the interval, or comes within 0.1 s of the interval's middle. Of several, the
    highest of those whose plateau reaches into the interval is taken, or else the nearest.

    Args:
        raisings: A landmark's, as `find_raisings` gives them.
        start: Where the interval starts, in seconds.
        end: Where it ends.

    Returns:
        The gesture, or `None` if there is none.

    Example:
        The interval holds only the release.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.linspace(0, 1, 101)
        >>> found = analysis.find_raisings(times, np.c_[0 * times, np.sin(np.pi * times) ** 2], 0.1)
        >>> round(analysis.raising_of(found, 0.57, 0.62).gesture.extremum, 2)
        0.5
        >>> analysis.raising_of(found, 0.8, 0.9) is None
        True
    """
    middle = (start + end) / 2

    def is_candidate(gesture: Gesture) -> bool:
        is_within = start <= gesture.target and gesture.release <= end
        return is_within or gesture.target - REACH <= middle <= gesture.release + REACH

    def rank(raising: Raising) -> tuple[float, float]:
        apart = max(raising.gesture.target - end, start - raising.gesture.release, 0)
        return apart, -raising.height

    return min((each for each in raisings if is_candidate(each.gesture)), key=rank, default=None)


def _runs(times: Times, known: Int[np.ndarray, " known"]) -> list[slice]:
    """Returns the stretches of frames in which the `known` ones have no long gap between them."""
    breaks = np.flatnonzero(np.diff(times[known]) > _LONGEST_STEP) + 1
    return [slice(run[0], run[-1] + 1) for run in np.split(known, breaks) if len(run)]


def _turning_points(heights: Float[np.ndarray, " step"], least_amplitude: float) -> list[int]:
    """Returns troughs and peaks by turns, with a trough at each end."""
    peaks, _ = signal.find_peaks(heights, prominence=least_amplitude)
    edges = [0, *peaks.tolist(), len(heights)]
    troughs = [start + int(heights[start:stop].argmin()) for start, stop in itertools.pairwise(edges)]
    turns = troughs[:1]
    for peak, trough in zip(peaks.tolist(), troughs[1:], strict=True):
        turns += [peak, trough]
        while len(turns) >= 5 and _is_split_peak(*heights[turns[-5:]]):
            turns[-4:-1] = [max(turns[-4], turns[-2], key=heights.__getitem__)]
    return turns


def _is_split_peak(foot: float, first: float, dip: float, second: float, other_foot: float) -> bool:
    lower = min(first, second)
    return lower - dip < _SHALLOW_DIP * (lower - max(foot, other_foot))


class _FinePath(NamedTuple):
    """A spline through a path. Differences between frames would miss some of the peak speed."""

    times: Float[np.ndarray, " step"]
    places: Float[np.ndarray, "step 2"]
    velocity: Float[np.ndarray, "step 2"]
    tangential: bool

    @classmethod
    def through(cls, times: Times, places: Places, tangential: bool) -> "_FinePath":
        steps = np.arange((len(times) - 1) * _STEPS_PER_FRAME + 1) / _STEPS_PER_FRAME
        fine_times = np.interp(steps, np.arange(len(times)), times)
        spline = interpolate.CubicSpline(times, places)
        return cls(fine_times, spline(fine_times), spline(fine_times, 1), tangential)

    @property
    def heights(self) -> Float[np.ndarray, " step"]:
        return self.places[:, 1]

    def raising(self, start: int, peak: int, stop: int, least_amplitude: float) -> Raising | None:
        """Measures the gesture that has this peak between these troughs, if it is whole and large enough."""
        times = self.times
        first, last = np.searchsorted(times, times[peak] + np.array([-1, 1]) * _LONGEST_FLANK)
        before = np.arange(peak, max(start - 1, first) - 1, -1)
        after = np.arange(peak, min(stop + 2, last))
        rise = measure_flank(times[before], self._speeds(before, sign=1), least_amplitude)
        fall = measure_flank(times[after], self._speeds(after, sign=-1), least_amplitude)
        if not (rise and fall):
            return None
        turn = [peak + 1, peak, peak - 1]
        gesture = gesture_of(rise, float(np.interp(0, self.velocity[turn, 1], times[turn])), fall)
        amplitude = self._distance(peak, gesture.onset)
        amplitude_out = self._distance(peak, gesture.offset)
        if min(amplitude, amplitude_out) < least_amplitude:
            return None
        return Raising(gesture, amplitude, amplitude_out, float(self.heights[peak]))

    def _speeds(self, steps: Int[np.ndarray, " step"], sign: int) -> Float[np.ndarray, " step"]:
        across, up = self.velocity[steps].T
        return np.hypot(across, up) if self.tangential else sign * up

    def _distance(self, peak: int, time: float) -> float:
        after = int(np.searchsorted(self.times, time))
        near = slice(max(after - 1, 0), after + 1)
        across, up = (self.places[peak] - self.places[near]).T
        return float(np.interp(time, self.times[near], np.hypot(across, up) if self.tangential else up))
