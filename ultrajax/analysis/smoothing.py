"""Frames in time: which only repeat the one before, and smoothing that has no lag."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

_REPEAT_SHARE = 0.3  # Of the usual change between scans; compression noise stays below it.


def find_repeats(changes: Float[np.ndarray, " frame"]) -> Bool[np.ndarray, " frame"]:
    """From each frame's mean difference from the one before, in grey levels (NaN for the first).

    A screen capture that outruns the scanner repeats pictures, but never bit for bit.
    """
    usual = ndimage.percentile_filter(np.nan_to_num(changes), 80, size=21, mode="reflect")
    return (changes < _REPEAT_SHARE * usual) & (changes < 1) | (changes < 0.02)


def smooth(
    values: Float[np.ndarray, "frame ..."],
    times: Float[np.ndarray, " frame"],
    repeats: Bool[np.ndarray, " frame"],
    seconds: float,
) -> Float[np.ndarray, "frame ..."]:
    """Fits a line round each distinct frame, with Gaussian weights `seconds` wide at half their height.

    Unlike a mean, a line does not lag at the ends or where times are uneven. Frames with NaN stay as
    they are and sway no other; a repeat takes the result of the frame that it repeats.
    """
    flat = values.reshape(len(values), -1)
    usable = ~np.isnan(flat).any(1)
    distinct = usable & ~(repeats & np.r_[False, usable[:-1]])
    known, when = flat[distinct], times[distinct]
    deviation = seconds / 2.355
    lows, highs = (
        np.searchsorted(when, when - 3 * deviation),
        np.searchsorted(when, when + 3 * deviation, "right"),
    )
    moments, sums = np.zeros((3, len(when), 1)), np.zeros((2, *known.shape))
    for step in range((highs - lows).max(initial=0)):  # Each frame's first neighbour, then each one's second.
        others = np.minimum(lows + step, highs - 1)
        offsets = (when[others] - when) / deviation
        weights = np.exp(-0.5 * offsets**2) * (lows + step < highs)
        terms = np.stack([weights, weights * offsets, weights * offsets**2])[..., None]
        moments += terms
        sums += terms[:2] * known[others]
    total, first, second = moments[0], moments[1], moments[2] + 1e-9
    fitted = (second * sums[0] - first * sums[1]) / (second * total - first**2)
    result = flat.copy()
    result[usable] = fitted[np.cumsum(distinct)[usable] - 1]
    return result.reshape(values.shape)
