import jax
import numpy as np

from ultrajax.rbm import fast_key
from ultrajax.training import augment

Y, X = np.indices((48, 80))
POINT = np.float32([[45, 20]])
SPOT = np.exp(-((X - 45) ** 2 + (Y - 20) ** 2) / 6).astype(np.float32)
KEYS = jax.random.split(fast_key(0), 40)
MANY_KEYS = jax.random.split(jax.random.key(0), 200)


def test_points_move_with_the_picture():
    frames, points = jax.jit(jax.vmap(lambda key: augment.warp(key, SPOT, POINT, 1.0)))(KEYS)
    centres = np.stack([(frames * axis).sum((1, 2)) / frames.sum((1, 2)) for axis in (X, Y)], -1)
    assert np.abs(centres - points[:, 0]).max() < 0.5
    assert points[:, 0].std(0).min() > 2


def test_relighting_leaves_the_background_black():
    frames = np.asarray(jax.jit(jax.vmap(lambda key: augment.relight(key, SPOT * (X > 44), 1.0)))(KEYS))
    assert not frames[:, :, :45].any()
    assert frames[:, 20, 46].std() > 0.05


def test_turning_the_probe_shifts_whole_scanlines():
    frame = np.tile(np.arange(63.0)[:, None], 9)
    shifts = jax.vmap(lambda key: augment.turn_probe(key, frame, 2.3) - frame)(MANY_KEYS)
    np.testing.assert_allclose(np.ptp(shifts[:, 3:-3], axis=(1, 2)), 0, atol=1e-4)
    assert 2.1 < np.abs(shifts).max() <= 2.3


def test_rotating_the_array_moves_its_ends_oppositely():
    frame = np.tile(np.arange(63.0)[:, None], 412)
    turned = jax.vmap(lambda key: augment.rotate(key, frame, np.radians(5)))(MANY_KEYS)
    near = turned[:, 31, 0] - 31
    far = turned[:, 31, -1] - 31
    np.testing.assert_allclose(near, -far, atol=1e-3)
    assert 17 < np.abs(near).max() < 18


def test_unwarp_takes_points_back():
    def there_and_back(key):
        _, points = augment.warp(key, SPOT, POINT, 1.0)
        return augment.unwarp(key, SPOT.shape, points, 1.0)

    assert np.abs(jax.jit(jax.vmap(there_and_back))(KEYS) - POINT).max() < 0.05
