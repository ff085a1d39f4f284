"""Writes contours that were read from any format as our tables, or as DeepLabCut's."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io import sheets
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours
from ultrajax.io.output import OutputFolder
from ultrajax.io.source import Source
from ultrajax.io.traces import deeplabcut
from ultrajax.io.traces.files import Reader
from ultrajax.tasks.batch import Batch

_DECIMALS = 12  # All that a file held, without the noise of our arithmetic.


def directed(sources: Sequence[Source], reader: Reader, batch: Batch) -> Iterator[Contours]:
    def read(source: Source) -> Iterator[Contours]:
        for contours in reader.read(source):
            if not contours.tip:
                raise InputError(
                    f"{source.path} does not say which end is the tip. Give --tip, left or right."
                )
            yield contours

    yield from (contours for _, contours in batch.chained(read, sources))
    reader.check_table()


def to_table(recordings: Iterable[Contours], out: OutputFolder, batch: Batch) -> None:
    rows = []
    with (
        out.table("contours.csv", (*CONTOUR_COLUMNS, "label")) as add_contours,
        out.table("landmarks.csv", LANDMARK_COLUMNS) as add_landmarks,
    ):
        for contours in recordings:
            labels = np.array(contours.labels or [""] * len(contours.frames), object)
            for block in contours.blocks(decimals=_DECIMALS):
                add_contours(block | {"label": labels[np.searchsorted(contours.frames, block["frame"])]})
            for block in contours.blocks(landmarks=True, decimals=_DECIMALS):
                add_landmarks(block)
            rows.append(_about(contours))
    if rows:
        with out.write("recordings.csv") as path:
            sheets.write_records(path, rows)
    batch.done = len(rows)


def _about(contours: Contours) -> dict[str, object]:
    row = {name: getattr(contours, name) for name in ("recording", "speaker", "session", "tip")}
    row["clock"] = "audio" if contours.on_audio_clock else "frames"
    row["mm_per_px"] = round(contours.mm_per_px, 6) if contours.mm_per_px and contours.has_pixels else ""
    row["apex"] = "{:g} {:g}".format(*contours.apex) if contours.apex else ""
    return {**row, **contours.carried, **row}


def to_deeplabcut(
    recordings: Iterable[Contours], out: OutputFolder, batch: Batch, mm_per_px: float | None
) -> None:
    for contours in recordings:
        with batch.surviving():
            if not contours.has_pixels:
                if not mm_per_px:
                    raise InputError(
                        f"'{contours.recording}' is in mm, and DeepLabCut holds pixels. Give --mm_per_px."
                    )
                scaled = {"points": contours.points / mm_per_px, "landmarks": contours.landmarks / mm_per_px}
                contours = dataclasses.replace(contours, **scaled)
            with out.write(f"{contours.recording}.csv") as path:
                deeplabcut.write_contours(path, contours)
            batch.done += 1
