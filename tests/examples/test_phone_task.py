"""The guide's new task is one file, and one line in the registry."""

import dataclasses
import runpy
from pathlib import Path

import pandas
import pytest

import ultrajax
from ultrajax.datasets import phantom
from ultrajax.tasks import registry

EXAMPLE = Path(__file__).parents[2] / "examples/phone_task.py"


def test_a_new_task_trains_resumes_and_is_scored(run_command, refusal, tmp_path, monkeypatch):
    phantom.write_recordings(tmp_path / "data", speakers=1, utterances=10)
    data, run = f"--data={tmp_path / 'data'}", tmp_path / "run"
    task = runpy.run_path(str(EXAMPLE))["PhoneTask"]()

    with monkeypatch.context() as patch:
        patch.setattr(registry, "TASKS", [*registry.TASKS, task])  # The one line.
        assert run_command("train", "--config=cnn_phones", "--set=width=8", data, f"--workdir={run}") == 0
        accuracy = pandas.read_csv(run / "scores.csv", index_col="method").accuracy
        assert accuracy["model"] > 0.8 > 0.3 > accuracy["majority class"]
        report = ultrajax.evaluate(run, tmp_path / "data")
        assert report.split.startswith("2 held-out recording(s) of 10")
        assert report.scores["model"]["accuracy"] == pytest.approx(accuracy["model"])
        assert ultrajax.finetune(run).scores == report.scores
        assert "width is 8, not 16" in refusal("train", "--config=cnn_phones", data, f"--workdir={run}")

    assert "unknown task" in refusal("evaluate", f"--model={run}", data)
    assert "does not trace" in refusal(
        "trace", tmp_path / "data", f"--model={run}", f"--out={tmp_path / 'o'}"
    )


def test_a_config_of_no_task_is_refused(tmp_path):
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Stray(type(registry.named_config("tracer"))):
        pass

    config = Stray(**vars(registry.named_config("tracer")))
    with pytest.raises(ultrajax.InputError, match="No task has configs of the kind 'Stray'"):
        ultrajax.train(config, tmp_path, tmp_path / "run")
