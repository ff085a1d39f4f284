"""The part of the loop that runs on the devices."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from ultrajax.training.batches import Arrays, Chunk, Feed
from ultrajax.training.devices import AXIS, Devices, own_part
from ultrajax.training.steps import Batch, Step

_BY_DEVICE: Any = 0
_SHARED: Any = None
_RESIDENT_SHARE = 0.25  # Of a device's memory: the most that examples may take.


class StopRequests(NamedTuple):
    """What a host asks for. Requests are summed over all devices, so that all hosts act at the same step."""

    save: bool
    stop: bool


@functools.partial(jax.jit, static_argnums=0)
def initial_state(step: Step, params: PyTree) -> Any:
    """Returns a step's first state in buffers of its own, since the loop donates them."""
    return step.init(jax.tree.map(jnp.copy, params))


def keep_on_devices(step: Step, feed: Feed, frozen: PyTree, devices: Devices) -> tuple[Step, Feed, PyTree]:
    """Moves the examples among the frozen arrays, if an accelerator has room for them, and feeds row numbers.

    A host takes longer to gather and send a batch than a GPU takes to learn from it. The result is the same.
    """
    if not all(isinstance(array, np.ndarray) for array in feed.examples.values()):
        return step, feed, frozen  # They are made a batch at a time, as from a sparse matrix.
    if sum(array.nbytes for array in feed.examples.values()) > _room_for_examples(devices):
        return step, feed, frozen
    count = len(next(iter(feed.examples.values())))
    row_numbers = {"row": np.arange(count, dtype=np.int32)}
    return _Gathering(step), dataclasses.replace(feed, examples=row_numbers), (dict(feed.examples), frozen)


def _room_for_examples(devices: Devices) -> float:
    """Returns bytes. A CPU states no limit, and gets none: its examples stay in their files."""
    if len(devices[own_part(devices)]) < len(devices):
        return 0  # Hosts must cut their chunks alike, and their GPUs may differ.
    return _RESIDENT_SHARE * min((device.memory_stats() or {}).get("bytes_limit", 0) for device in devices)


@dataclasses.dataclass(frozen=True)
class _Gathering:
    """Takes a batch of row numbers, and gives `step` those rows of the examples on the device."""

    step: Step

    def init(self, params: PyTree) -> Any:
        return self.step.init(params)

    def __call__(self, state: Any, batch: Batch, frozen: tuple[Arrays, PyTree]) -> tuple[Any, Array]:
        examples, own_frozen = frozen
        rows = batch.examples["row"]
        gathered = {name: array[rows] for name, array in examples.items()}
        return self.step(state, batch._replace(examples=gathered), own_frozen)


@functools.lru_cache(maxsize=32)
def compile_chunk(step: Step, many_steps: bool, devices: Devices) -> Callable:
    """Returns what runs a `Chunk` of steps, and gives the state, each step's loss and the summed requests."""

    def run_chunk(
        state: Any, frozen: PyTree, key: PRNGKeyArray, chunk: Chunk, requests: Bool[Array, " request"]
    ) -> tuple[Any, Float[Array, " step"], Int[Array, " request"]]:
        length, size = chunk.weight.shape
        # A key comes from the step and the example's place in the whole batch, whatever device it is on.
        places = jax.lax.axis_index(AXIS) * size + jnp.arange(size)
        fold_in = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
        step_keys = fold_in(key, chunk.first_step + jnp.arange(length))
        example_keys = jax.vmap(fold_in, in_axes=(0, None))(step_keys, places)

        def run_step(index: Any, carry: tuple[Any, Array]) -> tuple[Any, Array]:
            state, losses = carry
            batch = Batch(
                examples={name: array[index] for name, array in chunk.examples.items()},  # type: ignore[misc]
                keys=example_keys[index],
                shared_key=step_keys[index],
                weight=jnp.asarray(chunk.weight)[index],
                rate=jnp.asarray(chunk.rates)[index],
                epoch=jnp.asarray(chunk.epoch),
            )
            state, loss = step(state, batch, frozen)
            return state, losses.at[index].set(loss)

        carry = state, jnp.zeros(length)
        state, losses = (
            jax.lax.fori_loop(0, chunk.steps, run_step, carry) if many_steps else run_step(0, carry)
        )
        return state, losses, jax.lax.psum(requests, AXIS)

    chunk_axes = Chunk(
        examples=_BY_DEVICE,
        weight=_BY_DEVICE,
        rates=_SHARED,
        first_step=_SHARED,
        steps=_SHARED,
        epoch=_SHARED,
    )
    in_axes = _SHARED, _SHARED, _SHARED, chunk_axes, _BY_DEVICE
    return jax.pmap(run_chunk, AXIS, in_axes=in_axes, out_axes=None, devices=devices, donate_argnums=0)
