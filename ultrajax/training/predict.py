"""Runs a network over a stream of frames, on all devices, in batches of one size."""

import collections
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator

import jax
import numpy as np
from jaxtyping import PyTree

from ultrajax.training.devices import replicate

_ACCELERATOR_BATCH = 256
_IN_FLIGHT = 2  # Batches being computed while the next is decoded.


class Predictor:
    """Applies `function(config, arrays, batch)`. No length of stream compiles it again."""

    def __init__(self, function: Callable, config: Hashable, arrays: PyTree, batch: int = 16) -> None:
        """`batch` is for a CPU: small enough to stay in cache, and to waste little on a short clip."""
        self._devices = jax.local_devices()
        self._size = batch if self._devices[0].platform == "cpu" else _ACCELERATOR_BATCH
        self._function, self._arrays = _compile(function, config), replicate(arrays, self._devices)

    def __call__(self, inputs: Iterable[np.ndarray]) -> PyTree:
        """The function's outputs as NumPy arrays, with one row per input."""
        return jax.tree.map(lambda *parts: np.concatenate(parts), *self._batches(iter(inputs)))

    def _batches(self, inputs: Iterator[np.ndarray]) -> Iterator[PyTree]:
        pending: collections.deque = collections.deque()
        size = self._size * len(self._devices)
        while batch := list(itertools.islice(inputs, size)):
            padded = np.stack(batch + batch[:1] * (size - len(batch)))
            outputs = self._function(self._arrays, padded.reshape(-1, self._size, *padded.shape[1:]))
            pending.append((outputs, len(batch)))
            if len(pending) > _IN_FLIGHT:
                yield _fetch(*pending.popleft())
        yield from itertools.starmap(_fetch, pending)


@functools.lru_cache(maxsize=16)
def _compile(function: Callable, config: Hashable) -> Callable:
    return jax.pmap(functools.partial(function, config), in_axes=(None, 0))


def _fetch(outputs: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda array: np.concatenate(np.asarray(array))[:count], outputs)
