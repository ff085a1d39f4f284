import dataclasses

import numpy as np
import pytest

from ultrajax.io import uncertainty
from ultrajax.io.contours import Contours
from ultrajax.io.uncertainty import Limit

LINE = np.linspace([0.0, 0.0], [120.0, 160.0], 5)  # It is 200 long.
FIRST = np.array([0])


def test_the_length_is_that_of_a_usual_contour():
    points = np.stack([LINE, LINE * np.nan, LINE, 3 * LINE, LINE * 0])
    assert Contours.of(points).tongue_length == pytest.approx(200)
    assert np.isnan(Contours.of(points[[1, 4]]).tongue_length)
    assert np.isnan(Contours.of(points[[1]]).tongue_length)


@pytest.mark.parametrize(
    ("limit", "confidence", "unsure"),
    [
        (None, None, [1, 0, 0, 1, 0]),
        (Limit(3.5, "%"), None, [1, 0, 1, 1, 0]),
        (Limit(3.5, "px"), None, [1, 1, 1, 1, 0]),
        (Limit(3.5, "mm"), None, [1, 0, 1, 1, 0]),
        (None, 0.5, [0, 1, 0, 1, 0]),
        (None, 0, [0, 0, 0, 0, 0]),
        (Limit(10, "px"), 0.2, [1, 1, 0, 0, 0]),
    ],
)
def test_uncertainty_decides_where_there_is_one_unless_confidence_is_asked_for(limit, confidence, unsure):
    contours = Contours.of(
        LINE[None],
        uncertainty=np.array([[40, 4, 8, np.nan, np.nan]]),
        confidence=np.array([[0.9, 0.1, 0.9, 0.3, np.nan]]),
        mm_per_px=0.5,
    )
    assert uncertainty.is_unsure(contours, FIRST, limit, confidence).tolist() == [unsure]


def test_frames_rank_by_uncertainty_and_else_by_confidence():
    contours = Contours.of(
        np.stack([LINE] * 3),
        uncertainty=np.repeat([[2.0], [8], [4]], 5, axis=1),
        confidence=np.repeat([[0.0], [0.9], [0.7]], 5, axis=1),
    )
    np.testing.assert_allclose(uncertainty.doubts(contours), [1, 4, 2])
    without = dataclasses.replace(contours, uncertainty=np.full((3, 5), np.nan))
    assert uncertainty.doubts(without).argsort().tolist() == [1, 2, 0]


def test_a_contour_is_reversed_with_its_uncertainty():
    by_place = np.arange(5.0)
    contours = Contours.of(np.stack([LINE, LINE[::-1]]), uncertainty=np.stack([by_place, by_place[::-1]]))
    right = contours.facing("right")
    np.testing.assert_array_equal(right.uncertainty, [by_place] * 2)
    np.testing.assert_array_equal(right.facing("left").uncertainty, [by_place[::-1]] * 2)
