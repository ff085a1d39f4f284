"""Traces many recordings into one folder. Each one's result is kept, so a rerun does only what is missing."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple, get_args

import numpy as np
import tqdm

from ultrajax.io.contour_formats import recordings_table
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours, Status
from ultrajax.io.identity import code_version, digest
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.originals import record_originals
from ultrajax.io.recording import Recording
from ultrajax.io.sector import Sector
from ultrajax.io.tables.writing import write_records
from ultrajax.jobs.outcome import Outcome
from ultrajax.jobs.trace.recording import RecordingTracer, Traced, to_contours
from ultrajax.jobs.trace.to_label import Picker
from ultrajax.plots import overlays
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.pictures import Pictures
from ultrajax.scan.verdict import Scan, Verdict, compare_tips


@dataclasses.dataclass(frozen=True)
class Options:
    """Those of `ultrajax trace`."""

    start: float | None = None
    end: float | None = None
    smooth_ms: float = 0.0
    video: bool = False


class _Job(NamedTuple):
    source: Source
    recording: Recording
    frames: np.ndarray
    verdict: Verdict
    session_sector: Sector | None


@dataclasses.dataclass
class Study:
    """One run of `ultrajax trace`."""

    follow: RecordingTracer
    out: OutputFolder
    options: Options
    outcome: Outcome
    rows: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # Of recordings.csv.
    reused: int = 0
    picker: Picker = dataclasses.field(default_factory=lambda: Picker(0))
    # Decoding, fitting and drawing each use one core, so they run beside other work.
    _threads: ThreadPoolExecutor = dataclasses.field(default_factory=lambda: ThreadPoolExecutor(2))
    _drawing: Future | None = None

    def run(self, sources: Sequence[Source], check: Callable[[], None]) -> None:
        """`check` is called once all are open, and before the long work."""
        opened = []
        for source in _progress(sources, "Opening"):
            with self._surviving(source):
                opened.append((source, source.open()))
        check()
        try:
            self._trace_all(self._surveyed(opened))
        finally:
            self._threads.shutdown(cancel_futures=True)
        self.outcome.tell_notes()

    def _trace_all(self, jobs: Sequence[_Job]) -> None:
        total = sum(len(job.frames) for job in jobs)
        with (
            tqdm.tqdm(desc="Tracing", total=total, unit="frame", disable=None, delay=2, mininterval=1) as bar,
            self.out.table("contours.csv", CONTOUR_COLUMNS) as add_contours,
            self.out.table("landmarks.csv", LANDMARK_COLUMNS) as add_landmarks,
        ):
            for job in jobs:
                contours = None
                with self._surviving(job.source):
                    contours = self._trace(job, bar)
                for add, landmarks in ((add_contours, False), (add_landmarks, True)):
                    for block in contours.blocks(landmarks) if contours else ():
                        add(block)
        self._finish_drawing()
        if self.outcome.done:  # Otherwise earlier tables are worth more than empty ones.
            with self.out.write("recordings.csv") as path:
                write_records(path, sorted(self.rows, key=_worst_first))
            record_originals(self.out, [job.source for job in jobs])
            self.picker.write(self.out, self.outcome)

    @contextlib.contextmanager
    def _surviving(self, source: Source) -> Iterator[None]:
        """One bad recording does not stop the others."""
        with self.outcome.surviving():
            yield
            return
        # The table may be shared, so it does not show where the file is kept.
        fault = self.outcome.faults[-1].replace(f"{source.path.parent}{os.sep}", "")
        self.rows.append(_row(source, status="failed", notes=fault))

    def _surveyed(self, opened: Sequence[tuple[Source, Recording]]) -> list[_Job]:
        finder = ScanFinder(self.out)

        def job_of(source: Source, recording: Recording) -> _Job:
            frames = recording.between(self.options.start, self.options.end)
            verdict = finder(recording)
            return _Job(source, recording, frames, verdict, finder.session_sector(recording, verdict.scan))

        jobs = []
        futures = [self._threads.submit(job_of, *pair) for pair in opened]
        for (source, _), future in zip(_progress(opened, "Finding scans"), futures, strict=True):
            with self._surviving(source):
                jobs.append(future.result())
        verdicts = compare_tips([job.recording for job in jobs], [job.verdict for job in jobs])
        return [job._replace(verdict=verdict) for job, verdict in zip(jobs, verdicts, strict=True)]

    def _trace(self, job: _Job, bar: tqdm.tqdm) -> Contours:
        source, recording, frames, verdict, sector = job
        scan = verdict.scan
        content = [self.out.fingerprints(file) for file in recording.files]
        key = digest(self.follow.digest, content, scan, frames[[0, -1]].tolist())
        is_kept = self.out.result_file(key, ".npz").exists()
        self.reused += is_kept
        if is_kept or not scan:
            bar.update(len(frames))
        arrays = self.out.kept_arrays(key, lambda: self.follow(recording, frames, scan, bar.update)._asdict())
        traced = Traced(**arrays)
        contours = to_contours(recording, frames, verdict, sector, traced, self.options.smooth_ms)
        if scan:
            self._draw(recording, scan, contours, key)
            self.picker.consider(recording, scan, contours, digest(content, scan))
        self.outcome.report(str(source.path), contours.status, contours.notes)
        self.rows.append(_row(source, **_findings(job, traced, contours)))
        self.outcome.done += 1
        return contours

    def _draw(self, recording: Recording, scan: Scan, contours: Contours, key: str) -> None:
        recipe = digest(code_version(), key, self.options.smooth_ms, contours.times[[0, -1]].tolist())
        sound = recording.audio and self.out.fingerprints(recording.audio)
        sheet, video = f"overlays/{recording.name}.png", f"overlays/{recording.name}.mp4"
        # A video from an earlier run stays for as long as it is right.
        needs_video = not self.out.is_current(video, digest(recipe, sound)) and self.options.video
        needs_sheet = not self.out.is_current(sheet, recipe)

        def paint() -> None:
            pictures = Pictures(recording, scan, overlays.frames_on_sheet(contours))
            painter = overlays.Painter(pictures, scan.sector, contours)
            if needs_sheet:
                with self.out.write(sheet, recipe) as path:
                    painter.write_sheet(path)
            if needs_video:
                with self.out.write(video, digest(recipe, sound)) as path:
                    painter.write_video(path, recording.audio)

        self._finish_drawing()
        if needs_video:  # It takes long, and only the main thread can be interrupted.
            with self.outcome.surviving():
                paint()
        elif needs_sheet:
            self._drawing = self._threads.submit(paint)

    def _finish_drawing(self) -> None:
        drawing, self._drawing = self._drawing, None
        if drawing:
            with self.outcome.surviving():  # Contours stand without their pictures.
                drawing.result()


def _progress(items: Sequence, title: str) -> tqdm.tqdm:
    return tqdm.tqdm(items, title, unit="recording", disable=None, delay=2, leave=False)


def _row(source: Source, **cells: Any) -> dict[str, Any]:
    names = {
        "recording": source.name,
        "source": source.path.name,
        "speaker": source.speaker,
        "session": source.session,
    }
    row = dict.fromkeys(recordings_table.COLUMNS, "") | cells | names
    return row | {name: text for name, text in source.row.carried.items() if name not in row}


def _findings(job: _Job, traced: Traced, contours: Contours) -> dict[str, Any]:
    recording, sector = job.recording, job.session_sector
    is_traced = ~np.isnan(contours.points[:, 0, 0])
    row = recordings_table.row_of(contours) | {
        "confidence": round(float(contours.confidence[is_traced].mean()), 3) if is_traced.any() else math.nan,
        "frames": len(is_traced),
        "traced": is_traced.sum(),
        "repeats": contours.repeats.sum(),
        "damaged": traced.damaged.sum(),
        "not_ultrasound": len(is_traced)
        if contours.status == "not ultrasound"
        else traced.not_ultrasound.sum(),
        "tip_from": job.verdict.tip_from,
        "notes": "; ".join(contours.notes),
    }
    if sector is None:
        return row | {"tip": "", "probe_at": ""}
    crop = recording.given.crop
    row["crop"] = " ".join(map(str, crop or sector.box(recording.bounds)))
    row["crop_from"] = "given" if crop else "file" if recording.sector else "found"
    if contours.apex and not recording.apex:
        row["apex_from"] = "found"
    if sector.apex:
        edges = np.degrees(sector.heading + np.array([-1, 1]) * sector.half_angle)
        row["edges_deg"] = "{:.1f} {:.1f}".format(*edges % 360)
        row["radii_px"] = "{:.1f} {:.1f}".format(*sector.radii)
    return row


def _worst_first(row: dict[str, Any]) -> tuple[int, float]:
    confidence = row["confidence"] or 0.0
    return get_args(Status).index(row["status"]), 0.0 if math.isnan(confidence) else confidence
