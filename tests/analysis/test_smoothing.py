import numpy as np

from ultrajax.analysis.smoothing import StiffPaths, find_cuts, find_repeats, smooth

RNG = np.random.default_rng(0)


def test_smoothing_has_no_lag_even_at_the_ends_and_at_uneven_times():
    times = np.sort(RNG.uniform(0, 1, 80))
    line = np.c_[3 * times, 1 - times]
    np.testing.assert_allclose(smooth(line, times, np.zeros(80, bool), 0.1), line, atol=1e-6)


def test_smoothing_removes_noise_and_keeps_a_peak_in_place():
    times = np.arange(200) / 200
    bell = np.exp(-0.5 * ((times - 0.5) / 0.08) ** 2)
    smoothed = smooth(bell + 0.05 * (-1) ** np.arange(200), times, np.zeros(200, bool), 0.03)
    assert smoothed.argmax() == 100
    assert np.abs(smoothed - bell)[5:-5].max() < 0.02


def test_repeats_and_empty_frames_do_not_pull():
    values = np.array([0, 1, 1, 3, np.nan, 5, 5, 7])
    repeats = np.isin(np.arange(8), [2, 6])
    np.testing.assert_allclose(smooth(values, np.arange(8.0), repeats, 3), values, atol=1e-6)


def test_repeats_are_told_from_slow_movement():
    changes = np.r_[np.nan, np.linspace(0.5, 4, 99)]
    assert not find_repeats(changes).any()
    changes[3::3] = 0.1
    assert np.flatnonzero(find_repeats(changes)).tolist() == list(range(3, 100, 3))


def test_a_cut_is_told_from_a_flash_and_from_fast_movement():
    changes = np.r_[np.nan, np.full(199, 4.0)]
    changes[30] = 12
    changes[[80, 83]] = 30
    changes[140:149] = [5, 7, 9, 11, 12, 11, 9, 7, 5]
    assert np.flatnonzero(find_cuts(changes, np.arange(200) / 100, 0.1)).tolist() == [30]


def test_a_stiff_path_halves_its_cutoff_in_phase_at_any_frame_rate():
    for rate in (200, 500):
        times = np.arange(2 * rate) / rate
        wave = np.sin(2 * np.pi * 10 * times)[:, None]
        path = StiffPaths(times, cutoff_hz=10, longest_step=1).fit(wave, np.ones_like(wave))
        np.testing.assert_allclose(path[rate // 2 : -rate // 2], wave[rate // 2 : -rate // 2] / 2, atol=0.01)
