"""Labels the frames of many recordings, and writes their gestures for Praat."""

from collections.abc import Callable, Sequence

import numpy as np
import tqdm
from jaxtyping import Float

from ultrajax.analysis.labelling import find_gestures, frame_period
from ultrajax.errors import InputError, describe
from ultrajax.io import annotations, audio, tables
from ultrajax.io.output import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.io.sources import Source
from ultrajax.plots import gestures as plots
from ultrajax.tasks.gestures.classify import Labeller
from ultrajax.training.stored import Model

_FRAMES_PER_BLOCK = 20_000


def label_recordings(
    model: Model, sources: Sequence[Source], out: OutputFolder, tell: Callable[[str], None]
) -> int:
    """Returns how many recordings failed. Each is named through `tell`, and does not stop the others."""
    label, classes, failures = Labeller(model), model.facts["classes"], 0
    header = ["recording", "frame", "time_s", "label", *(f"p_{name}" for name in classes)]
    with out.write("gestures.csv") as path, tables.table_writer(path, header) as append:
        for source in tqdm.tqdm(sources, "Labelling", unit="recording", disable=None, delay=2):
            try:
                recording = source.open()
                posteriors = label(recording)
            except (InputError, OSError) as error:
                tell(describe(error))
                failures += 1
                continue
            for block in np.array_split(np.arange(len(recording)), len(recording) // _FRAMES_PER_BLOCK + 1):
                labels = np.where(
                    np.isnan(posteriors[block, 0]), "", np.take(classes, posteriors[block].argmax(1))
                )
                cells = [np.full(len(block), source.name), block, recording.times[block].round(6), labels]
                append(dict(zip(header, [*cells, *posteriors[block].astype(float).round(4).T], strict=True)))
            try:
                _write_gestures(out, recording, posteriors, classes)
            except InputError as error:
                tell(describe(error))
                failures += 1
            for note in recording.notes:
                tell(f"{source.path}: {note}.")
    return failures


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
        annotations.write_textgrid(path, {"gestures": intervals}, {"peaks": peaks}, float(end))
    waveform = audio.envelope(recording.audio, times[0], end) if recording.audio else None
    with out.write(f"{recording.name}.gestures.png") as path:
        plots.activations(times, posteriors, classes, waveform, end).savefig(path)
