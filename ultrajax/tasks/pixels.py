"""Frames as the vectors that dense networks take."""

from typing import TypedDict

import numpy as np
from jaxtyping import Array, Float

SAMPLE_SIZE = 2000  # Examples enough to fit a scaling or a baseline.


class Scaling(TypedDict):
    mean: Float[np.ndarray, " feature"]
    deviation: Float[np.ndarray, " feature"]


def fit_scaling(values: Float[np.ndarray, "example feature"], floor: float = 0.0) -> Scaling:
    """A constant feature keeps its size. `floor` keeps nearly constant ones from being blown up."""
    deviation = values.std(0)
    return Scaling(mean=values.mean(0), deviation=np.maximum(np.where(deviation < 1e-3, 1, deviation), floor))


def scale(scaling: Scaling, values: Float[Array, "... feature"]) -> Float[Array, "... feature"]:
    return (values - scaling["mean"]) / scaling["deviation"]


def unscale(scaling: Scaling, values: Float[Array, "... feature"]) -> Float[Array, "... feature"]:
    return values * scaling["deviation"] + scaling["mean"]


def flatten(
    frames: Float[Array, "... height width"], pool: int, standardise: bool
) -> Float[Array, "... pixel"]:
    """Means over blocks `pool` pixels wide; with `standardise`, z-scored within each frame."""
    *batch, height, width = frames.shape
    rows, columns = height // pool, width // pool
    blocks = frames[..., : rows * pool, : columns * pool].reshape(*batch, rows, pool, columns, pool)
    pixels = blocks.mean((-3, -1)).reshape(*batch, rows * columns)
    if standardise:
        return (pixels - pixels.mean(-1, keepdims=True)) / (pixels.std(-1, keepdims=True) + 0.01)
    return pixels
