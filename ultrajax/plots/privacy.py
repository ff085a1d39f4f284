"""Keeps what scanners burn into a frame out of our pictures."""

import numpy as np
from jaxtyping import Bool, UInt8
from scipy import ndimage


def text_mask(frames: UInt8[np.ndarray, "frame height width"]) -> Bool[np.ndarray, "height width"]:
    """Where writing may lie over the fan: thin bright strokes that all the frames share."""
    frames = frames[frames.any(axis=(1, 2))] if frames.any() else frames
    darkest = frames.min(axis=0)
    change = frames.max(axis=0) - darkest
    strokes = ndimage.white_tophat(darkest, size=5)
    if change.mean() > 2:  # Speckle moves, and text does not.
        is_text = ((strokes > 45) | (darkest > 200)) & (change < 15)
    else:  # In a still, only white is taken for text.
        is_text = (strokes > 110) & (darkest > 200)
    return ndimage.maximum_filter(is_text, size=7)


def without_text(frames: UInt8[np.ndarray, "frame height width"]) -> UInt8[np.ndarray, "frame height width"]:
    return frames * ~text_mask(frames)
