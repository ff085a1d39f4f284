"""Measures of movement: velocity, the landmarks of a gesture, and pixel difference."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, UInt8

from ultrajax.io.recording import frame_period

# A landmark is at this share of the way from a flank's lowest speed to its peak.
_THRESHOLD = 0.2
# A flank may hold several movements. One is large if it goes this share of the way that the largest does.
_LARGE_MOVEMENT = 0.25
# A movement ends if it stands still for these seconds. Noise makes briefer halts.
_PAUSE = 0.02
# Frames that are more than this many frame periods apart have a gap between them.
_GAP = 3.5


class Gesture(NamedTuple):
    """The landmarks of one movement toward a maximum and away again, as `gesture_landmarks` finds them.

    Attributes:
        onset: When the movement starts, in seconds.
        target: When the plateau starts, in seconds.
        extremum: When the velocity is zero, in seconds.
        release: When the plateau ends, in seconds.
        offset: When the movement ends, in seconds.
        speed_in: The peak speed toward the extremum, in the signal's unit a second.
        speed_out: The peak speed away from it, which is positive too.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.linspace(0, 1, 201)
        >>> gesture = analysis.gesture_landmarks(times, np.sin(np.pi * times) ** 2)
        >>> round(gesture.release - gesture.target, 3)  # How long the plateau lasts.
        0.064
    """

    onset: float
    target: float
    extremum: float
    release: float
    offset: float
    speed_in: float
    speed_out: float


class Flank(NamedTuple):
    """One side of a gesture: when its speed passes the threshold near the extremum, and far from it."""

    inner: float
    outer: float
    peak_speed: float


def velocity(
    times: Float[np.ndarray, " frame"], values: Float[np.ndarray, "frame ..."]
) -> Float[np.ndarray, "frame ..."]:
    """Returns the rate of change of a signal, by central differences.

    Args:
        times: Rising times `[frame]`, in seconds. They need not be evenly spaced.
        values: The signal `[frame, ...]`, such as a landmark's x and y. It is not smoothed here.

    Returns:
        Velocity `[frame, ...]`, in the signal's unit a second. It is NaN beside a value that is NaN, beside
            a gap of more than 3.5 frame periods, and for a single frame.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.array([0.0, 0.1, 0.2, 1.0, 1.1, 1.2])
        >>> analysis.velocity(times, 3 * times).round(3).tolist()
        [3.0, 3.0, nan, nan, 3.0, 3.0]
    """
    if len(times) < 2:
        return np.full(values.shape, np.nan)
    result = np.gradient(values, times, axis=0)
    is_gap = np.diff(times) > _GAP * frame_period(times)
    result[:-1][is_gap] = np.nan
    result[1:][is_gap] = np.nan
    return result


def gesture_landmarks(
    times: Float[np.ndarray, " frame"], position: Float[np.ndarray, " frame"]
) -> Gesture | None:
    """Finds where speed passes 20% of its peak on each side of a smooth signal's maximum.

    Speed has a peak on each side of the maximum, and a lowest value on each side of each peak. Each of
    those four slopes has its own threshold, and the crossings are interpolated linearly:

        threshold = lowest + 0.2 * (peak - lowest)

    Args:
        times: Rising times `[frame]`, in seconds.
        position: A smooth signal `[frame]`, such as a landmark's height after `smooth`. Negate it to time a
            minimum.

    Returns:
        The landmarks, or `None` if either side has no peak of speed.

    References:
        The method is that of Coretta's R package rticulate, and the terms are after Gafos (2002).

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.linspace(0, 1, 201)
        >>> gesture = analysis.gesture_landmarks(times, (1 - np.cos(2 * np.pi * times)) / 2)
        >>> round(gesture.onset, 2), round(gesture.target, 2), round(gesture.extremum, 2)
        (0.03, 0.47, 0.5)
    """
    return landmarks_round(int(np.nanargmax(position)), times, velocity(times, position))


def landmarks_round(
    peak: int, times: Float[np.ndarray, " frame"], rate: Float[np.ndarray, " frame"]
) -> Gesture | None:
    """Finds the landmarks of `gesture_landmarks` round a chosen maximum, for a signal that has several.

    Args:
        peak: The index of the frame at which the signal has a local maximum.
        times: Rising times `[frame]`, in seconds.
        rate: The signal's `velocity`, `[frame]`.

    Returns:
        The landmarks, or `None` if the signal does not turn there, or either side has no peak of speed.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.linspace(0, 2, 401)
        >>> rate = analysis.velocity(times, np.sin(np.pi * times) ** 2)
        >>> [round(analysis.landmarks_round(peak, times, rate).target, 2) for peak in (100, 300)]
        [0.47, 1.47]
    """
    last_rising = peak if rate[peak] > 0 else peak - 1
    first_falling = last_rising + 1
    if last_rising < 0 or first_falling >= len(times):
        return None
    if not rate[last_rising] > 0 >= rate[first_falling]:
        return None
    turn = [first_falling, last_rising]
    extremum = float(np.interp(0, rate[turn], times[turn]))

    # Each flank runs up to the first frame at which the movement has stopped or turned.
    before = np.arange(last_rising, -1, -1)[: _first_true(~(rate[last_rising::-1] > 0)) + 1]
    after = np.arange(first_falling, len(times))[: _first_true(~(rate[first_falling + 1 :] < 0)) + 2]
    rise = measure_flank(np.append(extremum, times[before]), np.append(0, rate[before]))
    fall = measure_flank(np.append(extremum, times[after]), np.append(0, -rate[after]))
    return gesture_of(rise, extremum, fall) if rise and fall else None


def gesture_of(rise: Flank, extremum: float, fall: Flank) -> Gesture:
    """Puts two flanks together."""
    return Gesture(
        onset=rise.outer,
        target=rise.inner,
        extremum=extremum,
        release=fall.inner,
        offset=fall.outer,
        speed_in=rise.peak_speed,
        speed_out=fall.peak_speed,
    )


def measure_flank(
    times: Float[np.ndarray, " frame"], speed: Float[np.ndarray, " frame"], least_distance: float = 0
) -> Flank | None:
    """Measures a flank whose frames run from the extremum outward, or returns None if it is cut off.

    A movement of less than `least_distance` is passed over if the flank has a larger one.
    """
    known = _first_true(np.isnan(speed))
    times = times[:known]
    speed = speed[:known]
    if known < 3 or not speed.max() > 0:
        return None
    top = _first_movement(times, speed, least_distance)
    peak_speed = speed[top]
    is_still_slowing = speed[top:].argmin() == len(speed) - 1 - top
    if top == 0 or (is_still_slowing and speed[-1] > _THRESHOLD * peak_speed):
        return None
    return Flank(
        inner=_slowing(times[top::-1], speed[top::-1]),
        outer=_slowing(times[top:], speed[top:]),
        peak_speed=float(peak_speed),
    )


def _first_movement(
    times: Float[np.ndarray, " frame"], speed: Float[np.ndarray, " frame"], least_distance: float
) -> int:
    """Returns the fastest frame of the flank's first large movement. A twitch may be faster."""
    is_moving = speed > _THRESHOLD * speed.max()
    movement = np.cumsum(~is_moving)
    distances = np.bincount(movement, is_moving * speed * _durations(times))
    largest = distances.max()
    first = np.argmax(distances >= min(max(_LARGE_MOVEMENT * largest, least_distance), largest))
    return int(np.where(movement == first, speed, 0).argmax())


