"""Models that an earlier release stored must open and predict the same."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import ultrajax
from ultrajax.io.identity import fingerprint
from ultrajax.tasks.age.configs import CONFIGS
from ultrajax.tasks.age.predict import estimator
from ultrajax.tasks.contours.predict import locator
from ultrajax.tasks.gestures.predict import Decoder, Labeller
from ultrajax.tasks.migrations import as_begun
from ultrajax.tasks.registry import load_any_model
from ultrajax.tasks.run_record import Run
from ultrajax.training import saved_model

STORED = Path(__file__).parents[1] / "stored"


def predict(folder):
    model = load_any_model(folder)
    y, x = np.indices(model.config.canvas)
    canvas = np.uint8((7 * x + 13 * y) % 200)
    if "age_range" in model.facts:
        return estimator(model)([canvas]).years
    if "classes" in model.facts:
        evidence = Labeller(model).evidence([{"canvas": np.stack([canvas] * len(model.config.context_ms))}])
        return Decoder(model, sequence=False)(np.zeros(1), evidence.logits)
    return locator(model)([canvas]).tongue


@pytest.mark.parametrize(
    "name", ["age_cnn", "tdbn_contours", "tdbn_contours_paper", "tdbn_gestures", "tracer"]
)
def test_format_1(name):
    folder = STORED / "format_1" / name
    np.testing.assert_allclose(predict(folder), json.loads((folder / "expected.json").read_text()), atol=2e-3)


def test_a_run_that_knows_large_files_by_size_and_time_goes_on(tmp_path):
    (tmp_path / "a.ult").write_bytes(bytes(3 << 20))
    os.utime(tmp_path / "a.ult", (1e9, 1e9))
    stored = {"a.ult": "eebfebe1ebb8a6b4282c4ae4"}  # By 0.2.0, for this file.
    Run(CONFIGS["age_cnn"], tmp_path, stored).begin(tmp_path / "run")
    now = Run(CONFIGS["age_cnn"], tmp_path, {"a.ult": fingerprint(tmp_path / "a.ult")})
    now.begin(tmp_path / "run")
    assert Run.read(tmp_path / "run").fingerprints == now.fingerprints


def test_a_run_that_began_before_a_setting_existed_goes_on_without_it(tmp_path):
    Run(CONFIGS["age_cnn"], tmp_path, {}).begin(tmp_path / "run")
    assert as_begun(CONFIGS["age_cnn"], tmp_path / "run").orient
    stored = json.loads((tmp_path / "run/run.json").read_text())
    del stored["config"]["orient"]
    (tmp_path / "run/run.json").write_text(json.dumps(stored))
    config = as_begun(CONFIGS["age_cnn"], tmp_path / "run")
    assert not config.orient
    Run(config, tmp_path, {}).begin(tmp_path / "run")


def test_a_stored_model_is_trained_further_under_todays_defaults(traced_phantom, tmp_path):
    start = STORED / "format_1/tdbn_contours"
    quick = {"finetune.epochs": 1, "augment": 0}
    ultrajax.train("tdbn_contours", traced_phantom, tmp_path, init=start, overrides=quick)
    config = load_any_model(tmp_path).config
    assert config.pretraining == load_any_model(start).config.pretraining
    assert not config.tight


def test_a_model_is_shipped_whole(tmp_path, monkeypatch):
    model = load_any_model(STORED / "format_1/tracer")
    monkeypatch.setattr(saved_model, "PRETRAINED", tmp_path)
    model.ship()
    assert saved_model.shipped_tracer.__wrapped__().digest == model.digest
