"""Labels the frames of many recordings, and writes their gestures for Praat."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from ultrajax.analysis.labelling import find_gestures
from ultrajax.configs import GestureConfig
from ultrajax.io import audio, precision
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import write_textgrid
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.results import GESTURES
from ultrajax.io.recording import Recording, frame_period
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.tables.writing import write_records
from ultrajax.jobs.outcome import Outcome
from ultrajax.jobs.paths import Location, Locations
from ultrajax.jobs.runner import Prediction, Scanned, running
from ultrajax.plots.common import save_figure
from ultrajax.plots.gestures import activations
from ultrajax.tasks import familiarity
from ultrajax.tasks.gestures.predict import Decoder, Labeller, Posteriors, load_gesture_model
from ultrajax.training.saved_model import Model

_FRAMES_PER_BLOCK = 20_000


def label_gestures(
    inputs: Locations,
    out: Location,
    *,
    model: Location,
    none_penalty: float | None = None,
    sequence: bool | None = None,
    force: bool = False,
    recordings: Location | None = None,
    **settings: Any,
) -> Outcome:
    """Writes each frame's posteriors and each recording's gestures, as `ultrajax gestures` does.

    Args:
        inputs: A file or folder of recordings, or several.
        out: The folder for the tables, the TextGrids and the figures. A second call goes on from it.
        model: A finished run of a gesture config.
        none_penalty: What is taken off the log odds of "none". By default it is the model's own.
        sequence: Whether the hidden Markov model joins the frames. By default the model's config says.
        force: Whether to label what is unlike the model's training data too.
        recordings: A table of settings, with a row for each recording.
        **settings: Those of `read_recording`, for recordings whose files do not state them.

    Returns:
        How many recordings were labelled, and the faults of those that were not.

    Raises:
        InputError: If no recording is found, or a setting, the model or `out` cannot be used.

    Example:
        >>> import ultrajax
        >>> outcome = ultrajax.label_gestures(
        ...     "runs/demo/recordings/speaker00", "gestures", model="runs/demo/tdbn_gestures"
        ... )
        >>> outcome.done, outcome.faults
        (1, [])
    """
    resolver = SettingsResolver.from_keywords(recordings, settings)
    loaded = load_gesture_model(model)
    decode = Decoder(loaded, none_penalty, sequence)
    classes = loaded.facts["classes"]
    header = ["recording", "frame", "time_s", "label", *(f"p_{name}" for name in classes)]
    with (
        running("gestures", GESTURES, inputs, out, resolver) as runner,
        runner.out.table("gestures.csv", header) as append,
    ):
        outcome = runner.outcome
        statuses = []
        for prediction in runner.run(_GestureJob(loaded), resolver.check):
            recording = prediction.scanned.recording
            judgement = familiarity.judge(loaded, prediction.arrays["likeness"])
            is_withheld = judgement.is_unlike & (not force)
            posteriors = decode(
                recording.times, np.where(is_withheld[:, None], np.nan, prediction.arrays["logits"])
            )
            for block in _blocks(recording, posteriors, classes):
                append(block)
            with outcome.surviving():
                _write_gestures(runner.out, recording, posteriors, classes)
            status = judgement.status(prediction.scanned.verdict, force)
            outcome.report(str(recording.path), status.name, (*status.notes, *recording.notes))
            outcome.done += status.name != familiarity.STATUS
            statuses.append(_status_row(prediction, judgement, status))
        statuses += [
            {"recording": source.name, "status": "failed", "notes": fault}
            for source, fault in runner.failures
        ]
        with runner.out.write("statuses.csv") as path:
            write_records(path, statuses)
    if outcome.done:
        table = runner.out.path / "gestures.csv"
        outcome.summary += [
            f"Labelled {outcome.done} of {len(runner.sources)} recording(s): {table}",
            "Each has a NAME.gestures.TextGrid to open in Praat, and a NAME.gestures.png.",
        ]
    return outcome


class _GestureJob:
    title = "Labelling"

    def __init__(self, model: Model[GestureConfig]) -> None:
        self._label = Labeller(model)
        self._digest = model.digest
        self._orient = model.config.orient

    def frames_of(self, source: Source, recording: Recording) -> Int[np.ndarray, " frame"]:
        recording.require_times()
        return np.arange(len(recording))

    def recipe(self, scanned: Scanned) -> object:
        return self._digest, scanned.recording.given, scanned.recording.times[[0, -1]].tolist()

    def predict(self, scanned: Scanned, on_frame: Callable[[], object]) -> Mapping[str, Any]:
        scan = scanned.verdict.usable_scan(scanned.recording, self._orient)
        evidence, pose = self._label(scanned.recording, scan, on_frame)
        return evidence._asdict() | {"pose": pose}


def _status_row(
    prediction: Prediction, judgement: familiarity.Judgement, status: familiarity.Status
) -> dict[str, Any]:
    log_zoom, turn, *_ = prediction.arrays["pose"].tolist()
    return {
        "recording": prediction.scanned.source.name,
        "status": status.name,
        "likeness": round(judgement.likeness, 2),
        "turn_deg": round(math.degrees(turn), 1),
        "zoom": round(math.exp(log_zoom), 2),
        "notes": "; ".join(status.notes),
    }


def _blocks(
    recording: Recording, posteriors: Posteriors, classes: Sequence[str]
) -> Iterator[dict[str, np.ndarray]]:
    """Yields the columns of `gestures.csv`, a stretch of frames at a time."""
    for frames in np.array_split(np.arange(len(recording)), len(recording) // _FRAMES_PER_BLOCK + 1):
        block = posteriors[frames].astype(float)
        columns = {
            "recording": np.full(len(frames), recording.name),
            "frame": frames,
            "time_s": precision.round_times(recording.times[frames]),
            "label": np.where(np.isnan(block[:, 0]), "", np.take(classes, block.argmax(1))),
        }
        yield columns | {f"p_{name}": block[:, number].round(4) for number, name in enumerate(classes)}


def _write_gestures(
    out: OutputFolder, recording: Recording, posteriors: Posteriors, classes: Sequence[str]
) -> None:
    times = recording.times
    intervals, peaks = find_gestures(times, posteriors, classes)
    end = max(times[-1], 0) + (frame_period(times) or 1)
    with out.write(f"{recording.name}.gestures.TextGrid") as path:
        write_textgrid(path, {"gestures": intervals}, {"peaks": peaks}, float(end))
    waveform = audio.envelope(recording.audio, times[0], end) if recording.audio else None
    save_figure(out, f"{recording.name}.gestures.png", activations(times, posteriors, classes, waveform, end))
