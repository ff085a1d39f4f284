"""Tracers side by side on one holdout, with Berry & Fasel's Fig. 3."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.plots import training as plots
from ultrajax.tasks.contours import learning
from ultrajax.tasks.contours.predict import has_tight_view, locator
from ultrajax.tasks.report import Report
from ultrajax.tasks.splits import Examples
from ultrajax.training.saved_model import load_model

_SHOWN = 144, 240  # The figure's canvas.


def compare(runs: Mapping[str, Path], examples: Examples, out: OutputFolder) -> Report:
    """The runs must share their data, holdout and seed. The baselines are the last run's."""
    scores, traced = {}, {}
    for name, run in runs.items():
        model: Any = load_model(run)
        corpus = learning.gather(model.config, examples)
        report, (rows, _) = learning.evaluate(model, corpus, None), corpus.scored_by(model)
        scores[name] = report.scores["model"]
        rows = rows[corpus.recordings[rows] == corpus.recordings[rows[0]]]
        rows = rows[spread(len(rows), 5)]
        located = locator(model)(corpus.arrays["canvas"][rows])
        points = np.where(located.found[:, None, None], located.tongue, np.nan)
        first = examples[rows[0]]
        view = learning.canvases_of(first, model.config.canvas, has_tight_view(model.config)).view
        large = learning.canvases_of(first, _SHOWN)
        traced[name] = large.view.to_canvas(view.to_frame(points))
    canvases = np.stack([learning.picture_of(examples[row], large) for row in rows])
    truths = large.view.to_canvas(np.stack([examples[row]["points"][: len(TONGUE_PARTS)] for row in rows]))
    with out.write("fig3.png") as path:
        plots.tracer_comparison(canvases, truths, traced).savefig(path)
    baselines = {method: row for method, row in report.scores.items() if method != "model"}
    together = Report(report.split, scores | baselines, ["fig3.png"])
    together.save(out)
    return together
