import jax.numpy as jnp
import numpy as np
import pytest
from scipy import spatial, stats

from ultrajax.scan.tongue import slide
from ultrajax.tasks.contours.calibration import factors, misses_and_uncertainty
from ultrajax.tasks.contours.tracer import TracerTask
from ultrajax.tasks.contours.tracer_loss import misses
from ultrajax.tasks.task import Data
from ultrajax.training.saved_model import shipped_tracer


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


def test_points_slide_along_the_contour_and_past_its_ends():
    corner = np.r_[np.c_[np.arange(10.0), np.zeros(10)], [[9, 1]], np.ones((3, 2))]
    places = np.r_[-0.5, 1:9, 8.5, 9.25]
    expected = corner.copy()
    expected[[0, 9, 10]] = (-0.5, 0), (8.5, 0), (9, 0.25)
    np.testing.assert_allclose(slide(jnp.asarray(corner[None]), places)[0], expected)


def test_the_shipped_uncertainty_holds_hand_traces_at_the_ends_as_in_the_middle(shared, tmp_path):
    task = TracerTask()
    model = shipped_tracer()
    corpus = task.gather(
        model.config, task.examples(model.config, Data(shared / "traced/validation", tmp_path))
    )
    missed_by, uncertainty = misses_and_uncertainty(model, corpus, np.arange(len(corpus.speakers)))
    is_traced = np.isfinite(missed_by[:, :11]).all(1)
    missed_by, uncertainty = missed_by[is_traced, :11], uncertainty[is_traced, :11]
    np.testing.assert_allclose((missed_by <= uncertainty).mean(0), 0.9, atol=0.03)
    assert stats.spearmanr(missed_by.mean(1), uncertainty.mean(1)).statistic > 0.35
