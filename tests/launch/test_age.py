"""On simulated children, resampled small to be quick."""

import csv
import json
import shutil

import numpy as np
import pytest

import ultrajax
from ultrajax.datasets import phantom
from ultrajax.papers.xu_csapo_feng import _Comparison
from ultrajax.tasks.age.configs import CONFIGS
from ultrajax.tasks.age.train import training_step

SMALL = ["--set=canvas=16,52"]


def read_table(path, key):
    return {row[key]: row for row in csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines())}


@pytest.fixture(scope="module")
def run(run_command, children, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("age")
    assert run_command("train", "--config=age_cnn", *SMALL, f"--data={children}", f"--workdir={workdir}") == 0
    return workdir


def test_it_halves_the_error_on_unseen_children(run):
    scores = read_table(run / "scores.csv", "method")
    assert float(scores["model, per frame"]["mse"]) < float(scores["mean age, per frame"]["mse"]) / 2
    assert "no speaker's name is on both sides" in scores["model, per child"]["split"]
    sessions = read_table(run / "children.csv", "speaker").values()
    assert len(sessions) == 8
    for row in sessions:
        assert row["session"] == "BL1"
        assert float(row["gap_years"]) == pytest.approx(
            float(row["age_years"]) - float(row["true_age"]), abs=0.002
        )
    assert len(json.loads((run / "model/model.json").read_text())["facts"]["speakers"]) == 32


def test_it_shows_no_gain_where_age_does_not_show(run_command, tmp_path):
    phantom.write_children(tmp_path / "data", sessions=1, frames=6, age_shows=False)
    arguments = [*SMALL, f"--data={tmp_path / 'data'}", f"--workdir={tmp_path / 'run'}"]
    assert run_command("train", "--config=age_cnn", *arguments) == 0
    assert float(read_table(tmp_path / "run/scores.csv", "method")["model, per child"]["gain_low"]) < 0


def test_estimates_agree_with_evaluation_and_video_is_refused(
    run, run_command, children, write_video, phantom_frames, tmp_path, capsys
):
    video = write_video(tmp_path / "clip.mkv", phantom_frames[0])
    assert run_command("age", children, video, f"--model={run}", f"--out={tmp_path / 'out'}") == 1
    said = capsys.readouterr()
    assert "clip.mkv is a picture of a fan" in said.err
    assert "trained on ages 5" in said.out
    rows = read_table(tmp_path / "out/ages.csv", "speaker")
    assert len(rows) == len(list(tmp_path.glob("out/heat_maps/**/*.png"))) == 40
    for speaker, row in read_table(run / "children.csv", "speaker").items():
        assert float(rows[speaker]["age_years"]) == pytest.approx(float(row["age_years"]), abs=0.002)
    assert run_command("age", video, f"--model={run}", f"--out={tmp_path / 'out'}") == 1
    assert read_table(tmp_path / "out/ages.csv", "speaker") == rows


def test_a_rerun_predicts_only_what_a_setting_has_changed(run, children, tmp_path, monkeypatch):
    recording = next(children.rglob("*.ult"))

    def table(**settings):
        assert ultrajax.estimate_ages(recording, tmp_path, model=run, **settings).done == 1
        assert len(list(tmp_path.glob("heat_maps/*.png"))) == 1
        return (tmp_path / "ages.csv").read_bytes()

    first = table()
    with monkeypatch.context() as patch:
        patch.delattr("ultrajax.training.predict.Predictor.__call__")
        assert table() == first
    assert table(tip="left") != table(tip="right")


def test_noise_and_a_real_speaker_get_no_age_from_a_model_of_the_phantom(run, children, shared, tmp_path):
    noise = shutil.copytree(next(children.rglob("*.ult")).parent, tmp_path / "noise") / "001A.ult"
    noise.write_bytes(np.random.default_rng(0).bytes(noise.stat().st_size))
    assert ultrajax.estimate_ages(noise, tmp_path / "of noise", model=run).done == 0
    real = next((shared / "samples/aaa").rglob("*.ult"))
    for force, status in ((False, "unfamiliar"), (True, "check")):
        assert ultrajax.estimate_ages(real, tmp_path / "out", model=run, force=force).done == force
        [row] = read_table(tmp_path / "out/ages.csv", "recording").values()
        assert (row["status"], bool(row["age_years"])) == (status, force)


def test_a_model_of_another_task_is_refused(run, refusal, children, tmp_path):
    assert "does not estimate age" in refusal("age", children, "--model=pretrained", f"--out={tmp_path}")
    assert "does not trace" in refusal("trace", children, f"--model={run}", f"--out={tmp_path}")


def test_reproduce_resumes_run_by_run(run_command, children, tmp_path, monkeypatch):
    shutil.copytree(children / "core-simulated", tmp_path / "data/core-uxtd")
    monkeypatch.setattr(
        "ultrajax.papers.xu_csapo_feng._AUGMENTATIONS", {"noise 0.1": (0, 0.1), "rotation 5": (5, 0.0)}
    )
    arguments = ["age", *SMALL, "--epochs=2", f"--data={tmp_path / 'data'}", f"--workdir={tmp_path / 'run'}"]
    assert run_command("reproduce", *arguments) == 0
    by_frame, by_child = (
        read_table(tmp_path / f"run/uxtd_by_{unit}.csv", "method") for unit in ("frame", "child")
    )
    assert by_frame["rotation 5"]["published_mse_by_frame"] == "2.03"
    assert "of the frames" in by_frame["mean age"]["split"]
    assert np.isfinite(float(by_child["noise 0.1"]["mse"]))
    assert read_table(tmp_path / "run/uxtd_summary.csv", "method")["here"]["children"] == "40"
    monkeypatch.setattr(_Comparison, "_train", None)
    assert run_command("reproduce", *arguments) == 0


def test_the_row_none_has_no_augmentation():
    job = _Comparison(CONFIGS["age_cnn"], None, (), None)
    loss = training_step(job._variant("child", "none")).loss
    assert (loss.rotation, loss.probe_rotation, loss.noise) == (0, 0, 0)
