"""The devices and hosts that work is spread over."""

import contextlib
import contextvars
import itertools
from collections.abc import Iterator, Sequence

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import PyTree

from ultrajax.errors import InputError

AXIS = "devices"

Devices = tuple[jax.Device, ...]

_DEFAULT_COUNT: contextvars.ContextVar[int | None] = contextvars.ContextVar("devices", default=None)


def first_devices(count: int | None = None) -> Devices:
    """Returns this many of each host's devices, in the order of the hosts.

    By default it returns all, or as many as `using_devices` has chosen.
    """
    count = count or _DEFAULT_COUNT.get()
    found = jax.local_device_count()
    if count and count > found:
        raise InputError(f"{count} devices were asked for, but JAX finds {found}. Lower --devices.")
    by_host = (jax.local_devices(host)[:count] for host in range(jax.process_count()))
    return tuple(itertools.chain.from_iterable(by_host))


@contextlib.contextmanager
def using_devices(count: int | None) -> Iterator[None]:
    """Keeps each `Trainer` and `Predictor` that is made inside it to this many of each host's devices."""
    token = _DEFAULT_COUNT.set(count)
    try:
        yield
    finally:
        _DEFAULT_COUNT.reset(token)


def own_part(devices: Sequence[jax.Device]) -> slice:
    """Returns where this host's are among `devices`."""
    own = [index for index, device in enumerate(devices) if device.process_index == jax.process_index()]
    return slice(own[0], own[-1] + 1)


def replicate(tree: PyTree, devices: Sequence[jax.Device]) -> PyTree:
    """Copies arrays to each of this host's devices once, so that `pmap` does not at every call."""
    mesh = jax.sharding.Mesh(np.array(devices[own_part(devices)]), (AXIS,))
    return jax.device_put(tree, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec()))


def is_first_host() -> bool:
    """Says whether this is the first host, which writes all that Orbax does not."""
    return jax.process_index() == 0


def wait_for_all_hosts(occasion: str) -> None:
    """Returns once every host has called it with these words."""
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(occasion)
