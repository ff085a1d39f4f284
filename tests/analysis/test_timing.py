"""Gestures of known timing, among noise, gaps and other movements."""

import numpy as np
import pytest

from ultrajax import analysis

# A bell's speed is a fifth of its peak so many deviations from its top: u exp(-u^2 / 2) = 0.2 / sqrt(e).
ONSET = 2.452


def bell(times, peak, deviation=0.045, height=12):
    return height * np.exp(-0.5 * ((times - peak) / deviation) ** 2)


def raisings(times, heights, seconds=0.015, least=1.5, forward=0, **keywords):
    places = np.c_[forward + 0 * heights, heights]
    return analysis.find_raisings(times, analysis.smooth_path(times, places, seconds), least, **keywords)


@pytest.mark.parametrize("seconds", [0.0075, 0.015, 0.03])
@pytest.mark.parametrize("rate", [60, 120])
def test_a_bell_is_timed_at_any_rate_and_smoothing(rate, seconds):
    times = np.arange(rate) / rate
    [found] = raisings(times, bell(times, 0.507), seconds)
    expected = 0.507 + 0.045 * ONSET * np.array([-1, 1])
    np.testing.assert_allclose([found.gesture.onset, found.gesture.offset], expected, atol=0.005)
    assert found.gesture.speed_in == pytest.approx(12 / 0.045 / np.sqrt(np.e), rel=0.05)
    assert found.amplitude == pytest.approx(12 * (1 - np.exp(-(ONSET**2) / 2)), rel=0.02)


@pytest.mark.parametrize("rate", [30, 60, 120])
def test_noise_makes_at_most_a_gesture_a_minute(rate):
    times = np.arange(120 * rate) / rate
    heights = np.random.default_rng(0).normal(0, 0.5, len(times)) + bell(times, 10)
    noise = analysis.path_noise(times, np.c_[0 * times, heights])
    assert 0.3 < noise < 0.5  # The slow part of it is not counted.
    peaks = [round(found.gesture.extremum, 1) for found in raisings(times, heights, least=8 * noise)]
    assert 10 in peaks and len(peaks) <= 3


def test_an_unsure_frame_and_a_notch_do_not_split_a_gesture():
    times = np.arange(80) / 80
    heights = bell(times, 0.5, 0.06)
    heights[40] -= 2.2
    heights[33] = np.nan
    [found] = raisings(times, heights, forward=0 * heights)
    assert found.gesture.offset - found.gesture.onset == pytest.approx(2 * ONSET * 0.06, abs=0.02)


def test_a_deep_dip_parts_two_gestures_and_each_interval_gets_its_own():
    times = np.arange(100) / 100
    found = raisings(times, bell(times, 0.4, height=15) + bell(times, 0.58))
    chosen = [analysis.raising_of(found, start, start + 0.08) for start in (0.3, 0.38, 0.5, 0.6, 0.75)]
    assert [each and round(each.gesture.extremum, 2) for each in chosen] == [0.4, 0.4, 0.58, 0.58, None]


@pytest.mark.parametrize("lost", [np.s_[:46], np.s_[54:], np.s_[53:70]])
def test_a_gesture_that_is_cut_off_is_left_out(lost):
    times = np.arange(100) / 100
    heights = bell(times, 0.5)
    heights[lost] = np.nan
    assert not raisings(times, heights)


def test_a_later_faster_fall_is_not_the_release():
    times = np.arange(150) / 100
    heights = np.interp(times, [0.2, 0.35, 0.5, 0.9, 1.0], [0, 12, 7, 6.9, 0])
    [found] = raisings(times, heights)
    assert (found.gesture.release, found.gesture.offset) == pytest.approx((0.35, 0.5), abs=0.015)


def test_tangential_speed_and_amplitude_are_in_the_plane():
    times = np.arange(100) / 100
    heights = bell(times, 0.5)
    [vertical] = raisings(times, heights, forward=0.75 * heights)
    [found] = raisings(times, heights, forward=0.75 * heights, tangential=True)
    assert found.gesture.speed_out == pytest.approx(1.25 * vertical.gesture.speed_out)
    assert found.amplitude == pytest.approx(1.25 * vertical.amplitude, rel=0.01)
    np.testing.assert_allclose(found.gesture[:5], vertical.gesture[:5], atol=0.002)
