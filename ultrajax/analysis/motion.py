"""Measures of movement: velocity, the landmarks of a gesture, and pixel difference."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8

from ultrajax.io.recording import frame_period

_THRESHOLD = 0.2  # Of the way from a flank's lowest speed to its peak.
_GAP = 3.5  # Frame periods.


class Gesture(NamedTuple):
    """Times in seconds, and the peak speeds toward and away from the extremum."""

    onset: float
    target: float
    extremum: float
    release: float
    offset: float
    speed_in: float
    speed_out: float


def velocity(
    times: Float[np.ndarray, " frame"], values: Float[np.ndarray, "frame ..."]
) -> Float[np.ndarray, "frame ..."]:
    """By central differences, and NaN beside a gap in the times or the values."""
    if len(times) < 2:
        return np.full(values.shape, np.nan)
    result, is_gap = np.gradient(values, times, axis=0), np.diff(times) > _GAP * frame_period(times)
    result[np.r_[is_gap, False] | np.r_[False, is_gap]] = np.nan
    return result


def gesture_landmarks(
    times: Float[np.ndarray, " frame"], position: Float[np.ndarray, " frame"]
) -> Gesture | None:
    """Where speed passes 20% of its peak on each flank of a smooth signal's maximum.

    If either side has no peak of speed, there is no result.
    """
    return landmarks_round(int(np.nanargmax(position)), times, velocity(times, position))


def landmarks_round(
    peak: int, times: Float[np.ndarray, " frame"], rate: Float[np.ndarray, " frame"]
) -> Gesture | None:
    """`gesture_landmarks` of the maximum at the frame `peak`, from the velocity."""
    last = peak if rate[peak] > 0 else peak - 1  # Of the rise.
    if not (0 <= last < len(times) - 1 and rate[last] > 0 >= rate[last + 1]):
        return None
    extremum = float(np.interp(0, rate[[last + 1, last]], times[[last + 1, last]]))
    rise = _flank(np.append(extremum, times[last::-1]), np.append(0, rate[last::-1]))
    fall = _flank(np.append(extremum, times[last + 1 :]), np.append(0, -rate[last + 1 :]))
    return Gesture(rise[1], rise[0], extremum, fall[0], fall[1], rise[2], fall[2]) if rise and fall else None


def _flank(times: np.ndarray, speed: np.ndarray) -> tuple[float, float, float] | None:
    """From the extremum outward: the inner crossing, the outer crossing and the peak speed."""
    end = 2 + _first(~(speed[2:] > 0))  # The movement has stopped or turned here.
    top = int(speed[:end].argmax())
    if top == len(speed) - 1 or np.isnan(speed[top + 1]) or not speed[top] > 0:
        return None
    bottom = min(top + 1 + _first(~(np.diff(speed[top + 1 : end + 1]) < 0)), len(speed) - 1)
    lowest, start = max(speed[bottom], 0), top - _first(speed[top::-1] < _THRESHOLD * speed[top])
    inner = np.interp(_THRESHOLD * speed[top], speed[start : start + 2], times[start : start + 2])
    falling = np.arange(bottom, top - 1, -1)
    outer = np.interp(lowest + _THRESHOLD * (speed[top] - lowest), speed[falling], times[falling])
    return float(inner), float(outer), float(speed[top])


def _first(flags: np.ndarray) -> int:
    """The length if none is set."""
    return int(flags.argmax()) if flags.any() else len(flags)


def pixel_difference(frames: Iterable[UInt8[np.ndarray, "scanline sample"]]) -> Float[np.ndarray, "pair 2"]:
    """PD (Palo, 2019): the L1 and L2 norms of the change from each raw frame to the next."""
    changes = (
        np.subtract(after, before, dtype=np.int32).ravel() for before, after in itertools.pairwise(frames)
    )
    norms = [(np.abs(change).sum(), np.sqrt(np.square(change).sum())) for change in changes]
    return np.reshape(norms, (-1, 2))
