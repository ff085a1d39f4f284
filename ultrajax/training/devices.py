"""The devices that work is spread over."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import PyTree

from ultrajax.errors import InputError

AXIS = "devices"


def first_devices(count: int | None) -> tuple[jax.Device, ...]:
    """By default, all."""
    devices = jax.local_devices()
    if count and count > len(devices):
        raise InputError(f"{count} devices were asked for, but JAX finds {len(devices)}. Lower --devices.")
    return tuple(devices[:count])


def replicate(tree: PyTree, devices: Sequence[jax.Device]) -> PyTree:
    """Copies arrays to each device once, so that `pmap` does not at every call."""
    mesh = jax.sharding.Mesh(np.array(devices), (AXIS,))
    return jax.device_put(tree, jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec()))
