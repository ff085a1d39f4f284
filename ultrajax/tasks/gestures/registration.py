"""Undoes another placement of the probe, or another size of tongue, with no labels.

A recording is turned, zoomed and shifted until its frames are most like those that the model learned from.
Each frame may match a different one, so a recording of one vowel is not pulled toward the average tongue.
"""

import itertools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Complex, Float

from ultrajax.tasks.familiarity import Frames, Patterns, likeness

# How a recording lies beside the training data: the log of its zoom and its turn in radians, clockwise about
# the probe, and then its shift in x and y, in halves of the canvas's height.
Pose = Float[np.ndarray | Array, "4"]

AS_IT_LIES = np.zeros(4, np.float32)

_STARTS = np.float32(
    list(itertools.product(np.linspace(-0.24, 0.24, 5), np.linspace(-0.24, 0.24, 7), [0], [0]))
)
_STEPS = 25
_RATE = 0.02
_RELUCTANCE = 0.2  # The likeness that a pose must gain, for each unit of its squared size.


@jax.jit
def find_pose(exemplars: Patterns, frames: Frames) -> Pose:
    """Returns the pose of these frames: the best of a coarse grid, refined by its gradient."""
    optimizer = optax.adam(optax.linear_schedule(_RATE, 0, _STEPS), b1=0.5)

    def cost(pose: Pose) -> Array:
        return _RELUCTANCE * jnp.square(pose).sum() - likeness(exemplars, restored(pose, frames)).mean()

    def refine(_: int, state: tuple[Any, optax.OptState]) -> tuple[Any, optax.OptState]:
        pose, opt_state = state
        step, opt_state = optimizer.update(jax.grad(cost)(pose), opt_state)
        return pose + step, opt_state

    start = jnp.asarray(_STARTS)[jax.lax.map(cost, _STARTS).argmin()]
    pose, _ = jax.lax.fori_loop(0, _STEPS, refine, (start, optimizer.init(start)))
    return pose


@jax.jit
def restored(pose: Pose, frames: Frames) -> Float[Array, "frame height width"]:
    """Returns the frames as they would lie in the training data."""
    y, x = np.indices(frames.shape[1:])
    factor, offset = _similarity(pose, frames.shape[1:])
    source = factor * (x + 1j * y) + offset
    moved = jax.vmap(lambda frame: map_coordinates(frame, [source.imag, source.real], order=1))(frames)
    return jax.lax.optimization_barrier(moved)  # As in `augment.warp`.


def restored_points(pose: Pose, points: Float[Array, "... 2"], shape: tuple[int, ...]) -> Array:
    """Returns where points of a canvas of `shape` lie once it is `restored`."""
    factor, offset = _similarity(pose, shape)
    places = (points[..., 0] + 1j * points[..., 1] - offset) / factor
    return jnp.stack([places.real, places.imag], -1)


def best_likeness(exemplars: Patterns, frames: Frames) -> Float[Array, " frame"]:
    """Returns the likeness of each frame, once they are all restored."""
    return likeness(exemplars, restored(find_pose(exemplars, frames), frames))


def _similarity(pose: Pose, shape: tuple[int, ...]) -> tuple[Complex[Array, ""], Complex[Array, ""]]:
    """Returns the map `factor * z + offset` from a restored canvas to the recording's, with z = x + iy."""
    height, width = shape
    log_zoom, turn, shift_x, shift_y = jnp.asarray(pose)
    probe = (width - 1) / 2 + 1j * height
    factor = jnp.exp(log_zoom + 1j * turn)
    return factor, probe * (1 - factor) + (shift_x + 1j * shift_y) * height / 2
