"""Follows the tongue's surface along a fixed line from the apex, where a landmark would slide along it."""

import numpy as np
from jaxtyping import Float

Places = Float[np.ndarray, "frame 2"]

_LINES = 9  # That are tried, from the landmark before to the one after.
_LEAST_SHARE = 0.9  # Of the frames in which the best-seen line meets the tongue.


def fan_line_path(tongues: Float[np.ndarray, "frame point 2"], point: int) -> tuple[float, Places]:
    """Chooses the line near a landmark along which the surface rises and falls the most.

    Args:
        tongues: From root to tip, with the apex at the origin and y up. An unsure point is NaN.
        point: The landmark's number.

    Returns:
        The line's angle in radians from straight up toward the tip, and where each contour crosses it.
    """
    angles = np.arctan2(tongues[..., 0], tongues[..., 1])
    has_angle = ~np.isnan(angles).all(0)
    if not has_angle.any():
        return np.nan, np.full((len(tongues), 2), np.nan)
    usual = np.nanmedian(angles[:, has_angle], axis=0)
    lines = np.interp(point + np.linspace(-1, 1, _LINES), np.flatnonzero(has_angle), usual)
    radii = _crossings(angles, np.hypot(tongues[..., 0], tongues[..., 1]), lines)
    best = _liveliest(radii * np.cos(lines))
    return float(lines[best]), radii[:, best, None] * (np.sin(lines[best]), np.cos(lines[best]))


def _crossings(
    angles: Float[np.ndarray, "frame point"],
    radii: Float[np.ndarray, "frame point"],
    lines: Float[np.ndarray, " line"],
) -> Float[np.ndarray, "frame line"]:
    """Returns the radius at which each contour first passes each line toward the tip, or NaN."""
    passes = (angles[:, None, :-1] <= lines[:, None]) & (angles[:, None, 1:] > lines[:, None])
    frames = np.arange(len(angles))[:, None]
    before = frames, passes.argmax(-1)
    after = frames, passes.argmax(-1) + 1
    share = (lines - angles[before]) / np.where(passes.any(-1), angles[after] - angles[before], np.nan)
    return (1 - share) * radii[before] + share * radii[after]


def _liveliest(heights: Float[np.ndarray, "frame line"]) -> int:
    """Returns the line along which the surface rises and falls the most, of those that it seldom leaves."""
    counts = (~np.isnan(heights)).sum(0)
    ranges = np.fmax.reduce(heights) - np.fmin.reduce(heights)
    return int(np.where(counts >= _LEAST_SHARE * counts.max(), np.nan_to_num(ranges), -1).argmax())
