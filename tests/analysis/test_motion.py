import numpy as np
import pytest

from ultrajax.analysis import motion
from ultrajax.io.recording_formats.ult import read_scanlines

TIMES = np.linspace(0, 1, 2001)
RAISED = (1 - np.cos(2 * np.pi * TIMES)) / 2


def test_the_landmarks_of_a_raised_cosine():
    found = motion.gesture_landmarks(TIMES, RAISED)
    np.testing.assert_allclose(found[:5], [0.03205, 0.46795, 0.5, 0.53205, 0.96795], atol=3e-4)
    assert found.speed_in == pytest.approx(np.pi, rel=1e-4)


@pytest.mark.parametrize("kept", [slice(600, None), slice(1400), slice(900)])
def test_a_missing_peak_gives_no_result(kept):
    assert motion.gesture_landmarks(TIMES[kept], RAISED[kept]) is None


def test_each_flank_counts_from_its_own_lowest_speed():
    speed = np.interp(TIMES, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], [3, 2, 7, 0, -4, 0, 1])
    found = motion.gesture_landmarks(TIMES, speed.cumsum() * TIMES[1])
    np.testing.assert_allclose(found[:5], [0.14, 0.46, 0.5, 0.54, 0.86], atol=1e-3)


def test_velocity_does_not_bridge_a_gap():
    times = np.r_[0:5, 20:25] / 10
    np.testing.assert_allclose(motion.velocity(times, 3 * times), [3] * 4 + [np.nan] * 2 + [3] * 4)


def test_pixel_difference_sums_over_a_whole_frame_without_overflow():
    """The frames have the size of TaL's, whose sum of squares can pass 2 ** 31."""
    frames = (np.full((64, 842), level, np.uint8) for level in (255, 0, 3))
    samples = 64 * 842
    expected = [[255 * samples, 255 * samples**0.5], [3 * samples, 3 * samples**0.5]]
    np.testing.assert_allclose(motion.pixel_difference(frames), expected)


def test_the_check_values_of_real_pixel_difference(shared):
    frames = read_scanlines(shared / "samples/aaa/File009.ult").read(np.arange(250))
    l1, l2 = motion.pixel_difference(frames).T
    assert l1[[0, 1, 100, 248, 143]].tolist() == [56618, 47131, 39862, 45600, 142568]
    assert (len(l1), l1.argmax(), round(l2[0], 4)) == (249, 143, 802.5111)
