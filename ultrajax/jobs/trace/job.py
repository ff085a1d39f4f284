"""Traces many recordings into one folder."""

import dataclasses
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from ultrajax.configs import TracerConfig
from ultrajax.corrections.folder import Corrections
from ultrajax.corrections.labelling import FOLDER
from ultrajax.errors import InputError
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours
from ultrajax.io.identity import digest
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.originals import Originals, content_of
from ultrajax.io.output.results import CONTOURS
from ultrajax.io.recording import Recording
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.jobs.outcome import Outcome
from ultrajax.jobs.paths import Location, Locations, as_path
from ultrajax.jobs.runner import Prediction, Runner, Scanned, running
from ultrajax.jobs.trace import summary
from ultrajax.jobs.trace.overlays import OverlayWriter
from ultrajax.jobs.trace.recording import check_smoothing, is_a_sequence, to_contours
from ultrajax.jobs.trace.to_label import FramePicker
from ultrajax.tasks.contours.predict import RecordingTracer, Traced, load_contour_model


def trace_files(
    inputs: Locations,
    out: Location,
    *,
    model: Location | None = None,
    start: float | None = None,
    end: float | None = None,
    track: bool = True,
    smooth_ms: float = 0.0,
    video: bool = False,
    to_label: int = 0,
    tier: str = "",
    recordings: Location | None = None,
    **settings: Any,
) -> Outcome:
    """Traces recordings into tables and overlays, as `ultrajax trace` does.

    Args:
        inputs: A file or folder of recordings, or several.
        out: The folder for the results. A second call goes on from what is there.
        model: A finished run. By default the shipped tracer is used.
        start: Where to start, in seconds.
        end: Where to end, in seconds.
        track: Whether each frame draws on its neighbours in time. Stills are always traced alone.
        smooth_ms: Smooths further, over this many milliseconds, with no lag.
        video: Whether to write each overlay as a video too.
        to_label: How many frames to write for correction in DeepLabCut's editor.
        tier: The TextGrid tier whose labels the overlays show. By default it is that of phones.
        recordings: A table of settings, with a row for each recording.
        **settings: Those of `read_recording`, for recordings whose files do not state them.

    Returns:
        How many recordings were traced, and the faults of those that were not.

    Raises:
        InputError: If no recording is found, or a setting, the model or `out` cannot be used.

    Example:
        >>> import ultrajax
        >>> ultrajax.write_practice_study("practice", speakers=1, utterances=1)
        >>> outcome = ultrajax.trace_files("practice", "traced", end=0.5)
        >>> outcome.done, outcome.faults
        (1, [])
    """
    check_smoothing(smooth_ms)
    resolver = SettingsResolver.from_keywords(recordings, settings)
    resolver.add_calibration(as_path(out))
    loaded = load_contour_model(model)
    if to_label and not isinstance(loaded.config, TracerConfig):
        raise InputError(
            "--to_label needs a tracer's confidence. Leave out --model, or name a run of tracer."
        )
    job = _TraceJob(RecordingTracer(loaded), start, end, track, smooth_ms, video, FramePicker(to_label), tier)
    with running("trace", CONTOURS, inputs, out, resolver) as runner:
        outcome = runner.outcome
        outcome.done = sum(1 for _ in job.write(runner, resolver.check))
    folder = runner.out.path
    if outcome.done:
        outcome.summary += [
            f"Traced {outcome.done} of {len(runner.sources)} recording(s); "
            f"{runner.reused} had been traced before.",
            f"Tables: {', '.join(str(folder / name) for name in CONTOURS.tables)}",
            f"Check the pictures in {folder / 'overlays'}; recordings.csv lists the worst first.",
            f"To see and correct any frame: ultrajax review {folder}",
        ]
    if job.picker.written:
        outcome.summary.append(
            f"{job.picker.written} model-labelled frame(s) to correct are in {folder / FOLDER}"
        )
    return outcome


