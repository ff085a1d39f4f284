"""A small U-Net that finds landmarks by weighted vote."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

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
        x = nn.Conv(self.widths[0], (2, 2), padding="VALID", name="stem")(fold(x[..., None], STRIDE))
        skips = []
        for level, width in enumerate(self.widths):
            if level:
                x = nn.Conv(width, (3, 3), strides=2)(nn.relu(x))
            x = x + _conv(_conv(x, width), width, gain=0.1)
            skips.append(x)
        tongue_logit, mirror_logit = nn.Dense(2, name="flags")(nn.relu(x).mean((1, 2))).T
        for skip in reversed(skips[:-1]):
            x = nn.Dense(skip.shape[-1])(nn.relu(x))
            x = skip + x.repeat(2, axis=1).repeat(2, axis=2)
            x = x + _conv(x, x.shape[-1], gain=0.1)
        return Landmarks(*self._vote(nn.relu(x)), tongue_logit, mirror_logit)

    def _vote(self, x: Float[Array, "batch rows columns channel"]) -> tuple[Array, Array, Array]:
        """Each cell points at each landmark; the heat map weights what they say."""
        batch, rows, columns, _ = x.shape
        y_cell, x_cell = jnp.indices((rows, columns)).reshape(2, -1) * STRIDE + (STRIDE - 1) / 2
        cells = jnp.stack([x_cell, y_cell])
        maps = nn.Dense(3 * self.landmarks, kernel_init=nn.initializers.zeros, name="votes")(x)
        maps = maps.reshape(batch, rows * columns, -1).mT.reshape(batch, self.landmarks, 3, -1)
        log_heat = jax.nn.log_softmax(maps[:, :, 0])
        points = (jnp.exp(log_heat)[:, :, None] * (cells + STRIDE * maps[:, :, 1:])).sum(-1)
        return points, log_heat, cells.T


def _conv(x: Array, width: int, gain: float = 2.0) -> Array:
    start = nn.initializers.variance_scaling(gain, "fan_in", "normal")
    return nn.Conv(width, (3, 3), kernel_init=start)(nn.relu(x))