def _slowing(times: Float[np.ndarray, " frame"], speed: Float[np.ndarray, " frame"]) -> float:
    """Returns when a speed that starts at its peak falls to the threshold, other than for a moment."""
    lowest = max(speed.min(), 0)
    threshold = lowest + _THRESHOLD * (speed[0] - lowest)
    # The lead over a point that moves at the threshold speed is greatest at the crossing.
    lead = np.cumsum((speed - threshold) * _durations(times))
    has_stopped = np.maximum.accumulate(lead) - lead > threshold * _PAUSE
    above = int(lead[: _first_true(has_stopped)].argmax())
    crossing = [min(above + 1, len(speed) - 1), above]
    return float(np.interp(threshold, speed[crossing], times[crossing]))


def _durations(times: Float[np.ndarray, " frame"]) -> Float[np.ndarray, " frame"]:
    """Returns the time from the frame before, whichever way the frames run."""
    durations = np.zeros(len(times))
    durations[1:] = np.abs(times[1:] - times[:-1])
    return durations


def _first_true(flags: Bool[np.ndarray, " frame"]) -> int:
    """Returns the index of the first flag that is set, or the length if none is."""
    return int(flags.argmax()) if flags.any() else len(flags)


def pixel_difference(frames: Iterable[UInt8[np.ndarray, "scanline sample"]]) -> Float[np.ndarray, "pair 2"]:
    """Returns the pixel difference (PD): the size of the change from each raw frame to the next.

    With d = frames[k + 1] - frames[k], the sums run over all samples and are not averaged:

        L1 = sum |d|
        L2 = sqrt(sum d^2)

    Args:
        frames: Raw scanlines, not fans: an array `[frame, scanline, sample]` of uint8, or an iterable of
            such frames, which is read one at a time.

    Returns:
        L1 and L2, `[frame - 1, 2]`, in grey levels. Each row belongs midway between its two frames' times.

    References:
        Palo (2019), PhD thesis, Queen Margaret University; Palo, Moisik & Faytak (2023), ICPhS.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> frames = np.array([[[10, 10]], [[13, 6]], [[13, 6]]], np.uint8)
        >>> analysis.pixel_difference(frames).tolist()
        [[7.0, 5.0], [0.0, 0.0]]
    """
    norms = []
    for before, after in itertools.pairwise(frames):
        change = np.subtract(after, before, dtype=np.int32).ravel()
        l1 = np.abs(change).sum()
        l2 = np.sqrt(np.square(change).sum())
        norms.append((l1, l2))
    return np.reshape(norms, (-1, 2))
