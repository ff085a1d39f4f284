import numpy as np

from ultrajax.io import uncertainty
from ultrajax.io.contours import Contours
from ultrajax.jobs.trace.to_label import most_typical, rows_to_offer


def clusters(*sizes):
    """Returns shapes in groups of these sizes, all equally far apart, and each shape's group."""
    groups = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(0, 0.1, (len(groups), len(sizes)))
    return 10 * np.eye(len(sizes))[groups] + noise, groups


def test_each_common_shape_is_picked_before_a_stray_one():
    shapes, groups = clusters(900, 600, 300, 1)
    shapes[-1] *= 3
    choices = most_typical(shapes, np.ones(len(shapes)), 3)
    assert [groups[choice.place] for choice in choices] == [0, 1, 2]
    np.testing.assert_allclose([choice.weight for choice in choices], [900, 600, 300], atol=8)


def test_a_doubtful_shape_comes_before_a_sure_one_that_is_commoner():
    shapes, groups = clusters(30, 20, 10)
    choices = most_typical(shapes, np.array([1.0, 1.0, 4.0])[groups], 2)
    assert {groups[choice.place] for choice in choices} == {0, 2}


def test_no_frame_is_picked_twice():
    assert len({choice.place for choice in most_typical(np.zeros((9, 4)), np.ones(9), 5)}) == 5


def test_frames_with_no_tongue_to_see_are_not_offered():
    radii = np.array([2, 2, 2.5, 2, 9, 2, 2, 2, 8.0])
    points = np.tile(np.linspace([0, 0], [200, 0], 11), (9, 1, 1))
    points[5] = np.nan
    contours = Contours.of(
        points,
        uncertainty=radii[:, None].repeat(11, 1),
        bridged=np.arange(9) == 1,
        repeats=np.arange(9) == 7,
    )
    doubts = uncertainty.doubts(contours)
    assert rows_to_offer(contours, doubts, 2).tolist() == [0, 2, 3, 6]
    assert rows_to_offer(contours, doubts, 5).tolist() == [0, 2, 3, 6, 8]
    assert rows_to_offer(contours, doubts, 9).tolist() == [0, 2, 3, 4, 6, 8]
    # A recording that is unsure throughout is the one to teach.
    assert rows_to_offer(contours, 10 * doubts, 2).tolist() == [0, 2, 3, 6]
