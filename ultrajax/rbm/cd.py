"""Contrastive divergence (Hinton, 2002), its persistent form and the translational rule: one kernel.

They differ only in where the positive hidden state and the start of the chains come from.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree, Scalar

from ultrajax.rbm.energy import Params, hidden_logits, hidden_probabilities, visible_mean
from ultrajax.rbm.gibbs import Gibbs, run_chains


class CDState(NamedTuple):
    """Holds what `cd_step` carries from one update to the next. `cd_init` makes the first.

    Attributes:
        params: The machine's weights and biases.
        opt_state: The optimizer's state.

    Example:
        >>> import jax
        >>> import optax
        >>> from ultrajax import rbm
        >>> start = rbm.init_params(jax.random.key(0), visible=6, hidden=4)
        >>> params, opt_state = rbm.cd_init(start, optax.adam(0.01))
        >>> params["weights"].shape
        (6, 4)
    """

    params: Params
    opt_state: optax.OptState


class PCDState(NamedTuple):
    """Holds what `pcd_step` carries from one update to the next. `pcd_init` makes the first.

    Attributes:
        params: The machine's weights and biases.
        opt_state: The optimizer's state.
        chains: Each chain's hidden probabilities, `[chains, hidden]`. Every device holds all the chains.

    Example:
        >>> import jax
        >>> import optax
        >>> from ultrajax import rbm
        >>> start = rbm.init_params(jax.random.key(0), visible=6, hidden=4)
        >>> params, opt_state, chains = rbm.pcd_init(start, optax.sgd(0.1), chains=10)
        >>> chains.shape
        (10, 4)
    """

    params: Params
    opt_state: optax.OptState
    chains: Float[Array, "chain hidden"]


class _Phase(NamedTuple):
    """The rows of the positive phase (the data) or of the negative one (the chains), with their shares."""

    visible: Float[Array, "row visible"]
    hidden: Float[Array, "row hidden"]
    weight: Float[Array, " row"]


def cd_init(params: Params, optimizer: optax.GradientTransformation) -> CDState:
    """Returns the first state for `cd_step`.

    Args:
        params: The weights and biases to start from.
        optimizer: Any optax optimizer. Give the same one to `cd_step`.

    Returns:
        The parameters, with a new state of the optimizer.

    Example:
        >>> import jax
        >>> import optax
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(jax.random.key(0), visible=6, hidden=4)
        >>> rbm.cd_init(params, optax.adam(0.01)).params is params
        True
    """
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
    """Estimates the gradient of the negative log-likelihood by contrastive divergence (Hinton, 2002).

    A chain starts from h = p(h = 1 | v) for each row v. After k rounds it has the visible units vk, and the
    hidden probabilities hk. The estimate is the weighted mean over rows of

        dW = vk'hk - v'h,     db = vk - v,     da = hk - h.

    In Berry & Fasel's translational rule (the tRBM), h comes from another RBM.

    Args:
        key: One random key, or one for each row.
        params: The machine's weights and biases.
        visible: The data, `[batch, visible]`: from 0 to 1, or z-scores for Gaussian units.
        gibbs: The number of rounds k, the kind of visible unit, and whether to sample.
        hidden: Probabilities, `[batch, hidden]`, that replace p(h = 1 | v) as the positive state and as the
            chain's start. This is the tRBM rule.
        weight: Each row's share of the mean, `[batch]`. By default it is 1 / batch.

    Returns:
        gradient: The estimate, in the shapes of `params`. Subtract it to learn.
        error: The reconstruction's mean squared error per visible unit. It is a sign of health, and not a
            likelihood.

    Example:
        A blank machine reconstructs every unit as 0.5, so descent raises the bias of the unit that is on.

        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> key = jax.random.key(0)
        >>> params = rbm.init_params(key, visible=2, hidden=3, scale=0.0)
        >>> data = jnp.array([[1.0, 0.0]])
        >>> gradient, error = rbm.cd_gradient(key, params, data, gibbs=rbm.Gibbs(sample=False))
        >>> gradient["visible_bias"].tolist(), float(error)
        ([-0.5, 0.5], 0.25)
    """
    positive = _positive_phase(params, visible, hidden=hidden, weight=weight, axis_name=None)
    chains = run_chains(key, params, positive.hidden, gibbs)
    negative = _Phase(chains.visible, chains.hidden, positive.weight)
    return _contrast(positive, negative), _reconstruction_error(positive, chains.mean)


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
    """Makes one update by contrastive divergence (Hinton, 2002): the optimizer descends `cd_gradient`.

    Args:
        key: One random key, or one for each row. Under `pmap`, give each device its own.
        state: The result of `cd_init` or of the last step.
        visible: The data, `[batch, visible]`: from 0 to 1, or z-scores for Gaussian units.
        optimizer: The optax optimizer that `cd_init` was given.
        gibbs: The number of rounds k, the kind of visible unit, and whether to sample.
        hidden: Probabilities, `[batch, hidden]`, that replace p(h = 1 | v) as the positive state and as the
            chain's start. This is Berry & Fasel's tRBM rule.
        weight: Each row's share, `[batch]`, summing to 1 over all devices. By default the shares are equal.
        axis_name: Under `pmap`, the name of its axis.

    Returns:
        state: The new parameters and optimizer state.
        error: The reconstruction's mean squared error per visible unit, before the update.

    Example:
        >>> import jax
        >>> import jax.numpy as jnp
        >>> import optax
        >>> from ultrajax import rbm
        >>> data = jnp.array([[1.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 1.0]]).repeat(20, axis=0)
        >>> optimizer = optax.adam(0.05)
        >>> state = rbm.cd_init(rbm.init_params(jax.random.key(0), visible=4, hidden=3), optimizer)
        >>> def step(state, key):
        ...     return rbm.cd_step(key, state, data, optimizer=optimizer)
        >>> state, errors = jax.lax.scan(step, state, jax.random.split(rbm.fast_key(1), 300))
        >>> print(f"{errors[0]:.2f}", errors[-1] < 0.05)
        0.25 True
    """
    positive = _positive_phase(state.params, visible, hidden=hidden, weight=weight, axis_name=axis_name)
    gradient, error = cd_gradient(
        key, state.params, visible, gibbs=gibbs, hidden=positive.hidden, weight=positive.weight
    )
    params, opt_state = _descend(state, gradient, positive, optimizer, axis_name)
    return CDState(params, opt_state), _sum_over_devices(error, axis_name)


def pcd_init(params: Params, optimizer: optax.GradientTransformation, chains: int) -> PCDState:
    """Returns the first state for `pcd_step`.

    Args:
        params: The weights and biases to start from.
        optimizer: Any optax optimizer. Give the same one to `pcd_step`.
        chains: The number of persistent chains, over all devices.

    Returns:
        The parameters, a new state of the optimizer, and chains whose hidden units are all off.

    Example:
        >>> import jax
        >>> import optax
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(jax.random.key(0), visible=6, hidden=3)
        >>> rbm.pcd_init(params, optax.sgd(0.1), chains=2).chains.tolist()
        [[0.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    all_off = jnp.zeros((chains, len(params["hidden_bias"])))
    return PCDState(params, optimizer.init(params), chains=all_off)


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
    """Makes one update by persistent contrastive divergence (Tieleman, 2008).

    The chains go on from where the last step left them, and not from the data. Each side of the gradient has
    its own mean, so a batch may have any size:

        dW = mean over chains of vk'hk - mean over rows of v'h,

    and likewise for the biases, in the terms of `cd_gradient`.

    Args:
        key: One random key. Under `pmap` the devices share out the chains, and with the same key on all of
            them the result does not depend on their number.
        state: The result of `pcd_init` or of the last step.
        visible: The data, `[batch, visible]`: from 0 to 1, or z-scores for Gaussian units.
        optimizer: The optax optimizer that `pcd_init` was given.
        gibbs: The number of rounds in each step, the kind of visible unit, and whether to sample.
        weight: Each row's share, `[batch]`, summing to 1 over all devices. By default the shares are equal.
        axis_name: Under `pmap`, the name of its axis.

    Returns:
        state: The new parameters, optimizer state and chains.
        error: The mean squared error per visible unit of a mean-field reconstruction, before the update.
            Under `jit` it costs nothing if it is not used.

    Example:
        Two of the 16 vectors are the data. They start with an eighth of the probability, and gain most of it.

        >>> import jax
        >>> import jax.numpy as jnp
        >>> import optax
        >>> from ultrajax import rbm
        >>> data = jnp.array([[1.0, 1.0, 0.0, 0.0], [0.0, 0.0, 1.0, 1.0]])
        >>> optimizer = optax.sgd(0.1)
        >>> params = rbm.init_params(jax.random.key(0), visible=4, hidden=3, scale=0.1)
        >>> state = rbm.pcd_init(params, optimizer, chains=100)
        >>> def step(state, key):
        ...     return rbm.pcd_step(key, state, data, optimizer=optimizer)
        >>> state, _ = jax.lax.scan(step, state, jax.random.split(rbm.fast_key(1), 1000))
        >>> log_p = -rbm.free_energy(state.params, data) - rbm.exact_log_z(state.params)
        >>> bool(jnp.exp(log_p).sum() > 0.8)
        True
    """
    count = len(state.chains)
    numbers = _own_chain_numbers(count, axis_name)
    keys = jax.vmap(jax.random.fold_in, in_axes=(None, 0))(key, numbers)
    own_chains = run_chains(keys, state.params, state.chains[numbers % count], gibbs)
    if axis_name:
        all_chains = jax.lax.all_gather(own_chains.hidden, axis_name, tiled=True)[:count]
    else:
        all_chains = own_chains.hidden

    positive = _positive_phase(state.params, visible, hidden=None, weight=weight, axis_name=axis_name)
    is_real = numbers < count
    negative = _Phase(own_chains.visible, own_chains.hidden, weight=is_real / count)
    gradient = _contrast(positive, negative)
    reconstruction = visible_mean(state.params, positive.hidden, gaussian=gibbs.gaussian)
    error = _reconstruction_error(positive, reconstruction)
    params, opt_state = _descend(state, gradient, positive, optimizer, axis_name)
    return PCDState(params, opt_state, all_chains), _sum_over_devices(error, axis_name)


def hidden_fit_loss(
    params: Params, visible: Float[Array, "... visible"], hidden: Float[Array, "... hidden"]
) -> Float[Array, "..."]:
    """Returns the loss of the fit to H: the cross-entropy between another RBM's hidden state and this one's.

        loss = -mean over hidden units of (H log p + (1 - H) log(1 - p)),     p = sigmoid(vW + a)

    AutoTrace, Berry & Fasel's program, minimises it after the tRBM rule. Their paper does not mention it.

    Args:
        params: The weights and biases to fit. The visible bias has no part in the loss.
        visible: This machine's input, `[..., visible]`.
        hidden: H, the other machine's hidden probabilities, `[..., hidden]`.

    Returns:
        One loss for each vector, in nats per hidden unit, `[...]`.

    Example:
        A blank machine gives p = 0.5, which costs log 2 whatever H is.

        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(jax.random.key(0), visible=6, hidden=2, scale=0.0)
        >>> print(f"{rbm.hidden_fit_loss(params, jnp.ones(6), jnp.array([0.9, 0.2])):.3f}")
        0.693
    """
    return optax.sigmoid_binary_cross_entropy(hidden_logits(params, visible), hidden).mean(-1)


def _positive_phase(
    params: Params,
    visible: Float[Array, "batch visible"],
    *,
    hidden: Float[Array, "batch hidden"] | None,
    weight: Float[Array, " batch"] | None,
    axis_name: str | None,
) -> _Phase:
    if weight is None:
        rows_on_all_devices = len(visible) * _device_count(axis_name)
        weight = jnp.full(len(visible), 1 / rows_on_all_devices)
    if hidden is None:
        hidden = hidden_probabilities(params, visible)
    return _Phase(visible, hidden, weight)


def _contrast(positive: _Phase, negative: _Phase) -> Params:
    """Takes both phases in one matrix product, so that no per-example weight gradient is ever formed."""
    signed_weight = jnp.concatenate([-positive.weight, negative.weight])[:, None]
    visible = jnp.concatenate([positive.visible, negative.visible])
    weighted_hidden = signed_weight * jnp.concatenate([positive.hidden, negative.hidden])
    return Params(
        weights=visible.T @ weighted_hidden,
        visible_bias=(signed_weight * visible).sum(0),
        hidden_bias=weighted_hidden.sum(0),
    )


def _reconstruction_error(positive: _Phase, reconstruction: Float[Array, "row visible"]) -> Scalar:
    return positive.weight @ jnp.square(reconstruction - positive.visible).mean(1)


def _descend(
    state: CDState | PCDState,
    gradient: Params,
    positive: _Phase,
    optimizer: optax.GradientTransformation,
    axis_name: str | None,
) -> tuple[Params, optax.OptState]:
    # `centring` needs the data's means. Other optimizers ignore them.
    own_means = (positive.weight @ positive.visible, positive.weight @ positive.hidden)
    data_means = _sum_over_devices(own_means, axis_name)
    gradient = _sum_over_devices(gradient, axis_name)
    update = optax.with_extra_args_support(optimizer).update
    updates, opt_state = update(gradient, state.opt_state, state.params, data_means=data_means)
    return optax.apply_updates(state.params, updates), opt_state


def _own_chain_numbers(count: int, axis_name: str | None) -> Int[Array, " chain"]:
    """Numbers the chains that this device runs. Those from `count` on only pad the shares to one size."""
    devices = _device_count(axis_name)
    device = jax.lax.axis_index(axis_name) if axis_name else 0
    per_device = math.ceil(count / devices)
    return jnp.arange(devices * per_device).reshape(devices, per_device)[device]


def _device_count(axis_name: str | None) -> int:
    return jax.lax.axis_size(axis_name) if axis_name else 1


def _sum_over_devices(tree: PyTree, axis_name: str | None) -> PyTree:
    if _device_count(axis_name) == 1:
        return tree  # On one device XLA would still copy what it sums.
    return jax.lax.psum(tree, axis_name)
