"""Learning from recordings that have no labels, on simulated frames."""

import json

import numpy as np
import pytest

import ultrajax
from ultrajax.datasets.unlabelled_recordings import STRETCH, choose_frames
from ultrajax.tasks.registry import load_any_model


@pytest.fixture(scope="module")
def recordings(phantom_frames, write_video, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unlabelled")
    frames = phantom_frames[0][:10]
    write_video(folder / "a.mkv", frames)
    return folder


def test_a_budget_is_spread_over_the_recordings_in_stretches():
    chosen = choose_frames(np.array([10_000, 5, 30_000]), 40 * STRETCH)
    assert [len(frames) // STRETCH for frames in chosen] == [10, 0, 30]
    assert np.median(np.diff(chosen[0])) == 1 and chosen[2].max() > 29_000
    assert [len(frames) for frames in choose_frames(np.array([7, 5]), 12)] == [7, 5]


def test_the_tracer_adapts_with_no_labels(recordings, run_command, refusal, tmp_path):
    arguments = "train", "--config=tracer", f"--unlabelled={recordings}", f"--workdir={tmp_path}"
    assert "no labels to learn from" in refusal(*arguments)
    assert run_command(*arguments, "--init=pretrained") == 0

    before, after = (ultrajax.trace(recordings / "a.mkv", model=model) for model in (None, tmp_path))
    assert 0 < np.abs(after.points - before.points).mean() < 2
    np.testing.assert_array_equal(
        load_any_model(tmp_path).arrays["calibration"], load_any_model("pretrained").arrays["calibration"]
    )
    # The teacher's mean over warps is in the canvas's own pixels, so its tongue has a steady length.
    lengths = np.linalg.norm(np.diff(np.load(tmp_path / "teacher_labels.npy")[:, :11], axis=1), axis=-1).sum(
        1
    )
    assert len(lengths) == 10 and 50 < lengths.min() < lengths.max() < 1.5 * lengths.min()


def test_held_out_speakers_are_not_learned_from(traced_phantom, run_command, tmp_path, capsys):
    small = ["--set=widths=8,8", "--set=canvas=24,40", "--set=faults=0", "--set=distillation.views=1"]
    epochs = ["--set=distillation.teacher.epochs=10", "--epochs=2", "--set=polish.epochs=1"]
    places = [f"--data={traced_phantom}", f"--unlabelled={traced_phantom}", f"--workdir={tmp_path}"]
    assert run_command("train", "--config=tracer", *small, *epochs, *places) == 0
    assert "held out for scoring" in capsys.readouterr().err
    rows = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert list(dict.fromkeys(row["stage"] for row in rows)) == ["teacher", "finetune", "polish"]


def test_an_age_model_refuses_unlabelled_recordings(recordings, children, refusal, tmp_path):
    places = [f"--data={children}", f"--unlabelled={recordings}", f"--workdir={tmp_path}"]
    assert "labelled data alone" in refusal("train", "--config=age_cnn", "--set=canvas=16,52", *places)
