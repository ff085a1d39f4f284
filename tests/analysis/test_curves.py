import numpy as np
import pytest

from ultrajax.analysis.curves import mean_sum_of_distances


def test_msd_of_concentric_arcs_is_their_gap():
    arc = np.stack([np.cos(angles := np.linspace(0, 2, 11)), np.sin(angles)], -1)
    assert mean_sum_of_distances(50 * arc, 53 * arc) == pytest.approx(3, abs=0.01)


def test_a_short_trace_costs():
    whole = np.array([[0, 0], [np.nan, np.nan], [100, 0]])
    assert mean_sum_of_distances(whole, whole / 2) == pytest.approx(50 / 8, abs=0.3)
