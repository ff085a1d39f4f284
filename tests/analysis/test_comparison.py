"""The palate, alignment, the common stretch and the band, on shapes whose geometry is known."""

import numpy as np
import pytest

from ultrajax import analysis
from ultrajax.analysis.stretch import common_stretch

ANGLES = np.linspace(-0.7, 0.7, 21)


def polar(radii, angles=ANGLES):
    return np.stack([radii * np.sin(angles), radii * np.cos(angles)], axis=-1)


def palate(start=-0.5, end=0.8, count=30):
    angles = np.linspace(start, end, count)
    return polar(68 - 8 * angles**2 - 3 * np.exp(-(((angles - 0.55) / 0.15) ** 2)), angles)


def moved(points):
    """Turned by 8 degrees and shifted by 4."""
    turned = points @ (1, 1j) * np.exp(1j * np.radians(8)) + 4
    return np.stack([turned.real, turned.imag], axis=-1)


def tokens(rng, count=10):
    """Each differs from an arc by smooth waves of about 0.7 mm."""
    waves = np.cos(np.outer([0, 1, 2, 3], np.linspace(0, np.pi, len(ANGLES))))
    return polar(50 + rng.normal(0, 0.45, (count, 4)) @ waves)


def test_the_distance_between_circles_and_where_it_lies():
    roof = polar(60, np.linspace(-0.5, 0.5, 20))
    nearer = polar(np.array([[4], [12], [np.nan]]), 0.25)  # Each shifts a circle toward that angle.
    distance, place = analysis.palate_distance(polar(50, np.linspace(-1, 1, 200)) + nearer, roof)
    np.testing.assert_allclose(distance, [6, 0, np.nan], atol=0.02)
    assert place[0] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("extent", [(-0.5, 0.8, 30), (-0.3, 0.8, 17), (-0.6, 0.7, 40)])
def test_a_palate_traced_over_another_extent_gives_the_same_alignment(extent):
    fit = analysis.align_palates(moved(palate(*extent)), palate())
    assert np.abs(fit.alignment.apply(moved(polar(50))) - polar(50)).max() < 0.3


def test_a_plain_arc_is_aligned_by_its_ends():
    fit = analysis.align_palates(moved(polar(65)), polar(65))
    assert fit.alignment.rotate_deg == pytest.approx(-8, abs=0.01)


def test_a_bite_plane_becomes_level_through_noise():
    trace = moved(np.c_[np.linspace(0, 30, 6), 50 + 0.2 * np.array([1, -1, 0, 0, -1, 1])])
    alignment = analysis.align_to_bite_plane(trace)
    np.testing.assert_allclose(alignment.apply(moved(np.array([10, 60]))), [10, 10], atol=1e-6)


def test_points_that_slide_along_the_tongue_make_no_difference():
    angles = np.linspace(-0.7, 0.7, 50)
    found = analysis.compare_shapes(polar(50, angles)[None], polar(52, angles + 0.1)[None])
    np.testing.assert_allclose(found.difference[2:-2], 2, atol=0.02)
    assert np.isnan(found.low).all() and not found.is_clear.any()


def test_the_band_keeps_its_level_and_finds_two_millimetres():
    rng = np.random.default_rng(0)
    rise = polar(2 * np.exp(-((ANGLES / 0.3) ** 2)))
    false = [analysis.compare_shapes(tokens(rng), tokens(rng)).is_clear.any() for _ in range(100)]
    true = [analysis.compare_shapes(tokens(rng), tokens(rng) + rise).low[10] > 0 for _ in range(20)]
    assert 1 <= sum(false) <= 10
    assert sum(true) >= 16


def test_the_band_allows_for_an_unsure_alignment():
    rng = np.random.default_rng(0)
    false = []
    for _ in range(20):
        reference, other = palate() + rng.normal(0, 0.6, (2, 30, 2))
        fit = analysis.align_palates(moved(other), reference)
        sides = tokens(rng, 30), fit.alignment.apply(moved(tokens(rng, 30)))
        false.append([analysis.compare_shapes(*sides, errors=e).is_clear.any() for e in (None, fit.errors)])
    without, allowing = np.sum(false, axis=0)
    assert allowing <= 3 < without


@pytest.mark.parametrize(
    ("firsts", "stretch"),
    [
        ([100, 0, 0, 0, 0], (0, 10)),
        ([96, 4, 0, 0, 0], (0, 10)),  # A few frames are not worth a point of all others.
        ([50, 50, 0, 0, 0], (1, 10)),
        ([0, 0, 100, 0, 0], (2, 10)),
        ([50, 0, 0, 0, 50], (0, 10)),  # These are too short to save.
    ],
)
def test_one_label_shortens_the_stretch_of_all(firsts, stretch):
    counts = np.zeros((2, 2, 11), int)
    counts[:, 1, 10] = 1000, 100
    counts[0, 0, 0] = 1000
    counts[1, 0, :5] = firsts
    assert common_stretch(counts) == stretch
    assert common_stretch(counts[:, ::-1, ::-1]) == (10 - stretch[1], 10 - stretch[0])
