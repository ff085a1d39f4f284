"""How probable data is: log p(v) = -free_energy(v) - log Z."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from ultrajax.rbm.energy import Params, free_energy, hidden_probabilities
from ultrajax.rbm.gibbs import Gibbs, run_chains

_MOST_UNITS = 25  # To enumerate.
_STATES_AT_ONCE = 1024


class Estimate(NamedTuple):
    """A value and its standard error, in nats."""

    value: Scalar
    error: Scalar


def pseudo_likelihood(
    key: PRNGKeyArray, params: Params, visible: Float[Array, "... visible"]
) -> Float[Array, "..."]:
    """For binary units, the sum of log p(one unit | the others), estimated from one random unit a row."""
    size = visible.shape[-1]
    is_flipped = jax.random.randint(key, (*visible.shape[:-1], 1), 0, size) == jnp.arange(size)
    flipped = jnp.where(is_flipped, 1 - visible, visible)
    return size * jax.nn.log_sigmoid(free_energy(params, flipped) - free_energy(params, visible))


def exact_log_z(params: Params, *, gaussian: bool = False) -> Scalar:
    """log Z, summed over all states of the smaller binary layer, which may have 25 units."""
    visible, hidden = params["weights"].shape
    over_visible = visible < hidden and not gaussian
    if (units := visible if over_visible else hidden) > _MOST_UNITS:
        raise ValueError(f"{units} units have too many states to enumerate. Use ais_log_z.")

    def log_weight(number: Array) -> Scalar:
        state = (number >> jnp.arange(units) & 1).astype(params["weights"].dtype)
        return -free_energy(params, state) if over_visible else _log_weight(params, state, gaussian)

    return jax.nn.logsumexp(jax.lax.map(log_weight, jnp.arange(2**units), batch_size=_STATES_AT_ONCE))


def ais_log_z(
    key: PRNGKeyArray,
    params: Params,
    *,
    gaussian: bool = False,
    runs: int = 100,
    steps: int = 10_000,
    base_bias: Float[Array, " visible"] | None = None,
) -> Estimate:
    """log Z by annealed importance sampling (Salakhutdinov & Murray, 2008).

    It anneals from independent units with `base_bias`, by default what the visible units receive when every
    hidden unit is half on. The error is from the spread of the `runs`, so it misses a mode that they all do.
    """
    base = jax.tree.map(jnp.zeros_like, params)
    base["visible_bias"] = (
        params["visible_bias"] + params["weights"].sum(1) / 2 if base_bias is None else base_bias
    )
    gibbs, hidden = Gibbs(gaussian=gaussian), base["hidden_bias"]

    def between(step: Array) -> Params:
        return jax.tree.map(lambda start, end: start + step / steps * (end - start), base, params)

    def anneal(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        hidden, log_weights = carry
        now, then = between(step), between(step + 1)
        visible = run_chains(jax.random.fold_in(key, step), now, hidden, gibbs).visible
        change = free_energy(now, visible, gaussian=gaussian) - free_energy(then, visible, gaussian=gaussian)
        return hidden_probabilities(then, visible), log_weights + change

    start = jnp.full((runs, len(hidden)), 0.5, hidden.dtype), jnp.zeros(runs, hidden.dtype)
    _, log_weights = jax.lax.fori_loop(0, steps, anneal, start)
    base_log_z = _log_weight(base, hidden, gaussian) + len(hidden) * math.log(2)
    error = jax.nn.softmax(log_weights).std(ddof=1) * math.sqrt(runs)
    return Estimate(base_log_z + jax.nn.logsumexp(log_weights) - math.log(runs), error)


def _log_weight(params: Params, hidden: Float[Array, " hidden"], gaussian: bool) -> Scalar:
    """log (Z p(h)), with the visible units summed or integrated out."""
    push, bias = params["weights"] @ hidden, params["visible_bias"]
    each = push * (bias + push / 2) + math.log(2 * math.pi) / 2 if gaussian else jax.nn.softplus(push + bias)
    return hidden @ params["hidden_bias"] + each.sum()
