import jax
import numpy as np
import pytest

from ultrajax.rbm import fast_key
from ultrajax.training import degrade

Y, X = np.indices((48, 80))
INSIDE = np.abs(X - 40) < 0.5 * (60 - Y)
SURFACE = np.exp(-np.square(Y - 16) / 3)
SPECKLE = np.random.default_rng(0).uniform(0.15, 0.25, Y.shape)
SCAN = np.float32(INSIDE * (SPECKLE + 0.7 * SURFACE))
KEYS = jax.random.split(fast_key(0), 20)


def degraded(fault, frame=SCAN, *more):
    return np.asarray(jax.jit(jax.vmap(lambda key: fault(key, frame, *more)))(KEYS))


@pytest.mark.parametrize("name", ["widen", "darken", "smear", "add_rim", "compress"])
def test_a_fault_changes_the_picture_and_leaves_the_surface_where_it_is(name):
    frames = degraded(getattr(degrade, name))
    assert np.abs(frames - SCAN).max((1, 2)).mean() > 0.02
    profiles = frames[:, 10:23, 30:50].mean(2) ** 4
    np.testing.assert_allclose(profiles @ np.arange(10, 23) / profiles.sum(1), 16, atol=0.2)
    assert frames[:, ~INSIDE].any() == (name == "widen")
    assert np.isfinite(degraded(getattr(degrade, name), np.zeros_like(SCAN))).all()


def test_the_surface_is_hidden_round_one_point_alone():
    frames = degraded(degrade.hide_surface, SCAN, np.float32([[30, 16]]))
    assert frames[:, 16, 30].max() < 0.6 * SCAN[16, 30]
    np.testing.assert_allclose(frames[:, :, 50:], np.tile(SCAN[:, 50:], (20, 1, 1)), atol=1e-3)


def test_a_missing_point_hides_nothing():
    frames = degraded(degrade.hide_surface, SCAN, np.full((1, 2), np.nan))
    np.testing.assert_allclose(frames[0], SCAN, atol=1e-6)
