"""Scores a contour model by its distance from the labels."""

import collections

import numpy as np

from ultrajax.analysis.curves import mean_sum_of_distances
from ultrajax.configs import ContourConfig
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.plots.common import save_figure
from ultrajax.plots.training import contour_errors
from ultrajax.tasks.contours import baselines
from ultrajax.tasks.contours.examples import tongues_of
from ultrajax.tasks.contours.predict import locator
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.report import Report
from ultrajax.training.saved_model import Model

_FRAMES_SHOWN = 12


def evaluate(model: Model[ContourConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
    """Scores the model and its baselines. An untraced frame is scored as if given the mean contour."""
    rows, split = corpus.scored_by(model)
    labelled_points = np.isfinite(tongues_of(corpus)[rows, :, 0]).sum(1)
    rows = rows[labelled_points > 1]
    if not len(rows):
        raise InputError("No frame to score has a labelled tongue. Label some, or give other --data.")
    canvases = corpus.arrays["canvas"]
    truths = tongues_of(corpus)[rows]
    located = locator(model)(canvases[row] for row in rows)

    errors = collections.defaultdict(list)  # In the frames' own pixels.
    for place, row in enumerate(rows):
        scale = corpus.arrays["scale"][row]
        guesses = baselines.predict(model.arrays["baselines"], canvases[row])
        traced = located.tongue[place] if located.found[place] else guesses["mean contour"]
        for method, curve in {"model": traced, **guesses}.items():
            errors[method].append(mean_sum_of_distances(curve / scale, truths[place] / scale))

    mm_per_px = corpus.arrays["mm_per_px"][rows]
    has_scale = np.isfinite(mm_per_px)
    scores = {
        method: {
            "frames": len(rows),
            "untraced": int((~located.found).sum()) if method == "model" else 0,
            "msd_px": float(np.mean(pixels)),
            "msd_mm": float(np.mean((pixels * mm_per_px)[has_scale])) if has_scale.any() else np.nan,
        }
        for method, pixels in errors.items()
    }
    if out is None:
        return Report(split, scores)
    shown = np.argsort(errors["model"])[spread(len(rows), _FRAMES_SHOWN)]
    contours = np.where(located.found[shown, None, None], located.tongue[shown], np.nan)
    pictures = corpus.arrays["picture"][rows[shown]]
    figure = contour_errors(pictures, truths[shown], contours, np.take(errors["model"], shown))
    return Report(split, scores, [save_figure(out, "overlays.png", figure)])
