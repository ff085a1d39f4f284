"""Frames in time: which only repeat the one before, and smoothing that has no lag."""

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

# Compression noise stays below this share of the usual change between scans.
_REPEAT_SHARE = 0.3
# In grey levels: a change this large is never a repeat, and a change below the other always is.
_SURELY_NEW = 1
_SURELY_REPEATED = 0.02
# A Gaussian's full width at half its height, in standard deviations.
_HALF_HEIGHT_WIDTH = 2.355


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
    usual = ndimage.percentile_filter(np.nan_to_num(changes), 80, size=21, mode="reflect")
    is_unusually_small = (changes < _REPEAT_SHARE * usual) & (changes < _SURELY_NEW)
    return is_unusually_small | (changes < _SURELY_REPEATED)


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
