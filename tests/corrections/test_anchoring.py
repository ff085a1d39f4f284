import numpy as np
import pytest

from ultrajax import Contours
from ultrajax.corrections.applying import with_corrections

TIMES = np.arange(200) / 100
ARCH = 50 * np.c_[-np.cos(np.linspace(0, np.pi, 11)), -np.sin(np.linspace(0, np.pi, 11))] + 100
TRUE = (ARCH + 2 * np.sin(5 * TIMES)[:, None, None] * (0, 1)).round(3)


def corrected(traced, frames, is_tracked=True, **fields):
    contours = Contours.of(traced, times=TIMES, **fields)
    return with_corrections(contours, {frame: TRUE[frame] for frame in frames}, is_tracked)


def errors(contours):
    return np.linalg.norm(contours.points - TRUE, axis=-1).mean(1)


def test_a_lasting_error_fades_smoothly_round_one_correction():
    left = errors(corrected(TRUE + np.array([0, 6]), [100]))
    assert left[100] == 0
    assert left[[99, 101]].max() < 0.1
    assert left[[90, 110]] == pytest.approx(3, abs=0.3)
    assert left[[*range(81), *range(120, 200)]] == pytest.approx(6)
    assert np.abs(np.diff(left, 2)).max() < 0.1


def test_a_correction_every_tenth_of_a_second_mends_the_frames_between():
    assert errors(corrected(TRUE + np.array([0, 6]), range(50, 151, 10)))[50:151].max() < 0.1 * 6


def test_correcting_a_stray_frame_leaves_its_neighbours():
    traced = TRUE.copy()
    traced[100] += 20
    assert errors(corrected(traced, [100])).max() == 0


def test_frames_that_were_traced_alone_are_corrected_alone():
    assert np.flatnonzero(errors(corrected(TRUE + 3, [100], is_tracked=False)) < 4).tolist() == [100]


def test_the_repeats_of_a_picture_share_its_correction():
    contours = corrected(TRUE + 3, [101], is_tracked=False, repeats=np.arange(200) % 4 > 0)
    assert np.flatnonzero((contours.points == TRUE[101]).all((1, 2))).tolist() == [100, 101, 102, 103]
    assert np.flatnonzero(contours.corrected).tolist() == [101]


def test_a_frame_with_no_contour_needs_every_point():
    traced = TRUE.copy()
    traced[5:7] = np.nan
    one_point = np.where(np.arange(11)[:, None] == 3, TRUE[6], np.nan)
    contours = with_corrections(
        Contours.of(traced, times=TIMES), {5: TRUE[5], 6: one_point, 999: TRUE[0]}, True
    )
    assert np.flatnonzero(~(errors(contours) == 0)).tolist() == [6]
    assert "frame 999 is not applied" in contours.notes[0]
    assert "frame 6 is not applied" in contours.notes[1]


def test_a_model_with_other_points_is_not_corrected():
    contours = with_corrections(Contours.of(np.ones((3, 32, 2))), {1: TRUE[0]}, False)
    assert not contours.corrected.any()
    assert "has not 11 points" in contours.notes[0]
