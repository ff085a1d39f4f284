"""Random faults of real scans, made on the device in one frame in [0, 1]. Callers `vmap` them.

Black pixels count as outside the sector.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ultrajax.training.augment import Frame, Points, blur, smooth_noise

_BLOCK = 4  # A codec's block of 8 pixels, on a canvas of half the frame's size.


def widen(key: PRNGKeyArray, frame: Frame) -> Frame:
    """Imitates a wider, convex probe: tissue is added round the scan, so that its outline tells nothing."""
    sector_key, gain_key = jax.random.split(key)
    height, width = frame.shape
    # The middle of a scan is as a rule the tongue's body, whose texture is this scanner's own.
    patch = frame[height // 2 - height // 8 : height // 2 + height // 4, width * 3 // 8 : width * 5 // 8]
    texture = jnp.pad(patch, ((0, height - patch.shape[0]), (0, width - patch.shape[1])), "symmetric")
    gain = jnp.exp(0.4 * smooth_noise(gain_key, frame.shape, grid=(4, 7)))
    tissue = gain * _local_mean(frame, 16) * texture / (_local_mean(texture, 16) + 0.01)

    own_share = blur(blur(blur(jnp.float32(frame > 0)))) ** 4  # It hides the dim edge of the old sector.
    filled = own_share * frame + (1 - own_share) * jnp.clip(tissue, 0.004, 1)
    return jnp.where(_random_sector(sector_key, frame.shape), filled, frame)


def hide_surface(key: PRNGKeyArray, frame: Frame, points: Points) -> Frame:
    """Imitates a surface that returns no echo, round one of these points. A missing point hides nothing."""
    point_key, draw_key = jax.random.split(key)
    x, y = jnp.nan_to_num(jax.random.choice(point_key, points), nan=-1000.0)
    size, level = jax.random.uniform(draw_key, (2,))
    height, width = frame.shape
    radius = height * (0.06 + 0.14 * size)
    squared = jnp.square(jnp.arange(width) - x) + jnp.square(jnp.arange(height)[:, None] - y)
    hidden_share = jnp.exp(-jnp.square(squared / radius**2))
    without_ridges = frame * _local_mean(frame, 12) / (_local_mean(frame, 2) + 0.01)
    dimmed = jnp.minimum(frame, (0.4 + 0.6 * level) * without_ridges)
    return hidden_share * dimmed + (1 - hidden_share) * frame


def darken(key: PRNGKeyArray, frame: Frame) -> Frame:
    """Imitates a low gain, at which only the strongest echoes rise above a flat grey."""
    cut, gain, floor = jax.random.uniform(key, (3,))
    is_inside = frame > 0
    mean = frame.mean(where=is_inside)
    threshold = jnp.nan_to_num(mean + (1.5 * cut - 0.3) * frame.std(where=is_inside))
    echoes = (0.3 + gain) * jnp.maximum(frame - threshold, 0)
    return jnp.where(is_inside, 0.004 + 0.15 * floor + echoes, 0)


def smear(key: PRNGKeyArray, frame: Frame) -> Frame:
    """Imitates a scanner that smooths its speckle away, and raises the contrast of what is left."""
    share, contrast = jax.random.uniform(key, (2,))
    smooth = frame + (0.5 + 0.5 * share) * (blur(blur(blur(frame))) - frame)
    raised = smooth * ((smooth + 0.01) / (_local_mean(frame, 24) + 0.01)) ** contrast
    return jnp.where(frame > 0, jnp.clip(raised, 0.004, 1), 0)


def add_rim(key: PRNGKeyArray, frame: Frame) -> Frame:
    """Imitates a white screen that shows along the sector's edge, where it could pass for a surface."""
    level_key, dash_key = jax.random.split(key)
    height, width = frame.shape
    is_inside = frame > 0
    is_edge = is_inside & (blur(jnp.float32(is_inside)) < 0.9)
    dashes = jax.nn.sigmoid(3 * smooth_noise(dash_key, frame.shape, grid=(height // 2, width // 2)))
    return jnp.maximum(frame, is_edge * dashes * jax.random.uniform(level_key))


def compress(key: PRNGKeyArray, frame: Frame) -> Frame:
    """Imitates a video codec, by rounding the cosine transform of each block."""
    height, width = frame.shape
    order = np.arange(_BLOCK)
    basis = np.cos(np.pi * order[:, None] * (order + 0.5) / _BLOCK)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    blocks = frame.reshape(height // _BLOCK, _BLOCK, width // _BLOCK, _BLOCK)
    spectrum = jnp.einsum("ui,aibj,vj->abuv", basis, blocks, basis)
    step = jax.random.uniform(key, minval=0.005, maxval=0.05) * (1 + order[:, None] + order)
    rounded = jnp.einsum("ui,abuv,vj->aibj", basis, jnp.round(spectrum / step) * step, basis)
    return jnp.where(frame > 0, jnp.clip(rounded.reshape(frame.shape), 0.004, 1), 0)


def _local_mean(frame: Frame, side: int) -> Frame:
    """Returns the mean of the sector's pixels round each one. Far from any, it is the mean of them all."""
    height, width = frame.shape
    down, across = _smoother(height, side), _smoother(width, side)
    is_inside = jnp.float32(frame > 0)
    overall = frame.sum() / (is_inside.sum() + 1)
    return (down @ frame @ across + 0.01 * overall) / (down @ is_inside @ across + 0.01)


def _smoother(size: int, side: int) -> Float[np.ndarray, "size size"]:
    """Returns the matrix of a Gaussian blur that is about `side` pixels wide."""
    places = np.arange(size)
    deviation = side / 2
    bell = np.exp(-0.5 * np.square((places[:, None] - places) / deviation))
    return np.float32(bell / (deviation * np.sqrt(2 * np.pi)))


def _random_sector(key: PRNGKeyArray, shape: tuple[int, ...]) -> Bool[Array, "height width"]:
    """Returns a sector whose probe is below the frame. Lengths are in heights of the frame."""
    offset, radius, lift, half_angle, depth = jax.random.uniform(key, (5,))
    height, width = shape
    near = 0.15 + 0.65 * radius
    x = (jnp.arange(width) - width / 2) / height + 0.4 * (offset - 0.5)
    y = 1 + near - 0.15 * lift - jnp.arange(height)[:, None] / height
    distance = jnp.hypot(x, y)
    is_in_reach = (distance > near) & (distance < near + 0.85 + 0.25 * depth)
    return is_in_reach & (jnp.abs(jnp.arctan2(x, y)) < 0.5 + 0.7 * half_angle)
