import numpy as np
import pytest
from scipy import interpolate

from ultrajax.analysis.curves import mean_sum_of_distances, resample


def test_resampling_a_batch_with_gaps_equals_scipy():
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(30, 7, 2)).cumsum(1)
    curves[rng.random((30, 7)) < 0.4] = np.nan
    curves[0, 1:] = np.nan
    for curve, found in zip(curves, resample(curves, 20), strict=True):
        present = curve[np.isfinite(curve[:, 0])]
        if len(present) < 2:
            assert np.isnan(found).all()
            continue
        chord = np.r_[0, np.hypot(*np.diff(present, axis=0).T).cumsum()]
        spline = interpolate.CubicSpline(chord, present, bc_type="natural")
        np.testing.assert_allclose(found, spline(np.linspace(0, chord[-1], 20)), atol=1e-4)


def test_msd_of_concentric_arcs_is_their_gap():
    angles = np.linspace(0, 2, 11)
    arc = np.c_[np.cos(angles), np.sin(angles)]
    assert mean_sum_of_distances(50 * arc, 53 * arc) == pytest.approx(3, abs=0.01)


def test_a_short_trace_costs():
    whole = np.array([[0, 0], [np.nan, np.nan], [100, 0]])
    assert mean_sum_of_distances(whole, whole / 2) == pytest.approx(50 / 8, abs=0.3)


def test_msd_goes_both_ways_from_point_to_nearest_point():
    first = np.array([[0, 0], [4, 0], [8, 0]])
    second = np.array([[0, 3], [8, 3], [13, 12]])
    from_first = 3 + 5 + 3  # The middle point is 3 from the other line, but 5 from its points.
    from_second = 3 + 3 + 13
    assert mean_sum_of_distances(first, second, count=None) == pytest.approx((from_first + from_second) / 6)


def test_the_check_values_of_real_contours(shared):
    frames = np.loadtxt(shared / "samples/edgetrak/foo.con").reshape(100, 5, 2).swapaxes(0, 1)
    found = [mean_sum_of_distances(frames[0], frames[other], count=None) for other in (1, 4)]
    np.testing.assert_allclose(found, [0.636055, 1.338565], atol=1e-6)
