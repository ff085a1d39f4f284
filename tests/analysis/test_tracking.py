"""Tracking of a made-up tongue, whose true path is known. Its length is about 180 pixels."""

import tracemalloc

import numpy as np
import pytest

from ultrajax.analysis.tracking import track

ANGLES = np.linspace(2.8, 0.55, 11)
OUTWARD = np.c_[np.cos(ANGLES), -np.sin(ANGLES)]
ALONG = np.c_[np.sin(ANGLES), np.cos(ANGLES)]
RATES = [25, 60, 81.5, 121, 200]


def speech(times):
    """An arch that ripples three times a second."""
    radii = 80 + 6 * np.sin(2 * np.pi * 3 * times[:, None] + 2 * ANGLES)
    return (160, 170) + radii[..., None] * OUTWARD


def jittered(points, along=1.5, across=0.2):
    slides, steps = np.random.default_rng(0).normal(size=(2, *points.shape[:2], 1))
    return points + along * slides * ALONG + across * steps * OUTWARD


def distances(first, second):
    return np.linalg.norm(first - second, axis=-1)


def sure(points):
    return np.full(points.shape[:2], 2.0)


@pytest.mark.parametrize("rate", RATES)
def test_jitter_goes_and_speech_stays(rate):
    times = np.arange(2 * rate) / rate
    truth = speech(times)
    assert distances(track(truth, times).points, truth).max() < 0.4
    traced = jittered(truth)
    assert distances(track(traced, times).points, truth).mean() < 0.8 * distances(traced, truth).mean()


def test_a_steady_speed_has_no_lag_at_the_ends_or_at_uneven_times():
    times = np.cumsum(np.random.default_rng(0).uniform(0.004, 0.04, 60))
    truth = speech(np.zeros(1)) + times[:, None, None] * (30, -20)
    np.testing.assert_allclose(track(truth, times).points, truth, atol=1e-6)


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("is_local", [False, True])
def test_a_tap_keeps_its_height_and_its_time(rate, is_local):
    peak = int(rate)
    times = (np.arange(2 * peak) - peak) / rate
    heights = 8 * np.cos(np.pi * np.clip(times / 0.04, -0.5, 0.5)) ** 2
    bump = np.exp(-0.5 * ((np.arange(11) - 8) / 1.5) ** 2)[:, None] * OUTWARD
    shape = bump if is_local else np.broadcast_to((0, -1), (11, 2))
    plain = jittered(speech(times), along=0.5)
    moved = track(plain + heights[:, None, None] * shape, times).points - track(plain, times).points
    found = moved[:, 8] @ shape[8]
    assert found.argmax() == peak
    assert 0.8 * 8 < found.max() < 1.1 * 8


def stray(points, pixels, uncertainty=2.0):
    """Tracks a dark clip in which these points leap out in frame 80. Returns how far out they then are."""
    times = np.arange(160) / 81.5
    truth = speech(times)
    traced = jittered(truth, across=0.7)
    traced[80, points] = truth[80, points] + pixels * OUTWARD[points]
    given = sure(truth)
    given[80, points] = uncertainty
    tracked = track(traced, times, uncertainty=given)
    return distances(tracked.points, truth)[80, points].mean(), tracked


@pytest.mark.parametrize(("points", "pixels"), [([5], 12), ([4, 5, 6], 20)], ids=["alone", "too far"])
def test_a_stray_is_put_back_and_its_uncertainty_tells(points, pixels):
    left, tracked = stray(points, pixels)
    assert left < pixels / 3
    assert (tracked.uncertainty[80, points] > 0.7 * pixels).all()
    assert tracked.uncertainty.min() >= 2
    assert np.median(tracked.uncertainty) < 2.1
    assert not tracked.bridged.any()


def test_a_leap_is_believed_less_if_it_is_unsure():
    front = [7, 8, 9, 10]
    believed, _ = stray(front, 7)
    assert believed > 0.8 * 7
    assert stray(front, 7, uncertainty=5.0)[0] < believed / 2


def test_only_short_gaps_are_bridged():
    times = np.arange(200) / 100
    truth = speech(times)
    traced = truth.copy()
    traced[np.r_[:2, 50:55, 100:110, 198:200]] = np.nan
    tracked = track(traced, times, uncertainty=sure(truth), landmarks=traced[:, :3] + 20)
    assert np.flatnonzero(tracked.bridged).tolist() == list(range(50, 55))
    assert np.flatnonzero(np.isnan(tracked.points).any((1, 2))).tolist() == [0, 1, *range(100, 110), 198, 199]
    assert distances(tracked.points, truth)[50:55].max() < 0.5
    assert distances(tracked.landmarks, truth[:, :3] + 20)[50:55].max() < 0.5
    at_side, at_edge, in_middle = tracked.uncertainty[[49, 50, 52], 5]
    assert 1.2 * at_side < at_edge < in_middle
    assert np.isnan(tracked.landmark_uncertainty).all()


