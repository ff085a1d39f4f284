"""Frames in time: which repeat the one before or follow a cut, and smoothing that has no lag."""

import numpy as np
import scipy  # Its parts load on first use, so `review` starts sooner.
from jaxtyping import Bool, Float, Inexact

from ultrajax.io.recording import frame_period

# Compression noise stays below this share of the usual change between scans.
_REPEAT_SHARE = 0.3
# In grey levels: a change this large is never a repeat, and a change below the other always is.
_SURELY_NEW = 1
_SURELY_REPEATED = 0.02
# A Gaussian's full width at half its height, in standard deviations.
_HALF_HEIGHT_WIDTH = 2.355
# A cut changes the picture this many times as much as any frame near it, and by at least these grey levels.
_CUT_RATIO = 1.5
_LEAST_CUT = 3
# With this stiffness a path's cutoff is a third of the frame rate.
_LEAST_STIFFNESS = 1 / 9
# These two keep a path's equations well conditioned.
_LEAST_WEIGHT = 1e-6
_SHORTEST_STEP_SECONDS = 1e-3


def find_repeats(changes: Float[np.ndarray, " frame"]) -> Bool[np.ndarray, " frame"]:
    """Finds the frames that only repeat the one before.

    A screen capture that outruns the scanner repeats pictures, but never bit for bit. So a frame is a repeat
    if it changes by under one grey level and under 0.3 of what is usual nearby, which is the 80th percentile
    over 21 frames. A change under 0.02 grey levels is always a repeat.

    Args:
        changes: Each frame's mean absolute difference from the one before, `[frame]`, in grey levels from
            0 to 255. The first is NaN.

    Returns:
        Whether each frame is a repeat, `[frame]`.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> analysis.find_repeats(np.array([np.nan, 3.0, 0.1, 2.5, 3.5, 0.2])).tolist()
        [False, False, True, False, False, True]
    """
    usual = scipy.ndimage.percentile_filter(np.nan_to_num(changes), 80, size=21, mode="reflect")
    is_unusually_small = (changes < _REPEAT_SHARE * usual) & (changes < _SURELY_NEW)
    return is_unusually_small | (changes < _SURELY_REPEATED)


def find_cuts(
    changes: Float[np.ndarray, " frame"], times: Float[np.ndarray, " frame"], seconds: float
) -> Bool[np.ndarray, " frame"]:
    """Finds the frames that follow a cut: those that change far more than any other within `seconds`.

    A flash or a brief loss of the echo is no cut, since the picture changes as much again when it returns.
    `changes` are those of `find_repeats`.
    """
    reach = int(seconds / max(frame_period(times), _SHORTEST_STEP_SECONDS)) + 1
    others = np.arange(-reach, reach + 1) != 0
    greatest = scipy.ndimage.maximum_filter(np.nan_to_num(changes), footprint=others, mode="constant")
    return changes > np.maximum(_CUT_RATIO * greatest, _LEAST_CUT)


def typical(
    values: Float[np.ndarray, "frame value"], times: Float[np.ndarray, " frame"], seconds: float
) -> Float[np.ndarray, "frame value"]:
    """Returns the geometric mean of the values within `seconds` of each frame, which spikes sway little.

    NaN is left out, and is the result where there is nothing else.
    """
    starts = np.searchsorted(times, times - seconds)
    stops = np.searchsorted(times, times + seconds, "right")

    def sum_nearby(terms: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(terms) + 1, terms.shape[1]))
        np.cumsum(terms, axis=0, dtype=float, out=sums[1:])
        return sums[stops] - sums[starts]

    is_known = np.isfinite(values)
    counts = sum_nearby(is_known)
    logarithms = np.log(np.where(is_known, np.maximum(values, 1e-9), 1))
    return np.where(counts > 0, np.exp(sum_nearby(logarithms) / np.maximum(counts, 1)), np.nan)


