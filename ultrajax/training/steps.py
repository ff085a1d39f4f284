"""What the loop asks of a stage, and the two ways to learn: a loss's gradient, or contrastive divergence."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree, Scalar

from ultrajax import rbm
from ultrajax.training.devices import AXIS
from ultrajax.training.optimizers import Optimizer


class Batch(NamedTuple):
    """One device's part of a batch, as a step is given it.

    Attributes:
        examples: Arrays `[example, ...]` by name.
        keys: A key for each example, which is the same on any number of devices.
        shared_key: A key that is the same on all devices.
        weight: Each example's share of the mean. It sums to 1 over all devices, and is 0 for padding.
        rate: The schedule's learning rate at this step.
        epoch: The number of the epoch, from 0.

    Example:
        >>> import numpy as np
        >>> from ultrajax import training
        >>> def loss(mean, batch: training.Batch, frozen):
        ...     return (batch.examples["x"] - mean) ** 2
        >>> step = training.GradientStep(loss, training.Optimizer("sgd"))
        >>> stage = training.Stage("mean", step, training.Schedule(epochs=1, rate=0.5))
        >>> round(float(training.Trainer().fit(stage, 0.0, {"x": np.arange(5.0)})), 3)
        2.0
    """

    examples: dict[str, Array]
    keys: PRNGKeyArray
    shared_key: PRNGKeyArray
    weight: Float[Array, " example"]
    rate: Scalar
    epoch: Scalar


class State(NamedTuple):
    """What a step carries to the next."""

    params: PyTree
    opt_state: optax.OptState


class Step(Protocol):
    """A pure update. Equal steps share their compiled code, so they are frozen dataclasses."""

    def __hash__(self) -> int: ...

    def init(self, params: PyTree) -> Any:
        """Returns the state to carry, whose `params` field is the result."""

    def __call__(self, state: Any, batch: Batch, frozen: PyTree) -> tuple[Any, Scalar]:
        """Returns the next state, and the loss over all devices."""


@dataclasses.dataclass(frozen=True)
class GradientStep:
    """Descends the gradient of a loss's mean over the batch.

    Attributes:
        loss: `loss(params, batch, frozen)` gives a value for each example of a `Batch`.
        optimizer: From a rate and an epoch to an Optax optimizer, as an `Optimizer` is.

    Example:
        >>> import numpy as np
        >>> from ultrajax import training
        >>> def loss(slope, batch, offset):
        ...     return (slope * batch.examples["x"] + offset - batch.examples["y"]) ** 2
        >>> step = training.GradientStep(loss, training.Optimizer("sgd"))
        >>> stage = training.Stage("line", step, training.Schedule(epochs=20, rate=0.2))
        >>> examples = {"x": np.float32([1, 2]), "y": np.float32([4, 7])}
        >>> round(float(training.Trainer().fit(stage, 0.0, examples, frozen=1.0)), 3)
        3.0
    """

    loss: Callable[[PyTree, Batch, PyTree], Float[Array, " example"]]
    optimizer: Callable[..., optax.GradientTransformation]

    def init(self, params: PyTree) -> State:
        """Returns the parameters with the optimizer's first state."""
        return State(params, self.optimizer().init(params))

    def __call__(self, state: State, batch: Batch, frozen: PyTree) -> tuple[State, Scalar]:
        """Returns the state after one update, and the mean loss before it."""
        local = jax.value_and_grad(lambda params: batch.weight @ self.loss(params, batch, frozen))
        loss, gradient = jax.lax.psum(local(state.params), AXIS)
        optimizer = self.optimizer(batch.rate, batch.epoch)
        updates, opt_state = optimizer.update(gradient, state.opt_state, state.params)
        return State(optax.apply_updates(state.params, updates), opt_state), loss


def as_given(batch: Batch, frozen: PyTree) -> tuple[Array, None]:
    """Takes the examples' "visible" array as the visible units."""
    return batch.examples["visible"], None


@dataclasses.dataclass(frozen=True)
class CDStep:
    """Trains an RBM by `rbm.cd_step`: contrastive divergence (Hinton, 2002).

    Attributes:
        gibbs: The kind of units, and the length of the chains.
        optimizer: Turns the gradient into an update.
        inputs: `inputs(batch, frozen)` gives the visible units and, for a tRBM, the hidden ones. By default
            they are the examples' "visible" array `[example, visible]`, and None.

    Example:
        >>> import numpy as np
        >>> from ultrajax import rbm, training
        >>> step = training.CDStep(rbm.Gibbs(), training.Optimizer("momentum"))
        >>> stage = training.Stage("rbm", step, training.Schedule(epochs=5, rate=0.1))
        >>> start = rbm.init_params(rbm.fast_key(0), 2, 3)
        >>> params = training.Trainer().fit(stage, start, {"visible": np.tile(np.float32([1, 0]), (50, 1))})
        >>> np.sign(params["visible_bias"]).tolist()
        [1.0, -1.0]
    """

    gibbs: rbm.Gibbs
    optimizer: Optimizer
    inputs: Callable[[Batch, PyTree], tuple[Array, Array | None]] = as_given

    def init(self, params: rbm.Params) -> rbm.CDState:
        """Returns the parameters with the optimizer's first state."""
        return rbm.cd_init(params, self.optimizer())

    def __call__(self, state: rbm.CDState, batch: Batch, frozen: PyTree) -> tuple[rbm.CDState, Scalar]:
        """Returns the state after one update, and the reconstruction error before it."""
        visible, hidden = self.inputs(batch, frozen)
        return rbm.cd_step(
            batch.keys,
            state,
            visible,
            optimizer=self.optimizer(batch.rate, batch.epoch),
            gibbs=self.gibbs,
            hidden=hidden,
            weight=batch.weight,
            axis_name=AXIS,
        )


@dataclasses.dataclass(frozen=True)
class PCDStep:
    """Trains an RBM by persistent CD. Its `params` are the RBM's and the chains, so that both can go on."""

    gibbs: rbm.Gibbs
    optimizer: Optimizer

    def init(self, params: tuple[rbm.Params, Array]) -> State:
        """Returns the parameters and chains with the optimizer's first state."""
        return State(params, self.optimizer().init(params[0]))

    def __call__(self, state: State, batch: Batch, frozen: None) -> tuple[State, Scalar]:
        """Returns the chains' mean for a loss: it shows NaN, and an error would cost one more product."""
        params, chains = state.params
        (params, opt_state, chains), _ = rbm.pcd_step(
            batch.shared_key,
            rbm.PCDState(params, state.opt_state, chains),
            batch.examples["visible"],
            optimizer=self.optimizer(batch.rate, batch.epoch),
            gibbs=self.gibbs,
            weight=batch.weight,
            axis_name=AXIS,
        )
        return State((params, chains), opt_state), chains.mean()
