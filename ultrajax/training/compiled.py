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

# From a key for each example, and a batch of examples, to others. Equal ones share their compiled code.
Preparation = Callable[[PRNGKeyArray, dict[str, Array]], dict[str, Array]]

_BY_DEVICE: Any = 0
_SHARED: Any = None
_CHUNK_AXES = Chunk(
    examples=_BY_DEVICE, weight=_BY_DEVICE, rates=_SHARED, first_step=_SHARED, steps=_SHARED, epoch=_SHARED
)
_PREPARATION_STREAM = 2**31 - 1  # It is folded into the examples' keys, which are the step's.
_RESIDENT_SHARE = 0.25  # Of a device's memory: the most that examples may take.


class StopRequests(NamedTuple):
    """What a host asks for. Requests are summed over all devices, so that all hosts act at the same step."""

    save: bool
    stop: bool


@functools.partial(jax.jit, static_argnums=0)
def initial_state(step: Step, params: PyTree) -> Any:
    """Returns a step's first state in buffers of its own, since the loop donates them."""
    return step.init(jax.tree.map(jnp.copy, params))


def keep_on_devices(feed: Feed, devices: Devices) -> tuple[Feed, Arrays]:
    """Returns a feed of row numbers and the examples to keep on the devices, or this feed and none.

    A host takes longer to gather and send a batch than a GPU takes to learn from it. The result is the same.
    """
    if not all(isinstance(array, np.ndarray) for array in feed.examples.values()):
        return feed, {}  # They are made a batch at a time, as from a sparse matrix.
    if sum(array.nbytes for array in feed.examples.values()) > _room_for_examples(devices):
        return feed, {}
    count = len(next(iter(feed.examples.values())))
    row_numbers = {"row": np.arange(count, dtype=np.int32)}
    return dataclasses.replace(feed, examples=row_numbers), dict(feed.examples)


def _room_for_examples(devices: Devices) -> float:
    """Returns bytes. A CPU states no limit, and gets none: its examples stay in their files."""
    if len(devices[own_part(devices)]) < len(devices):
        return 0  # Hosts must cut their chunks alike, and their GPUs may differ.
    return _RESIDENT_SHARE * min((device.memory_stats() or {}).get("bytes_limit", 0) for device in devices)


@functools.lru_cache(maxsize=32)
def compile_chunk(step: Step, many_steps: bool, devices: Devices) -> Callable:
    """Returns what runs a `Chunk` of steps, and gives the state, each step's loss and the summed requests."""

    def run_chunk(
        state: Any,
        frozen: PyTree,
        key: PRNGKeyArray,
        chunk: Chunk,
        resident: Arrays,
        requests: Bool[Array, " request"],
    ) -> tuple[Any, Float[Array, " step"], Int[Array, " request"]]:
        batch_at = _batches(key, chunk, resident)

        def run_step(index: Any, carry: tuple[Any, Array]) -> tuple[Any, Array]:
            state, losses = carry
            state, loss = step(state, batch_at(index), frozen)
            return state, losses.at[index].set(loss)

        carry = state, jnp.zeros(len(chunk.weight))
        state, losses = _over_steps(chunk, many_steps, run_step, carry)
        return state, losses, jax.lax.psum(requests, AXIS)

    in_axes = _SHARED, _SHARED, _SHARED, _CHUNK_AXES, _SHARED, _BY_DEVICE
    return jax.pmap(run_chunk, AXIS, in_axes=in_axes, out_axes=None, devices=devices, donate_argnums=0)


@functools.lru_cache(maxsize=32)
def compile_preparation(prepare: Preparation, many_steps: bool, devices: Devices) -> Callable:
    """Returns what gives a `Chunk`'s examples once each of its batches has gone through `prepare`."""

    def prepare_chunk(key: PRNGKeyArray, chunk: Chunk, resident: Arrays) -> dict[str, Array]:
        batch_at = _batches(key, chunk, resident)

        def prepare_batch(index: Any, prepared: dict[str, Array]) -> dict[str, Array]:
            batch = batch_at(index)
            keys = jax.vmap(jax.random.fold_in, in_axes=(0, None))(batch.keys, _PREPARATION_STREAM)
            examples = prepare(keys, batch.examples)
            return {name: array.at[index].set(examples[name]) for name, array in prepared.items()}

        first = batch_at(0)
        shapes = jax.eval_shape(prepare, first.keys, first.examples)
        empty = {name: jnp.zeros((len(chunk.weight), *one.shape), one.dtype) for name, one in shapes.items()}
        return _over_steps(chunk, many_steps, prepare_batch, empty)

    return jax.pmap(prepare_chunk, AXIS, in_axes=(_SHARED, _CHUNK_AXES, _SHARED), devices=devices)


def _over_steps(chunk: Chunk, many_steps: bool, body: Callable, carry: PyTree) -> PyTree:
    """Runs `body(index, carry)` for each step. One alone gets no loop, which would slow CPU convolutions."""
    return jax.lax.fori_loop(0, chunk.steps, body, carry) if many_steps else body(0, carry)


def _batches(key: PRNGKeyArray, chunk: Chunk, resident: Arrays) -> Callable[[Any], Batch]:
    """Returns what gives this device's batch at a step of the chunk, which holds rows of any `resident`."""
    length, size = chunk.weight.shape
    # A key comes from the step and the example's place in the whole batch, whatever device it is on.
    places = jax.lax.axis_index(AXIS) * size + jnp.arange(size)
    fold_in = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
    step_keys = fold_in(key, chunk.first_step + jnp.arange(length))
    example_keys = jax.vmap(fold_in, in_axes=(0, None))(step_keys, places)

    def batch_at(index: Any) -> Batch:
        examples: dict[str, Any] = {name: array[index] for name, array in chunk.examples.items()}
        if resident:
            examples = {name: array[examples["row"]] for name, array in resident.items()}
        return Batch(
            examples=examples,
            keys=example_keys[index],
            shared_key=step_keys[index],
            weight=jnp.asarray(chunk.weight)[index],
            rate=jnp.asarray(chunk.rates)[index],
            epoch=jnp.asarray(chunk.epoch),
        )

    return batch_at
