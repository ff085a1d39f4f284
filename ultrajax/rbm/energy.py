"""An RBM's parameters, conditionals and free energy.

Hidden units are binary. Visible units are binary, or Gaussian with unit variance.
"""

import functools
from typing import TypedDict

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


class Params(TypedDict):
    """A dictionary of `weights` [visible, hidden], `visible_bias` and `hidden_bias`."""

    weights: Float[Array, "visible hidden"]
    visible_bias: Float[Array, " visible"]
    hidden_bias: Float[Array, " hidden"]


@functools.partial(jax.jit, static_argnames=("visible", "hidden"))
def init_params(key: PRNGKeyArray, visible: int, hidden: int, scale: float = 0.01) -> Params:
    """Normal weights of deviation `scale`, and zero biases."""
    weights = scale * jax.random.normal(key, (visible, hidden))
    return Params(weights=weights, visible_bias=jnp.zeros(visible), hidden_bias=jnp.zeros(hidden))


def hidden_logits(params: Params, visible: Float[Array, "... visible"]) -> Float[Array, "... hidden"]:
    return visible @ params["weights"] + params["hidden_bias"]


def hidden_probabilities(params: Params, visible: Float[Array, "... visible"]) -> Float[Array, "... hidden"]:
    """p(h = 1 | v) = sigmoid(vW + a)."""
    return jax.nn.sigmoid(hidden_logits(params, visible))


def visible_mean(
    params: Params, hidden: Float[Array, "... hidden"], *, gaussian: bool = False
) -> Float[Array, "... visible"]:
    """E[v | h]: hW' + b for Gaussian units, and its sigmoid for binary ones."""
    mean = jnp.inner(hidden, params["weights"]) + params["visible_bias"]
    return mean if gaussian else jax.nn.sigmoid(mean)


def free_energy(
    params: Params, visible: Float[Array, "... visible"], *, gaussian: bool = False
) -> Float[Array, "..."]:
    """F(v), where p(v) = exp(-F(v)) / Z."""
    bias = params["visible_bias"]
    own = 0.5 * jnp.square(visible - bias).sum(-1) if gaussian else -visible @ bias
    return own - jax.nn.softplus(hidden_logits(params, visible)).sum(-1)
