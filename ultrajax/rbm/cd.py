"""Contrastive divergence (Hinton, 2002) and the translational rule (Berry & Fasel, 2011): one kernel."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from ultrajax.rbm.energy import Params, hidden_logits, hidden_probabilities
from ultrajax.rbm.gibbs import Gibbs, run_chain


class CDState(NamedTuple):
    params: Params
    opt_state: optax.OptState


def cd_init(params: Params, optimizer: optax.GradientTransformation) -> CDState:
    """The state that `cd_step` carries."""
    return CDState(params, optimizer.init(params))


def cd_gradient(
    key: PRNGKeyArray,
    params: Params,
    visible: Float[Array, "batch visible"],
    *,
    gibbs: Gibbs = Gibbs(),
    hidden: Float[Array, "batch hidden"] | None = None,
    weight: Float[Array, " batch"] | None = None,
) -> tuple[Params, Scalar]:
    """CD's estimate of the gradient of the negative log-likelihood, and the reconstruction error.

    `key` is one key, or one for each row. `hidden` replaces p(h | v) as the positive state and the
    chain's start, which is the tRBM rule. `weight` is each row's share, by default 1 / batch.
    The error is the mean square per visible unit: a sign of health, not a likelihood.
    """
    keys = key if jax.random.key_data(key).ndim > 1 else jax.random.split(key, len(visible))
    weight = jnp.full(len(visible), 1 / len(visible)) if weight is None else weight
    hidden = hidden_probabilities(params, visible) if hidden is None else hidden
    chain = jax.vmap(run_chain, in_axes=(0, None, 0, None))(keys, params, hidden, gibbs)

    # Both phases as one matrix product: no per-example weight gradient is ever formed.
    visibles = jnp.concatenate([visible, chain.visible])
    hiddens = jnp.concatenate([-weight[:, None] * hidden, weight[:, None] * chain.hidden])
    visible_change = (weight[:, None] * (chain.visible - visible)).sum(0)
    gradient = Params(weights=visibles.T @ hiddens, visible_bias=visible_change, hidden_bias=hiddens.sum(0))
    return gradient, weight @ jnp.square(chain.mean - visible).mean(1)


def cd_step(
    key: PRNGKeyArray,
    state: CDState,
    visible: Float[Array, "batch visible"],
    *,
    optimizer: optax.GradientTransformation,
    gibbs: Gibbs = Gibbs(),
    hidden: Float[Array, "batch hidden"] | None = None,
    weight: Float[Array, " batch"] | None = None,
    axis_name: str | None = None,
) -> tuple[CDState, Scalar]:
    """One update by `cd_gradient`, and the reconstruction error before it.

    Under `pmap`, name its axis and give each device its own key. `weight` then sums to 1 over all devices.
    """
    if weight is None and axis_name is not None:
        weight = jnp.full(len(visible), 1 / (len(visible) * jax.lax.axis_size(axis_name)))
    gradient, error = cd_gradient(key, state.params, visible, gibbs=gibbs, hidden=hidden, weight=weight)
    if axis_name is not None:
        gradient, error = jax.lax.psum((gradient, error), axis_name)
    updates, opt_state = optimizer.update(gradient, state.opt_state, state.params)
    return CDState(optax.apply_updates(state.params, updates), opt_state), error


def hidden_fit_loss(
    params: Params, visible: Float[Array, "... visible"], hidden: Float[Array, "... hidden"]
) -> Float[Array, "..."]:
    """The fit to H: the mean cross-entropy between p(h | v) and another RBM's `hidden`."""
    return optax.sigmoid_binary_cross_entropy(hidden_logits(params, visible), hidden).mean(-1)
