import jax
import numpy as np

from ultrajax.rbm import fast_key
from ultrajax.training import augment

Y, X = np.indices((48, 80))
POINT = np.float32([[45, 20]])
SPOT = np.exp(-((X - 45) ** 2 + (Y - 20) ** 2) / 6).astype(np.float32)
KEYS = jax.random.split(fast_key(0), 40)


def test_points_move_with_the_picture():
    frames, points = jax.jit(jax.vmap(lambda key: augment.warp(key, SPOT, POINT, 1.0)))(KEYS)
    centres = np.stack([(frames * axis).sum((1, 2)) / frames.sum((1, 2)) for axis in (X, Y)], -1)
    assert np.abs(centres - points[:, 0]).max() < 0.5
    assert points[:, 0].std(0).min() > 2


def test_relighting_leaves_the_background_black():
    frames = np.asarray(jax.jit(jax.vmap(lambda key: augment.relight(key, SPOT * (X > 44), 1.0)))(KEYS))
    assert not frames[:, :, :45].any()
    assert frames[:, 20, 46].std() > 0.05
