"""Estimates the age of many recordings."""

import dataclasses
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from ultrajax.configs import AgeConfig
from ultrajax.errors import InputError
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.io.tables.writing import write_records
from ultrajax.jobs.outcome import Outcome
from ultrajax.plots import age as plots
from ultrajax.scan.finder import ScanFinder
from ultrajax.tasks.age.predict import estimator, on_scanlines
from ultrajax.training.saved_model import Model

_MOST_FRAMES = 64  # Neighbouring frames say the same, so more would not steady the mean.


def estimate_recordings(model: Model, sources: Sequence[Source], out: OutputFolder, outcome: Outcome) -> None:
    estimate, canvas = estimator(model), model.config.canvas
    youngest, oldest = model.facts["age_range"]
    finder = ScanFinder(out)

    def row_of(source: Source) -> dict[str, Any]:
        raw, recording = source.open_raw(), source.open()
        is_mirrored = finder.is_mirrored(recording, cast(AgeConfig, model.config).orient)
        raw = dataclasses.replace(raw, mirrored=is_mirrored)
        verdict = finder(recording)
        outcome.report(str(source.path), verdict.status, verdict.notes)
        sample = raw.read_resampled(spread(len(raw.times), _MOST_FRAMES), canvas)
        if not (frames := [frame for frame in sample if frame.any()]):
            raise InputError(f"{source.path} has only blank frames. Export it again.")
        (years, heat), probe = estimate(frames), raw.probe.resampled(canvas)
        with outcome.surviving(), out.write(f"heat_maps/{source.name}.png") as path:
            heat = probe.draw_scaled(on_scanlines(heat.mean(0), canvas))
            plots.heat_over(probe.draw(np.mean(frames, axis=0)), heat).save(path, compress_level=1)
        return {
            "recording": source.name,
            "frames": len(years),
            "age_years": round(float(years.mean()), 3),
            "age_sd": round(float(years.std(ddof=1)), 3) if len(years) > 1 else np.nan,
            "speaker": source.speaker,
            "trained_from": youngest,
            "trained_to": oldest,
            "status": verdict.status,
        }

    if rows := list(outcome.results(row_of, sources, "Estimating")):
        outcome.done = len(rows)
        with out.write("ages.csv") as path:
            write_records(path, rows)
