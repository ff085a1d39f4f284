import numpy as np
import pytest
from scipy import integrate, signal

from ultrajax.analysis import shape


def arc(angle):
    angles = np.linspace(0, angle, 100)
    return np.c_[np.cos(angles), np.sin(angles)]


def curve_with_headings(headings):
    """Returns a curve of length 1 that takes an even step in each of these directions."""
    steps = np.c_[np.cos(headings), np.sin(headings)] / len(headings)
    return np.vstack([[0, 0], steps.cumsum(0)])


def test_plain_curves():
    line = np.linspace([0, 0], [3, 1], 100)
    assert shape.modified_curvature_index(50 * arc(2)) == pytest.approx(2, rel=0.02)
    assert shape.dorsum_excursion_index(arc(np.pi)) == pytest.approx(0.5, abs=1e-3)
    wave = np.c_[line[:, 0], np.sin(np.pi * line[:, 0]) / 3]
    assert shape.number_of_inflections(np.stack([line, arc(1), wave])).tolist() == [0, 1, 3]


def test_the_curvature_of_a_parabola():
    x = np.linspace(-1, 1, 101)
    found = shape.curvature(np.c_[x, -(x**2)])
    np.testing.assert_allclose(found[2:-2], (-2 / (1 + 4 * x**2) ** 1.5)[2:-2])


def test_mci_follows_the_authors_recipe():
    t = np.linspace(0, 1, 100)
    x = 60 * t + 5 * np.sin(3 * t)
    y = 20 * np.sin(4 * t) + 0.1 * np.sin(90 * t)  # The ripple is near the filter's cutoff.
    dx, dy = np.gradient(x), np.gradient(y)
    k = (dx * np.gradient(dy) - dy * np.gradient(dx)) / (dx**2 + dy**2) ** 1.5
    filtered = signal.filtfilt(*signal.butter(5, 0.25), np.r_[k[::-1], k, k[::-1]])[100:200]
    lengths = np.r_[0, np.hypot(np.diff(x), np.diff(y)).cumsum()]
    expected = integrate.simpson(np.abs(filtered), x=lengths)
    assert shape.modified_curvature_index(np.c_[x, y]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(("radius", "count"), [(0.29, 2), (0.31, 1)])
def test_a_bend_counts_if_its_radius_is_under_three_tenths_of_the_length(radius, count):
    curvatures = np.where(np.arange(99) < 50, 1 / 0.2, -1 / radius)
    assert shape.number_of_inflections(curve_with_headings(curvatures.cumsum() / 99)) == count


def test_dei_is_measured_at_the_middle_of_a_tilted_chord():
    roof = np.array([[0, 0], [2, 4], [10, 0]])  # Its height at x = 5 is 2.5.
    rotation = np.array([[0.8, 0.6], [-0.6, 0.8]])
    assert shape.dorsum_excursion_index(roof @ rotation + 7) == pytest.approx(0.25)


def test_dei_of_a_missing_curve_is_missing():
    with np.errstate(invalid="ignore"):
        assert np.isnan(shape.dorsum_excursion_index(np.full((100, 2), np.nan)))


def test_the_fourier_terms_of_an_arc_are_those_of_a_ramp():
    step = 1 / 99
    phases = np.exp(-2j * np.pi * np.arange(1, 4) / 100)
    ramp = 100 * step / (phases - 1)
    ends = step / 2 * (1 - phases**99)  # The differences there are one-sided, and turn half a step less.
    np.testing.assert_allclose(shape.fourier_terms(arc(1)), ramp + ends, atol=1e-9)


def test_the_check_values_of_real_shapes(shared):
    """MCI is by SciPy's present Simpson rule. The authors' older rule gives 3.863211 and 4.218650."""
    columns = np.loadtxt(shared / "samples/shapes/01_ara.csv", delimiter=",")
    curves = columns.reshape(100, 6, 2).swapaxes(0, 1)[:2]
    np.testing.assert_allclose(shape.modified_curvature_index(curves), [3.861874, 4.213862], atol=1e-6)
    assert shape.number_of_inflections(curves).tolist() == [3, 4]
    np.testing.assert_allclose(shape.dorsum_excursion_index(curves), [0.193949, 0.185820], atol=1e-6)
    terms = shape.fourier_terms(curves[0])
    expected = [33.3070 + 33.9097j, -10.9548 + 11.1367j, -4.0948 + 14.2737j]
    np.testing.assert_allclose(terms, expected, atol=1e-4)
    np.testing.assert_allclose(np.abs(terms), [47.5313, 15.6215, 14.8495], atol=1e-4)
