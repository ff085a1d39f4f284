"""Measures of a contour's shape. Each takes one curve or a batch, as `curves.resample` gives them."""

import functools

import numpy as np
from jaxtyping import Complex, Float, Int
from scipy import integrate, signal

from ultrajax.analysis.curves import Curves, arc_lengths

# The largest radius that counts toward NINFL, as a share of the curve's length.
_GENTLEST_BEND = 0.3
# A curve is a straight line if its curvature times its length stays below this.
_STRAIGHT = 1e-6


def curvature(curves: Curves) -> Float[np.ndarray, "... point"]:
    """Returns the signed curvature at each point.

    Each derivative is a `numpy.gradient` over the point's index:

        k = (x'y'' - y'x'') / (x'^2 + y'^2)^1.5

    Args:
        curves: x and y, `[..., point, 2]`, as `resample` gives them.

    Returns:
        Curvature `[..., point]`, in the inverse of the curves' unit. With y up, a left turn is positive.

    Example:
        A circle of radius 20 has curvature 1 / 20.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> angles = np.linspace(0, np.pi, 100)
        >>> arc = 20 * np.c_[np.cos(angles), np.sin(angles)]
        >>> print(analysis.curvature(arc)[50].round(3))
        0.05
    """
    dx, dy = _derivatives(curves)
    ddx = np.gradient(dx, axis=-1)
    ddy = np.gradient(dy, axis=-1)
    squared_speed = dx * dx + dy * dy
    return (dx * ddy - dy * ddx) / (squared_speed * np.sqrt(squared_speed))


def modified_curvature_index(curves: Curves) -> Float[np.ndarray, "..."]:
    """Returns the modified curvature index (MCI): how far the curve turns in all, whatever its size.

    With k the curvature and s the arc length:

        MCI = integral of |k| ds

    As its authors do, it first filters k forward and back (Butterworth, order 5, cutoff 0.25 of Nyquist).
    The integral is by SciPy's Simpson rule, which differs from theirs in the third decimal.

    Args:
        curves: x and y, `[..., point, 2]`, as `resample` gives them. The authors take 100 points.

    Returns:
        The index `[...]`, in radians.

    References:
        Dawson, Tiede & Whalen (2016), Clinical Linguistics & Phonetics 30(3-5), 328-344.

    Example:
        A circular arc gives about its angle.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> angles = np.linspace(0, 2, 100)
        >>> arc = np.c_[np.cos(angles), np.sin(angles)]
        >>> print(analysis.modified_curvature_index(arc).round(1))
        2.0
    """
    filtered = curvature(curves) @ _low_pass_matrix(curves.shape[-2])
    return integrate.simpson(np.abs(filtered), x=arc_lengths(curves))


def number_of_inflections(curves: Curves) -> Int[np.ndarray, "..."]:
    """Returns the number of inflections (NINFL), plus one as its authors count.

    Points are passed over where the radius 1 / |k| exceeds 0.3 of the curve's length. Among the rest:

        NINFL = changes in the sign of k + 1

    Unlike the authors' program, it does not cut off ends that curl back. Noisy traces give high counts.

    Args:
        curves: x and y, `[..., point, 2]`, as `resample` gives them. The authors take 100 points.

    Returns:
        Counts `[...]`: 1 for a single arch, and 0 for a straight line or a curve that is NaN.

    References:
        Preston, McCabe, Tiede & Whalen (2019), Clinical Linguistics & Phonetics 33(4), 334-348.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> x = np.linspace(0, np.pi, 100)
        >>> curves = np.stack([np.c_[x, np.sin(humps * x)] for humps in (0, 1, 3)])
        >>> analysis.number_of_inflections(curves).tolist()
        [0, 1, 3]
    """
    bends = curvature(curves) * arc_lengths(curves)[..., -1:]
    signs = np.where(np.abs(bends) < 1 / _GENTLEST_BEND, 0, np.sign(bends))

    # A gentle point holds the sign of the last clear bend before it.
    clear_points = np.where(signs != 0, np.arange(signs.shape[-1]), 0)
    held = np.take_along_axis(signs, np.maximum.accumulate(clear_points, axis=-1), axis=-1)
    sign_changes = (held[..., 1:] * held[..., :-1] < 0).sum(-1)
    is_bent = np.abs(bends).max(-1) > _STRAIGHT
    return sign_changes + np.where(is_bent, 1, 0)


