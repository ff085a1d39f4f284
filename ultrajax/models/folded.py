"""Two narrow convolutions and a pooling, arranged so that a CPU runs them fast.

XLA's CPU convolution is slow below 32 channels. So each 2 x 2 block of pixels is folded into channels, which
turns a 3 x 3 kernel into a 2 x 2 one of four times the width, and pooling into a maximum over channels.
Frames are taken one at a time, to stay in cache.
"""

import functools
import itertools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float, Int8

Maps = Float[Array, "batch height width channel"]
Kernel = Float[Array, "rows columns channel feature"]
Winners = Int8[Array, "batch height width channel"]  # Which pixel of a block was pooled; -1 if ReLU cut it.


class ConvBlock(nn.Module):
    """`nn.Conv` 3 x 3 "SAME", ReLU, `nn.Conv` 3 x 3 "VALID", ReLU, then `nn.max_pool` 2 x 2.

    `folded` changes the speed, and not the parameters, outputs or gradients. By default a CPU folds.
    """

    features: tuple[int, int]
    folded: bool | None = None

    @nn.compact
    def __call__(self, x: Maps) -> Maps:
        folded = jax.default_backend() == "cpu" if self.folded is None else self.folded
        if folded and not self.is_initializing():
            return _folded_block(self.get_variable("params", "same"), self.get_variable("params", "valid"), x)
        for features, padding in zip(self.features, ("same", "valid"), strict=True):
            start = nn.initializers.glorot_uniform()
            x = nn.relu(
                nn.Conv(features, (3, 3), padding=padding.upper(), kernel_init=start, name=padding)(x)
            )
        return nn.max_pool(x, (2, 2), (2, 2))


def _folded_block(first: dict[str, Array], second: dict[str, Array], x: Maps) -> Maps:
    _, height, width, _ = x.shape
    first_kernel, second_kernel = _fold_kernel(first["kernel"]), _fold_kernel(second["kernel"])

    # Running the first convolution again is cheaper than storing its output for the gradient.
    policy = jax.checkpoint_policies.save_only_these_names("winners")

    @functools.partial(jax.checkpoint, policy=policy, prevent_cse=False)
    def run_frame(frame: Maps) -> Maps:
        # Pooling drops an odd last row or column, which therefore needs no padding.
        frame = fold(jnp.pad(frame, ((0, 0), (1, 1 - height % 2), (1, 1 - width % 2), (0, 0))), 2)
        hidden = nn.relu(_convolve(frame, first_kernel) + jnp.tile(first["bias"], 4))
        return _pool_and_relu(_convolve(hidden, second_kernel), second["bias"])

    # Unrolled, so that a second core has another frame's work while one step is too small to share.
    return jax.lax.scan(lambda _, frame: (None, run_frame(frame)), None, x[:, None], unroll=4)[1][:, 0]


def fold(x: Maps, side: int) -> Maps:
    """Blocks of `side` x `side` pixels as channels."""
    batch, height, width, channels = x.shape
    blocks = x.reshape(batch, height // side, side, width // side, side, channels)
    return blocks.swapaxes(2, 3).reshape(batch, height // side, width // side, -1)


def _fold_kernel(kernel: Kernel) -> Kernel:
    """The four outputs of a block see one 4 x 4 window, each through the kernel in its own corner."""
    corners = itertools.product([(0, 1), (1, 0)], repeat=2)
    windows = jnp.concatenate([jnp.pad(kernel, (*corner, (0, 0), (0, 0))) for corner in corners], -1)
    return fold(windows.reshape(1, 4, 4, -1), 2).reshape(2, 2, 4 * kernel.shape[2], -1)


def _forward(x: Maps, kernel: Kernel, padding: int = 0) -> Maps:
    layout = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), [(padding, padding)] * 2, dimension_numbers=layout)


@jax.custom_vjp
def _convolve(x: Maps, kernel: Kernel) -> Maps:
    return _forward(x, kernel)


def _convolve_back(saved: tuple[Maps, Kernel], dy: Maps) -> tuple[Maps, Kernel]:
    """Both gradients as forward convolutions: inside a loop, XLA has fast code for no other layout."""
    x, kernel = saved
    x, dy = jax.lax.optimization_barrier((x, dy))  # Or XLA computes each again for each of its uses.
    channels_as_batch, dy_as_kernel = jax.lax.optimization_barrier((x.swapaxes(0, 3), jnp.moveaxis(dy, 0, 2)))
    dx = _forward(dy, kernel[::-1, ::-1].swapaxes(2, 3), padding=1)
    return dx, jnp.moveaxis(_forward(channels_as_batch, dy_as_kernel), 0, 2)


_convolve.defvjp(lambda x, kernel: (_forward(x, kernel), (x, kernel)), _convolve_back)


@jax.custom_vjp
def _pool_and_relu(x: Maps, bias: Float[Array, " channel"]) -> Maps:
    return _pool_forward(x, bias)[0]


def _pool_forward(x: Maps, bias: Float[Array, " channel"]) -> tuple[Maps, Winners]:
    """As in `nn.max_pool`, the first of equal values wins."""
    pixels = [x[..., place * len(bias) : (place + 1) * len(bias)] for place in range(4)]
    best = functools.reduce(jnp.maximum, pixels)
    winners = jnp.full(best.shape, 3)
    for place in (2, 1, 0):
        winners = jnp.where(pixels[place] == best, place, winners)
    winners = jnp.where(best + bias > 0, winners, -1).astype(jnp.int8)
    return nn.relu(best + bias), checkpoint_name(winners, "winners")


def _pool_back(winners: Winners, dy: Maps) -> tuple[Maps, Float[Array, " channel"]]:
    dx = jnp.concatenate([jnp.where(winners == place, dy, 0) for place in range(4)], -1)
    return dx, jnp.where(winners >= 0, dy, 0).sum((0, 1, 2))


_pool_and_relu.defvjp(_pool_forward, _pool_back)
