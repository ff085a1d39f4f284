import csv
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

from ultrajax.datasets import phantom
from ultrajax.tasks.registry import load_any_model

STAGES = ("first", "upper", "trbm", "fit_hidden")
SMALL = [
    "--config=tdbn_contours",
    "--set=pretraining.widths=24,16",
    "--set=augment=0",
    "--set=tight=false",  # Without augmentation, five speakers do not teach its changes of scale.
    *(f"--set=pretraining.{stage}.epochs=20" for stage in STAGES),
    "--epochs=300",
]


def assert_same_weights(first, second):
    jax.tree.map(
        np.testing.assert_array_equal,
        load_any_model(first).arrays["params"],
        load_any_model(second).arrays["params"],
    )


def read_table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture(scope="module")
def run(run_command, traced_phantom, tmp_path_factory):
    workdir = tmp_path_factory.mktemp("run")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", lambda *_: pytest.fail("Training used the network."))
        assert run_command("train", *SMALL, f"--data={traced_phantom}", f"--workdir={workdir}") == 0
    return workdir


def test_training_runs_every_stage_and_beats_the_mean(run):
    stages = dict.fromkeys(
        json.loads(line)["stage"] for line in (run / "metrics.jsonl").read_text().splitlines()
    )
    assert list(stages) == ["rbm_0", "rbm_1", "trbm", "fit_hidden", "finetune"]
    scores = {row["method"]: float(row["msd_px"]) for row in read_table(run / "scores.csv")}
    assert scores["model"] < scores["mean contour"]
    assert {path.name for path in run.glob("*.png")} == {"overlays.png", "losses.png", "filters.png"}


def test_a_model_holds_no_path_or_name(run, traced_phantom):
    stored = b"".join(path.read_bytes() for path in (run / "model").rglob("*") if path.is_file())
    assert not [text for text in (str(run), str(traced_phantom), "speaker0") if text.encode() in stored]


def test_pretrain_then_finetune_equals_train(run, run_command, refusal, traced_phantom, tmp_path):
    workdir = tmp_path / "run"
    assert run_command("pretrain", *SMALL[:-1], f"--data={traced_phantom}", f"--workdir={workdir}") == 0
    assert "has not finished" in refusal("evaluate", f"--model={workdir}", f"--data={traced_phantom}")
    assert run_command("finetune", f"--workdir={workdir}", SMALL[-1]) == 0
    assert_same_weights(run, workdir)


def test_a_killed_run_resumes_to_the_same_weights(run, run_command, traced_phantom, tmp_path):
    arguments = [*SMALL, f"--data={traced_phantom}", f"--workdir={tmp_path}"]
    with subprocess.Popen([sys.executable, "-m", "ultrajax.launch.train", *arguments]) as process:
        while process.poll() is None and not any((tmp_path / "checkpoints/trbm").glob("*")):
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "model").exists()
    assert run_command("train", *arguments) == 0
    assert_same_weights(run, tmp_path)
    assert (run / "metrics.jsonl").read_text() == (tmp_path / "metrics.jsonl").read_text()


def test_training_and_tracing_without_array_record(run, traced_phantom, tmp_path):
    script = "import sys; sys.modules['array_record'] = None; from ultrajax.launch.main import main; main()"
    train = ["train", *SMALL, f"--data={traced_phantom}", f"--workdir={tmp_path}/run"]
    trace = ["trace", f"{traced_phantom}/speaker00", f"--model={tmp_path}/run", f"--out={tmp_path}/out"]
    for arguments in (train, trace):
        subprocess.run([sys.executable, "-c", script, *arguments], check=True)
    assert list(Path(os.environ["ULTRAJAX_CACHE_DIR"]).rglob("*.parquet*"))
    assert_same_weights(run, tmp_path / "run")
    assert len(read_table(tmp_path / "out/contours.csv")) == 12 * 11


def test_evaluate_says_who_was_trained_on(run, run_command, traced_phantom, tmp_path, capsys):
    assert run_command("evaluate", f"--model={run}", f"--data={traced_phantom}", f"--out={tmp_path}/out") == 0
    assert "1 held-out speaker(s) of 6; no speaker" in capsys.readouterr().out
    assert read_table(tmp_path / "out/scores.csv") == read_table(run / "scores.csv")
    shutil.copytree(traced_phantom, tmp_path / "data", ignore=shutil.ignore_patterns("scale.csv"))
    assert run_command("evaluate", f"--model={run}", f"--data={tmp_path}/data") == 0
    assert "5 of its 6 speaker(s) were trained on" in capsys.readouterr().out


def test_another_config_or_other_data_is_refused(run, refusal, traced_phantom, tmp_path):
    before = (run / "run.json").read_text()
    assert "its seed is 0, not 1" in refusal(
        "train", *SMALL, f"--data={traced_phantom}", f"--workdir={run}", "--seed=1"
    )
    assert "finetune.epochs is 300, not 2" in refusal("finetune", f"--workdir={run}", "--epochs=2")
    shutil.copytree(traced_phantom, tmp_path / "data", ignore=shutil.ignore_patterns("speaker05"))
    assert "speaker05/CollectedData_simulated.csv is gone" in refusal(
        "finetune", f"--workdir={run}", f"--data={tmp_path}/data"
    )
    assert (run / "run.json").read_text() == before