def dorsum_excursion_index(curves: Curves) -> Float[np.ndarray, "..."]:
    """Returns the dorsum excursion index (DEI): how high the curve arches for its width.

    The chord joins the curve's ends, and the perpendicular runs from the chord's middle to the curve:

        DEI = length of the perpendicular / length of the chord

    The curve is taken as straight between its points. Of several crossings, the furthest counts.

    Args:
        curves: x and y, `[..., point, 2]`, as `resample` gives them.

    Returns:
        The index `[...]`, which has no unit.

    References:
        Zharkova (2013), Cleft Palate-Craniofacial Journal 50(1), 76-81.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> angles = np.linspace(0, np.pi, 100)
        >>> semicircle = np.c_[np.cos(angles), np.sin(angles)]
        >>> print(analysis.dorsum_excursion_index(semicircle).round(2))
        0.5
    """
    points = curves[..., 0] + 1j * curves[..., 1]
    chord = points[..., -1:] - points[..., :1]
    # Turned and scaled so that the chord runs along the real axis from -0.5 to 0.5.
    placed = (points - points[..., :1]) * (1 / chord) - 0.5
    along, height = placed.real, placed.imag

    crosses_middle = (along[..., :-1] < 0) != (along[..., 1:] < 0)
    slopes = np.diff(height) / np.where(crosses_middle, np.diff(along), 1)
    heights_at_middle = np.abs(height[..., :-1] - along[..., :-1] * slopes)
    is_unknown = np.isnan(heights_at_middle)  # A curve with NaN must give NaN, not 0.
    return np.where(crosses_middle | is_unknown, heights_at_middle, 0).max(-1)


def fourier_terms(curves: Curves) -> Complex[np.ndarray, "... 3"]:
    """Returns terms 1 to 3 of the Fourier transform of the tangent's angle.

    The angle is not unwrapped, and the transform is not normalised:

        terms = rfft(atan2(y', x'))[1:4]

    The values depend on the number of points, on their order and on the direction of y. `ultrajax measure`
    takes 100 points from root to tip, with +x toward the tip and y up.

    Args:
        curves: x and y, `[..., point, 2]`, as `resample` gives them.

    Returns:
        Complex terms `[..., 3]`, in radians. The authors report their real parts, imaginary parts and moduli.

    References:
        Dawson, Tiede & Whalen (2016), Clinical Linguistics & Phonetics 30(3-5), 328-344.

    Example:
        One wave shows in term 1, and two waves in term 2.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> x = np.linspace(0, 2 * np.pi, 100)
        >>> curves = np.stack([np.c_[x, 0.2 * np.sin(waves * x)] for waves in (1, 2)])
        >>> (np.abs(analysis.fourier_terms(curves)).argmax(-1) + 1).tolist()
        [1, 2]
    """
    dx, dy = _derivatives(curves)
    return np.fft.rfft(np.arctan2(dy, dx))[..., 1:4]


def _derivatives(curves: Curves) -> tuple[np.ndarray, np.ndarray]:
    """Returns the derivatives of x and y over the point's index."""
    return np.gradient(curves[..., 0], axis=-1), np.gradient(curves[..., 1], axis=-1)


@functools.cache
def _low_pass_matrix(count: int) -> Float[np.ndarray, "point point"]:
    """Returns MCI's filter as a matrix. It runs over the values set between their two mirror images."""
    impulses = np.eye(count)
    mirrored = np.hstack([impulses[:, ::-1], impulses, impulses[:, ::-1]])
    numerator, denominator = signal.butter(5, 0.25)
    return signal.filtfilt(numerator, denominator, mirrored)[:, count : 2 * count].copy()
