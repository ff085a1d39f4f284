import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from ultrajax.tasks.age.scores import scores


def test_scores_and_intervals_agree_with_scipy():
    rng = np.random.default_rng(0)
    ages, errors = rng.uniform(5, 13, 40), rng.normal(0, 1, 40)
    truth, estimate = ages.repeat(50), (ages + errors).repeat(50)
    row = scores(truth, estimate, 9.0, np.arange(40).repeat(50))["model, per frame"]
    assert row["mse"] == pytest.approx(metrics.mean_squared_error(truth, estimate))
    assert row["mae"] == pytest.approx(metrics.mean_absolute_error(truth, estimate))
    assert row["r"] == pytest.approx(stats.pearsonr(truth, estimate).statistic)
    assert row["gain"] == pytest.approx(np.mean((truth - 9) ** 2) - row["mse"])
    # Fifty copies of a child's frame must not narrow the interval.
    interval = stats.bootstrap([errors**2], np.mean, method="percentile", rng=rng).confidence_interval
    assert (row["mse_low"], row["mse_high"]) == pytest.approx(tuple(interval), rel=0.06)
