"""The stretch of tongue that all of a speaker's frames are measured over."""

import numpy as np
from jaxtyping import Bool, Int

# A label may lose this share of its frames at each end before the stretch is shortened for its sake.
_TOLERATED = 0.05
# Each end of the usual contour is shortened by at most this share of it.
_MOST_TRIMMED = 0.25


def sure_ends(is_sure: Bool[np.ndarray, "frame point"]) -> Int[np.ndarray, "frame 2"]:
    """Returns the first and the last sure point of each frame. With none, the first is beyond the last."""
    count = is_sure.shape[1]
    ends = np.stack([is_sure.argmax(1), count - 1 - is_sure[:, ::-1].argmax(1)], axis=1)
    ends[~is_sure.any(1)] = count, -1
    return ends


def common_stretch(counts: Int[np.ndarray, "label 2 point"]) -> tuple[int, int]:
    """Returns the first and last point of the longest stretch that 95% of each label's frames reach.

    Frames that fall far short of the usual contour have no say, or a few would leave little of all others.

    Args:
        counts: For each label, how many frames have each point as their first sure one, and as their last.
    """
    last_point = counts.shape[2] - 1
    # From here on, each end counts its points inward.
    inward = np.stack([counts[:, 0], counts[:, 1, ::-1]], axis=1)
    usual = _quantile(inward.sum(0), 0.5)
    limits = usual + int(_MOST_TRIMMED * max(last_point - usual.sum(), 0))
    has_say = np.arange(last_point + 1) <= limits[:, None]
    from_root, from_tip = _quantile(inward * has_say, 1 - _TOLERATED).max(0)
    return int(from_root), int(last_point - from_tip)


def _quantile(counts: Int[np.ndarray, "*rest point"], share: float) -> Int[np.ndarray, "*rest"]:
    """Returns the point by which this share of each histogram is reached, or 0 if it is empty."""
    reached = counts.cumsum(-1)
    return (reached >= share * reached[..., -1:]).argmax(-1)
