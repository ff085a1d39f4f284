"""Runs a network over a stream of frames, on all devices, in batches of one size."""

import collections
import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator

import jax
import numpy as np
from jaxtyping import PyTree

from ultrajax.training.devices import Devices, first_devices, own_part, replicate

_ACCELERATOR_FACTOR = 16  # A GPU's batch is this many times a CPU's.
_LEAST_SHARE = 8  # Of a batch, for each core that is a device.
_IN_FLIGHT = 8  # Batches being computed while the next is decoded.


class Predictor:
    """Runs a network over a stream of inputs, on all devices. No length of stream compiles it again.

    Args:
        function: `function(config, arrays, batch)` gives a pytree of arrays `[batch, ...]`.
        config: Anything hashable that the function needs at compile time, such as a linen module.
        arrays: The network's parameters.
        batch: The batch size on a CPU: small enough to stay in cache, and to waste little on a short clip.
            Each GPU takes 16 times as many.
        devices: Of these, this host's are used. By default they are all.

    Example:
        >>> import flax.linen as nn, numpy as np
        >>> from ultrajax import training
        >>> params = {"params": {"kernel": np.float32([[2]]), "bias": np.float32([1])}}
        >>> predict = training.Predictor(nn.Dense.apply, nn.Dense(1), params)
        >>> predict(np.float32([[0], [1], [2]])).ravel().tolist()
        [1.0, 3.0, 5.0]
    """

    def __init__(
        self, function: Callable, config: Hashable, arrays: PyTree, batch: int = 16, devices: Devices = ()
    ) -> None:
        devices = devices or first_devices()
        self._devices = devices[own_part(devices)]
        if self._devices[0].platform == "cpu":
            self._share = max(batch // len(self._devices), min(batch, _LEAST_SHARE))
        else:
            self._share = _ACCELERATOR_FACTOR * batch
        self._function = _compile(function, config, self._devices)
        self._arrays = replicate(arrays, self._devices)

    def __call__(self, inputs: Iterable[PyTree]) -> PyTree:
        """Returns the function's outputs as NumPy arrays, with a row for each input: an array or a pytree."""
        return jax.tree.map(lambda *parts: np.concatenate(parts), *self.batches(inputs))

    def batches(self, inputs: Iterable[PyTree]) -> Iterator[PyTree]:
        """Yields the outputs a batch at a time, for a stream whose outputs would not fit in memory."""
        size = self._share * len(self._devices)
        stream = iter(inputs)
        pending: collections.deque = collections.deque()
        while batch := list(itertools.islice(stream, size)):
            padded = batch + batch[:1] * (size - len(batch))
            outputs = self._function(self._arrays, jax.tree.map(self._by_device, *padded))
            jax.copy_to_host_async(outputs)  # Otherwise each array would wait for a GPU in its turn.
            pending.append((outputs, len(batch)))
            if len(pending) > _IN_FLIGHT:
                yield _fetch(*pending.popleft())
        yield from itertools.starmap(_fetch, pending)

    def _by_device(self, *rows: np.ndarray) -> np.ndarray:
        return np.stack(rows).reshape(-1, self._share, *np.shape(rows[0]))


@functools.lru_cache(maxsize=16)
def _compile(function: Callable, config: Hashable, devices: Devices) -> Callable:
    return jax.pmap(functools.partial(function, config), in_axes=(None, 0), devices=devices)


def _fetch(outputs: PyTree, count: int) -> PyTree:
    return jax.tree.map(lambda array: np.concatenate(np.asarray(array))[:count], outputs)
