"""Scores an age model, and shows what it responds to."""

from typing import Any

import numpy as np
import pandas
from jaxtyping import Float

from ultrajax.configs import AgeConfig
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording_formats.ult import Probe
from ultrajax.io.tables.writing import write_records
from ultrajax.plots import age as plots
from ultrajax.plots.common import save_figure
from ultrajax.tasks.age.predict import estimator, feature_maps, on_scanlines
from ultrajax.tasks.age.scores import scores
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Rows
from ultrajax.training.devices import Devices
from ultrajax.training.saved_model import Model


def evaluate(model: Model[AgeConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
    """Scores the model beside the mean age. In `out` it writes each child's estimates, and two figures."""
    rows, split = corpus.scored_by(model)
    estimates = predict_years(model, corpus, rows)
    mean_age = float(model.arrays["baselines"]["mean"][0])
    table = scores(corpus.arrays["age"][rows], estimates, mean_age, corpus.speakers[rows])
    if out is None:
        return Report(split, table)
    sessions = _by_session(corpus, rows, estimates)
    with out.write("children.csv") as path:
        write_records(path, sessions)
    inside = look_inside(model, corpus, rows[len(rows) // 2])
    figures = [
        save_figure(out, "ages.png", plots.age_estimates(sessions, mean_age)),
        save_figure(
            out, "feature_maps.png", plots.feature_maps(inside["frame"], inside["maps"], inside["heat"])
        ),
    ]
    return Report(split, table, figures)


def predict_years(
    model: Model[AgeConfig], corpus: Corpus, rows: Rows, devices: Devices = ()
) -> Float[np.ndarray, " row"]:
    """Returns each row's estimate. Heat maps are dropped batch by batch, since they are large."""
    batches = estimator(model, devices).batches(corpus.arrays["scanlines"][row] for row in rows)
    return np.concatenate([batch.years for batch in batches])


def look_inside(
    model: Model[AgeConfig], corpus: Corpus, row: int, devices: Devices = ()
) -> dict[str, np.ndarray]:
    """Returns one `frame`, its feature `maps` and its `heat` map, each drawn as a fan."""
    scanlines = corpus.arrays["scanlines"][row]
    canvas = model.config.canvas
    probe = Probe(*canvas, *corpus.arrays["geometry"][row].tolist())
    heat = on_scanlines(estimator(model, devices)([scanlines]).heat[0], canvas)
    layers = feature_maps(model.arrays["params"], scanlines)
    maps = [[probe.draw_scaled(channel) for channel in layer] for layer in layers]
    return {"frame": probe.draw(scanlines), "maps": np.array(maps), "heat": probe.draw_scaled(heat)}


def _by_session(corpus: Corpus, rows: Rows, estimates: Float[np.ndarray, " row"]) -> list[dict[str, Any]]:
    frames = pandas.DataFrame(
        {
            "speaker": corpus.speakers[rows],
            "session": [corpus.sources[name].session for name in corpus.recordings[rows]],
            "age": corpus.arrays["age"][rows].astype(float),
            "estimate": estimates.astype(float),
        }
    )
    groups = frames.groupby(["speaker", "session"])
    sessions = groups.agg(frames=("age", "size"), true_age=("age", "mean"), age_years=("estimate", "mean"))
    sessions["age_sd"] = groups["estimate"].std(ddof=0)
    sessions["gap_years"] = sessions["age_years"] - sessions["true_age"]
    return sessions.round(3).reset_index().to_dict("records")
