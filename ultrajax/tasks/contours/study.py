"""Traces many recordings into one folder. Each one's result is kept, so a rerun does only what is missing."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tqdm

from ultrajax.io import recordings_table, sheets
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours
from ultrajax.io.fan import Fan
from ultrajax.io.identity import code_version, digest
from ultrajax.io.originals import record_originals
from ultrajax.io.output import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.io.source import Source
from ultrajax.plots import overlays
from ultrajax.tasks.batch import Batch
from ultrajax.tasks.contours import tracing
from ultrajax.tasks.contours.orientation import Orientation, Survey, orient
from ultrajax.tasks.contours.to_label import Picker


@dataclasses.dataclass(frozen=True)
class Options:
    start: float | None = None
    end: float | None = None
    smooth_ms: float = 0.0
    video: bool = False


@dataclasses.dataclass
class Study:
    follow: tracing.Follower
    out: OutputFolder
    options: Options
    batch: Batch
    rows: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # Of recordings.csv.
    reused: int = 0
    picker: Picker | None = None

    def run(self, sources: Sequence[Source], check: Callable[[], None]) -> None:
        """`check` is called once all are open, and before the long work."""
        readable, opened = [], []
        for source in tqdm.tqdm(sources, "Opening", unit="recording", disable=None, delay=2, leave=False):
            with self._surviving(source):
                readable.append((source, source.open()))
        check()
        for source, recording in tqdm.tqdm(
            readable, "Finding fans", unit="recording", disable=None, delay=2, leave=False
        ):
            with self._surviving(source):
                key = digest(self.follow.digest, [self.out.fingerprints(file) for file in recording.files])
                frames = recording.between(self.options.start, self.options.end)
                opened.append((source, recording, frames, key, self._survey(recording, key)))
        if not opened:
            return
        _, recordings, stretches, _, surveys = zip(*opened, strict=True)
        with (
            tqdm.tqdm(
                desc="Tracing",
                total=sum(map(len, stretches)),
                unit="frame",
                disable=None,
                delay=2,
                mininterval=1,
            ) as bar,
            self.out.table("contours.csv", CONTOUR_COLUMNS) as add_contours,
            self.out.table("landmarks.csv", LANDMARK_COLUMNS) as add_landmarks,
        ):
            for (source, recording, frames, key, _), orientation in zip(
                opened, orient(recordings, surveys), strict=True
            ):
                contours = None
                with self._surviving(source):
                    contours = self._trace(source, recording, frames, orientation, key, bar)
                for add, landmarks in ((add_contours, False), (add_landmarks, True)):
                    for block in contours.blocks(landmarks) if contours else ():
                        add(block)
        if self.batch.done:  # Otherwise earlier tables are worth more than empty ones.
            with self.out.write("recordings.csv") as path:
                sheets.write_records(path, sorted(self.rows, key=_worst_first))
            record_originals(self.out, [source for source, *_ in opened])
        self.batch.tell_notes()

    @contextlib.contextmanager
    def _surviving(self, source: Source) -> Iterator[None]:
        """One bad recording does not stop the others."""
        with self.batch.surviving():
            yield
            return
        # The table may be shared, so it does not show where the file is kept.
        fault = self.batch.faults[-1].replace(f"{source.path.parent}{os.sep}", "")
        self.rows.append(_row(source, status="failed", notes=fault))

    def _survey(self, recording: Recording, key: str) -> Survey:
        def compute() -> list:
            survey = self.follow.survey(recording)
            return [survey.fan and survey.fan.outline, survey.evidence]

        outline, evidence = self.out.kept(digest(key, recording.crop), compute)
        return Survey(outline and Fan(tuple(map(tuple, outline))), evidence)

    def _trace(
        self,
        source: Source,
        recording: Recording,
        frames: np.ndarray,
        orientation: Orientation,
        key: str,
        bar: tqdm.tqdm,
    ) -> Contours:
        key = digest(key, orientation.fan, orientation.tip, frames[[0, -1]].tolist())
        if self.out.result_file(key, ".npz").exists():
            self.reused += 1
            bar.update(len(frames))
        arrays = self.out.kept_arrays(
            key, lambda: self.follow(recording, frames, orientation, bar.update)._asdict()
        )
        traced = tracing.Traced(**arrays)
        contours = tracing.to_contours(recording, frames, orientation.tip, traced, self.options.smooth_ms)
        self._draw(recording, orientation, contours, key)
        notes = tracing.notes(recording, orientation, traced)
        self.batch.note(str(source.path), *notes)
        found = _findings(recording, orientation, contours)
        self.rows.append(_row(source, **found, damaged=traced.damaged.sum(), notes="; ".join(notes)))
        if self.picker:
            self.picker.consider(recording, orientation.fan, contours)
        self.batch.done += 1
        return contours

    def _draw(self, recording: Recording, orientation: Orientation, contours: Contours, key: str) -> None:
        recipe = digest(code_version(), key, self.options.smooth_ms, contours.times[[0, -1]].tolist())
        sound = recording.audio and self.out.fingerprints(recording.audio)
        for suffix, own_recipe, write, is_wanted in (
            (".png", recipe, overlays.write_sheet, True),
            (".mp4", digest(recipe, sound), overlays.write_video, self.options.video),
        ):
            name = f"overlays/{recording.name}{suffix}"
            # A video from an earlier run stays for as long as it is right.
            if not self.out.is_current(name, own_recipe) and is_wanted:
                with self.batch.surviving(), self.out.write(name, own_recipe) as path:
                    write(path, recording, orientation.fan, contours)


def _row(source: Source, **cells: Any) -> dict[str, Any]:
    first = {
        "recording": source.name,
        "source": source.path.name,
        "speaker": source.speaker,
        "session": source.session,
    }
    row = dict.fromkeys(recordings_table.COLUMNS, "") | cells | first
    return row | {name: text for name, text in source.row.carried.items() if name not in row}


def _findings(recording: Recording, orientation: Orientation, contours: Contours) -> dict[str, Any]:
    traced = ~np.isnan(contours.points[:, 0, 0])
    row = recordings_table.row_of(contours) | {
        "status": "no tongue" if not traced.any() else "check" if orientation.notes else "ok",
        "confidence": round(float(contours.confidence[traced].mean()), 3) if traced.any() else math.nan,
        "frames": len(traced),
        "traced": traced.sum(),
        "repeats": contours.repeats.sum(),
        "tip_from": orientation.tip_from,
    }
    if orientation.fan:
        crop = recording.given.crop
        origin = "given" if crop else "file" if recording.fan else "found"
        row |= {"crop": " ".join(map(str, crop or orientation.fan.box)), "crop_from": origin}
    return row


def _worst_first(row: dict[str, Any]) -> tuple[int, float]:
    confidence = row["confidence"] or 0.0
    rank = ["failed", "no tongue", "check", "ok"].index(row["status"])
    return rank, 0.0 if math.isnan(confidence) else confidence
