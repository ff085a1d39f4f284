"""A small U-Net that says what each part of a scanner's screen shows."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from ultrajax.models import unet
from ultrajax.models.folded import fold

SHAPE = 192, 320  # Of the pictures that it takes.
CELL = 4  # Pixels a side of what it judges.


class Regions(NamedTuple):
    """For each cell: four logits, and a direction."""

    sector: Float[Array, "... rows columns"]  # It lies in a probe's sector, even if dark or covered.
    core: Float[Array, "... rows columns"]  # It lies well inside one, which keeps neighbours apart.
    foreign: Float[Array, "... rows columns"]  # It shows writing or a camera's picture.
    inverted: Float[Array, "... rows columns"]  # Echoes are dark on light there.
    beam_x: Float[Array, "... rows columns"]  # Which way leads from the probe; shorter than 1 if in doubt.
    beam_y: Float[Array, "... rows columns"]


class Screener(nn.Module):
    """`Regions` from pictures of `SHAPE`."""

    widths: tuple[int, ...] = (32, 48, 64, 64, 64)

    @nn.compact
    def __call__(self, pictures: UInt8[Array, "batch height width"]) -> Regions:
        """Sees pixels twice: on a log scale, and by their contrast in a cell, which shows faint writing."""
        cells = fold(pictures[..., None].astype(jnp.float32), CELL)
        detail = cells - cells.mean(-1, keepdims=True)
        contrast = detail / (jnp.abs(detail).mean(-1, keepdims=True) + 2)
        x = jnp.concatenate([jnp.log1p(cells / 6) - 2, contrast], -1)
        x = unet.Dense(self.widths[0], name="stem")(x)
        x = unet.ascend(unet.descend(x, self.widths))
        maps = unet.Dense(len(Regions._fields), kernel_init=nn.initializers.zeros, name="maps")(x)
        return Regions(*jnp.moveaxis(maps, -1, 0))
