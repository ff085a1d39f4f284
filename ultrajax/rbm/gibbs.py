"""Block Gibbs sampling, written for one example."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ultrajax.rbm.energy import Params, hidden_probabilities, visible_mean

Clamp = tuple[Float[Array, "... visible"], Bool[Array, "... visible"]]


@dataclasses.dataclass(frozen=True)
class Gibbs:
    """How a chain runs. It is hashable, so it can be a static argument of `jit`.

    `steps` is the k of CD-k. `gaussian` is the kind of visible unit. Without `sample`, means stand in for
    samples: mean-field CD.
    """

    steps: int = 1
    gaussian: bool = False
    sample: bool = True


class Chain(NamedTuple):
    """Where a chain ended: its `visible` units, the `mean` that they were drawn from, and p(h = 1 | v)."""

    visible: Float[Array, " visible"]
    mean: Float[Array, " visible"]
    hidden: Float[Array, " hidden"]


def run_chain(
    key: PRNGKeyArray,
    params: Params,
    hidden: Float[Array, " hidden"],
    gibbs: Gibbs = Gibbs(),
    clamp: Clamp | None = None,
) -> Chain:
    """Draws h from the probabilities `hidden`, then v from h, and so on for `gibbs.steps` rounds.

    `clamp` is a pair of visible values, and a mask of those that are held.
    """

    def advance(key: PRNGKeyArray, hidden: Array) -> Chain:
        hidden_key, visible_key = jax.random.split(key)
        if gibbs.sample:
            hidden = _bernoulli(hidden_key, hidden)
        visible = mean = visible_mean(params, hidden, gaussian=gibbs.gaussian)
        if gibbs.sample:
            visible = (_normal if gibbs.gaussian else _bernoulli)(visible_key, mean)
        if clamp is not None:
            values, known = clamp
            visible, mean = jnp.where(known, values, visible), jnp.where(known, values, mean)
        return Chain(visible, mean, hidden_probabilities(params, visible))

    if gibbs.steps > 1:
        hidden = jax.lax.fori_loop(
            1, gibbs.steps, lambda i, hidden: advance(jax.random.fold_in(key, i + 1), hidden).hidden, hidden
        )
    return advance(key, hidden)


def run_chains(
    key: PRNGKeyArray,
    params: Params,
    hidden: Float[Array, "row hidden"],
    gibbs: Gibbs,
    clamp: Clamp | None = None,
) -> Chain:
    """`run_chain` for each row, from one key or one for each."""
    keys = key if jax.random.key_data(key).ndim > 1 else jax.random.split(key, len(hidden))
    return jax.vmap(run_chain, in_axes=(0, None, 0, None, 0))(keys, params, hidden, gibbs, clamp)


def sample(key: PRNGKeyArray, params: Params, count: int, gibbs: Gibbs = Gibbs(1000)) -> Chain:
    """The ends of `count` chains from random hidden states: samples of the model, if they have mixed."""
    return run_chains(key, params, jnp.full((count, len(params["hidden_bias"])), 0.5), gibbs)


def complete(
    key: PRNGKeyArray,
    params: Params,
    visible: Float[Array, "row visible"],
    known: Bool[Array, "... visible"] | bool,
    gibbs: Gibbs = Gibbs(100),
) -> Chain:
    """Samples the units that are not `known`, given those that are. The others' values are only a start."""
    visible = jnp.where(known, visible, jnp.nan_to_num(visible))
    clamp = visible, jnp.broadcast_to(known, visible.shape)
    return run_chains(key, params, hidden_probabilities(params, visible), gibbs, clamp)


def _bernoulli(key: PRNGKeyArray, mean: Array) -> Array:
    return jax.random.bernoulli(key, mean).astype(mean.dtype)


def _normal(key: PRNGKeyArray, mean: Array) -> Array:
    return mean + jax.random.normal(key, mean.shape, mean.dtype)
