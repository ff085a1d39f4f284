"""Runs a network over a stream of frames, on all devices, in batches of one size."""

import collections
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator

import jax
import numpy as np
from jaxtyping import PyTree

from ultrajax.training.devices import Devices, first_devices, own_part, replicate

_ACCELERATOR_BATCH = 256
_LEAST_SHARE = 8  # Of a batch, for each core that is a device.
_IN_FLIGHT = 8  # Batches being computed while the next is decoded.


class Predictor:
    """Applies `function(config, arrays, batch)`. No length of stream compiles it again."""

    def __init__(
        self, function: Callable, config: Hashable, arrays: PyTree, batch: int = 16, devices: Devices = ()
    ) -> None:
        """`batch` is for a CPU: small enough to stay in cache, and to waste little on a short clip.

        Of `devices`, this host's are used. By default they are all.
        """
        devices = devices or first_devices()
        self._devices = devices[own_part(devices)]
        share = max(batch // len(self._devices), min(batch, _LEAST_SHARE))
        self._size = share if self._devices[0].platform == "cpu" else _ACCELERATOR_BATCH
        self._function, self._arrays = (
            _compile(function, config, self._devices),
            replicate(arrays, self._devices),
        )

    def __call__(self, inputs: Iterable[np.ndarray]) -> PyTree:
        """The function's outputs as NumPy arrays, with one row per input."""
        return jax.tree.map(lambda *parts: np.concatenate(parts), *self.batches(inputs))

    def batches(self, inputs: Iterable[np.ndarray]) -> Iterator[PyTree]:
        pending: collections.deque = collections.deque()
        inputs, size = iter(inputs), self._size * len(self._devices)
        while batch := list(itertools.islice(inputs, size)):
            padded = np.stack(batch + batch[:1] * (size - len(batch)))
            outputs = self._function(self._arrays, padded.reshape(-1, self._size, *padded.shape[1:]))
            pending.append((outputs, len(batch)))
            if len(pending) > _IN_FLIGHT:
                yield _fetch(*pending.popleft())
        yield from itertools.starmap(_fetch, pending)


@functools.lru_cache(maxsize=16)
def _compile(function: Callable, config: Hashable, devices: Devices) -> Callable:
    return jax.pmap(functools.partial(function, config), in_axes=(None, 0), devices=devices)


def _fetch(outputs: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda array: np.concatenate(np.asarray(array))[:count], outputs)
