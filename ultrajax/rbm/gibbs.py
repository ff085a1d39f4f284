"""Block Gibbs sampling, written for one example."""

import dataclasses
from typing import NamedTuple

import jax
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.rbm.energy import Params, hidden_probabilities, visible_mean


@dataclasses.dataclass(frozen=True)
class Gibbs:
    """How a chain runs. It is hashable, so it can be a static argument of `jit`."""

    steps: int = 1  # The k of CD-k.
    gaussian: bool = False  # Whether the visible units are Gaussian.
    sample: bool = True  # If false, means stand in for samples: mean-field CD.


class Chain(NamedTuple):
    """Where a chain ended."""

    visible: Float[Array, " visible"]
    mean: Float[Array, " visible"]  # What `visible` was drawn from.
    hidden: Float[Array, " hidden"]  # p(h = 1 | visible).


def run_chain(
    key: PRNGKeyArray, params: Params, hidden: Float[Array, " hidden"], gibbs: Gibbs = Gibbs()
) -> Chain:
    """Draws h from the probabilities `hidden`, then v from h, and so on for `gibbs.steps` rounds."""

    def advance(key: PRNGKeyArray, hidden: Array) -> Chain:
        hidden_key, visible_key = jax.random.split(key)
        if gibbs.sample:
            hidden = _bernoulli(hidden_key, hidden)
        visible = mean = visible_mean(params, hidden, gaussian=gibbs.gaussian)
        if gibbs.sample:
            visible = (_normal if gibbs.gaussian else _bernoulli)(visible_key, mean)
        return Chain(visible, mean, hidden_probabilities(params, visible))

    if gibbs.steps > 1:
        hidden = jax.lax.fori_loop(
            1, gibbs.steps, lambda i, hidden: advance(jax.random.fold_in(key, i + 1), hidden).hidden, hidden
        )
    return advance(key, hidden)


def _bernoulli(key: PRNGKeyArray, mean: Array) -> Array:
    return jax.random.bernoulli(key, mean).astype(mean.dtype)


def _normal(key: PRNGKeyArray, mean: Array) -> Array:
    return mean + jax.random.normal(key, mean.shape, mean.dtype)
