"""Xu, Csapó & Feng's convolutional network, which estimates age from one frame of raw scanlines."""

import flax.linen as nn
import jax
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.models.folded import ConvBlock


class AgeCNN(nn.Module):
    """As published: 2,898,437 parameters on frames of 63 x 412. `folded` is `ConvBlock`'s."""

    folded: bool | None = None

    @nn.compact
    def __call__(
        self, frames: Float[Array, "batch scanline sample"], dropout_keys: PRNGKeyArray | None = None
    ) -> Float[Array, " batch"]:
        """For training, give one dropout key per frame: then the number of devices changes nothing."""
        start = nn.initializers.glorot_uniform()
        x = ConvBlock((8, 8), self.folded, name="lower")(frames[..., None] * 1.0)
        x = ConvBlock((8, 4), self.folded, name="upper")(x)
        x = nn.relu(nn.Dense(512, kernel_init=start, name="hidden")(x.reshape(len(x), -1)))
        if dropout_keys is not None:
            x = 2 * x * jax.vmap(lambda key: jax.random.bernoulli(key, 0.5, x.shape[1:]))(dropout_keys)
        return nn.Dense(1, kernel_init=start, name="age")(x)[:, 0]
