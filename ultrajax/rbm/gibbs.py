"""Block Gibbs sampling, written for one example."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ultrajax.rbm.energy import Params, hidden_probabilities, visible_mean

# Visible values, and a mask of those that are held.
Clamp = tuple[Float[Array, "... visible"], Bool[Array, "... visible"]]


@dataclasses.dataclass(frozen=True)
class Gibbs:
    """Says how a chain runs. It is hashable, so it can be a static argument of `jit`.

    Attributes:
        steps: The number of rounds from hidden to visible units and back: the k of CD-k.
        gaussian: Whether the visible units are Gaussian with unit variance, and not binary.
        sample: Whether units are sampled. If not, means stand in for samples, which gives mean-field CD.

    Example:
        >>> from ultrajax import rbm
        >>> rbm.Gibbs(gaussian=True, sample=False)  # Mean-field CD-1 on z-scores.
        Gibbs(steps=1, gaussian=True, sample=False)
    """

    steps: int = 1
    gaussian: bool = False
    sample: bool = True


class Chain(NamedTuple):
    """Holds the end of a Gibbs chain. For several chains, each field has a leading axis.

    Attributes:
        visible: The visible units v, `[visible]`.
        mean: The mean that they were drawn from, E[v | h], `[visible]`.
        hidden: The probabilities p(h = 1 | v), from which the chain can go on, `[hidden]`.

    Example:
        >>> import jax
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(rbm.fast_key(0), visible=6, hidden=4)
        >>> chains = rbm.sample(rbm.fast_key(1), params, count=10)
        >>> jax.tree.map(lambda array: array.shape, chains)
        Chain(visible=(10, 6), mean=(10, 6), hidden=(10, 4))
    """

    visible: Float[Array, "... visible"]
    mean: Float[Array, "... visible"]
    hidden: Float[Array, "... hidden"]


def run_chain(
    key: PRNGKeyArray,
    params: Params,
    hidden: Float[Array, " hidden"],
    gibbs: Gibbs = Gibbs(),
    clamp: Clamp | None = None,
) -> Chain:
    """Runs one chain of block Gibbs sampling. Use `jax.vmap` for several.

    Each round draws h from its probabilities, draws v from p(v | h), and computes p(h = 1 | v) for the next.

    Args:
        key: A random key.
        params: The machine's weights and biases.
        hidden: The probabilities that the first h is drawn from, `[hidden]`.
        gibbs: The number of rounds, the kind of visible unit, and whether to sample.
        clamp: A pair of visible values and a mask of those that are held, each `[visible]`.

    Returns:
        The end of the chain.

    Example:
        The hidden unit of this machine turns the first visible unit on and the second off.

        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> weights = jnp.array([[50.0], [-50.0]])
        >>> params = rbm.Params(weights=weights, visible_bias=jnp.zeros(2), hidden_bias=jnp.zeros(1))
        >>> rbm.run_chain(jax.random.key(0), params, jnp.ones(1), rbm.Gibbs(steps=5)).visible.tolist()
        [1.0, 0.0]
    """

    def early_round(index: Array, hidden: Array) -> Array:
        round_key = jax.random.fold_in(key, index + 1)
        return _run_round(round_key, params, hidden, gibbs, clamp).hidden

    # The last round is outside the loop, so that the loop carries only the hidden units.
    if gibbs.steps > 1:
        hidden = jax.lax.fori_loop(1, gibbs.steps, early_round, hidden)
    return _run_round(key, params, hidden, gibbs, clamp)


def run_chains(
    key: PRNGKeyArray,
    params: Params,
    hidden: Float[Array, "row hidden"],
    gibbs: Gibbs,
    clamp: Clamp | None = None,
) -> Chain:
    """Runs `run_chain` for each row of `hidden` and `clamp`. `key` is one key, or one for each row."""
    has_key_per_row = jax.random.key_data(key).ndim > 1
    keys = key if has_key_per_row else jax.random.split(key, len(hidden))
    return jax.vmap(run_chain, in_axes=(0, None, 0, None, 0))(keys, params, hidden, gibbs, clamp)


def sample(key: PRNGKeyArray, params: Params, count: int, gibbs: Gibbs = Gibbs(1000)) -> Chain:
    """Draws from the model's distribution p(v), by running chains from random hidden states.

    The ends of the chains are samples of the model only if the chains have mixed.

    Args:
        key: One random key, or one for each chain.
        params: The machine's weights and biases.
        count: The number of chains.
        gibbs: The length of each chain, and the kind of visible unit.

    Returns:
        The ends of the chains. The samples are its `visible`, `[count, visible]`.

    Example:
        With no weights, each unit is on with the probability sigmoid(b).

        >>> import jax.numpy as jnp
        >>> from jax.scipy.special import logit
        >>> from ultrajax import rbm
        >>> bias = logit(jnp.array([0.1, 0.8]))
        >>> params = rbm.Params(weights=jnp.zeros((2, 1)), visible_bias=bias, hidden_bias=jnp.zeros(1))
        >>> samples = rbm.sample(rbm.fast_key(0), params, count=2000).visible
        >>> [round(share, 1) for share in samples.mean(0).tolist()]
        [0.1, 0.8]
    """
    half_on = jnp.full((count, len(params["hidden_bias"])), 0.5)
    return run_chains(key, params, half_on, gibbs)


def complete(
    key: PRNGKeyArray,
    params: Params,
    visible: Float[Array, "row visible"],
    known: Bool[Array, "... visible"] | bool,
    gibbs: Gibbs = Gibbs(100),
) -> Chain:
    """Samples the units that are not known from p(unknown | known), by holding the known ones fixed.

    Args:
        key: One random key, or one for each row.
        params: The machine's weights and biases.
        visible: The data, `[rows, visible]`. The values of unknown units are only a start, and may be NaN.
        known: Which units are held. It broadcasts to `[rows, visible]`.
        gibbs: The length of each chain, and the kind of visible unit.

    Returns:
        The end of one chain for each row. Its `visible` and `mean` keep the known values.

    Example:
        The hidden unit of this machine makes the second visible unit follow the first.

        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> params = rbm.Params(
        ...     weights=jnp.array([[200.0], [50.0]]),
        ...     visible_bias=jnp.array([-100.0, -25.0]),
        ...     hidden_bias=jnp.array([-125.0]),
        ... )
        >>> visible = jnp.array([[1.0, jnp.nan], [0.0, jnp.nan]])
        >>> rbm.complete(rbm.fast_key(0), params, visible, known=~jnp.isnan(visible)).visible.tolist()
        [[1.0, 1.0], [0.0, 0.0]]
    """
    visible = jnp.where(known, visible, jnp.nan_to_num(visible))
    clamp = (visible, jnp.broadcast_to(known, visible.shape))
    return run_chains(key, params, hidden_probabilities(params, visible), gibbs, clamp)


def _run_round(
    key: PRNGKeyArray, params: Params, hidden: Float[Array, " hidden"], gibbs: Gibbs, clamp: Clamp | None
) -> Chain:
    """Goes from hidden probabilities down to the visible units, and up again."""
    hidden_key, visible_key = jax.random.split(key)
    if gibbs.sample:
        hidden = _draw_binary(hidden_key, hidden)
    mean = visible_mean(params, hidden, gaussian=gibbs.gaussian)
    if not gibbs.sample:
        visible = mean
    elif gibbs.gaussian:
        visible = _draw_gaussian(visible_key, mean)
    else:
        visible = _draw_binary(visible_key, mean)
    if clamp is not None:
        values, known = clamp
        visible = jnp.where(known, values, visible)
        mean = jnp.where(known, values, mean)
    return Chain(visible=visible, mean=mean, hidden=hidden_probabilities(params, visible))


def _draw_binary(key: PRNGKeyArray, mean: Float[Array, " unit"]) -> Float[Array, " unit"]:
    return jax.random.bernoulli(key, mean).astype(mean.dtype)


def _draw_gaussian(key: PRNGKeyArray, mean: Float[Array, " unit"]) -> Float[Array, " unit"]:
    return mean + jax.random.normal(key, mean.shape, mean.dtype)
