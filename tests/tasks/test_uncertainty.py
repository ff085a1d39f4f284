import jax.numpy as jnp
import numpy as np
import pytest
from scipy import spatial, stats

from ultrajax.tasks.contours.calibration import factors
from ultrajax.tasks.contours.tracer_loss import misses


def test_a_point_of_the_tongue_misses_by_its_distance_from_the_whole_trace():
    points, labels = np.random.default_rng(0).uniform(0, 90, (2, 1, 14, 2))
    dense = np.linspace(labels[0, :10], labels[0, 1:11], 3000).reshape(-1, 2)
    to_trace = spatial.distance.cdist(points[0, :11], dense).min(1)
    to_label = np.linalg.norm(points - labels, axis=-1)[0, 11:]
    np.testing.assert_allclose(misses(jnp.asarray(points), labels)[0], np.r_[to_trace, to_label], atol=0.1)


def test_a_gap_in_the_labels_is_no_part_of_the_trace():
    labels = np.c_[np.arange(14.0) * 10, np.zeros(14)][None]
    points = labels.copy()
    labels[0, 5] = np.nan
    points[0, 4, 0] = 47
    missed_by = misses(jnp.asarray(points), labels)[0]
    assert np.isnan(missed_by[5]) and missed_by[4] == pytest.approx(7, abs=0.01)


def test_each_landmark_has_its_own_factor_if_it_has_labels_enough():
    ratios = np.abs(np.random.default_rng(0).normal(0, [1, 3, 5], (20_000, 3)))
    ratios[30:, 2] = np.nan
    nine_in_ten = stats.halfnorm.ppf(0.9)
    np.testing.assert_allclose(factors(ratios), [nine_in_ten, 3 * nine_in_ten, 1], rtol=0.02)
