"""Contours as curves: resampling them, and the distance between two."""

import numpy as np
import scipy  # Loads `spatial` on first use, which tracing never comes to.
from jaxtyping import Complex, Float
from scipy import linalg

Curve = Float[np.ndarray, "point 2"]
Curves = Float[np.ndarray, "... point 2"]


def resample(curves: Curves, count: int = 100) -> Curves:
    """Resamples curves along a natural cubic spline, in even steps of chord length.

    The spline goes through the points that are present, so it bridges a gap and stops at a missing end.

    Args:
        curves: x and y, `[..., point, 2]`, in any unit. A missing point is NaN.
        count: The number of points in each new curve.

    Returns:
        Curves `[..., count, 2]` in the same unit. One with fewer than two points present is all NaN.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> with_gap = np.array([[0, 0], [1, 2], [np.nan, np.nan], [3, 6]])
        >>> analysis.resample(with_gap, count=4).round(3).tolist()
        [[0.0, 0.0], [1.0, 2.0], [2.0, 4.0], [3.0, 6.0]]
    """
    flat = curves.reshape(-1, *curves.shape[-2:]).astype(float)
    is_present = np.isfinite(flat).all(-1)
    sizes = is_present.sum(1)
    result = np.full((len(flat), count, 2), np.nan)
    for size in np.unique(sizes[sizes > 1]):
        has_size = sizes == size
        points = flat[is_present & has_size[:, None]].reshape(-1, size, 2)
        result[has_size] = _sample_splines(points, count)
    return result.reshape(*curves.shape[:-2], count, 2)


def _sample_splines(
    curves: Float[np.ndarray, "curve point 2"], count: int
) -> Float[np.ndarray, "curve count 2"]:
    """Evaluates all the splines at once. SciPy's cannot, since each curve has its own knots."""
    points = curves[..., 0] + 1j * curves[..., 1]
    chords = np.abs(np.diff(points)) + 1e-6  # Coinciding points must have different knots.
    bends = _solve_bends(points, chords).ravel()
    segment, after = _locate_samples(chords, count)
    before = 1 - after

    # A cubic segment is its chord, less a bulge that vanishes at both knots.
    points = points.ravel()
    on_chord = before * points[segment] + after * points[segment + 1]
    squared_chords = np.pad(chords**2, ((0, 0), (0, 1))).ravel()
    mixed_bends = (1 + before) * bends[segment] + (1 + after) * bends[segment + 1]
    bulge = squared_chords[segment] * before * after * mixed_bends
    return (on_chord - bulge).view(float).reshape(-1, count, 2)


def _solve_bends(
    points: Complex[np.ndarray, "curve point"], chords: Float[np.ndarray, "curve point-1"]
) -> Complex[np.ndarray, "curve point"]:
    """Returns a sixth of the second derivative at each knot, from one tridiagonal system for all curves."""
    bands = np.zeros((3, *points.shape))
    upper, diagonal, lower = bands
    upper[:, 2:] = chords[:, 1:]
    lower[:, :-2] = chords[:, :-1]
    diagonal[:, 1:-1] = 2 * (chords[:, 1:] + chords[:, :-1])
    # A natural spline has no bend at its ends, which also keeps each curve apart from the next.
    diagonal[:, [0, -1]] = 1

    slopes = np.diff(points) / chords
    turns = np.zeros_like(points)
    turns[:, 1:-1] = np.diff(slopes)
    return linalg.solve_banded((1, 1), bands.reshape(3, -1), turns.ravel()).reshape(points.shape)


def _locate_samples(chords: Float[np.ndarray, "curve point-1"], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the flat index of the knot before each new point, and the share of the way to the next."""
    curve = np.arange(len(chords))[:, None]
    knots_per_curve = chords.shape[1] + 1
    lengths = np.cumsum(chords, axis=1)

    # With curve i laid from 2i to 2i + 1 on one axis, one interpolation serves them all.
    starts = 2 * curve
    knots = starts + np.pad(lengths / lengths[:, -1:], ((0, 0), (1, 0)))
    places = np.interp(starts + np.linspace(0, 1, count), knots.ravel(), np.arange(knots.size))
    last_segment = (curve + 1) * knots_per_curve - 2
    segment = np.minimum(places.astype(int), last_segment)
    return segment, places - segment


def arc_lengths(curves: Curves) -> Float[np.ndarray, "... point"]:
    """Returns each point's distance along the curve from the first."""
    x, y = curves[..., 0], curves[..., 1]
    dx = np.diff(x, prepend=x[..., :1])
    dy = np.diff(y, prepend=y[..., :1])
    return np.sqrt(dx * dx + dy * dy).cumsum(-1)


def normals(curve: Curve) -> Curve:
    """Returns the unit normal at each point. It points outward on a tongue with its tip right and y up."""
    tangents = np.gradient(curve, axis=0)
    return tangents[:, ::-1] * (-1, 1) / (np.linalg.norm(tangents, axis=1, keepdims=True) + 1e-12)


def mean_sum_of_distances(first: Curve, second: Curve, count: int | None = 100) -> float:
    """Returns the mean sum of distances (MSD) between two curves.

    For curves U and V of n points each, it is the mean distance from a point to the other's nearest point:

        MSD = (sum_i min_j |v_i - u_j| + sum_i min_j |u_i - v_j|) / 2n

    The ends are not trimmed, so a curve that is too short costs. The value depends on the density of the
    points: state `count` with it.

    Args:
        first: A curve, `[point, 2]`.
        second: Another in the same unit, with any number of points.
        count: Both are first resampled to this many points. With `None` they are taken as they are.

    Returns:
        The distance, in the curves' unit.

    References:
        Li, Kambhamettu & Stone (2005), Clinical Linguistics & Phonetics 19(6-7), 545-554.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> line = np.array([[0.0, 0.0], [50.0, 0.0]])
        >>> round(analysis.mean_sum_of_distances(line, line + [0, 3]), 3)
        3.0
    """
    if count:
        first = resample(first, count)
        second = resample(second, count)
    distances = scipy.spatial.distance.cdist(first, second)
    return float(distances.min(0).mean() + distances.min(1).mean()) / 2
