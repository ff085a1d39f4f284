"""Random changes to one frame in [0, 1], made on the device. Callers `vmap` them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Float, PRNGKeyArray

Frame = Float[Array, "height width"]
Points = Float[Array, "point 2"]

# The most that `warp` does at strength 1. Lengths are in heights of the frame.
_MOST_ANGLE = 0.45  # In radians.
_MOST_LOG_ZOOM = 0.4
_MOST_LOG_ASPECT = 0.18
_MOST_SHEAR = 0.15
_MOST_SHIFT = (0.2, 0.16)  # In x and in y.
_MOST_BEND = 0.045  # The amplitude of each wave.

_INVERSE_ITERATIONS = 6


def warp(key: PRNGKeyArray, frame: Frame, points: Points, strength: float | Array) -> tuple[Frame, Points]:
    """Imitates another placement of the probe and another anatomy, by an affine map with a gentle bend.

    Args:
        key: A random key.
        frame: The picture.
        points: Its landmarks, as x and y in pixels.
        strength: Scales every change. At 0 there is none.

    Returns:
        The warped frame, which is black where it has no source, and the points where they now lie.
    """
    change = _Warp.draw(key, frame.shape, strength)
    height, width = frame.shape
    source_column, source_row = change.source_of(jnp.arange(width)[None], jnp.arange(height)[:, None])
    warped = map_coordinates(frame, [source_row, source_column], order=1)
    # Without the barrier, XLA warps again for each later use of a pixel, which costs a CPU ten times as much.
    return jax.lax.optimization_barrier(warped), change.moved(points)


def unwarp(key: PRNGKeyArray, shape: tuple[int, ...], points: Points, strength: float | Array) -> Points:
    """Takes points of a frame that `warp` made with this key and strength back to where they came from."""
    return jnp.stack(_Warp.draw(key, shape, strength).source_of(*points.T), -1)


class _Warp(NamedTuple):
    """Pulls each pixel from its source. Places are measured from the centre, in heights of the frame.

    Its sums are written out, since a GPU's matrix products keep too few digits for places.
    """

    linear: Float[Array, "2 2"]
    shift: Float[Array, "2"]
    bend: Float[Array, "2 6"]
    centre: Float[Array, "2"]
    height: int

    @classmethod
    def draw(cls, key: PRNGKeyArray, shape: tuple[int, ...], strength: float | Array) -> "_Warp":
        height, width = shape
        draws = strength * jax.random.triangular(key, left=-1.0, mode=0.0, right=1.0, shape=(18,))
        return cls(
            linear=_linear_map(draws[:4]),
            shift=draws[4:6] * jnp.array(_MOST_SHIFT),
            bend=_MOST_BEND * draws[6:].reshape(2, 6),
            centre=jnp.array([width - 1, height - 1]) / 2,
            height=height,
        )

    def source_of(self, column: Array, row: Array) -> tuple[Array, Array]:
        """Returns the column and row that these pixels of the warped frame are taken from."""
        x = (column - self.centre[0]) / self.height
        y = (row - self.centre[1]) / self.height
        dx, dy = _displacement(x, y, self.shift, self.bend)
        (a, b), (c, d) = self.linear * self.height
        return a * (x + dx) + b * (y + dy) + self.centre[0], c * (x + dx) + d * (y + dy) + self.centre[1]

    def moved(self, points: Points) -> Points:
        """Inverts `source_of`. The displacement is a contraction, so iterating finds the inverse."""
        x, y = (points - self.centre).T / self.height
        (a, b), (c, d) = self.linear
        target = jnp.stack([d * x - b * y, a * y - c * x]) / (a * d - b * c)

        def refine(_: Array, guess: Float[Array, "2 point"]) -> Float[Array, "2 point"]:
            return target - jnp.stack(_displacement(guess[0], guess[1], self.shift, self.bend))

        return jax.lax.fori_loop(0, _INVERSE_ITERATIONS, refine, target).T * self.height + self.centre


def relight(key: PRNGKeyArray, frame: Frame, strength: float) -> Frame:
    """Imitates another scanner: sharpness, uneven gain, speckle, gamma and a threshold on weak echoes.

    `strength` scales every change. Black pixels count as outside the sector, and stay black.
    """
    draw_key, gain_key, speckle_key = jax.random.split(key, 3)
    sharpness, speckle, gamma, cut, floor = jax.random.uniform(draw_key, (5,))
    height, width = frame.shape
    is_inside = frame > 0

    frame = frame + strength * (2 * sharpness - 0.8) * (frame - blur(frame))
    log_gain = 0.3 * smooth_noise(gain_key, frame.shape, grid=(4, 7))
    log_speckle = 0.2 * speckle * smooth_noise(speckle_key, frame.shape, grid=(height // 2, width // 3))
    frame = jnp.clip(frame * jnp.exp(strength * (log_gain + log_speckle)), 1e-6, 1)
    frame = frame ** jnp.exp(strength * (gamma - 0.45))

    # About half of the frames get a threshold, in proportion to their mean brightness.
    relative_threshold = strength * jnp.maximum(2.1 * cut - 1.0, 0)
    threshold = relative_threshold * frame.sum() / (is_inside.sum() + 1)
    black_level = floor * jnp.minimum(threshold, 0.15)
    return jnp.where(is_inside, jnp.maximum(frame - threshold, 0) + black_level, 0)


def remove_tongue(key: PRNGKeyArray, frame: Frame) -> Frame:
    """Imitates a probe that is off the chin: noise of any grain, and perhaps the echoes nearest to it."""
    draw_key, fine_key, coarse_key = jax.random.split(key, 3)
    level, spread, grain, reach, fill, fade = jax.random.uniform(draw_key, (6,))
    height, width = frame.shape
    nearness = jnp.linspace(0, 1, height)[:, None]  # To the probe, which is below the frame.

    fine = jax.random.normal(fine_key, frame.shape)
    coarse = smooth_noise(coarse_key, frame.shape, grid=(height // 2, width // 4))
    texture = grain * fine + (1 - grain) * coarse
    noise = 0.6 * level**2 * (1 + 0.6 * spread * texture)
    has_noise = (frame > 0) | (fill > 0.7)  # Sometimes it covers the whole frame, and not just the sector.
    fading = nearness ** jnp.maximum(4 * fade - 2, 0) + jnp.maximum(1 - 5 * fade, 0) * (1 - nearness) ** 3
    noise = jnp.where(has_noise, noise, 0) * fading

    near_echoes = frame * jax.nn.sigmoid(40 * (nearness - 0.78 - 0.4 * reach))
    return jnp.clip(noise + near_echoes, 0, 1)


def rotate(key: PRNGKeyArray, frame: Frame, radians: float) -> Frame:
    """Turns the array about its centre, by at most `radians`. Edges are drawn out into the corners."""
    angle = jax.random.uniform(key, minval=-radians, maxval=radians)
    height, width = frame.shape
    middle_row = (height - 1) / 2
    middle_column = (width - 1) / 2
    y = jnp.arange(height)[:, None] - middle_row
    x = jnp.arange(width) - middle_column
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    source_row = middle_row + cos * y + sin * x
    source_column = middle_column - sin * y + cos * x
    return map_coordinates(frame, [source_row, source_column], order=1, mode="nearest")


def turn_probe(key: PRNGKeyArray, frame: Frame, scanlines: float | Array) -> Frame:
    """Shifts raw scanlines (the rows) by at most this many, as turning the probe about its apex does."""
    rows = jnp.arange(len(frame))
    shift = jax.random.uniform(key, minval=-scanlines, maxval=scanlines)
    source_rows = (rows + shift).clip(0, len(frame) - 1)
    linear_interpolation = jnp.maximum(1 - jnp.abs(source_rows[:, None] - rows), 0)
    return linear_interpolation @ frame


def add_noise(key: PRNGKeyArray, frame: Frame, deviation: float) -> Frame:
    """Adds Gaussian noise, whose standard deviation is drawn evenly from 0 to `deviation`."""
    level_key, noise_key = jax.random.split(key)
    level = jax.random.uniform(level_key, maxval=deviation)
    return frame + level * jax.random.normal(noise_key, frame.shape)


def _linear_map(draws: Float[Array, "4"]) -> Float[Array, "2 2"]:
    """Returns the matrix of a stretch, a shear, a turn and a zoom, from a draw for each."""
    limits = jnp.array([_MOST_ANGLE, _MOST_LOG_ZOOM, _MOST_LOG_ASPECT, _MOST_SHEAR])
    angle, log_zoom, log_aspect, shear = draws * limits
    turn = jnp.array([[jnp.cos(angle), -jnp.sin(angle)], [jnp.sin(angle), jnp.cos(angle)]])
    stretch = jnp.array([[jnp.exp(log_aspect), shear], [0, jnp.exp(-log_aspect)]])
    return jnp.exp(log_zoom) * turn @ stretch


def _displacement(
    x: Array, y: Array, shift: Float[Array, "2"], bend: Float[Array, "2 6"]
) -> tuple[Array, Array]:
    """Returns how far these places move in x and in y: by the shift, and by six waves on each axis."""
    sin_x, cos_x = jnp.sin(6 * x), jnp.cos(6 * x)
    sin_y, cos_y = jnp.sin(6 * y), jnp.cos(6 * y)
    waves = [sin_x, cos_x, sin_y, cos_y, sin_x * sin_y, cos_x * cos_y]
    bend_x = sum(amplitude * wave for amplitude, wave in zip(bend[0], waves, strict=True))
    bend_y = sum(amplitude * wave for amplitude, wave in zip(bend[1], waves, strict=True))
    return shift[0] + bend_x, shift[1] + bend_y


def smooth_noise(key: PRNGKeyArray, shape: tuple[int, ...], grid: tuple[int, int]) -> Frame:
    """Returns standard normal values on a coarse grid, interpolated to `shape`."""
    return jax.image.resize(jax.random.normal(key, grid), shape, "linear")


def blur(frame: Frame) -> Frame:
    """Averages each pixel with its four neighbours."""
    padded = jnp.pad(frame, 1)
    return (padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2] + frame) / 5
