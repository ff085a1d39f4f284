"""Tracking from file to contours: on simulated frames for the plumbing, and on real ones for its worth."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import ultrajax
from ultrajax.analysis.curves import mean_sum_of_distances
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.jobs.trace.recording import to_contours
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.view import View
from ultrajax.tasks.contours.predict import RecordingTracer, load_contour_model


@pytest.fixture(scope="module")
def frames(phantom_frames):
    return phantom_frames[0][:16]


@pytest.fixture(scope="module")
def findings(frames, write_video, tmp_path_factory):
    """Makes contours of what the network found, with some of that replaced."""
    recording = ultrajax.read_recording(write_video(tmp_path_factory.mktemp("found") / "a.mkv", frames))
    numbers = np.arange(len(recording))
    verdict = ScanFinder()(recording)
    traced = RecordingTracer(load_contour_model(None))(recording, numbers, verdict.scan)
    return traced, lambda **fields: to_contours(recording, numbers, verdict, None, traced._replace(**fields))


@pytest.fixture(scope="module")
def child(shared):
    return ultrajax.read_recording(shared / "video/Ultrax_TD_001.avi").read(np.arange(150, 450))


def distances(first, second):
    return np.linalg.norm(first - second, axis=-1)


def test_the_command_tracks_unless_told_not_to(frames, write_video, run_command, tmp_path):
    video = write_video(tmp_path / "a.mkv", frames)
    alone = ultrajax.trace(video, track=False).points
    tracked = ultrajax.trace(video).points
    assert distances(alone, tracked).max() > 0.5
    for flags, expected in (([], tracked), (["--notrack"], alone)):
        assert run_command("trace", video, f"--out={tmp_path}/out", *flags) == 0
        table = pd.read_csv(tmp_path / "out/contours.csv")
        np.testing.assert_allclose(table[["x_px", "y_px"]], expected.reshape(-1, 2), atol=0.01)


@pytest.mark.filterwarnings("ignore:.*gap")
@pytest.mark.parametrize(
    ("name", "step", "fps", "is_tracked"),
    [("{}", 1, None, False), ("{}", 2, 100, False), ("{}", 1, 50, True), ("{}ms", 20, None, True)],
)
def test_stills_are_tracked_only_as_a_timed_sequence(name, step, fps, is_tracked, frames, tmp_path):
    for index, frame in enumerate(frames[:8]):
        Image.fromarray(frame).save(tmp_path / f"{name.format(step * index)}.png")
    alone = ultrajax.trace(tmp_path, fps=fps, track=False)
    assert np.array_equal(ultrajax.trace(tmp_path, fps=fps).points, alone.points) != is_tracked


@pytest.mark.parametrize("fault", [None, "damaged", "not_ultrasound"])
def test_only_a_lost_echo_is_bridged(fault, findings):
    traced, contours_with = findings
    is_lost = np.arange(len(traced.points)) == 7
    points = np.where(is_lost[:, None, None], np.nan, traced.points)
    contours = contours_with(points=points, **({fault: is_lost} if fault else {}))
    np.testing.assert_array_equal(contours.bridged, is_lost & (fault is None))
    assert np.isnan(contours.points[7]).all() == (fault is not None)
    np.testing.assert_array_equal(contours.confidence[7], np.nan if fault else 0)


def test_the_status_goes_by_uncertainty_or_else_by_confidence(findings):
    traced, contours_with = findings
    ones = np.ones_like(traced.uncertainty)
    assert contours_with(uncertainty=2 * ones, confidence=0.3 * ones).status == "ok"
    assert contours_with(uncertainty=20 * ones, confidence=0.9 * ones).status == "check"
    assert contours_with(uncertainty=np.nan * ones, confidence=0.3 * ones).status == "check"
    unweighted = contours_with(uncertainty=np.nan * ones, confidence=np.nan * ones)
    assert unweighted.status == "ok"
    assert np.isnan(unweighted.uncertainty).all()
    assert distances(unweighted.points, traced.points).max() > 0.5


@pytest.mark.filterwarnings("ignore")
def test_a_point_outside_the_scan_is_uncertain(frames, write_video, tmp_path, monkeypatch):
    video = write_video(tmp_path / "a.mkv", frames)
    whole = ultrajax.trace(video, track=False)
    edge = whole.points[:, 8, 0].mean()
    monkeypatch.setattr(View, "holds", lambda view, points: points[..., 0] <= edge)
    narrow = ultrajax.trace(video, track=False)
    is_outside = narrow.points[..., 0] > edge
    lengths = distances(narrow.points[:, 1:], narrow.points[:, :-1]).sum(1, keepdims=True)
    assert (narrow.uncertainty / lengths)[is_outside].min() == pytest.approx(0.05, rel=1e-3)
    assert (narrow.uncertainty <= whole.uncertainty)[~is_outside].all()


@pytest.mark.filterwarnings("ignore")
def test_dark_speech_seldom_jumps(shared):
    for path in sorted(shared.glob("speech/adult/*.avi")):
        points = ultrajax.trace(path).points
        points = points[np.isfinite(points[:, 0, 0])]
        length = np.median(distances(points[:, 1:], points[:, :-1]).sum(1))
        jumps = distances(points[1:-1], (points[:-2] + points[2:]) / 2).max(1) > 0.03 * length
        assert len(points) > 200
        assert jumps.mean() <= 0.02, path.name


@pytest.mark.parametrize("rate", [60, 81.5, 121])
def test_forty_milliseconds_of_movement_in_real_frames_are_kept(rate, child, write_video, tmp_path):
    plain = child[:100]
    peaks = np.array([20, 50, 80])
    seconds = np.abs(np.arange(100)[:, None] - peaks).min(1) / rate
    heights = 8 * np.cos(np.pi * np.minimum(seconds / 0.04, 0.5)) ** 2
    moved = [ndimage.shift(frame, (-up, 0), order=1) for frame, up in zip(plain, heights, strict=True)]
    before = ultrajax.trace(write_video(tmp_path / "plain.mkv", plain), fps=rate)
    after = ultrajax.trace(write_video(tmp_path / "moved.mkv", moved), fps=rate)
    rises = (before.points - after.points)[..., 1].mean(1)[peaks[:, None] + np.arange(-5, 6)]
    assert rises.argmax(1).tolist() == [5, 5, 5]
    assert rises.max(1).min() > 0.8 * 8


def test_a_real_gap_is_bridged_within_its_uncertainty(child, write_video, tmp_path):
    lifted = child[:100].copy()
    gaps = np.r_[20:25, 55:85]
    lifted[gaps, :170] = 0  # Only the probe's own echoes are left.
    whole = ultrajax.trace(write_video(tmp_path / "whole.mkv", child[:100]), fps=121)
    contours = ultrajax.trace(write_video(tmp_path / "lifted.mkv", lifted), fps=121)
    assert np.flatnonzero(contours.bridged).tolist() == list(range(20, 25))
    assert np.flatnonzero(np.isnan(contours.points[:, 0, 0])).tolist() == list(range(55, 85))
    assert (distances(contours.points, whole.points) < contours.uncertainty)[20:25].mean() > 0.9
    assert (contours.uncertainty > whole.uncertainty)[20:25].mean() > 0.9


def test_a_real_cut_stays_sharp(child, write_video, tmp_path):
    joined = ultrajax.read_recording(write_video(tmp_path / "a.mkv", child[np.r_[:50, 250:300]]), fps=121)
    points = ultrajax.trace(joined).points
    assert distances(points[49], points[50]).mean() > 5
    np.testing.assert_allclose(points[:50], ultrajax.trace(joined, end=joined.times[49]).points, atol=0.01)


def test_the_start_does_not_change_frames_well_inside(shared):
    path = shared / "video/Ultrax_TD_001.avi"
    early = ultrajax.trace(path, start=0.5, end=2.5)
    late = ultrajax.trace(path, start=1.0, end=2.5)
    np.testing.assert_allclose(late.points[late.times > 1.5], early.points[early.times > 1.5], atol=0.01)


@pytest.mark.filterwarnings("ignore")
def test_hand_labelled_frames_are_no_worse_within_their_video(shared):
    errors = {False: [], True: []}
    for table in sorted(shared.glob("other_scanner/labels/*/CollectedData*.csv")):
        labels = deeplabcut.read_labels(table)
        numbers = [int(re.findall(r"\d+", image)[-1]) for image in labels.images]
        for track, found in errors.items():
            contours = ultrajax.trace(shared / f"other_scanner/{table.parent.name}.mp4", track=track)
            found += map(mean_sum_of_distances, contours.points[numbers], labels.points[:, :11])
    assert np.mean(errors[True]) <= 1.01 * np.mean(errors[False])  # 47 frames tell no finer.