def test_faint_frames_are_bridged_and_flickers_dropped():
    times = np.arange(300) / 100
    truth = speech(times)
    traced = truth.copy()
    uncertainty = sure(truth)
    traced[40:43] -= (0, 30)
    uncertainty[np.r_[40:43, 130:132]] = 9
    traced[np.r_[100:130, 132:160, 162:200]] = np.nan
    tracked = track(traced, times, uncertainty=uncertainty)
    assert np.flatnonzero(tracked.bridged).tolist() == [40, 41, 42]
    assert distances(tracked.points, truth)[35:48].max() < 0.5
    assert np.isnan(tracked.points[130:132]).all()
    np.testing.assert_allclose(tracked.points[160:162], truth[160:162])  # As brief, but sure.


def test_nothing_is_carried_over_a_cut_or_a_leap_in_time():
    times = np.arange(100) / 100
    first = jittered(speech(times[:50]))
    second = first[::-1] + 25
    apart = np.concatenate([track(part, times[:50]).points for part in (first, second)])
    joined = np.concatenate([first, second])
    cuts = np.arange(100) == 50
    np.testing.assert_allclose(track(joined, times, cuts=cuts).points, apart, atol=1e-4)
    np.testing.assert_allclose(track(joined, times + np.cumsum(cuts)).points, apart, atol=1e-4)
    joined[50] = np.nan
    assert not track(joined, times, cuts=cuts).bridged.any()


def test_a_repeated_scan_counts_once():
    times = np.arange(120) / 60
    scan = np.arange(120) * 5 // 12
    repeats = np.diff(scan, prepend=-1) == 0
    scans = jittered(speech(times[~repeats]))
    expected = track(scans, times[~repeats]).points[scan]
    np.testing.assert_allclose(track(scans[scan], times, repeats=repeats).points, expected, atol=1e-6)


def test_a_movement_in_a_frozen_picture_is_kept():
    times = np.arange(100) / 81.5
    traced = speech(np.zeros(100))
    traced[49:52] -= np.array([[[0, 2.6]], [[0, 8]], [[0, 2.6]]])
    repeats = ~np.isin(np.arange(100), [0, 49, 50, 51, 52])
    assert distances(track(traced, times, repeats=repeats).points, traced).max() < 0.5


def test_neither_the_start_nor_the_size_of_the_picture_matters():
    times = np.arange(5000) / 100
    traced = jittered(speech(times), across=0.7)
    traced[np.arange(5000) % 97 < 3] = np.nan
    uncertainty = np.random.default_rng(1).uniform(2, 3, (5000, 11))
    whole = track(traced, times, uncertainty=uncertainty)
    part = track(4 * traced[1234:], times[1234:], uncertainty=4 * uncertainty[1234:])
    np.testing.assert_allclose(part.points[60:] / 4, whole.points[1294:], atol=0.005)
    np.testing.assert_allclose(part.uncertainty[60:] / 4, whole.uncertainty[1294:], atol=0.005)


def test_memory_grows_by_little_more_than_the_result():
    def peak(count):
        times = np.arange(count) / 60
        traced = speech(times).astype(np.float32)
        uncertainty = sure(traced).astype(np.float32)
        tracemalloc.start()
        track(traced, times, uncertainty=uncertainty)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert (peak(30_000) - peak(10_000)) / 20_000 < 2 * 11 * 3 * 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [1, 2, 3, 20])
@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_few_empty_or_collapsed_frames_stay_as_they_are(count, value):
    traced = np.full((count, 11, 2), value)
    for times in (np.zeros(count), np.arange(count) / 50):
        np.testing.assert_array_equal(track(traced, times, uncertainty=traced[..., 0]).points, traced)


def test_points_that_are_sure_of_different_frames_do_not_zigzag():
    times = np.arange(160) / 81.5
    is_raised = np.arange(160) % 2 == 0
    traced = speech(np.zeros(160)) + 5 * is_raised[:, None, None] * OUTWARD
    uncertainty = np.where(is_raised[:, None] == (np.arange(11) % 2 == 0), 2.0, 4.0)
    lifts = ((track(traced, times, uncertainty=uncertainty).points - traced[1]) * OUTWARD).sum(-1)
    assert np.abs(np.diff(lifts[:, 2:-2])).max() < 1