class StiffPaths:
    """Fits paths that keep near to weighted values and accelerate little (Whittaker's smoother).

    A path p minimises `sum_i w_i |p_i - values_i|^2 + sum_i |p''_i|^2 / (2 pi cutoff)^4`. It has no lag, and
    follows a steady speed exactly, at the ends and at uneven times too.

    Args:
        times: Rising times `[frame]`, in seconds.
        cutoff_hz: The frequency that is halved where the weights are 1. It rises with their fourth root.
        longest_step: Frames that are more seconds apart than this do not sway each other.
        least_stiffness: By default it keeps the cutoff to a third of the frame rate, or a path would pass
            through every outlier.
    """

    def __init__(
        self,
        times: Float[np.ndarray, " frame"],
        cutoff_hz: float,
        longest_step: float,
        least_stiffness: float = _LEAST_STIFFNESS,
    ) -> None:
        steps = np.maximum(np.diff(times), _SHORTEST_STEP_SECONDS)
        before = steps[:-1]
        after = steps[1:]
        period = (before + after) / 2
        stiffness = np.maximum((2 * np.pi * cutoff_hz * period) ** -4, least_stiffness)
        stiffness[np.maximum(before, after) > longest_step] = 0

        # A frame's second difference takes these multiples of the frame before, itself and the frame after.
        multiples = period / before, -period / before - period / after, period / after
        self._bands = np.zeros((3, len(times)))
        for first in range(3):
            for second in range(first, 3):
                products = stiffness * multiples[first] * multiples[second]
                self._bands[second - first, first : first + len(period)] += products

    def fit(
        self, values: Inexact[np.ndarray, "frame value"], weights: Float[np.ndarray, "frame value"]
    ) -> Inexact[np.ndarray, "frame value"]:
        """Returns a path for each column of the values, which may be complex and must be finite."""
        # End to end, the columns make one banded system.
        weights = np.maximum(weights, _LEAST_WEIGHT)
        bands = np.tile(self._bands, values.shape[1])
        bands[0] += weights.T.ravel()
        paths = scipy.linalg.solveh_banded(
            bands, (weights * values).T.ravel(), lower=True, check_finite=False
        )
        return paths.reshape(values.shape[::-1]).T


def smooth(
    values: Float[np.ndarray, "frame ..."],
    times: Float[np.ndarray, " frame"],
    repeats: Bool[np.ndarray, " frame"],
    seconds: float,
) -> Float[np.ndarray, "frame ..."]:
    """Smooths a signal by fitting a line round each frame, with Gaussian weights.

    Unlike a mean, a line does not lag at the ends or where times are uneven. The result at time t is the a
    that, with some slope b, minimises this sum over the frames within 3 sigma:

        sum_i exp(-(t_i - t)^2 / (2 sigma^2)) * (values_i - a - b (t_i - t))^2

    Args:
        values: Floats `[frame, ...]`, such as contours. A frame with any NaN stays as it is and sways no
            other.
        times: Rising times `[frame]`, in seconds.
        repeats: Whether each frame only repeats the one before, `[frame]`, as in `Contours.repeats`. A
            repeat has no weight, and takes the result of the frame that it repeats.
        seconds: The full width of the weights at half their height, which is 2.355 sigma.

    Returns:
        The smoothed values, with the same shape and unit.

    Example:
        Jitter goes, and the ramp under it stays.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> times = np.arange(100) / 100
        >>> jittery = 10 * times + np.resize([0.5, -0.5], 100)
        >>> smoothed = analysis.smooth(jittery, times, np.zeros(100, bool), seconds=0.05)
        >>> smoothed[50:54].round(2).tolist()
        [5.0, 5.1, 5.2, 5.3]
    """
    flat = values.reshape(len(values), -1)
    is_usable = ~np.isnan(flat).any(1)
    follows_usable = np.r_[False, is_usable[:-1]]
    is_distinct = is_usable & ~(repeats & follows_usable)
    fitted = _fit_local_lines(flat[is_distinct], times[is_distinct], seconds / _HALF_HEIGHT_WIDTH)

    latest_distinct = np.cumsum(is_distinct) - 1
    result = flat.copy()
    result[is_usable] = fitted[latest_distinct[is_usable]]
    return result.reshape(values.shape)


def _fit_local_lines(
    values: Float[np.ndarray, "frame value"], times: Float[np.ndarray, " frame"], sigma: float
) -> Float[np.ndarray, "frame value"]:
    """Returns the height, at each frame's own time, of the weighted least-squares line round it."""
    starts = np.searchsorted(times, times - 3 * sigma)
    stops = np.searchsorted(times, times + 3 * sigma, "right")

    # With weights w and offsets u: the sums of w, wu and wu^2, and those of w and wu times the values.
    moments = np.zeros((3, len(times), 1))
    sums = np.zeros((2, *values.shape))
    # Each pass adds one more neighbour to every frame at once.
    for step in range((stops - starts).max(initial=0)):
        neighbours = np.minimum(starts + step, stops - 1)
        offsets = (times[neighbours] - times) / sigma
        weights = np.where(starts + step < stops, np.exp(-0.5 * offsets**2), 0)
        terms = np.stack([weights, weights * offsets, weights * offsets**2])[..., None]
        moments += terms
        sums += terms[:2] * values[neighbours]

    total, first, second = moments
    second = second + 1e-9  # A frame with no neighbour then keeps its value.
    return (second * sums[0] - first * sums[1]) / (second * total - first**2)
