"""Measures of a contour's shape. Each takes one curve or a batch, as `curves.resample` gives them."""

import functools

import numpy as np
from jaxtyping import Complex, Float, Int
from scipy import integrate, signal

from ultrajax.analysis.curves import Curves

_GENTLEST_BEND = 0.3  # The largest radius that counts toward NINFL, as a share of the curve's length.


def _gradient(curves: Curves) -> tuple[np.ndarray, np.ndarray]:
    return np.gradient(curves[..., 0], axis=-1), np.gradient(curves[..., 1], axis=-1)


def _arc(curves: Curves) -> Float[np.ndarray, "... point"]:
    dx, dy = (np.diff(values, prepend=values[..., :1]) for values in (curves[..., 0], curves[..., 1]))
    return np.sqrt(dx * dx + dy * dy).cumsum(-1)


def curvature(curves: Curves) -> Float[np.ndarray, "... point"]:
    """Signed, in the inverse of the curve's unit."""
    dx, dy = _gradient(curves)
    squared = dx * dx + dy * dy
    return (dx * np.gradient(dy, axis=-1) - dy * np.gradient(dx, axis=-1)) / (squared * np.sqrt(squared))


def modified_curvature_index(curves: Curves) -> Float[np.ndarray, "..."]:
    """MCI (Dawson, Tiede & Whalen, 2016): filtered |curvature| integrated over arc length, in radians."""
    return integrate.simpson(np.abs(curvature(curves) @ _low_pass(curves.shape[-2])), x=_arc(curves))


@functools.cache
def _low_pass(count: int) -> Float[np.ndarray, "point point"]:
    """The authors' filter, forward and back over the values between their mirror images, as a matrix."""
    impulses = np.eye(count)
    mirrored = np.hstack([impulses[:, ::-1], impulses, impulses[:, ::-1]])
    return signal.filtfilt(*signal.butter(5, 0.25), mirrored)[:, count : 2 * count].copy()


def number_of_inflections(curves: Curves) -> Int[np.ndarray, "..."]:
    """NINFL (Preston et al., 2019): one more than the changes of sign among clear bends; 0 for a line."""
    bends = curvature(curves) * _arc(curves)[..., -1:]
    signs = np.sign(bends) * (np.abs(bends) >= 1 / _GENTLEST_BEND)
    latest = np.maximum.accumulate(np.arange(signs.shape[-1]) * (signs != 0), axis=-1)
    held = np.take_along_axis(signs, latest, axis=-1)
    return (held[..., 1:] * held[..., :-1] < 0).sum(-1) + (np.abs(bends).max(-1) > 1e-6)


def dorsum_excursion_index(curves: Curves) -> Float[np.ndarray, "..."]:
    """DEI (Zharkova, 2013): the curve's height above the middle of its ends' chord, over that chord."""
    points = curves[..., 0] + 1j * curves[..., 1]
    placed = (points - points[..., :1]) * (1 / (points[..., -1:] - points[..., :1])) - 0.5
    along, height = placed.real, placed.imag
    crosses = (along[..., :-1] < 0) != (along[..., 1:] < 0)
    slope = np.diff(height) / np.where(crosses, np.diff(along), 1)
    return np.abs(crosses * (height[..., :-1] - along[..., :-1] * slope)).max(-1)


def fourier_terms(curves: Curves) -> Complex[np.ndarray, "... 3"]:
    """Terms 1 to 3 of the tangent's angle (Dawson et al., 2016), which depend on direction and axes."""
    dx, dy = _gradient(curves)
    return np.fft.rfft(np.arctan2(dy, dx))[..., 1:4]
