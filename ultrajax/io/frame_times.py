"""Frames' times: from a count or a file's name, and back to frames."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from jaxtyping import Float, Int

_STAMP = re.compile(r"(\d+(?:\.\d+)?)[ _]?(ms|msec|us|µs|s|sec)$", re.IGNORECASE)
_SECONDS = {"m": 1e-3, "u": 1e-6, "µ": 1e-6, "s": 1.0}  # By a unit's first letter.


def stamps_in(names: Sequence[str]) -> Float[np.ndarray, " frame"]:
    """Returns the seconds that names such as `scan_00033ms.png` state, or all NaN unless each has its own."""
    seconds = []
    for name in names:
        if match := _STAMP.search(PurePath(name).stem):
            number, unit = match.groups()
            seconds.append(float(number) * _SECONDS[unit[0].lower()])
    if len(names) > 1 and len(set(seconds)) == len(names):
        return np.array(seconds)
    return np.full(len(names), np.nan)


def counts_in(names: Sequence[str], fps: float | None = None) -> Float[np.ndarray, " frame"]:
    """Returns each still's distance from the first, in frames. A gap in the names' numbers is a gap in time.

    Numbers that are times, by their unit or by rising a thousand or a million a second at `fps`, count in
    steps. Numbers that do not rise are passed over.
    """
    stamps = stamps_in(names)
    has_stamps = not np.isnan(stamps).any()
    numbers = stamps if has_stamps else np.array([_last_number(name) for name in names])
    steps = np.diff(numbers)
    are_rising = len(steps) > 0 and np.isfinite(numbers).all() and (steps > 0).all()
    if not are_rising:
        return np.arange(len(names), dtype=float)
    if has_stamps or _are_clock_steps(steps, fps):
        steps = np.maximum(np.round(steps / np.median(steps)), 1)
    return np.concatenate([[0], np.cumsum(steps)])


def _last_number(name: str) -> float:
    numbers = re.findall(r"\d+", PurePath(name).stem)
    return float(numbers[-1]) if numbers else np.nan


def _are_clock_steps(steps: Float[np.ndarray, " step"], fps: float | None) -> bool:
    """Returns whether numbers that rise by these steps are milliseconds or microseconds."""
    if not fps:
        return False
    usual = np.median(steps)
    are_steady = steps.min() > max(usual / 2, 1)
    return bool(are_steady and np.isclose(usual * fps, [1e3, 1e6], rtol=0.1).any())


def rate_of(
    times: Float[np.ndarray, " frame"], frames: Int[np.ndarray, " frame"], names: Sequence[str]
) -> float | None:
    """Returns the mean number of frames a second, if the times tell it.

    Args:
        times: The frames' seconds, which may be NaN.
        frames: Their numbers.
        names: Their file names if they are stills, which then count in place of `frames`.
    """
    counts = counts_in(names) if names else frames
    span = times[-1] - times[0]
    return float((counts[-1] - counts[0]) / span) if span > 0 else None


def at_rate(
    times: Float[np.ndarray, " frame"], frames: Int[np.ndarray, " frame"], names: Sequence[str], fps: float
) -> Float[np.ndarray, " frame"]:
    """Returns even times at `fps`, for frames as `rate_of` takes them.

    Frame 0 keeps its time, or is at 0 if it had none.
    """
    counts = counts_in(names, fps) if names else frames
    stated_rate = rate_of(times, frames, names) or fps
    time_of_frame_0 = np.nan_to_num(times[0] - counts[0] / stated_rate)
    return time_of_frame_0 + counts / fps


def nearest_frames(
    times: Float[np.ndarray, " frame"], moments: Float[np.ndarray, "*shape"]
) -> Int[np.ndarray, "*shape"]:
    """Returns the place in the rising `times` that is nearest to each moment."""
    midpoints = (times[1:] + times[:-1]) / 2
    return np.searchsorted(midpoints, moments)
