"""Smoke tests on simulated speakers."""

import shutil

import numpy as np
import pandas as pd
import parselmouth
import pytest

import ultrajax
from ultrajax.datasets import phantom
from ultrajax.io.labels.marks import read_marks, write_textgrid
from ultrajax.tasks.gestures.predict import Labeller

CONFIG = "--config=tdbn_gestures"
PLAIN = "--set=augment=0", "--set=calibration=0", "--set=landmarks=0", "--set=register=false"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gestures")
    phantom.write_recordings(folder / "train", speakers=10, utterances=1)
    phantom.write_recordings(folder / "test" / "new", speakers=5, utterances=1, seed=1)
    return folder


@pytest.fixture(scope="module")
def run(data, run_command, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    places = f"--data={data}", f"--workdir={workdir}"
    assert run_command("train", CONFIG, "--devices=1", "--epochs=30", *places) == 0
    return workdir


def accuracies(run):
    return pd.read_csv(run / "scores.csv").set_index("method").accuracy


def test_unseen_speakers(run):
    assert accuracies(run)["model"] > accuracies(run)[["SVM on contours", "PCA + SVM"]].max()
    assert accuracies(run)["PCA + SVM"] > 2 * accuracies(run)["majority class"]
    scores = pd.read_csv(run / "scores.csv").set_index("method")
    assert scores.event_f1["model"] > 0.8
    assert scores.false_alarms["model"] < scores.false_alarms["PCA + SVM"] / 2
    assert scores.peak_error_ms["model"] < 1000 / phantom.FRAME_RATE


def test_the_penalty_and_the_sequence_are_set_when_predicting(run, data, run_command, tmp_path):
    def table(*flags):
        assert (
            run_command(
                "gestures", data / "test/new/speaker00", f"--model={run}", f"--out={tmp_path}", *flags
            )
            == 0
        )
        return pd.read_csv(tmp_path / "gestures.csv")

    usual = table()
    assert set(table("--none_penalty=-20").label) == {"none"}
    assert "none" not in set(table("--none_penalty=20", "--nosequence").label)
    assert not table("--nosequence").p_none.equals(usual.p_none)


def test_a_real_speaker_is_unfamiliar_to_a_model_of_the_phantom(run, shared, run_command, tmp_path, capsys):
    arguments = "gestures", shared / "video/video10.avi", f"--model={run}", f"--out={tmp_path}"
    run_command(*arguments)
    assert "unlike the training data" in capsys.readouterr().err
    assert pd.read_csv(tmp_path / "statuses.csv").status.tolist() == ["unfamiliar"]
    assert pd.read_csv(tmp_path / "gestures.csv").iloc[:, 3:].isna().all(axis=None)
    assert read_marks(tmp_path / "video10.gestures.TextGrid", "gestures") == []
    assert run_command(*arguments, "--force") == 0
    assert pd.read_csv(tmp_path / "statuses.csv").status.tolist() == ["check"]
    assert pd.read_csv(tmp_path / "gestures.csv").label.notna().all()


def test_the_stack_learns_from_unlabelled_recordings(data, run, run_command, refusal, tmp_path):
    flags = CONFIG, f"--data={data}/test/new", f"--unlabelled={data}/train/speaker00", f"--workdir={tmp_path}"
    assert "Give only one" in refusal("train", *flags, f"--init={run}")
    small = "--set=pretraining.widths=16", "--set=pretraining.joint=false", "--set=augment=0"
    assert run_command("pretrain", *flags, *small, "--devices=1") == 0
    losses = pd.read_json(tmp_path / "metrics.jsonl", lines=True).groupby("stage").loss
    assert losses.first()["rbm_0"] < losses.first()["unlabelled_0"]


def test_shuffled_labels_fall_to_the_majority_rate(data, run_command, tmp_path):
    shuffled, rng = shutil.copytree(data, tmp_path / "data"), np.random.default_rng(0)
    for path in sorted(shuffled.glob("train/*/*.TextGrid")):
        marks = read_marks(path)
        labels = rng.permutation([mark.label for mark in marks])
        write_textgrid(
            path, {"phones": [m._replace(label=str(x)) for m, x in zip(marks, labels, strict=True)]}, {}, 3
        )
    quick = CONFIG, "--devices=1", *PLAIN, "--epochs=20"
    assert run_command("train", *quick, f"--data={shuffled}", f"--workdir={tmp_path}/run") == 0
    scores = pd.read_csv(tmp_path / "run/scores.csv").set_index("method").labelled_accuracy
    assert scores["model"] < scores["majority class"] + 0.2  # Two standard errors over 25 gestures.


def test_labelling_beside_the_users_own_textgrids(run, data, run_command, tmp_path):
    folder = shutil.copytree(data / "test/new", tmp_path / "new")
    own = {path: path.read_bytes() for path in folder.rglob("*.TextGrid")}
    assert run_command("gestures", folder, f"--model={run}", f"--out={folder}") == 0
    assert own == {path: path.read_bytes() for path in own}
    table = pd.read_csv(folder / "gestures.csv")
    assert list(table) == [
        "recording",
        "frame",
        "time_s",
        "label",
        "p_k",
        "p_l",
        "p_p",
        "p_r",
        "p_t",
        "p_none",
    ]
    np.testing.assert_allclose(table.filter(like="p_").sum(axis=1), 1, atol=1e-3)
    assert table.groupby("recording").size().tolist() == [141] * 5
    offsets = []
    for path in own:
        ours = path.with_suffix(".gestures.TextGrid")
        assert isinstance(parselmouth.read(str(ours)), parselmouth.TextGrid)
        peaks = read_marks(ours, "peaks")
        for start, end, label in read_marks(path):
            offsets.append(
                min((abs(p.start - (start + end) / 2) for p in peaks if p.label == label), default=np.inf)
            )
    assert np.median(offsets) * phantom.FRAME_RATE <= 2


def test_our_textgrids_are_not_labels(run, data, run_command, refusal, tmp_path):
    folder = shutil.copytree(
        data / "test/new/speaker00", tmp_path / "new", ignore=shutil.ignore_patterns("*.TextGrid")
    )
    assert run_command("gestures", folder, f"--model={run}", f"--out={folder}") == 0
    assert "has no labels" in refusal("prepare", CONFIG, f"--data={folder}")


def test_classes_and_peaks_are_reported(data, run_command, capsys):
    flags = ["--classes=stop,l", "--class_map=p:stop,t:stop", "--set=labelling.frames=peak"]
    assert run_command("prepare", CONFIG, f"--data={data}/test/new", *flags) == 0
    printed = capsys.readouterr().out
    assert "l 5, none 10, stop 10" in printed
    assert "15 peak(s) are the middles of intervals" in printed


def test_a_class_with_no_frames_lists_the_labels(data, refusal, tmp_path):
    line = refusal("train", CONFIG, f"--data={data}/test/new", f"--workdir={tmp_path}/run", "--classes=p,ʃ")
    assert "'ʃ' has no training frames" in line
    assert "k (5)" in line


def test_a_model_of_another_task_is_refused(run, data, refusal, tmp_path):
    assert "does not trace" in refusal("trace", data, f"--model={run}", f"--out={tmp_path}")
    assert "does not classify" in refusal("gestures", data, "--model=pretrained", f"--out={tmp_path}")


def test_reproduce_gestures_resumes(data, run_command, tmp_path, monkeypatch):
    arguments = [
        "gestures",
        f"--data={data}/test/new",
        f"--workdir={tmp_path}",
        "--width=0.01",
        "--frames=160",
        "--epochs=6",
        "--devices=1",
    ]
    assert run_command("reproduce", *arguments) == 0
    table = pd.read_csv(tmp_path / "scores_by_speaker.csv").set_index("method")
    assert (len(table), table.published["tDBN 646-646-3230"]) == (8, 0.8664)
    assert table.mean_accuracy["SVM on traces"] > table.mean_accuracy["majority class"]
    monkeypatch.setattr("ultrajax.training.loop.Trainer.fit", lambda *_: pytest.fail("It trained again."))
    assert run_command("reproduce", *arguments) == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "scores_by_speaker.csv").set_index("method"), table)


def test_a_rerun_predicts_only_what_a_setting_has_changed(run, data, tmp_path, monkeypatch):
    recording = next(data.glob("test/new/*/*.ult"))

    def table(**settings):
        assert ultrajax.label_gestures(recording, tmp_path, model=run, **settings).done == 1
        return pd.read_csv(tmp_path / "gestures.csv")

    first = table()
    with monkeypatch.context() as patch:
        patch.delattr(Labeller, "__call__")
        pd.testing.assert_frame_equal(table(), first)
    for settings in ({"tip": "left"}, {"fps": 20}):
        assert not table(**settings).p_none.equals(first.p_none)
