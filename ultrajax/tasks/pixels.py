"""Frames as the vectors that dense networks take."""

import itertools
from typing import NamedTuple, Self, TypedDict

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8
from scipy import ndimage

from ultrajax.configs import DBNConfig, GestureConfig

SAMPLE_SIZE = 2000  # Examples enough to fit a scaling or a baseline.


class Scaling(TypedDict):
    """What z-scores each feature."""

    mean: Float[np.ndarray, " feature"]
    deviation: Float[np.ndarray, " feature"]


def fit_scaling(values: Float[np.ndarray, "example feature"], floor: float = 0.0) -> Scaling:
    """Fits a scaling. A constant feature keeps its size, and no deviation is taken as less than `floor`."""
    deviation = values.std(0)
    return Scaling(mean=values.mean(0), deviation=np.maximum(np.where(deviation < 1e-3, 1, deviation), floor))


def scale(scaling: Scaling, values: Float[Array, "... feature"]) -> Float[Array, "... feature"]:
    """Returns z-scores."""
    return (values - scaling["mean"]) / scaling["deviation"]


def unscale(scaling: Scaling, values: Float[Array, "... feature"]) -> Float[Array, "... feature"]:
    """Undoes `scale`."""
    return values * scaling["deviation"] + scaling["mean"]


class Shaping(NamedTuple):
    """Takes stacks of frames, and the landmarks in them, to a network's input."""

    pool: int
    contrast_window: int
    landmark_repeats: int

    @classmethod
    def of(cls, config: DBNConfig) -> Self:
        """Returns that which the config asks for."""
        return cls(config.pool, config.ridges, config.landmarks if isinstance(config, GestureConfig) else 0)

    def __call__(
        self, frames: Float[Array, "batch ... height width"], landmarks: Float[Array, "batch row point 2"]
    ) -> Float[Array, "batch input"]:
        """Returns the `vectors` of the frames, and then copies of the landmarks.

        Those are the middle frame's, and how far they are from each other row's.
        """
        image = vectors(frames, self.pool, self.contrast_window)
        if not self.landmark_repeats:
            return image
        now = frames.shape[1] // 2
        described = (landmarks - landmarks[:, now, None]).at[:, now].set(landmarks[:, now])
        return jnp.concatenate(
            [image, jnp.tile(described.reshape(len(frames), -1), self.landmark_repeats)], axis=1
        )


def middle[Stacks: (Array, np.ndarray)](stacks: Stacks) -> Stacks:
    """Takes `[batch, offset, ...]` to what each stack has at its middle."""
    return stacks[:, stacks.shape[1] // 2]


def vectors(
    frames: Float[Array, "batch ... height width"], pool: int, contrast_window: int
) -> Float[Array, "batch pixel"]:
    """Returns the means of blocks `pool` pixels wide, or how far each outshines its `contrast_window`."""
    image = jax.lax.optimization_barrier(_pooled(frames, pool))  # As in `augment.warp`.
    if contrast_window:
        image = _standardised(outshining(image - local_mean(image, contrast_window), contrast_window))
    return image.reshape(len(frames), -1)


def outshining(detail: Float[Array, "... height width"], window: int) -> Float[Array, "... height width"]:
    """Takes pixels less their `window`'s mean to how bright each is for its surroundings, or to 0."""
    energy = local_mean(detail**2, 2 * window - 1) + 0.3 * (detail**2).mean((-2, -1), keepdims=True)
    return (detail / (energy + 1e-5) ** 0.5).clip(min=0)


def reduced(canvases: UInt8[np.ndarray, "batch height width"]) -> Float[np.ndarray, "batch pixel"]:
    """Returns what the baselines see: about 24 rows of pixels, z-scored within each frame."""
    image = _pooled(canvases / np.float32(255), max(1, canvases.shape[1] // 24))
    return _standardised(image).reshape(len(canvases), -1)


def _pooled[Image: (Array, np.ndarray)](frames: Image, pool: int) -> Image:
    """Adds strided slices, which XLA does several times faster than a mean over small axes."""
    height, width = (side - side % pool for side in frames.shape[-2:])
    corners = itertools.product(range(pool), repeat=2)
    first, *others = (frames[..., row:height:pool, column:width:pool] for row, column in corners)
    return sum(others, first) / pool**2


def _standardised[Image: (Array, np.ndarray)](image: Image) -> Image:
    return (image - image.mean((-2, -1), keepdims=True)) / (image.std((-2, -1), keepdims=True) + 0.01)


def local_mean(image: Float[Array, "... height width"], size: int) -> Float[Array, "... height width"]:
    """Takes it as products with banded matrices, because a convolution is slow inside XLA's CPU loops."""
    down, across = (
        ndimage.uniform_filter1d(np.eye(side, dtype=np.float32), size, 0) for side in image.shape[-2:]
    )
    return jnp.einsum("ij,...jk,lk->...il", down, image, across)
