import numpy as np
import pytest
from scipy import interpolate

from ultrajax.analysis import shape
from ultrajax.analysis.curves import mean_sum_of_distances, resample


def arc(angle):
    angles = np.linspace(0, angle, 100)
    return np.c_[np.cos(angles), np.sin(angles)]


def test_the_check_values(shared):
    """MCI is by SciPy's present Simpson rule. The authors' older rule gives 3.863211 and 4.218650."""
    curves = (
        np.loadtxt(shared / "samples/shapes/01_ara.csv", delimiter=",").reshape(100, 6, 2).swapaxes(0, 1)[:2]
    )
    np.testing.assert_allclose(shape.modified_curvature_index(curves), [3.861874, 4.213862], atol=1e-6)
    assert shape.number_of_inflections(curves).tolist() == [3, 4]
    np.testing.assert_allclose(shape.dorsum_excursion_index(curves), [0.193949, 0.185820], atol=1e-6)
    terms = shape.fourier_terms(curves[0])
    np.testing.assert_allclose(
        terms, [33.3070 + 33.9097j, -10.9548 + 11.1367j, -4.0948 + 14.2737j], atol=1e-4
    )
    np.testing.assert_allclose(np.abs(terms), [47.5313, 15.6215, 14.8495], atol=1e-4)


def test_the_check_values_of_msd(shared):
    frames = np.loadtxt(shared / "samples/edgetrak/foo.con").reshape(100, 5, 2).swapaxes(0, 1)
    found = [mean_sum_of_distances(frames[0], frames[other], count=None) for other in (1, 4)]
    np.testing.assert_allclose(found, [0.636055, 1.338565], atol=1e-6)


def test_plain_curves():
    line = np.linspace([0, 0], [3, 1], 100)
    assert shape.modified_curvature_index(50 * arc(2)) == pytest.approx(2, rel=0.02)
    assert shape.dorsum_excursion_index(arc(np.pi)) == pytest.approx(0.5, abs=1e-3)
    wave = np.c_[line[:, 0], np.sin(np.pi * line[:, 0]) / 3]
    assert shape.number_of_inflections(np.stack([line, arc(1), wave])).tolist() == [0, 1, 3]


def test_resampling_a_batch_with_gaps_equals_scipy():
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(30, 7, 2)).cumsum(1)
    curves[rng.random((30, 7)) < 0.4] = np.nan
    curves[0, 1:] = np.nan
    for curve, found in zip(curves, resample(curves, 20), strict=True):
        if len(curve := curve[np.isfinite(curve[:, 0])]) < 2:
            assert np.isnan(found).all()
            continue
        chord = np.r_[0, np.hypot(*np.diff(curve, axis=0).T).cumsum()]
        spline = interpolate.CubicSpline(chord, curve, bc_type="natural")
        np.testing.assert_allclose(found, spline(np.linspace(0, chord[-1], 20)), atol=1e-4)
