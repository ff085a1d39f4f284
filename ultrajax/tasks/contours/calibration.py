"""Scales a tracer's uncertainty, so that it holds the stated share of traces that it has not learned from."""

import dataclasses

import numpy as np
from jaxtyping import Float

from ultrajax.configs import TracerConfig
from ultrajax.tasks.contours.predict import locator
from ultrajax.tasks.contours.tracer_loss import COVERAGE, misses
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.task import Rows
from ultrajax.training.saved_model import Model

_FEWEST_LABELS = 50  # Of a landmark. With fewer, the share that it holds could be off by a tenth.


def calibrated(model: Model[TracerConfig], corpus: Corpus, rows: Rows) -> Model[TracerConfig]:
    """Returns the model with a `calibration` for these held-out rows. With too few, it keeps its own."""
    if not model.config.spread or len(rows) < _FEWEST_LABELS:
        return model
    missed_by, uncertainty = misses_and_uncertainty(model, corpus, rows)
    calibration = model.arrays.get("calibration", 1) * factors(missed_by / uncertainty)
    return dataclasses.replace(model, arrays=model.arrays | {"calibration": calibration})


def misses_and_uncertainty(
    model: Model[TracerConfig], corpus: Corpus, rows: Rows
) -> tuple[Float[np.ndarray, "row landmark"], Float[np.ndarray, "row landmark"]]:
    """Returns how wrong each landmark is, and how wrong the model says that it may be, in canvas pixels.

    The first is NaN where there is no label, or the model sees no tongue.
    """
    located = locator(model)(corpus.arrays["canvas"][row] for row in rows)
    points = np.concatenate([located.tongue, located.others], axis=1)
    uncertainty = np.concatenate([located.uncertainty, located.other_uncertainty], axis=1)
    missed_by = misses(points, corpus.arrays["points"][rows])
    return np.where(located.found[:, None], missed_by, np.nan), uncertainty


def factors(ratios: Float[np.ndarray, "row landmark"]) -> Float[np.ndarray, " landmark"]:
    """Returns the number that `COVERAGE` of each landmark's ratios lie below, or 1 if few are known."""
    known = [column[np.isfinite(column)] for column in ratios.T]
    return np.float32([np.quantile(each, COVERAGE) if len(each) >= _FEWEST_LABELS else 1 for each in known])
