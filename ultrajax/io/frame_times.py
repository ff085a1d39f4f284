"""Frames' times: from a count or a file's name, and back to frames."""

import re
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
from jaxtyping import Float, Int

_STAMP = re.compile(r"(\d+(?:\.\d+)?)[ _]?(ms|msec|us|µs|s|sec)$", re.IGNORECASE)
_SECONDS = {"m": 1e-3, "u": 1e-6, "µ": 1e-6, "s": 1.0}  # By a unit's first letter.


def stamps_in(names: Sequence[str]) -> Float[np.ndarray, " frame"]:
    """The seconds that names such as `scan_00033ms.png` state. They are NaN unless each has its own."""
    matches = [match for name in names if (match := _STAMP.search(PurePath(name).stem))]
    seconds = np.array([float(match[1]) * _SECONDS[match[2][0].lower()] for match in matches])
    return seconds if len(set(seconds)) == len(names) > 1 else np.full(len(names), np.nan)


def counts_in(names: Sequence[str], fps: float | None = None) -> Float[np.ndarray, " frame"]:
    """Each still's distance from the first, in frames. A gap in the names' numbers is a gap in time.

    Numbers that are times, by their unit or by rising a thousand a second at `fps`, count in steps.
    Numbers that do not rise are passed over.
    """
    stamps = stamps_in(names)
    last_numbers = [float((re.findall(r"\d+", PurePath(name).stem) or ["nan"])[-1]) for name in names]
    numbers = np.array(last_numbers) if np.isnan(stamps).any() else stamps
    steps = np.diff(numbers)
    if not (len(steps) and np.isfinite(numbers).all() and (steps > 0).all()):
        return np.arange(len(names), dtype=float)
    step = np.median(steps)
    per_second = step * (fps or np.nan)
    is_clock = steps.min() > max(step / 2, 1) and np.isclose(per_second, [1e3, 1e6], rtol=0.1).any()
    if is_clock or numbers is stamps:
        steps = np.maximum(np.round(steps / step), 1)
    return np.r_[0, np.cumsum(steps)]


def rate_of(
    times: Float[np.ndarray, " frame"], frames: Int[np.ndarray, " frame"], names: Sequence[str]
) -> float | None:
    """The mean number of frames a second, if the times tell it. `names` are those of stills."""
    counts = counts_in(names) if names else frames
    span = times[-1] - times[0]
    return float((counts[-1] - counts[0]) / span) if span > 0 else None


def at_rate(
    times: Float[np.ndarray, " frame"], frames: Int[np.ndarray, " frame"], names: Sequence[str], fps: float
) -> Float[np.ndarray, " frame"]:
    """Even times at `fps`. Frame 0 keeps its time, or is at 0 if it had none."""
    counts = counts_in(names, fps) if names else frames
    own_rate = rate_of(times, frames, names) or fps
    return np.nan_to_num(times[0] - counts[0] / own_rate) + counts / fps


def nearest_frames(
    times: Float[np.ndarray, " frame"], moments: Float[np.ndarray, "*shape"]
) -> Int[np.ndarray, "*shape"]:
    """The place in the rising `times` that is nearest to each moment."""
    return np.searchsorted((times[1:] + times[:-1]) / 2, moments)
