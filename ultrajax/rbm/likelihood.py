"""How probable data is: log p(v) = -free_energy(v) - log Z."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, Scalar

from ultrajax.rbm.energy import Params, free_energy, full_precision, hidden_probabilities
from ultrajax.rbm.gibbs import Gibbs, run_chains

_MOST_UNITS_TO_ENUMERATE = 25
_STATES_AT_ONCE = 1024


class Estimate(NamedTuple):
    """Holds a Monte Carlo estimate with its standard error, as `ais_log_z` returns it.

    Attributes:
        value: The estimate, in nats.
        error: Its standard error, in nats.

    Example:
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(rbm.fast_key(0), visible=6, hidden=4)
        >>> value, error = rbm.ais_log_z(rbm.fast_key(1), params, steps=100)
        >>> print(f"{value:.0f} ± {error:.1f}")
        7 ± 0.0
    """

    value: Scalar
    error: Scalar


def pseudo_likelihood(
    key: PRNGKeyArray, params: Params, visible: Float[Array, "... visible"]
) -> Float[Array, "..."]:
    """Estimates the log pseudo-likelihood of binary vectors: the sum of log p(one unit | the others).

    It needs no Z. Each vector v of n units has one random unit flipped to give u, and the estimate is

        n log sigmoid(F(u) - F(v)).

    That is noisy, so average it over many vectors. It is the score of scikit-learn's `BernoulliRBM`.

    Args:
        key: A random key.
        params: The weights and biases of a machine with binary visible units.
        visible: Vectors from 0 to 1, `[..., visible]`.

    Returns:
        One estimate for each vector, in nats, `[...]`.

    Example:
        A blank machine gives each of its 6 units even odds.

        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(rbm.fast_key(0), visible=6, hidden=4, scale=0.0)
        >>> print(f"{rbm.pseudo_likelihood(rbm.fast_key(1), params, jnp.ones(6)) / jnp.log(0.5):.2f}")
        6.00
    """
    units = visible.shape[-1]
    chosen_unit = jax.random.randint(key, (*visible.shape[:-1], 1), 0, units)
    flipped = jnp.where(chosen_unit == jnp.arange(units), 1 - visible, visible)
    return units * jax.nn.log_sigmoid(free_energy(params, flipped) - free_energy(params, visible))


@full_precision()
def exact_log_z(params: Params, *, gaussian: bool = False) -> Scalar:
    """Returns the log of the partition function, summed over all states of the smaller binary layer.

        Z = sum over v and h of exp(-E(v, h))

    The other layer is summed or integrated out in closed form. Then log p(v) = -F(v) - log Z.

    Args:
        params: The machine's weights and biases.
        gaussian: Whether the visible units are Gaussian. If so, the hidden layer is the one enumerated.

    Returns:
        log Z, in nats.

    Raises:
        ValueError: If that layer has more than 25 units. Use `ais_log_z` then.

    Example:
        A blank machine gives each of its 2 ** (6 + 4) states the energy 0.

        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(rbm.fast_key(0), visible=6, hidden=4, scale=0.0)
        >>> print(f"{jnp.exp(rbm.exact_log_z(params)):.0f}")
        1024
    """
    visible_units, hidden_units = params["weights"].shape
    over_visible = visible_units < hidden_units and not gaussian
    units = visible_units if over_visible else hidden_units
    if units > _MOST_UNITS_TO_ENUMERATE:
        raise ValueError(f"{units} units have too many states to enumerate. Use ais_log_z.")

    def log_weight(number: Int[Array, ""]) -> Scalar:
        bits = (number >> jnp.arange(units)) & 1
        state = bits.astype(params["weights"].dtype)
        if over_visible:
            return -free_energy(params, state)
        return _hidden_log_weight(params, state, gaussian)

    log_weights = jax.lax.map(log_weight, jnp.arange(2**units), batch_size=_STATES_AT_ONCE)
    return jax.nn.logsumexp(log_weights)


@full_precision()
def ais_log_z(
    key: PRNGKeyArray,
    params: Params,
    *,
    gaussian: bool = False,
    runs: int = 100,
    steps: int = 10_000,
    base_bias: Float[Array, " visible"] | None = None,
) -> Estimate:
    """Estimates log Z by annealed importance sampling (Salakhutdinov & Murray, 2008).

    The parameters move in a straight line from a base model of independent units, whose Z0 is known, to the
    given ones. At step t, each run draws v by one Gibbs round in the model with free energy F_t, and

        log w = sum over t of (F_t(v) - F_{t+1}(v)),     Z = Z0 * mean over runs of w.

    Args:
        key: A random key.
        params: The machine's weights and biases.
        gaussian: Whether the visible units are Gaussian.
        runs: The number of independent runs.
        steps: The number of steps from the base model to the given one.
        base_bias: The base model's visible bias, `[visible]`. By default it is what the visible units receive
            when every hidden unit is half on.

    Returns:
        log Z and its standard error, in nats. The error is from the spread of the runs, so it does not show
            a mode that they all miss.

    Example:
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(rbm.fast_key(0), visible=30, hidden=10, scale=0.5)
        >>> estimate = rbm.ais_log_z(rbm.fast_key(1), params, steps=1000)
        >>> bool(abs(estimate.value - rbm.exact_log_z(params)) < 0.1)
        True
    """
    if base_bias is None:
        base_bias = params["visible_bias"] + params["weights"].sum(1) / 2
    base = jax.tree.map(jnp.zeros_like, params)
    base["visible_bias"] = base_bias
    gibbs = Gibbs(gaussian=gaussian)

    def model_at(step: Array) -> Params:
        return jax.tree.map(lambda start, end: start + step / steps * (end - start), base, params)

    def anneal(step: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        hidden, log_weights = carry
        model = model_at(step)
        next_model = model_at(step + 1)
        visible = run_chains(jax.random.fold_in(key, step), model, hidden, gibbs).visible
        energy = free_energy(model, visible, gaussian=gaussian)
        next_energy = free_energy(next_model, visible, gaussian=gaussian)
        return hidden_probabilities(next_model, visible), log_weights + (energy - next_energy)

    all_off = jnp.zeros_like(params["hidden_bias"])
    hidden_units = len(all_off)
    half_on = jnp.full((runs, hidden_units), 0.5, all_off.dtype)
    _, log_weights = jax.lax.fori_loop(0, steps, anneal, (half_on, jnp.zeros(runs, all_off.dtype)))

    # In the base model, all the hidden states are equally probable.
    base_log_z = _hidden_log_weight(base, all_off, gaussian) + hidden_units * math.log(2)
    return Estimate(
        value=base_log_z + jax.nn.logsumexp(log_weights) - math.log(runs),
        error=jax.nn.softmax(log_weights).std(ddof=1) * math.sqrt(runs),
    )


def _hidden_log_weight(params: Params, hidden: Float[Array, " hidden"], gaussian: bool) -> Scalar:
    """Returns log (Z p(h)), with the visible units summed or integrated out."""
    from_hidden = params["weights"] @ hidden
    bias = params["visible_bias"]
    if gaussian:
        visible_terms = from_hidden * (bias + from_hidden / 2) + math.log(2 * math.pi) / 2
    else:
        visible_terms = jax.nn.softplus(from_hidden + bias)
    return hidden @ params["hidden_bias"] + visible_terms.sum()
