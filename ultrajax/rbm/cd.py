"""Contrastive divergence (Hinton, 2002), its persistent form and the translational rule: one kernel.

They differ only in where the positive hidden state and the start of the chains come from.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, Scalar

from ultrajax.rbm.energy import Params, hidden_logits, hidden_probabilities, visible_mean
from ultrajax.rbm.gibbs import Gibbs, run_chains


class CDState(NamedTuple):
    """What `cd_step` carries."""

    params: Params
    opt_state: optax.OptState


class PCDState(NamedTuple):
    """What `pcd_step` carries. `chains` holds each chain's hidden probabilities, the same on all devices."""

    params: Params
    opt_state: optax.OptState
    chains: Float[Array, "chain hidden"]


class _Phase(NamedTuple):
    visible: Float[Array, "row visible"]
    hidden: Float[Array, "row hidden"]
    weight: Float[Array, " row"]


def cd_init(params: Params, optimizer: optax.GradientTransformation) -> CDState:
    """The state for `cd_step`."""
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
    data = _positive(params, visible, hidden, weight, None)
    chain = run_chains(key, params, data.hidden, gibbs)
    return _contrast(data, _Phase(chain.visible, chain.hidden, data.weight)), _error(data, chain.mean)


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
    data = _positive(state.params, visible, hidden, weight, axis_name)
    gradient, error = cd_gradient(
        key, state.params, visible, gibbs=gibbs, hidden=data.hidden, weight=data.weight
    )
    return CDState(*_update(state, gradient, data, optimizer, axis_name)), _total(error, axis_name)


def pcd_init(params: Params, optimizer: optax.GradientTransformation, chains: int) -> PCDState:
    """The state for `pcd_step`, with this many chains over all devices."""
    return PCDState(params, optimizer.init(params), jnp.zeros((chains, len(params["hidden_bias"]))))


def pcd_step(
    key: PRNGKeyArray,
    state: PCDState,
    visible: Float[Array, "batch visible"],
    *,
    optimizer: optax.GradientTransformation,
    gibbs: Gibbs = Gibbs(),
    weight: Float[Array, " batch"] | None = None,
    axis_name: str | None = None,
) -> tuple[PCDState, Scalar]:
    """One update by persistent CD (Tieleman, 2008), and the mean-field reconstruction error before it.

    A batch may have any size. Under `pmap` the devices share out the chains, and with one `key` for all of
    them the result does not depend on their number. Under `jit` an error that is not used costs nothing.
    """
    count = len(state.chains)
    devices, device = (jax.lax.axis_size(axis_name), jax.lax.axis_index(axis_name)) if axis_name else (1, 0)
    own = jnp.arange(count + -count % devices).reshape(devices, -1)[device]
    keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(key, own)
    chain = run_chains(keys, state.params, state.chains[own % count], gibbs)
    chains = jax.lax.all_gather(chain.hidden, axis_name, tiled=True)[:count] if axis_name else chain.hidden

    data = _positive(state.params, visible, None, weight, axis_name)
    gradient = _contrast(data, _Phase(chain.visible, chain.hidden, (own < count) / count))
    error = _error(data, visible_mean(state.params, data.hidden, gaussian=gibbs.gaussian))
    return PCDState(*_update(state, gradient, data, optimizer, axis_name), chains), _total(error, axis_name)


def hidden_fit_loss(
    params: Params, visible: Float[Array, "... visible"], hidden: Float[Array, "... hidden"]
) -> Float[Array, "..."]:
    """The fit to H: the mean cross-entropy between p(h | v) and another RBM's `hidden`."""
    return optax.sigmoid_binary_cross_entropy(hidden_logits(params, visible), hidden).mean(-1)


def _positive(
    params: Params, visible: Array, hidden: Array | None, weight: Array | None, axis_name: str | None
) -> _Phase:
    if weight is None:
        weight = jnp.full(
            len(visible), 1 / (len(visible) * (jax.lax.axis_size(axis_name) if axis_name else 1))
        )
    return _Phase(visible, hidden_probabilities(params, visible) if hidden is None else hidden, weight)


def _contrast(data: _Phase, model: _Phase) -> Params:
    """Both phases as one matrix product: no per-example weight gradient is ever formed."""
    weight = jnp.concatenate([-data.weight, model.weight])[:, None]
    visibles = jnp.concatenate([data.visible, model.visible])
    hiddens = weight * jnp.concatenate([data.hidden, model.hidden])
    return Params(
        weights=visibles.T @ hiddens, visible_bias=(weight * visibles).sum(0), hidden_bias=hiddens.sum(0)
    )


def _error(data: _Phase, reconstruction: Float[Array, "row visible"]) -> Scalar:
    return data.weight @ jnp.square(reconstruction - data.visible).mean(1)


def _update(
    state: CDState | PCDState,
    gradient: Params,
    data: _Phase,
    optimizer: optax.GradientTransformation,
    axis_name: str | None,
) -> tuple[Params, optax.OptState]:
    means = _total((data.weight @ data.visible, data.weight @ data.hidden), axis_name)  # For `centring`.
    update = optax.with_extra_args_support(optimizer).update
    updates, opt_state = update(_total(gradient, axis_name), state.opt_state, state.params, data_means=means)
    return optax.apply_updates(state.params, updates), opt_state


def _total(tree: PyTree, axis_name: str | None) -> PyTree:
    """On one device XLA would still copy what it sums."""
    return jax.lax.psum(tree, axis_name) if axis_name and jax.lax.axis_size(axis_name) > 1 else tree
