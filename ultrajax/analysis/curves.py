"""Contours as curves."""

import numpy as np
from jaxtyping import Float
from scipy import interpolate, spatial

Curve = Float[np.ndarray, "point 2"]


def resample(curve: Curve, count: int = 100) -> Curve:
    """Evenly in chord length along a natural cubic spline through the points that are present."""
    curve = curve[np.isfinite(curve).all(1)].astype(float)
    chord = np.r_[0, np.cumsum(np.hypot(*np.diff(curve, axis=0).T) + 1e-6)]  # Coinciding points must differ.
    return interpolate.CubicSpline(chord, curve, bc_type="natural")(np.linspace(0, chord[-1], count))


def mean_sum_of_distances(first: Curve, second: Curve) -> float:
    """MSD (Li, Kambhamettu & Stone, 2005) between 100 points on each curve, with no trimming of the ends."""
    distances = spatial.distance.cdist(resample(first), resample(second))
    return float(distances.min(0).mean() + distances.min(1).mean()) / 2
