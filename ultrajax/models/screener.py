"""A small U-Net that says what each part of a scanner's screen shows."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from ultrajax.models import unet
from ultrajax.models.cells import CELL
from ultrajax.models.folded import fold


class Regions(NamedTuple):
    """Holds four logits and a direction for each cell of a picture. Each is `[..., rows, columns]`.

    Attributes:
        sector: The cell lies in a probe's sector, even if it is dark or covered.
        core: It lies well inside a sector, which keeps neighbouring sectors apart.
        foreign: It shows writing or a camera's picture.
        inverted: Echoes are dark on light there.
        beam_x: The x part of the direction that leads from the probe, which is shorter than 1 if in doubt.
        beam_y: Its y part.
    """

    sector: Float[Array, "... rows columns"]
    core: Float[Array, "... rows columns"]
    foreign: Float[Array, "... rows columns"]
    inverted: Float[Array, "... rows columns"]
    beam_x: Float[Array, "... rows columns"]
    beam_y: Float[Array, "... rows columns"]


class Screener(nn.Module):
    """Tells the scan from the rest of a scanner's screen, for each cell of 4 x 4 pixels.

    It is a residual U-Net. It sees each pixel twice: on a log scale, and by its contrast within its cell,
    which shows faint writing.

    Attributes:
        widths: The number of channels at each level, from the finest. Each level halves the sides.

    Example:
        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import models
        >>> pictures = jnp.zeros((1, 192, 320), jnp.uint8)
        >>> regions, _ = jax.eval_shape(models.Screener().init_with_output, jax.random.key(0), pictures)
        >>> regions._fields
        ('sector', 'core', 'foreign', 'inverted', 'beam_x', 'beam_y')
    """

    widths: tuple[int, ...] = (32, 48, 64, 64, 64)

    @nn.compact
    def __call__(self, pictures: UInt8[Array, "batch height width"]) -> Regions:
        """Returns what each cell shows.

        Args:
            pictures: Grey levels from 0 to 255, `[batch, height, width]`. The shipped weights are for
                192 x 320. The sides must be multiples of `4 * 2 ** (len(widths) - 1)`.

        Returns:
            A named tuple of maps, each `[batch, height / 4, width / 4]`. Four are logits: that the cell is in
                a probe's `sector`, that it is in a sector's `core`, that it is `foreign` (writing or a
                camera's picture), and that its echoes are `inverted`. `beam_x` and `beam_y` point away from
                the probe, with a length under 1 where that is in doubt.

        Example:
            >>> import jax
            >>> import jax.numpy as jnp
            >>> from ultrajax import models
            >>> pictures = jnp.zeros((1, 192, 320), jnp.uint8)
            >>> regions, _ = jax.eval_shape(models.Screener().init_with_output, jax.random.key(0), pictures)
            >>> regions.sector.shape
            (1, 48, 80)
        """
        cells = fold(pictures[..., None].astype(jnp.float32), CELL)
        detail = cells - cells.mean(-1, keepdims=True)
        contrast = detail / (jnp.abs(detail).mean(-1, keepdims=True) + 2)
        log_brightness = jnp.log1p(cells / 6) - 2
        x = jnp.concatenate([log_brightness, contrast], -1)
        x = unet.Dense(self.widths[0], name="stem")(x)
        x = unet.ascend(unet.descend(x, self.widths))
        maps = unet.Dense(len(Regions._fields), kernel_init=nn.initializers.zeros, name="maps")(x)
        return Regions(*jnp.moveaxis(maps, -1, 0))
