"""How the pixels in our table relate to its millimetres.

Axes are held as `Contours` with no frames, whose scale, apex, tip and probe give `to_mm` its meaning.
"""

import dataclasses

import numpy as np
from jaxtyping import Float

from ultrajax.io.contours import Contours
from ultrajax.io.sector import TO_UPRIGHT, Edge
from ultrajax.io.settings.values import Settings, Side

Places = Float[np.ndarray, "row 2"]

_NO_FRAMES = np.zeros((0, 2, 2))
_AGREEMENT_PX = 0.05  # Rounding parts a point's pixels from its millimetres by less.
_AGREEMENT_MM = 1e-3
_NEAR_CORNER_PX = 0.5  # An origin so near the top left is no apex.


def stated_axes(stated: Settings) -> Contours:
    """Returns the axes that a recording's row of `recordings.csv` states, with the tip on the right."""
    return Contours.of(
        _NO_FRAMES, tip="right", probe=stated.probe_at, mm_per_px=stated.mm_per_px, apex=stated.apex
    )


def axes_of(
    pixels: Places, mm: Places, point_numbers: Float[np.ndarray, " row"], stated: Settings
) -> Contours:
    """Returns a recording's axes: as `recordings.csv` states them, and otherwise as most rows imply.

    Args:
        pixels: The columns `x_px` and `y_px` of some of its rows.
        mm: Their columns `x_mm` and `y_mm`.
        point_numbers: Their column `point`.
        stated: Its row of `recordings.csv`. A row with a scale and no apex says that there is no apex.
    """
    has_pixels = np.isfinite(pixels).all(1)
    if not has_pixels.any() and np.isfinite(mm).any():
        # The millimetres already count from any apex.
        apex = (0.0, 0.0) if stated.apex else None
        return Contours.of(_NO_FRAMES, tip="right", apex=apex, mm_per_px=1.0, has_pixels=False)

    has_both = has_pixels & np.isfinite(mm).all(1)
    probe = stated.probe_at or _implied_probe(pixels[has_both], mm[has_both])
    tip = _implied_tip(pixels[has_pixels], point_numbers[has_pixels], probe)
    axes = dataclasses.replace(stated_axes(stated), tip=tip, probe=probe)
    if axes.mm_per_px:
        return axes
    axes = dataclasses.replace(axes, mm_per_px=_implied_scale(pixels[has_both], mm[has_both]))
    if axes.apex or not axes.mm_per_px:
        return axes
    return dataclasses.replace(axes, apex=_implied_apex(pixels[has_both], mm[has_both], axes))


def any_disagree(axes: Contours, pixels: Places, mm: Places) -> bool:
    """Tells whether some row's pixels and millimetres are different places, as after an edit of either."""
    if not (axes.has_pixels and axes.mm_per_px):
        return False
    tolerance = _AGREEMENT_PX * axes.mm_per_px + _AGREEMENT_MM
    return bool((np.abs(axes.to_mm(pixels) - mm) > tolerance).any())


def _implied_probe(pixels: Places, mm: Places) -> Edge | None:
    """Millimetres have y up, as pixels do only if the probe is at the top."""
    if not len(pixels):
        return None
    y = pixels[:, 1]
    return "top" if (y - y.mean()) @ mm[:, 1] > 0 else "bottom"


def _implied_tip(pixels: Places, point_numbers: Float[np.ndarray, " row"], probe: Edge | None) -> Side:
    """Points are numbered from the root, so x falls with the number if the tip is on the left."""
    x = (pixels @ TO_UPRIGHT[probe or "bottom"])[:, 0]
    return "left" if len(x) and (x - x.mean()) @ point_numbers < 0 else "right"


def _implied_scale(pixels: Places, mm: Places) -> float | None:
    steps_px = np.linalg.norm(np.diff(pixels, axis=0), axis=1)
    steps_mm = np.linalg.norm(np.diff(mm, axis=0), axis=1)
    is_step = (steps_px > 0) & (steps_mm > 0)
    if not is_step.any():
        return None
    return float(np.median(steps_mm[is_step] / steps_px[is_step]))


def _implied_apex(pixels: Places, mm: Places, axes: Contours) -> tuple[float, float] | None:
    """`axes` have a scale, and no apex yet."""
    mm_to_pixels = np.linalg.inv(axes.to_mm(np.eye(2)))
    origin = np.median(pixels - mm @ mm_to_pixels, axis=0)
    return tuple(origin.tolist()) if np.abs(origin).max() > _NEAR_CORNER_PX else None
