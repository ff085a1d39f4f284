"""How often a tracer's uncertainty holds a person's trace, and how well it places the other landmarks.

python benchmarks/uncertainty.py DATA_FOLDER [MODEL]

DATA_FOLDER holds traced/train and traced/validation.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import stats
from timing import print_table

from ultrajax.io.contour_formats.deeplabcut import PARTS
from ultrajax.tasks.contours.calibration import factors, misses_and_uncertainty
from ultrajax.tasks.contours.predict import load_contour_model
from ultrajax.tasks.contours.tracer import TracerTask
from ultrajax.tasks.task import Data

STRETCHES = {"Root": [0], "Nine inner points": list(range(1, 10)), "Tip": [10]}
OTHERS = {name: [index] for index, name in enumerate(PARTS) if index > 10}


def is_held_by_others(ratios, speakers):
    """Whether each label is within the uncertainty, when that is calibrated on all other speakers."""
    is_held = np.full(ratios.shape, np.nan)
    for speaker in set(speakers):
        is_own = speakers == speaker
        is_held[is_own] = ratios[is_own] <= factors(ratios[~is_own])
    return np.where(np.isnan(ratios), np.nan, is_held)


def main(data, model=None):
    model = load_contour_model(model)
    task = TracerTask()
    with tempfile.TemporaryDirectory() as cache:
        corpus = task.gather(
            model.config, task.examples(model.config, Data(Path(data, "traced"), Path(cache)))
        )
    train, rows, _ = corpus.split(model.config.holdout, model.config.seed)
    missed_by, uncertainty = misses_and_uncertainty(model, corpus, rows)
    is_held = is_held_by_others(missed_by / uncertainty, corpus.speakers[rows])
    labels = corpus.arrays["points"]
    from_mean = np.linalg.norm(labels[rows] - np.nanmean(labels[train], axis=0), axis=-1)
    to_mm = (corpus.arrays["mm_per_px"] / corpus.arrays["scale"])[rows, None]

    table = []
    for name, columns in (STRETCHES | OTHERS).items():
        is_known = np.isfinite(missed_by[:, columns])
        agreement = stats.spearmanr(missed_by[:, columns][is_known], uncertainty[:, columns][is_known])
        error, radius, baseline = (
            np.nanmean((to_mm * distances)[:, columns]) for distances in (missed_by, uncertainty, from_mean)
        )
        cells = [f"{error:.2f}", f"{baseline:.1f}" if name in OTHERS else "", f"{radius:.2f}"]
        held = f"{np.nanmean(is_held[:, columns]):.1%}"
        table.append([name, f"{is_known.sum()}", *cells, held, f"{agreement.statistic:.2f}"])
    header = ["", "Labels", "Error, mm", "Of the mean place", "Uncertainty, mm", "Held"]
    print_table([*header, "Rank correlation"], table)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
