"""Estimates the age of the speakers of many recordings."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from ultrajax.configs import AgeConfig
from ultrajax.errors import InputError
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.results import AGES
from ultrajax.io.recording import Recording, spread
from ultrajax.io.recording_formats.ult import Probe
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.tables.writing import write_records
from ultrajax.jobs.outcome import Outcome
from ultrajax.jobs.paths import Location, Locations
from ultrajax.jobs.runner import Prediction, Scanned, running
from ultrajax.plots.age import heat_over
from ultrajax.tasks import familiarity
from ultrajax.tasks.age.predict import estimator, load_age_model, on_scanlines
from ultrajax.training.saved_model import Model

_MOST_FRAMES = 64  # Neighbouring frames say the same, so more would not steady the mean.


def estimate_ages(
    inputs: Locations,
    out: Location,
    *,
    model: Location,
    force: bool = False,
    recordings: Location | None = None,
    **settings: Any,
) -> Outcome:
    """Writes an age and a heat map for each `.ult` file, as `ultrajax age` does.

    It is a research measure, not a diagnosis.

    Args:
        inputs: A `.ult` file or a folder of them, or several.
        out: The folder for `ages.csv` and the heat maps. A second call goes on from what is there.
        model: A finished run of an age config.
        force: Whether to estimate from what is unlike the model's training data too.
        recordings: A table of settings, with a row for each recording.
        **settings: Those of `read_recording`, of which `tip` matters here.

    Returns:
        How many recordings have an estimate, and the faults of those that have none.

    Raises:
        InputError: If no recording is found, or a setting, the model or `out` cannot be used.

    Example:
        >>> import ultrajax
        >>> recordings = "runs/demo/recordings/speaker00"
        >>> outcome = ultrajax.estimate_ages(recordings, "ages", model="runs/demo/age_cnn")
        >>> outcome.done, outcome.faults
        (1, [])
    """
    resolver = SettingsResolver.from_keywords(recordings, settings)
    loaded = load_age_model(model)
    with running("age", AGES, inputs, out, resolver) as runner:
        outcome = runner.outcome
        rows = []
        for prediction in runner.run(_AgeJob(loaded), resolver.check):
            scanned = prediction.scanned
            judgement = familiarity.judge(loaded, prediction.arrays["likeness"])
            status = judgement.status(scanned.verdict, force)
            outcome.report(str(scanned.source.path), status.name, status.notes)
            years = prediction.arrays["years"][force | ~judgement.is_unlike]
            if len(years):
                outcome.done += 1
                with outcome.surviving():
                    _write_heat_map(runner.out, prediction)
            rows.append(_row(scanned.source, years, status.name, loaded))
        if rows:
            with runner.out.write("ages.csv") as path:
                write_records(path, rows)
    if outcome.done:
        youngest, oldest = loaded.facts["age_range"]
        outcome.summary += [
            f"Estimated {outcome.done} of {len(runner.sources)} recording(s): {runner.out.path / 'ages.csv'}",
            f"The model was trained on ages {youngest:g} to {oldest:g}, and means nothing outside them.",
            "This is a research measure, not a diagnosis.",
        ]
    return outcome


class _AgeJob:
    title = "Estimating"

    def __init__(self, model: Model[AgeConfig]) -> None:
        self._estimate = estimator(model)
        self._config = model.config
        self._digest = model.digest

    def frames_of(self, source: Source, recording: Recording) -> Int[np.ndarray, " frame"]:
        source.require_raw()
        return spread(len(recording), _MOST_FRAMES)

    def recipe(self, scanned: Scanned) -> object:
        return self._digest, scanned.recording.given

    def predict(self, scanned: Scanned, on_frame: Callable[[], object]) -> Mapping[str, Any]:
        canvas = self._config.canvas
        scan = scanned.verdict.usable_scan(scanned.recording, self._config.orient)
        raw = dataclasses.replace(scanned.source.open_raw(), mirrored=scan.tip == "left")
        frames = [frame for frame in raw.read_resampled(scanned.frames, canvas) if frame.any()]
        if not frames:
            raise InputError(f"{scanned.source.path} has only blank frames. Export it again.")
        years, heat, likeness = self._estimate(frames)
        probe = raw.probe.resampled(canvas)
        return {
            "years": years,
            "likeness": likeness,
            "heat": heat.mean(0),
            "mean_frame": np.mean(frames, axis=0).round().astype(np.uint8),
            "geometry": [probe.offset, probe.angle],
        }


def _write_heat_map(out: OutputFolder, prediction: Prediction) -> None:
    source = prediction.scanned.source
    frame = prediction.arrays["mean_frame"]
    probe = Probe(*frame.shape, *prediction.arrays["geometry"].tolist())
    heat = probe.draw_scaled(on_scanlines(prediction.arrays["heat"], frame.shape))
    with out.write(f"heat_maps/{source.name}.png") as path:
        heat_over(probe.draw(frame), heat).save(path, compress_level=1)


def _row(
    source: Source, years: Float[np.ndarray, " frame"], status: str, model: Model[AgeConfig]
) -> dict[str, Any]:
    youngest, oldest = model.facts["age_range"]
    return {
        "recording": source.name,
        "frames": len(years),
        "age_years": round(float(years.mean()), 3) if len(years) else np.nan,
        "age_sd": round(float(years.std(ddof=1)), 3) if len(years) > 1 else np.nan,
        "speaker": source.speaker,
        "trained_from": youngest,
        "trained_to": oldest,
        "status": status,
    }
