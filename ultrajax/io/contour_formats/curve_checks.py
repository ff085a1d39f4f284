"""What shapes tell where their file does not: whether they were read aright, and which way is up."""

import numpy as np
from jaxtyping import Float

from ultrajax.io.recording import spread
from ultrajax.io.sector import Edge

_LONGEST_STEP = 0.5  # Of a contour's whole length.
_MOST_REVERSALS = 0.2  # Of a contour's turns.
_FEWEST_SMOOTH = 0.7  # Of the contours.
_FRAMES_TO_JUDGE = 200
_FAINTEST_ARCH = 0.03  # A contour's mean height, over the distance between its ends.
_LEAST_AGREEMENT = 0.8  # The mean sign of the arches: nine in ten bend one way.


def looks_like_curves(points: Float[np.ndarray, "frame point 2"]) -> bool:
    """Tells whether most contours run smoothly. Columns that were misread zigzag, or leap."""
    steps = np.nan_to_num(np.diff(points, axis=1))
    lengths = np.linalg.norm(steps, axis=-1)
    has_length = lengths.any(1)
    if not has_length.any():
        return False
    has_no_leap = lengths.max(1) <= _LONGEST_STEP * lengths.sum(1)
    onward = (steps[:, 1:] * steps[:, :-1]).sum(-1)
    has_no_zigzag = (onward < 0).sum(1) <= _MOST_REVERSALS * (onward != 0).sum(1)
    is_smooth = has_no_leap & has_no_zigzag
    return is_smooth[has_length].mean() > _FEWEST_SMOOTH


def probe_edge_of(points: Float[np.ndarray, "frame point 2"]) -> Edge | None:
    """Returns "bottom" or "top" if the contours tell where the probe is: a tongue arches away from it."""
    arches = []
    for contour in points[spread(len(points), _FRAMES_TO_JUDGE)]:
        arch = _arch_of(contour)
        if arch is not None:
            arches.append(arch)
    if not arches:
        return None
    typical = np.median(arches)
    agreement = abs(np.sign(arches).mean())
    if abs(typical) > _FAINTEST_ARCH and agreement >= _LEAST_AGREEMENT:
        return "top" if typical > 0 else "bottom"
    return None


def _arch_of(contour: Float[np.ndarray, "point 2"]) -> float | None:
    """Returns the mean offset toward +y from the chord between the ends, over that chord's length."""
    curve = contour[np.isfinite(contour).all(1)] @ (1, 1j)
    if len(curve) <= 2 or curve[0] == curve[-1]:
        return None
    if curve[0].real >= curve[-1].real:
        curve = curve[::-1]
    # With its ends at 0 and 1, from left to right, a curve's imaginary part is its height over that line.
    on_unit_chord = (curve - curve[0]) / (curve[-1] - curve[0])
    return on_unit_chord.imag.mean()
