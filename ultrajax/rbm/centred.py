"""The centred RBM (Montavon & Müller, 2012; Melchior, Fischer & Wiskott, 2016) as a change of gradient."""

from typing import Any

import jax.numpy as jnp
import optax
from jaxtyping import Array, Float

from ultrajax.rbm.energy import Params

# A value for each visible unit, and one for each hidden unit.
Means = tuple[Float[Array, " visible"], Float[Array, " hidden"]]


def centring(
    data_mean: Float[Array, " visible"], rate: float = 0.01
) -> optax.GradientTransformationExtraArgs:
    """Returns a transformation of the gradient that makes `cd_step` or `pcd_step` train a centred RBM.

    Chain it before an optimizer. A centred RBM (Montavon & Müller, 2012; Melchior, Fischer & Wiskott, 2016)
    counts its visible units from offsets m and its hidden units from offsets n, so it learns alike on data
    and on its inverse. The parameters stay a plain RBM's, and their gradient (dW, db, da) becomes

        dW* = dW - m'da - db'n,     db* = db - n dW*',     da* = da - m dW*.

    Args:
        data_mean: Where m starts: the mean of the data, `[visible]`. n starts at 0.5.
        rate: The share of the way that m and n move to each batch's means, before the gradient is changed.

    Returns:
        An optax transformation whose state is the pair (m, n). Its `update` takes the batch's visible and
            hidden means as the keyword `data_means`, which both steps supply.

    Example:
        The offsets move half of the way from 0.5 to the batch's means.

        >>> import jax
        >>> import jax.numpy as jnp
        >>> import optax
        >>> from ultrajax import rbm
        >>> key = jax.random.key(0)
        >>> optimizer = optax.chain(rbm.centring(jnp.full(2, 0.5), rate=0.5), optax.sgd(0.1))
        >>> state = rbm.cd_init(rbm.init_params(key, visible=2, hidden=3), optimizer)
        >>> state, _ = rbm.cd_step(key, state, jnp.array([[1.0, 0.0]]), optimizer=optimizer)
        >>> visible_offset, hidden_offset = state.opt_state[0]
        >>> visible_offset.tolist()
        [0.75, 0.25]
    """

    def init(params: Any) -> Means:
        visible_offset = jnp.asarray(data_mean, params["weights"].dtype)
        hidden_offset = jnp.full_like(params["hidden_bias"], 0.5)
        return visible_offset, hidden_offset

    def update(gradient: Any, offsets: Any, params: Any = None, *, data_means: Means, **_: Any) -> Any:
        offsets = optax.incremental_update(data_means, offsets, rate)
        return _centred_gradient(gradient, offsets), offsets

    return optax.GradientTransformationExtraArgs(init, update)


def _centred_gradient(gradient: Params, offsets: Means) -> Params:
    visible_offset, hidden_offset = offsets
    weights_gradient = (
        gradient["weights"]
        - jnp.outer(visible_offset, gradient["hidden_bias"])
        - jnp.outer(gradient["visible_bias"], hidden_offset)
    )
    return Params(
        weights=weights_gradient,
        visible_bias=gradient["visible_bias"] - weights_gradient @ hidden_offset,
        hidden_bias=gradient["hidden_bias"] - visible_offset @ weights_gradient,
    )
