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
    """One device's part of a batch."""

    examples: dict[str, Array]
    keys: PRNGKeyArray  # One per example, the same on any number of devices.
    shared_key: PRNGKeyArray  # The same on all devices.
    weight: Float[Array, " example"]  # Sums to 1 over all devices; 0 for padding.
    rate: Scalar
    epoch: Scalar


class State(NamedTuple):
    params: PyTree
    opt_state: optax.OptState


class Step(Protocol):
    """A pure update. Equal steps share their compiled code, so they are frozen dataclasses."""

    def __hash__(self) -> int: ...

    def init(self, params: PyTree) -> Any:
        """The state to carry, whose `params` field is the result."""

    def __call__(self, state: Any, batch: Batch, frozen: PyTree) -> tuple[Any, Scalar]:
        """The next state, and the loss over all devices."""


@dataclasses.dataclass(frozen=True)
class GradientStep:
    """Descends `loss(params, batch, frozen)`, which gives one value per example."""

    loss: Callable[[PyTree, Batch, PyTree], Float[Array, " example"]]
    optimizer: Optimizer

    def init(self, params: PyTree) -> State:
        return State(params, self.optimizer().init(params))

    def __call__(self, state: State, batch: Batch, frozen: PyTree) -> tuple[State, Scalar]:
        local = jax.value_and_grad(lambda params: batch.weight @ self.loss(params, batch, frozen))
        loss, gradient = jax.lax.psum(local(state.params), AXIS)
        optimizer = self.optimizer(batch.rate, batch.epoch)
        updates, opt_state = optimizer.update(gradient, state.opt_state, state.params)
        return State(optax.apply_updates(state.params, updates), opt_state), loss


def as_given(batch: Batch, frozen: PyTree) -> tuple[Array, None]:
    return batch.examples["visible"], None


@dataclasses.dataclass(frozen=True)
class CDStep:
    """Trains an RBM on `inputs(batch, frozen)`: the visible units and, for a tRBM, the hidden ones."""

    gibbs: rbm.Gibbs
    optimizer: Optimizer
    inputs: Callable[[Batch, PyTree], tuple[Array, Array | None]] = as_given

    def init(self, params: rbm.Params) -> rbm.CDState:
        return rbm.cd_init(params, self.optimizer())

    def __call__(self, state: rbm.CDState, batch: Batch, frozen: PyTree) -> tuple[rbm.CDState, Scalar]:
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
        return State(params, self.optimizer().init(params[0]))

    def __call__(self, state: State, batch: Batch, frozen: None) -> tuple[State, Scalar]:
        """The chains' mean stands for a loss: it shows NaN, and an error would cost one more product."""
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
