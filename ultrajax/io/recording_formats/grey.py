"""Brings any picture to what a frame is: square pixels of 8-bit grey."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Num
from PIL import Image

from ultrajax.io.recording import Frame

SAMPLE_FRAMES = 8  # Enough to find a recording's `Levels`.

_USUAL_WHITES = (1, *(2**bits - 1 for bits in (8, 10, 12, 14, 16)))  # Of floats, and then of integers.
_NEARLY_SQUARE = 0.002


class Levels(NamedTuple):
    """The values that stand for black and white. A file of 16 bits or of floats does not say."""

    black: float
    white: float

    @classmethod
    def of(cls, samples: Iterable[Num[np.ndarray, "height width"]]) -> "Levels":
        """Returns the narrowest usual range that holds these frames, or else their own."""
        finite = (sample[np.isfinite(sample)] for sample in samples)
        extremes = [(values.min(), values.max()) for values in finite if values.size] or [(0, 0)]
        lowest = float(np.min(extremes))
        highest = float(np.max(extremes))
        if lowest < 0 or highest > _USUAL_WHITES[-1]:
            return cls(black=min(lowest, 0), white=max(highest, lowest + 1e-6))
        return cls(black=0, white=next(white for white in _USUAL_WHITES if highest <= white))

    def to_bytes(self, values: Num[np.ndarray, "height width"]) -> Frame:
        """Returns the values in 8 bits, with black as 0 and white as 255. NaN is black."""
        floats = np.nan_to_num(values.astype(np.float32), nan=self.black)
        shares = (floats - self.black) / (self.white - self.black)
        return (256 * shares.clip(0, 1)).clip(max=255).astype(np.uint8)


def squared_shape(shape: tuple[int, int], pixel_aspect: float) -> tuple[int, int]:
    """Returns the shape that a player shows, which stretches each row by a pixel's width over its height."""
    if abs(pixel_aspect - 1) < _NEARLY_SQUARE:
        return shape
    height, width = shape
    return height, round(width * pixel_aspect)


def squared(frame: Frame, pixel_aspect: float) -> Frame:
    """Returns the frame in its `squared_shape`."""
    shape = squared_shape(frame.shape, pixel_aspect)
    if shape == frame.shape:
        return frame
    return np.asarray(Image.fromarray(frame).resize(shape[::-1], Image.Resampling.BICUBIC))
