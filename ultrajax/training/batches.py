"""Cuts examples into chunks of steps, laid out for `pmap`."""

import collections
import contextlib
import dataclasses
import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ultrajax.configs import Schedule
from ultrajax.io.output.atomic import writing

Arrays = Mapping[str, np.ndarray]  # Each has one row per example.

_CHUNK_BYTES = 16 << 20
_WARM_UP = 0.03  # The share of an annealed stage in which the rate rises.


def collect(examples: Iterable[Arrays], count: int) -> dict[str, np.ndarray]:
    """Stacks examples in temporary files, so that a corpus need not fit in memory."""
    with writing(Path(tempfile.gettempdir())), contextlib.ExitStack() as stack:
        files: dict[str, Any] = collections.defaultdict(lambda: stack.enter_context(tempfile.TemporaryFile()))
        for example in examples:
            for name, value in example.items():
                files[name].write(value.tobytes())
        return {
            name: np.asarray(np.memmap(files[name], value.dtype, "r", shape=(count, *value.shape)))
            for name, value in example.items()
        }


class Chunk(NamedTuple):
    """Steps of one epoch. All chunks have one shape; steps past `steps` are padding and never run."""

    examples: dict[str, np.ndarray]  # Each [device, step, example, ...].
    weight: Float[np.ndarray, "device step example"]
    rates: Float[np.ndarray, " step"]
    first_step: int
    steps: int
    epoch: int


@dataclasses.dataclass(frozen=True, eq=False)
class Feed:
    """The batches of a stage. A step's batch depends on the seed alone, not on devices or restarts."""

    examples: Arrays
    rows: Int[np.ndarray, " visit"]  # What an epoch visits; a row may be listed more than once.
    schedule: Schedule
    seed: int
    devices: int
    many_steps: bool
    own: slice = dataclasses.field(default_factory=lambda: slice(None))  # The devices that this host feeds.

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.rows) / self.schedule.batch_size)

    @property
    def steps(self) -> int:
        return self.schedule.epochs * self.steps_per_epoch

    def chunks(self, start: int) -> Iterator[Chunk]:
        per_epoch, batch_size = self.steps_per_epoch, min(self.schedule.batch_size, len(self.rows))
        step_bytes = batch_size * sum(array[0].nbytes for array in self.examples.values())
        # A power of two, so that data sets of similar size share compiled code.
        length = (
            min(1 << (per_epoch - 1).bit_length(), max(_CHUNK_BYTES // step_bytes, 1))
            if self.many_steps
            else 1
        )
        for epoch in range(start // per_epoch, self.schedule.epochs):
            order = np.random.default_rng([self.seed, epoch]).permutation(self.rows)
            for first in range(max(start - epoch * per_epoch, 0), per_epoch, length):
                rows = order[first * batch_size : (first + length) * batch_size]
                yield self._chunk(rows, (length, batch_size), epoch, epoch * per_epoch + first)

    def _chunk(self, rows: np.ndarray, shape: tuple[int, int], epoch: int, first_step: int) -> Chunk:
        length, batch_size = shape
        grid: np.ndarray = np.pad(rows, (0, length * batch_size - len(rows)), constant_values=-1).reshape(
            shape
        )
        grid = np.pad(grid, ((0, 0), (0, -batch_size % self.devices)), constant_values=-1)
        weight = (grid >= 0) / np.maximum((grid >= 0).sum(1, keepdims=True), 1)
        grid, weight = (a.reshape(length, self.devices, -1).swapaxes(0, 1)[self.own] for a in (grid, weight))
        grid = np.where(grid < 0, rows[0], grid)
        examples = {name: array[grid] for name, array in self.examples.items()}
        rates = self._rates(first_step + np.arange(length))
        steps = math.ceil(len(rows) / batch_size)
        return Chunk(examples, weight.astype(np.float32), rates.astype(np.float32), first_step, steps, epoch)

    def _rates(self, steps: np.ndarray) -> np.ndarray:
        corners = (0, 1, 0) if self.schedule.anneal else (1, 1, 1)
        return self.schedule.rate * np.interp((steps + 0.5) / self.steps, (0, _WARM_UP, 1), corners)
