"""Carries the correction of one frame to the frames round it, which as a rule share the tracer's error."""

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis.tracking import tongue_length

# A correction reaches this many seconds to each side.
REACH = 0.2
# It reaches contours that lie up to this share of the tongue's length from the one that was corrected.
# Between hand-labelled frames further apart than that, next to nothing of the error is shared.
_ALIKE = 0.12


def shifts_near(
    tongues: Float[np.ndarray, "frame point 2"],
    times: Float[np.ndarray, " frame"],
    anchors: Int[np.ndarray, " anchor"],
    shifts: Float[np.ndarray, "anchor part 2"],
) -> Float[np.ndarray, "frame part 2"]:
    """Returns how far each frame moves, given how far a few were moved by hand.

    A frame follows the anchor to each side of it, the more closely the nearer it is in time and in shape. So
    an error that lasts is mended round the anchor, while the correction of a stray frame leaves its good
    neighbours alone. The shifts are smooth in time, so they put no false peak into a speed.

    Args:
        tongues: As they were traced. They may be NaN, but not at an anchor.
        times: Rising seconds.
        anchors: The rising places of the frames that were corrected. There is at least one.
        shifts: How far each part moved in those.
    """
    after = np.searchsorted(anchors, np.arange(len(times)))
    sides = np.stack([after - 1, after])
    is_there = (sides >= 0) & (sides < len(anchors))
    sides = sides.clip(0, len(anchors) - 1)
    rows = anchors[sides]
    unlikeness = np.linalg.norm(tongues - tongues[rows], axis=-1).mean(-1) / tongue_length(tongues[rows])
    distances = np.hypot((times - times[rows]) / REACH, unlikeness / _ALIKE)
    # These are odds. Beside one anchor alone, they give a share that falls as a squared cosine.
    pulls = np.tan(np.pi / 2 * distances.clip(1e-6, 1)) ** -2
    pulls = np.where(is_there & (distances < 1), pulls, 0)
    shares = pulls / (1 + pulls.sum(0))
    return (shares[..., None, None] * shifts[sides]).sum(0)
