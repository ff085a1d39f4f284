"""An RBM's parameters, conditionals and free energy.

Hidden units are binary. Visible units are binary, or Gaussian with unit variance.
"""

import contextlib
import functools
from collections.abc import Iterator
from typing import TypedDict

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray


class Params(TypedDict):
    """Holds an RBM's parameters in a plain dictionary, so that any pytree tool takes them.

    They define p(v, h) = exp(-E(v, h)) / Z, with the energy

        E(v, h) = -vWh' - vb' - ha'              for binary visible units,
        E(v, h) = |v - b|^2 / 2 - vWh' - ha'     for Gaussian ones.

    Attributes:
        weights: W, `[visible, hidden]`.
        visible_bias: b, `[visible]`.
        hidden_bias: a, `[hidden]`.

    Example:
        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> params = rbm.Params(weights=jnp.ones((3, 2)), visible_bias=jnp.zeros(3), hidden_bias=jnp.zeros(2))
        >>> type(params)
        <class 'dict'>
    """

    weights: Float[Array, "visible hidden"]
    visible_bias: Float[Array, " visible"]
    hidden_bias: Float[Array, " hidden"]


@functools.partial(jax.jit, static_argnames=("visible", "hidden"))
def init_params(key: PRNGKeyArray, visible: int, hidden: int, scale: float = 0.01) -> Params:
    """Returns the parameters of a new RBM: normally distributed weights, and zero biases.

    Args:
        key: A random key.
        visible: The number of visible units.
        hidden: The number of hidden units.
        scale: The standard deviation of the weights.

    Returns:
        The `weights` `[visible, hidden]`, the `visible_bias` `[visible]` and the `hidden_bias` `[hidden]`.

    Example:
        >>> import jax
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(jax.random.key(0), visible=6, hidden=4)
        >>> jax.tree.map(lambda array: array.shape, params)
        {'hidden_bias': (4,), 'visible_bias': (6,), 'weights': (6, 4)}
    """
    weights = scale * jax.random.normal(key, (visible, hidden))
    return Params(weights=weights, visible_bias=jnp.zeros(visible), hidden_bias=jnp.zeros(hidden))


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """Keeps a GPU from rounding the operands of products to three digits (TF32). It is also a decorator.

    Likelihoods are small differences of large energies, which that rounding would swamp.
    """
    with jax.default_matmul_precision("highest"):
        yield


def hidden_logits(params: Params, visible: Float[Array, "... visible"]) -> Float[Array, "... hidden"]:
    """Returns each hidden unit's log odds, vW + a. NumPy arrays and sparse matrices stay outside JAX."""
    return visible @ params["weights"] + params["hidden_bias"]


def hidden_probabilities(params: Params, visible: Float[Array, "... visible"]) -> Float[Array, "... hidden"]:
    """Returns the probability that each hidden unit is on, given visible units of either kind.

        p(h = 1 | v) = sigmoid(vW + a)

    Args:
        params: The machine's weights and biases.
        visible: Visible vectors, `[..., visible]`.

    Returns:
        Probabilities, `[..., hidden]`.

    Example:
        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> weights = jnp.array([[0.0, 50.0, -50.0]])
        >>> params = rbm.Params(weights=weights, visible_bias=jnp.zeros(1), hidden_bias=jnp.zeros(3))
        >>> rbm.hidden_probabilities(params, jnp.ones(1)).round(3).tolist()
        [0.5, 1.0, 0.0]
    """
    return jax.nn.sigmoid(hidden_logits(params, visible))


def visible_mean(
    params: Params, hidden: Float[Array, "... hidden"], *, gaussian: bool = False
) -> Float[Array, "... visible"]:
    """Returns the mean of the visible units, given the hidden ones.

        E[v | h] = sigmoid(hW' + b)     for binary visible units,
        E[v | h] = hW' + b              for Gaussian ones.

    Args:
        params: The machine's weights and biases.
        hidden: Hidden states or their probabilities, `[..., hidden]`.
        gaussian: Whether the visible units are Gaussian.

    Returns:
        Means, `[..., visible]`. For binary units they are probabilities.

    Example:
        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> weights = jnp.array([[0.0], [50.0]])
        >>> params = rbm.Params(weights=weights, visible_bias=jnp.zeros(2), hidden_bias=jnp.zeros(1))
        >>> rbm.visible_mean(params, jnp.ones(1)).round(3).tolist()
        [0.5, 1.0]
        >>> rbm.visible_mean(params, jnp.ones(1), gaussian=True).tolist()
        [0.0, 50.0]
    """
    total_input = jnp.inner(hidden, params["weights"]) + params["visible_bias"]
    return total_input if gaussian else jax.nn.sigmoid(total_input)


@full_precision()
def free_energy(
    params: Params, visible: Float[Array, "... visible"], *, gaussian: bool = False
) -> Float[Array, "..."]:
    """Returns the free energy F(v). Lower is more probable, since p(v) = exp(-F(v)) / Z.

        F(v) = -vb' - sum(softplus(vW + a))              for binary visible units,
        F(v) = |v - b|^2 / 2 - sum(softplus(vW + a))     for Gaussian ones.

    Args:
        params: The machine's weights and biases.
        visible: Visible vectors, `[..., visible]`: from 0 to 1, or z-scores if `gaussian`.
        gaussian: Whether the visible units are Gaussian.

    Returns:
        One energy for each vector, in nats, `[...]`.

    Example:
        With no weights or biases, each hidden unit takes log 2 off the energy of any vector.

        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import rbm
        >>> params = rbm.init_params(jax.random.key(0), visible=6, hidden=4, scale=0.0)
        >>> print(f"{rbm.free_energy(params, jnp.ones(6)) / jnp.log(2):.2f}")
        -4.00
    """
    if gaussian:
        visible_energy = 0.5 * jnp.square(visible - params["visible_bias"]).sum(-1)
    else:
        visible_energy = -visible @ params["visible_bias"]
    return visible_energy - jax.nn.softplus(hidden_logits(params, visible)).sum(-1)
