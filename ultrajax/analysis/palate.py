"""How near the tongue comes to the palate, and where."""

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis.curves import Curve, Curves, resample

_PALATE_POINTS = 100
_CURVES_AT_ONCE = 16  # All their distances stay in cache.


def palate_distance(
    curves: Curves, palate: Curve
) -> tuple[Float[np.ndarray, "..."], Float[np.ndarray, "..."]]:
    """Returns the least distance from each tongue to the palate, and where along the palate it lies.

    Args:
        curves: Tongues `[..., point, 2]` with +x toward the tip and y up, as `resample` gives them.
        palate: `[point, 2]` in the same axes, from back to front. Points that are NaN are passed over.

    Returns:
        The distances `[...]` in the curves' unit, and the places `[...]`, from 0 at the back end of `palate`
            to 1 at its front. A tongue that is traced through the palate is at distance 0, and its place is
            where it goes furthest. A curve with NaN gives NaN.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> x = np.linspace(-30, 30, 61)
        >>> tongue = np.c_[x, 56 - (x - 10) ** 2 / 40]
        >>> distance, place = analysis.palate_distance(tongue, np.array([[-20, 60], [20, 60]]))
        >>> print(distance.round(2), place.round(2))
        4.0 0.75
    """
    roof = resample(palate, _PALATE_POINTS)
    flat = curves.reshape(-1, *curves.shape[-2:])
    is_whole = np.isfinite(flat).all((1, 2))
    whole = flat[is_whole]

    x, y = whole[..., 0], whole[..., 1]
    # The soft palate may hang back on itself.
    excess = y - np.interp(x, np.maximum.accumulate(roof[:, 0]), roof[:, 1], left=np.inf, right=np.inf)
    is_through = excess.max(1) > 0
    point = np.where(is_through, excess.argmax(1), _nearest_points(whole, roof))
    distances, places = _onto_curve(whole[np.arange(len(whole)), point], roof)

    result = np.full((2, len(flat)), np.nan)
    result[:, is_whole] = np.where(is_through, 0, distances), places
    distance, place = result.reshape(2, *curves.shape[:-2])
    return distance, place


def _nearest_points(curves: Float[np.ndarray, "curve point 2"], roof: Curve) -> Int[np.ndarray, " curve"]:
    """Returns the point of each curve that is nearest to any of the roof's."""
    centre = roof.mean(0)
    # |a - b|^2 = (a, |a|^2, 1) . (-2b, 1, |b|^2), so all squared distances are one matrix product.
    a = curves - centre
    b = roof - centre
    left = np.dstack([a, np.square(a).sum(-1), np.ones(a.shape[:2])]).astype(np.float32)
    right = np.vstack([-2 * b.T, np.ones(len(b)), np.square(b).sum(-1)]).astype(np.float32)
    pairs = np.zeros(len(curves), int)
    for start in range(0, len(curves), _CURVES_AT_ONCE):
        block = left[start : start + _CURVES_AT_ONCE]
        pairs[start : start + _CURVES_AT_ONCE] = (block @ right).reshape(len(block), -1).argmin(1)
    return pairs // len(roof)


def _onto_curve(
    points: Float[np.ndarray, "row 2"], curve: Curve
) -> tuple[Float[np.ndarray, " row"], Float[np.ndarray, " row"]]:
    """Returns each point's distance from a line of even steps, and its place on that line from 0 to 1."""
    knots = curve @ (1, 1j)
    steps = np.diff(knots)
    offsets = (points @ (1, 1j))[:, None] - knots[:-1]
    along = (offsets / steps).real.clip(0, 1)
    distances = np.abs(offsets - along * steps)
    nearest = np.arange(len(points)), distances.argmin(1)
    return distances[nearest], (nearest[1] + along[nearest]) / len(steps)
