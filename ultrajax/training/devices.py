"""The devices and hosts that work is spread over."""

import contextlib
import itertools
import os
from collections.abc import Sequence

import jax
import numpy as np
from jax.experimental import multihost_utils
from jaxtyping import PyTree

from ultrajax.errors import InputError

AXIS = "devices"
_MOST_CPU_DEVICES = 8  # Each holds a copy of the model and its optimizer.

Devices = tuple[jax.Device, ...]


def split_cpu() -> None:
    """Makes each core a device: our networks' operations are too small for cores to share well.

    It is for commands, and yields to a user's own setting and to a JAX that is already running.
    """
    import joblib  # It knows the limits of a container or a job, and is slow to import.

    if jax.config.values["jax_num_cpu_devices"] < 0 and "XLA_FLAGS" not in os.environ:
        with contextlib.suppress(RuntimeError):
            jax.config.update("jax_num_cpu_devices", min(joblib.cpu_count(), _MOST_CPU_DEVICES))


def first_devices(count: int | None = None) -> Devices:
    """This many of each host's, in the order of the hosts. By default, all."""
    if count and count > (found := jax.local_device_count()):
        raise InputError(f"{count} devices were asked for, but JAX finds {found}. Lower --devices.")
    by_host = (jax.local_devices(host)[:count] for host in range(jax.process_count()))
    return tuple(itertools.chain.from_iterable(by_host))


def own_part(devices: Sequence[jax.Device]) -> slice:
    """Where this host's are among `devices`."""
    own = [index for index, device in enumerate(devices) if device.process_index == jax.process_index()]
    return slice(own[0], own[-1] + 1)


def replicate(tree: PyTree, devices: Sequence[jax.Device]) -> PyTree:
    """Copies arrays to each of this host's devices once, so that `pmap` does not at every call."""
    mesh = jax.sharding.Mesh(np.array(devices[own_part(devices)]), (AXIS,))
    return jax.device_put(tree, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec()))


def is_first_host() -> bool:
    """The first host writes all that Orbax does not."""
    return jax.process_index() == 0


def wait_for_all_hosts(occasion: str) -> None:
    if jax.process_count() > 1:
        multihost_utils.sync_global_devices(occasion)
