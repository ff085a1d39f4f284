"""Cuts examples into chunks of steps, laid out for `pmap`."""

import collections
import contextlib
import dataclasses
import functools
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
_CHUNK_STEPS = 1024  # Saving and stopping wait for the end of a chunk.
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
        """The last of them may have a short batch."""
        return math.ceil(len(self.rows) / self.schedule.batch_size)

    @property
    def steps(self) -> int:
        """Those of the whole stage."""
        return self.schedule.epochs * self.steps_per_epoch

    def chunks(self, start: int) -> Iterator[Chunk]:
        """Yields the chunks from this step to the stage's end."""
        per_epoch = self.steps_per_epoch
        for epoch in range(start // per_epoch, self.schedule.epochs):
            order = np.random.default_rng([self.seed, epoch]).permutation(self.rows)
            for first in range(max(start - epoch * per_epoch, 0), per_epoch, self._chunk_length):
                rows = order[first * self._batch_size : (first + self._chunk_length) * self._batch_size]
                yield self._chunk(rows, epoch, epoch * per_epoch + first)

    @property
    def _batch_size(self) -> int:
        return min(self.schedule.batch_size, len(self.rows))

    @functools.cached_property
    def _chunk_length(self) -> int:
        if not self.many_steps:
            return 1
        step_bytes = self._batch_size * sum(array[0].nbytes for array in self.examples.values())
        # An epoch is rounded up to a power of two, so that data sets of similar size share compiled code.
        whole_epoch = 1 << (self.steps_per_epoch - 1).bit_length()
        return min(whole_epoch, max(_CHUNK_BYTES // step_bytes, 1), _CHUNK_STEPS)

    def _chunk(self, rows: np.ndarray, epoch: int, first_step: int) -> Chunk:
        # The grid has a row for each step, and -1 wherever it is padded.
        padding = self._chunk_length * self._batch_size - len(rows)
        grid = np.pad(rows, (0, padding), constant_values=-1).reshape(self._chunk_length, -1)
        grid = np.pad(grid, ((0, 0), (0, -self._batch_size % self.devices)), constant_values=-1)
        is_real = grid >= 0
        weight = is_real / np.maximum(is_real.sum(1, keepdims=True), 1)
        own_rows = self._by_device(np.where(is_real, grid, rows[0]))
        return Chunk(
            examples={name: array[own_rows] for name, array in self.examples.items()},
            weight=self._by_device(weight).astype(np.float32),
            rates=self._rates(first_step + np.arange(self._chunk_length)).astype(np.float32),
            first_step=first_step,
            steps=math.ceil(len(rows) / self._batch_size),
            epoch=epoch,
        )

    def _by_device(self, grid: np.ndarray) -> np.ndarray:
        """Takes `[step, example]` to this host's part of `[device, step, example]`."""
        return grid.reshape(len(grid), self.devices, -1).swapaxes(0, 1)[self.own]

    def _rates(self, steps: np.ndarray) -> np.ndarray:
        corners = (0, 1, 0) if self.schedule.anneal else (1, 1, 1)
        return self.schedule.rate * np.interp((steps + 0.5) / self.steps, (0, _WARM_UP, 1), corners)
