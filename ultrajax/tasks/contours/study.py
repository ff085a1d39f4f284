"""Traces many recordings into one folder. Each one's result is kept, so a rerun does only what is missing."""

import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tqdm

import ultrajax
from ultrajax.errors import InputError, describe
from ultrajax.io import tables
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours
from ultrajax.io.fan import Fan
from ultrajax.io.output import OutputFolder, digest, fingerprint
from ultrajax.io.recording import Recording
from ultrajax.io.sources import Source
from ultrajax.plots import overlays
from ultrajax.tasks.contours import tracing
from ultrajax.tasks.contours.orientation import Orientation, Survey, orient

TABLES = ("contours.csv", "landmarks.csv", "recordings.csv")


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
    tell: Callable[[str], None]  # Is given each fault and note as it comes.
    rows: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # Of recordings.csv.
    reused: int = 0
    missing_pictures: int = 0

    @property
    def failures(self) -> int:
        return sum(row["status"] == "failed" for row in self.rows)

    def run(self, sources: Sequence[Source]) -> None:
        opened = []
        for source in tqdm.tqdm(
            sources, "Finding fans", unit="recording", disable=None, delay=2, leave=False
        ):
            with self._surviving(source):
                recording = source.open()
                key = digest(
                    ultrajax.__version__, self.follow.digest, [fingerprint(f) for f in recording.files]
                )
                frames = recording.between(self.options.start, self.options.end)
                opened.append((source, recording, frames, key, self._survey(recording, key)))
        if not opened:
            return  # Earlier tables are worth more than empty ones.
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
            self._table("contours.csv", CONTOUR_COLUMNS) as add_contours,
            self._table("landmarks.csv", LANDMARK_COLUMNS) as add_landmarks,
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
        with self.out.write("recordings.csv") as path:
            tables.write_records(path, sorted(self.rows, key=_worst_first))

    @contextlib.contextmanager
    def _surviving(self, source: Source) -> Iterator[None]:
        """One bad recording does not stop the others."""
        try:
            yield
        except (InputError, OSError) as error:
            self.tell(describe(error))
            # The table may be shared, so it does not show where the file is kept.
            fault = describe(error).replace(f"{source.path.parent}{os.sep}", "")
            self.rows.append(_row(source, status="failed", notes=fault))

    @contextlib.contextmanager
    def _table(self, name: str, header: Sequence[str]) -> Iterator[Callable]:
        with self.out.write(name) as path, tables.table_writer(path, header) as append:
            yield append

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
        self._draw(
            recording, orientation, contours, digest(key, self.options.smooth_ms, contours.times[[0, -1]])
        )
        notes = tracing.notes(recording, orientation, traced)
        for note in notes:
            self.tell(f"{source.path}: {note}.")
        found = _findings(source, recording, orientation, contours)
        self.rows.append(_row(source, **found, damaged=traced.damaged.sum(), notes="; ".join(notes)))
        return contours

    def _draw(self, recording: Recording, orientation: Orientation, contours: Contours, recipe: str) -> None:
        pictures = {".png": overlays.write_sheet} | (
            {".mp4": overlays.write_video} if self.options.video else {}
        )
        for suffix, write in pictures.items():
            if self.out.is_current(name := f"overlays/{recording.name}{suffix}", recipe):
                continue
            try:
                with self.out.write(name, recipe) as path:
                    write(path, recording, orientation.fan, contours)
            except (InputError, OSError) as error:  # The contours stand without their picture.
                self.tell(describe(error))
                self.missing_pictures += 1


def _row(source: Source, **cells: Any) -> dict[str, Any]:
    first = {"recording": source.name, "source": source.path.name, "speaker": source.speaker}
    row = dict.fromkeys(_RECORDING_COLUMNS, "") | first | cells
    return row | {name: text for name, text in source.settings.carried.items() if name not in row}


_RECORDING_COLUMNS = (
    *("recording", "source", "speaker", "status", "confidence", "frames", "traced", "repeats", "damaged"),
    *("mm_per_px", "mm_per_px_from", "apex", "apex_from", "crop", "crop_from", "tip", "tip_from", "notes"),
)


def _findings(
    source: Source, recording: Recording, orientation: Orientation, contours: Contours
) -> dict[str, Any]:
    given, traced = source.settings, ~np.isnan(contours.points[:, 0, 0])
    row = {
        "status": "no tongue" if not traced.any() else "check" if orientation.notes else "ok",
        "confidence": round(float(contours.confidence[traced].mean()), 3) if traced.any() else math.nan,
        "frames": len(traced),
        "traced": traced.sum(),
        "repeats": contours.repeats.sum(),
        "tip": orientation.tip,
        "tip_from": orientation.tip_from,
    }
    if recording.mm_per_px:
        is_given = given.mm_per_px or (given.samples_per_mm and recording.kind == "ult")
        row |= {"mm_per_px": round(recording.mm_per_px, 6), "mm_per_px_from": "given" if is_given else "file"}
    if recording.apex:
        row |= {"apex": "{:g} {:g}".format(*recording.apex), "apex_from": "given" if given.apex else "file"}
    if orientation.fan:
        origin = "given" if given.crop else "file" if recording.fan else "found"
        row |= {"crop": " ".join(map(str, given.crop or orientation.fan.box)), "crop_from": origin}
    return row


def _worst_first(row: dict[str, Any]) -> tuple[int, float]:
    confidence = row["confidence"] or 0.0
    rank = ["failed", "no tongue", "check", "ok"].index(row["status"])
    return rank, 0.0 if math.isnan(confidence) else confidence
