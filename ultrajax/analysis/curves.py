"""Contours as curves."""

import numpy as np
from jaxtyping import Float
from scipy import linalg, spatial

Curve = Float[np.ndarray, "point 2"]
Curves = Float[np.ndarray, "... point 2"]


def resample(curves: Curves, count: int = 100) -> Curves:
    """Evenly in chord length along a natural cubic spline through the points that are present.

    A curve with fewer than two of them comes back as NaN.
    """
    flat = curves.reshape(-1, *curves.shape[-2:]).astype(float)
    present = np.isfinite(flat).all(-1)
    sizes, result = present.sum(1), np.full((len(flat), count, 2), np.nan)
    for size in np.unique(sizes[sizes > 1]):
        alike = sizes == size
        result[alike] = _along_splines(flat[present & alike[:, None]].reshape(-1, size, 2), count)
    return result.reshape(*curves.shape[:-2], count, 2)


def _along_splines(
    curves: Float[np.ndarray, "curve point 2"], count: int
) -> Float[np.ndarray, "curve count 2"]:
    """SciPy's splines cannot each have their own knots, so all are solved as one banded system."""
    points = curves[..., 0] + 1j * curves[..., 1]
    chords = np.abs(np.diff(points)) + 1e-6  # Coinciding points must differ.
    slopes, bands, turns = np.diff(points) / chords, np.zeros((3, *points.shape)), np.zeros_like(points)
    bands[1] = 1
    bands[0, :, 2:], bands[2, :, :-2] = chords[:, 1:], chords[:, :-1]
    bands[1, :, 1:-1], turns[:, 1:-1] = 2 * (chords[:, 1:] + chords[:, :-1]), np.diff(slopes)
    bends = linalg.solve_banded(
        (1, 1), bands.reshape(3, -1), turns.ravel()
    )  # A sixth of the second derivative.

    # With the curves end to end on one axis, one interpolation finds each new point's place on a chord.
    ends, starts = np.cumsum(chords, axis=1), 2 * np.arange(len(points))[:, None]
    knots = starts + np.pad(ends / ends[:, -1:], ((0, 0), (1, 0)))
    places = np.interp(starts + np.linspace(0, 1, count), knots.ravel(), np.arange(knots.size))
    first = np.minimum(places.astype(int), (starts // 2 + 1) * points.shape[1] - 2)
    after, points, squares = places - first, points.ravel(), np.pad(chords**2, ((0, 0), (0, 1))).ravel()
    before = 1 - after
    bulge = squares[first] * before * after * ((1 + before) * bends[first] + (1 + after) * bends[first + 1])
    return (before * points[first] + after * points[first + 1] - bulge).view(float).reshape(-1, count, 2)


def mean_sum_of_distances(first: Curve, second: Curve, count: int | None = 100) -> float:
    """MSD (Li, Kambhamettu & Stone, 2005), with the ends untrimmed, after resampling to `count` points."""
    distances = spatial.distance.cdist(
        *(resample(curve, count) if count else curve for curve in (first, second))
    )
    return float(distances.min(0).mean() + distances.min(1).mean()) / 2
