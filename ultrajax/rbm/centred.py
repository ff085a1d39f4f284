"""The centred RBM (Montavon & Müller, 2012; Melchior, Fischer & Wiskott, 2016) as a change of gradient."""

from typing import Any

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from ultrajax.rbm.energy import Params

Means = tuple[Float[Array, " visible"], Float[Array, " hidden"]]


def centring(
    data_mean: Float[Array, " visible"], rate: float = 0.01
) -> optax.GradientTransformationExtraArgs:
    """Chain this before an optimizer, and `cd_step` or `pcd_step` trains a centred RBM.

    Its units count from offsets that start at `data_mean` and 0.5, and move `rate` of the way to each
    batch's means. Learning is then alike on data and on its inverse. The parameters stay a plain RBM's.
    """

    def init(params: Any) -> Means:
        return jnp.asarray(data_mean, params["weights"].dtype), jnp.full_like(params["hidden_bias"], 0.5)

    def update(gradient: Any, offsets: Any, params: Any = None, *, data_means: Means, **_: Any) -> Any:
        visible, hidden = offsets = optax.incremental_update(data_means, offsets, rate)
        d_visible, d_hidden = gradient["visible_bias"], gradient["hidden_bias"]
        d_weights = gradient["weights"] - jnp.outer(visible, d_hidden) - jnp.outer(d_visible, hidden)
        centred = Params(
            weights=d_weights,
            visible_bias=d_visible - d_weights @ hidden,
            hidden_bias=d_hidden - visible @ d_weights,
        )
        return centred, offsets

    return optax.GradientTransformationExtraArgs(init, update)
