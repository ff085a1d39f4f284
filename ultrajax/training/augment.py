"""Random changes to one frame in [0, 1], made on the device. Callers `vmap` them."""

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Float, PRNGKeyArray

Frame = Float[Array, "height width"]
Points = Float[Array, "point 2"]


def warp(key: PRNGKeyArray, frame: Frame, points: Points, strength: float | Array) -> tuple[Frame, Points]:
    """Another probe placement and another anatomy: an affine map with a gentle bend."""
    height, width = frame.shape
    centre = jnp.array([width - 1, height - 1]) / 2
    draws = strength * jax.random.triangular(key, -1.0, 0.0, 1.0, (18,))
    angle, zoom, aspect, shear = draws[:4] * jnp.array([0.45, 0.4, 0.18, 0.15])
    shift, bend = draws[4:6] * jnp.array([0.2, 0.16]), 0.045 * draws[6:].reshape(2, 6)
    turn = jnp.array([[jnp.cos(angle), -jnp.sin(angle)], [jnp.sin(angle), jnp.cos(angle)]])
    linear = jnp.exp(zoom) * turn @ jnp.array([[jnp.exp(aspect), shear], [0, jnp.exp(-aspect)]])

    def bent(x: Array, y: Array) -> tuple[Array, Array]:
        waves = jnp.sin(6 * x), jnp.cos(6 * x), jnp.sin(6 * y), jnp.cos(6 * y)
        terms = *waves, waves[0] * waves[2], waves[1] * waves[3]
        dx, dy = (sum(c * term for c, term in zip(row, terms, strict=True)) for row in bend)
        return shift[0] + dx, shift[1] + dy

    x = (jnp.arange(width)[None] - centre[0]) / height
    y = (jnp.arange(height)[:, None] - centre[1]) / height
    dx, dy = bent(x, y)
    column, row = (linear @ jnp.stack([x + dx, y + dy]).reshape(2, -1)) * height + centre[:, None]
    warped = map_coordinates(frame, [row, column], order=1).reshape(frame.shape)

    # Pixels are pulled through the map, so points need its inverse: a contraction, found by iterating.
    target = jnp.linalg.inv(linear) @ (points - centre).T / height
    moved = jax.lax.fori_loop(0, 6, lambda _, moved: target - jnp.stack(bent(*moved)), target)
    return warped, moved.T * height + centre


def relight(key: PRNGKeyArray, frame: Frame, strength: float) -> Frame:
    """Another scanner: sharpness, uneven gain, speckle, gamma and a threshold that hides weak echoes."""
    draw_key, gain_key, speckle_key = jax.random.split(key, 3)
    sharpness, speckle, gamma, cut, floor = jax.random.uniform(draw_key, (5,))
    inside = frame > 0
    frame = frame + strength * (2 * sharpness - 0.8) * (frame - _blur(frame))
    gain = 0.3 * _smooth_noise(gain_key, frame.shape, (4, 7))
    grain = (
        0.2 * speckle * _smooth_noise(speckle_key, frame.shape, (frame.shape[0] // 2, frame.shape[1] // 3))
    )
    frame = jnp.clip(frame * jnp.exp(strength * (gain + grain)), 1e-6, 1)
    frame = frame ** jnp.exp(strength * (gamma - 0.45))
    cut = strength * jnp.maximum(2.1 * cut - 1.0, 0) * frame.sum() / (inside.sum() + 1)
    return inside * (jnp.maximum(frame - cut, 0) + floor * jnp.minimum(cut, 0.15))


def remove_tongue(key: PRNGKeyArray, frame: Frame) -> Frame:
    """What a probe shows off the chin: noise of any grain, and perhaps the echoes nearest to it."""
    draw_key, fine_key, coarse_key = jax.random.split(key, 3)
    level, spread, grain, reach, fill, fade = jax.random.uniform(draw_key, (6,))
    height, width = frame.shape
    fine = jax.random.normal(fine_key, frame.shape)
    coarse = _smooth_noise(coarse_key, frame.shape, (height // 2, width // 4))
    nearness = jnp.linspace(0, 1, height)[:, None]
    noise = 0.6 * level**2 * (1 + 0.6 * spread * (grain * fine + (1 - grain) * coarse))
    noise = noise * ((frame > 0) | (fill > 0.7)) * nearness ** jnp.maximum(4 * fade - 2, 0)
    return jnp.clip(noise + frame * jax.nn.sigmoid(40 * (nearness - 0.78 - 0.4 * reach)), 0, 1)


def rotate(key: PRNGKeyArray, frame: Frame, radians: float) -> Frame:
    """Turns the array about its centre, by at most this much. Edges are drawn out into the corners."""
    angle = jax.random.uniform(key, minval=-radians, maxval=radians)
    middle_row, middle_column = ((side - 1) / 2 for side in frame.shape)
    y, x = jnp.arange(frame.shape[0])[:, None] - middle_row, jnp.arange(frame.shape[1]) - middle_column
    cos, sin = jnp.cos(angle), jnp.sin(angle)
    sources = [middle_row + cos * y + sin * x, middle_column - sin * y + cos * x]
    return map_coordinates(frame, sources, order=1, mode="nearest")


def turn_probe(key: PRNGKeyArray, frame: Frame, scanlines: float | Array) -> Frame:
    """Shifts raw scanlines (the rows) by at most this many, as turning the probe about its apex does."""
    rows = jnp.arange(len(frame))
    sources = (rows + jax.random.uniform(key, minval=-scanlines, maxval=scanlines)).clip(0, len(frame) - 1)
    return jnp.maximum(1 - jnp.abs(sources[:, None] - rows), 0) @ frame


def add_noise(key: PRNGKeyArray, frame: Frame, deviation: float) -> Frame:
    """Gaussian noise of at most this deviation."""
    level_key, noise_key = jax.random.split(key)
    return frame + jax.random.uniform(level_key, maxval=deviation) * jax.random.normal(noise_key, frame.shape)


def _smooth_noise(key: PRNGKeyArray, shape: tuple[int, ...], grid: tuple[int, int]) -> Frame:
    return jax.image.resize(jax.random.normal(key, grid), shape, "linear")


def _blur(frame: Frame) -> Frame:
    padded = jnp.pad(frame, 1)
    return (padded[2:, 1:-1] + padded[:-2, 1:-1] + padded[1:-1, 2:] + padded[1:-1, :-2] + frame) / 5
