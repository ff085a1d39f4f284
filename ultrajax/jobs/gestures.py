"""Labels the frames of many recordings, and writes their gestures for Praat."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from ultrajax.analysis.labelling import find_gestures
from ultrajax.io import audio
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import write_textgrid
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording, frame_period
from ultrajax.jobs.outcome import Outcome
from ultrajax.plots import gestures as plots
from ultrajax.tasks.gestures.predict import Labeller
from ultrajax.training.saved_model import Model

_FRAMES_PER_BLOCK = 20_000


def label_recordings(model: Model, sources: Sequence[Source], out: OutputFolder, outcome: Outcome) -> None:
    label, classes = Labeller(model), model.facts["classes"]
    header = ["recording", "frame", "time_s", "label", *(f"p_{name}" for name in classes)]

    recordings = list(outcome.results(Source.open, sources, "Opening"))
    sources[0].given.check()

    def labelled(recording: Recording) -> tuple[Recording, np.ndarray]:
        return recording, label(recording)

    with out.table("gestures.csv", header) as append:
        for recording, posteriors in outcome.results(labelled, recordings, "Labelling"):
            for block in np.array_split(np.arange(len(recording)), len(recording) // _FRAMES_PER_BLOCK + 1):
                labels = np.where(
                    np.isnan(posteriors[block, 0]), "", np.take(classes, posteriors[block].argmax(1))
                )
                cells = [np.full(len(block), recording.name), block, recording.times[block].round(6), labels]
                append(dict(zip(header, [*cells, *posteriors[block].astype(float).round(4).T], strict=True)))
            with outcome.surviving():
                _write_gestures(out, recording, posteriors, classes)
            verdict = label.finder(recording)
            outcome.report(str(recording.path), verdict.status, (*verdict.notes, *recording.notes))
            outcome.done += 1
    outcome.tell_notes()


def _write_gestures(
    out: OutputFolder,
    recording: Recording,
    posteriors: Float[np.ndarray, "frame class"],
    classes: Sequence[str],
) -> None:
    times = recording.times
    intervals, peaks = find_gestures(times, posteriors, classes)
    end = max(times[-1], 0) + (frame_period(times) or 1)
    with out.write(f"{recording.name}.gestures.TextGrid") as path:
        write_textgrid(path, {"gestures": intervals}, {"peaks": peaks}, float(end))
    waveform = audio.envelope(recording.audio, times[0], end) if recording.audio else None
    with out.write(f"{recording.name}.gestures.png") as path:
        plots.activations(times, posteriors, classes, waveform, end).savefig(path)
