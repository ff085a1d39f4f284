"""Xu, Csapó & Feng's convolutional network, which estimates age from one frame of raw scanlines."""

import flax.linen as nn
import jax
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.models.folded import ConvBlock

_KEEP_PROBABILITY = 0.5  # Of a hidden unit, under dropout.


class AgeCNN(nn.Module):
    """Estimates a speaker's age from one frame of raw scanlines, as published by Xu, Csapó & Feng.

    Two `ConvBlock`s, of 8 and 8 and then 8 and 4 channels, feed 512 ReLU units with dropout of 0.5, and those
    feed one linear unit. On the paper's frames of 63 x 412 it has 2,898,437 parameters.

    Attributes:
        folded: Whether the `ConvBlock`s fold, which changes only their speed. By default a CPU folds.

    Example:
        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import models
        >>> variables = jax.eval_shape(models.AgeCNN().init, jax.random.key(0), jnp.zeros((1, 63, 412)))
        >>> sum(array.size for array in jax.tree.leaves(variables))
        2898437
    """

    folded: bool | None = None

    @nn.compact
    def __call__(
        self, frames: Float[Array, "batch scanline sample"], dropout_keys: PRNGKeyArray | None = None
    ) -> Float[Array, " batch"]:
        """Returns one estimate for each frame.

        Args:
            frames: Raw frames from 0 to 1, `[batch, scanlines, samples]`.
            dropout_keys: For training, one random key for each frame, so that the number of devices changes
                nothing. Without them there is no dropout.

        Returns:
            Ages in the units of the training targets, `[batch]`.

        Example:
            >>> import jax
            >>> import jax.numpy as jnp
            >>> from ultrajax import models, rbm
            >>> network = models.AgeCNN()
            >>> frames = jnp.ones((3, 16, 16))
            >>> variables = jax.jit(network.init)(rbm.fast_key(0), frames)
            >>> dropout_keys = jax.random.split(rbm.fast_key(1), len(frames))
            >>> jax.jit(network.apply)(variables, frames, dropout_keys).shape
            (3,)
        """
        glorot = nn.initializers.glorot_uniform()
        maps = frames[..., None] * 1.0  # Makes integers floating point, and leaves other types as they are.
        maps = ConvBlock((8, 8), self.folded, name="lower")(maps)
        maps = ConvBlock((8, 4), self.folded, name="upper")(maps)
        flat = maps.reshape(len(maps), -1)
        hidden = nn.relu(nn.Dense(512, kernel_init=glorot, name="hidden")(flat))
        if dropout_keys is not None:
            hidden = jax.vmap(_dropout)(dropout_keys, hidden)
        return nn.Dense(1, kernel_init=glorot, name="age")(hidden)[:, 0]


def _dropout(key: PRNGKeyArray, units: Float[Array, " unit"]) -> Float[Array, " unit"]:
    is_kept = jax.random.bernoulli(key, _KEEP_PROBABILITY, units.shape)
    return units / _KEEP_PROBABILITY * is_kept
