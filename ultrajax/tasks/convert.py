"""Writes contours that were read from any format as our tables, or as DeepLabCut's."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io import recordings_table, sheets
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours
from ultrajax.io.output import OutputFolder
from ultrajax.io.source import Source
from ultrajax.io.traces import deeplabcut
from ultrajax.io.traces.reader import Reader
from ultrajax.tasks.batch import Batch

_DECIMALS = 12  # All that a file held, without the noise of our arithmetic.


def directed(sources: Sequence[Source], reader: Reader, batch: Batch) -> Iterator[Contours]:
    """The recordings in these files. One whose tip is not known is a fault."""

    def read(source: Source) -> Iterator[Contours | InputError]:
        for contours in reader.read(source):
            if isinstance(contours, Contours) and not contours.tip:
                remedy = "; ".join([*contours.notes[-1:], "give --tip, left or right"])
                raise InputError(f"{source.path} does not say which end is the tip: {remedy}.")
            yield contours

    for _, contours in batch.chained(read, sources):
        batch.note(contours.recording, *contours.notes)
        yield contours
    sources[0].given.check()
    batch.tell_notes()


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
            rows.append(recordings_table.row_of(contours))
    if rows:
        with out.write("recordings.csv") as path:
            sheets.write_records(path, rows)
    batch.done = len(rows)


def to_deeplabcut(recordings: Iterable[Contours], out: OutputFolder, batch: Batch) -> None:
    """Writes `NAME.csv` for each recording."""
    for contours in recordings:
        with batch.surviving():
            if not contours.has_pixels:
                raise InputError(
                    f"'{contours.recording}' is in mm, and DeepLabCut holds pixels. Give --mm_per_px."
                )
            with out.write(f"{contours.recording}.csv") as path:
                deeplabcut.write_contours(path, contours)
            batch.done += 1
