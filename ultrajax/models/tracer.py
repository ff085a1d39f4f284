"""A small U-Net that finds landmarks by weighted vote."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from ultrajax.models import unet
from ultrajax.models.folded import fold

STRIDE = 4  # Canvas pixels per heat-map cell.


class Landmarks(NamedTuple):
    points: Float[Array, "batch landmark 2"]  # x, y in canvas pixels.
    log_heat: Float[Array, "batch landmark cell"]  # Each cell's share of the vote.
    cells: Float[Array, "cell 2"]  # Where the cells are.
    tongue_logit: Float[Array, " batch"]  # For a tongue in view.
    mirror_logit: Float[Array, " batch"]  # For its tip being on the left.


class Tracer(nn.Module):
    """Landmarks from frames in [0, 1] whose sides are multiples of `STRIDE * 2 ** (len(widths) - 1)`.

    XLA's CPU convolutions reach the matrix-product rate only from 32 channels, so the stem folds pixels
    straight to that width. There are no batch statistics: a frame's result is its own.
    """

    landmarks: int = 14
    widths: tuple[int, ...] = (32, 64, 96, 128)

    @nn.compact
    def __call__(self, frames: Float[Array, "batch height width"]) -> Landmarks:
        centred = frames - frames.mean((1, 2), keepdims=True)
        x = centred / (frames.std((1, 2), keepdims=True) + 0.02)
        x = jnp.pad(x, ((0, 0), (STRIDE // 2,) * 2, (STRIDE // 2,) * 2))  # Centres the 2 x 2 kernel.
        x = unet.Conv(self.widths[0], (2, 2), padding="VALID", name="stem")(fold(x[..., None], STRIDE))
        levels = unet.descend(x, self.widths)
        tongue_logit, mirror_logit = unet.Dense(2, name="flags")(nn.relu(levels[-1]).mean((1, 2))).T
        return Landmarks(*self._vote(unet.ascend(levels)), tongue_logit, mirror_logit)

    def _vote(self, x: Float[Array, "batch rows columns channel"]) -> tuple[Array, Array, Array]:
        """Each cell points at each landmark; the heat map weights what they say."""
        batch, rows, columns, _ = x.shape
        y_cell, x_cell = jnp.indices((rows, columns)).reshape(2, -1) * STRIDE + (STRIDE - 1) / 2
        cells = jnp.stack([x_cell, y_cell])
        maps = unet.Dense(3 * self.landmarks, kernel_init=nn.initializers.zeros, name="votes")(x)
        maps = maps.reshape(batch, rows * columns, -1).mT.reshape(batch, self.landmarks, 3, -1)
        log_heat = jax.nn.log_softmax(maps[:, :, 0])
        points = (jnp.exp(log_heat)[:, :, None] * (cells + STRIDE * maps[:, :, 1:])).sum(-1)
        return points, log_heat, cells.T
