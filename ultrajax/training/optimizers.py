"""The optimizers that a config can name."""

import dataclasses
from typing import Any, get_args

import jax
import jax.numpy as jnp
import optax
from jaxtyping import PyTree

from ultrajax.configs import OptimizerName, Schedule
from ultrajax.errors import InputError


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """Builds a named Optax optimizer around a traced rate, so that a new rate compiles nothing.

    Attributes:
        name: One of "sgd", "momentum" (0.5 for five epochs, and then 0.9), "rmsprop", "adam", "adamw" and
            "muon". For any other optimizer, use `fit`.
        weight_decay: Acts on arrays of two axes or more.

    Example:
        >>> import jax.numpy as jnp
        >>> from ultrajax import training
        >>> sgd = training.Optimizer("sgd")(rate=0.5)
        >>> updates, _ = sgd.update(jnp.array([2.0]), sgd.init(jnp.zeros(1)))
        >>> updates.tolist()
        [-1.0]
    """

    name: str
    weight_decay: float = 0.0

    def __post_init__(self) -> None:
        names = get_args(OptimizerName)
        if self.name not in names:
            raise InputError(f"There is no optimizer '{self.name}'. Choose from: {', '.join(names)}.")

    @classmethod
    def of(cls, schedule: Schedule) -> "Optimizer":
        """Returns the one that a schedule names."""
        return cls(schedule.optimizer, schedule.weight_decay)

    def __call__(self, rate: Any = 0.0, epoch: Any = 0) -> optax.GradientTransformation:
        """Returns the optimizer for this rate and epoch."""
        if self.name in ("adam", "adamw"):  # They differ only in `weight_decay`, which is decoupled.
            return optax.adamw(rate, weight_decay=self.weight_decay, mask=_matrices)
        if self.name == "rmsprop":  # With the constants of Keras.
            decay = optax.add_decayed_weights(self.weight_decay, _matrices)
            return optax.chain(decay, optax.rmsprop(rate, decay=0.9, eps=1e-7))
        if self.name == "muon":
            muon = optax.contrib.muon(
                rate,
                weight_decay=self.weight_decay,
                consistent_rms=0.2,
                muon_weight_dimension_numbers=_kernels,
            )
            return optax.chain(optax.clip_by_global_norm(1.0), muon)
        # Hinton's schedule: little momentum while the first large gradients pass.
        momentum = jnp.where(epoch < 5, 0.5, 0.9) if self.name == "momentum" else None
        decay = [optax.add_decayed_weights(self.weight_decay, _matrices)] if self.weight_decay else []
        return optax.chain(*decay, optax.sgd(rate, momentum))


def _matrices(params: PyTree) -> PyTree:
    return jax.tree.map(lambda leaf: leaf.ndim > 1, params)


def _kernels(params: PyTree) -> PyTree:
    """Muon orthogonalises convolution kernels as matrices, and leaves the rest to Adam."""
    as_matrix = optax.contrib.MuonDimensionNumbers((0, 1, 2), 3)
    return jax.tree.map(lambda leaf: as_matrix if leaf.ndim == 4 else None, params)