def trace_sources(
    sources: Sequence[Source],
    out: OutputFolder,
    outcome: Outcome,
    *,
    model: Location | None = None,
    tier: str = "",
    check: Callable[[], None] | None = None,
) -> Generator[tuple[Source, Contours], None, None]:
    """Yields each recording's contours to a job that goes on from them, and writes what `trace` does.

    The tables are complete once it is exhausted. `check` is that of `Runner.run`.
    """
    job = _TraceJob(RecordingTracer(load_contour_model(model)), tier=tier)
    yield from job.write(Runner(sources, out, outcome), check)
    outcome.tell_notes(out, "trace")


@dataclasses.dataclass
class _TraceJob:
    tracer: RecordingTracer
    start: float | None = None
    end: float | None = None
    track: bool = True
    smooth_ms: float = 0.0
    video: bool = False
    picker: FramePicker = dataclasses.field(default_factory=lambda: FramePicker(0))
    tier: str = ""
    title: str = "Tracing"

    def frames_of(self, source: Source, recording: Recording) -> Int[np.ndarray, " frame"]:
        return recording.between(self.start, self.end)

    def recipe(self, scanned: Scanned) -> object:
        return self.tracer.digest

    def predict(self, scanned: Scanned, on_frame: Callable[[], object]) -> Mapping[str, Any]:
        return self.tracer(scanned.recording, scanned.frames, scanned.verdict.scan, on_frame)._asdict()

    def write(self, runner: Runner, check: Callable[[], None] | None) -> Iterator[tuple[Source, Contours]]:
        """Writes the tables and the pictures, and yields each recording's contours as they come."""
        out = runner.out
        names = [source.name for source in runner.sources]
        corrections = Corrections(out.path, names)
        rows = []
        traced_sources = []
        with (
            OverlayWriter(out, runner.outcome, self.video, self.tier) as overlays,
            out.table("contours.csv", CONTOUR_COLUMNS) as add_contours,
            out.table("landmarks.csv", LANDMARK_COLUMNS) as add_landmarks,
        ):
            for prediction in runner.run(self, check):
                source = prediction.scanned.source
                contours = None
                with runner.surviving(source):
                    contours, row = self._finish(runner, prediction, corrections, overlays)
                if contours is None:
                    continue
                # A failed write is not survived: it would leave a short table that looks whole.
                for block in contours.blocks():
                    add_contours(block)
                for block in contours.blocks(landmarks=True):
                    add_landmarks(block)
                rows.append(row)
                traced_sources.append(source)
                yield source, contours
        if rows:  # Otherwise earlier tables are worth more than empty ones.
            failed = [summary.failed_row(source, fault) for source, fault in runner.failures]
            summary.write(out, failed + rows)
            Originals(out.path).record(traced_sources)
            corrections.tell_of_strays(set(names))
            self.picker.write(out, runner.outcome)

    def _finish(
        self, runner: Runner, prediction: Prediction, corrections: Corrections, overlays: OverlayWriter
    ) -> tuple[Contours, dict[str, Any]]:
        """Returns a recording's contours and its row of `recordings.csv`, and has its pictures drawn."""
        scanned = prediction.scanned
        recording = scanned.recording
        scan = scanned.verdict.scan
        traced = Traced(**prediction.arrays)
        sector = runner.finder.session_sector(recording, scan)
        contours = to_contours(
            recording,
            scanned.frames,
            scanned.verdict,
            sector,
            traced,
            track=self.track,
            smooth_ms=self.smooth_ms,
        )
        is_tracked = self.track and is_a_sequence(recording)
        contours = corrections.apply_to_traced(contours, is_tracked, content_of(runner.out, scanned.source))
        if scan:
            by_hand = (
                contours.frames[contours.corrected].tolist(),
                contours.points[contours.corrected].tolist(),
            )
            origin = digest(prediction.key, self.track, self.smooth_ms, by_hand)
            overlays.draw(recording, scan, contours, origin)
            origin = digest(runner.out.fingerprints.each(recording.files), scan)
            self.picker.consider(recording, scan, contours, origin=origin)
        runner.outcome.report(str(scanned.source.path), contours.status, contours.notes)
        return contours, summary.traced_row(scanned, sector, traced, contours)
