"""Models that an earlier release stored must open and predict the same."""

import json
from pathlib import Path

import numpy as np
import pytest

from ultrajax.tasks.age.estimate import estimator
from ultrajax.tasks.contours.locate import locator
from ultrajax.tasks.gestures.classify import Labeller
from ultrajax.training.stored import load_model

STORED = Path(__file__).parents[1] / "stored"


def predict(folder):
    model = load_model(folder)
    y, x = np.indices(model.config.canvas)
    canvas = np.uint8((7 * x + 13 * y) % 200)
    if "age_range" in model.facts:
        return estimator(model)([canvas]).years
    if "classes" in model.facts:
        return Labeller(model).frame_by_frame([np.stack([canvas] * len(model.config.context_ms))])
    return locator(model)([canvas]).tongue


@pytest.mark.parametrize(
    "name", ["age_cnn", "tdbn_contours", "tdbn_contours_paper", "tdbn_gestures", "tracer"]
)
def test_format_1(name):
    folder = STORED / "format_1" / name
    np.testing.assert_allclose(predict(folder), json.loads((folder / "expected.json").read_text()), atol=2e-3)