def test_init_starts_from_a_models_weights(run, run_command, refusal, traced_phantom, tmp_path):
    places = [f"--data={traced_phantom}", f"--workdir={tmp_path}/run", f"--init={run}"]
    assert "Give --init a model of this config" in refusal("train", "--config=tracer", *places)
    assert run_command("train", *SMALL, *places, "--epochs=0") == 0
    assert_same_weights(run, tmp_path / "run")


@pytest.mark.parametrize(
    "settings",
    [
        ["--config=tdbn_contours_paper", "--set=pretraining.relative_widths=false", *SMALL[1:]],
        ["--config=tracer", "--set=widths=8,8", "--set=canvas=24,40", "--epochs=20", "--set=polish.epochs=0"],
    ],
    ids=["paper", "tracer"],
)
def test_other_contour_configs_learn(settings, run_command, traced_phantom, tmp_path):
    assert run_command("train", *settings, f"--data={traced_phantom}", f"--workdir={tmp_path}") == 0
    rows = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    losses = [row["loss"] for row in rows if row["stage"] == "finetune"]
    assert np.mean(losses[-5:]) < 0.9 * losses[0]


def test_prepare(run_command, traced_phantom, capsys):
    assert run_command("prepare", "--config=tracer", f"--data={traced_phantom}") == 0
    assert "72 train" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--data=nowhere", "nowhere is not a folder"),
        ("--epoch=3", "Did you mean: epochs"),
        ("--epochs=many", "finetune.epochs"),
        ("--holdout=1", "holdout"),
        ("--set=rate=1", "no field 'rate'"),
        ("--config=tdbn", "Choose from: tdbn_contours"),
        ("--devices=99", "Lower --devices"),
        ("stray", "'stray' is not a flag"),
    ],
)
def test_a_slip_gets_one_line_and_starts_no_run(flag, message, refusal, traced_phantom, tmp_path):
    assert message in refusal("train", *SMALL, f"--data={traced_phantom}", f"--workdir={tmp_path}/run", flag)
    assert not (tmp_path / "run").exists()


def test_a_foreign_workdir_is_left_alone(refusal, traced_phantom, tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    assert "not a run's" in refusal("train", *SMALL, f"--data={traced_phantom}", f"--workdir={tmp_path}")
    assert "not a run's" in refusal("demo", f"--workdir={tmp_path}")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_newer_model_gets_a_clear_message(run, refusal, traced_phantom, tmp_path):
    model = shutil.copytree(run / "model", tmp_path / "model")
    (model / "model.json").write_text(json.dumps({"format_version": 99}))
    assert "Upgrade ultrajax" in refusal("evaluate", f"--model={model}", f"--data={traced_phantom}")


def test_reproduce_contours_takes_up_a_finished_run(run, run_command, traced_phantom, tmp_path):
    shutil.copytree(run, tmp_path / "tdbn_contours")
    assert (
        run_command("reproduce", "contours", *SMALL, f"--data={traced_phantom}", f"--workdir={tmp_path}") == 0
    )
    together, alone = (read_table(folder / "scores.csv") for folder in (tmp_path, run))
    assert together == [alone[0] | {"method": "tdbn_contours"}, *alone[1:]]
    assert (tmp_path / "fig3.png").exists()


def test_training_frames_are_known_under_any_name(run, run_command, traced_phantom, tmp_path, capsys):
    for number, folder in enumerate(sorted(traced_phantom.glob("speaker*"))):
        shutil.copytree(folder, tmp_path / "data" / f"P{number}")
    assert run_command("evaluate", f"--model={run}", f"--data={tmp_path}/data") == 0
    assert (
        "60 of its 72 frames were trained on, so the scores are optimistic; 5 of" in capsys.readouterr().out
    )


def test_a_model_inherits_its_parents_training_data(run, run_command, traced_phantom, tmp_path, capsys):
    phantom.write_traced_frames(tmp_path / "other", speakers=2, frames=4, seed=1)
    arguments = f"--data={tmp_path}/other", f"--workdir={tmp_path}/child", f"--init={run}", "--epochs=0"
    assert run_command("train", *SMALL, *arguments) == 0
    assert run_command("evaluate", f"--model={tmp_path}/child", f"--data={traced_phantom}") == 0
    assert "60 of its 72 frames were trained on" in capsys.readouterr().out


def test_the_shipped_tracer_knows_its_training_frames(shared, run_command, tmp_path, capsys):
    shutil.copytree(shared / "traced/train/Ultrax_TD_002", tmp_path / "data/renamed")
    assert run_command("evaluate", "--model=pretrained", f"--data={tmp_path}/data") == 0
    assert "so the scores are optimistic" in capsys.readouterr().out
