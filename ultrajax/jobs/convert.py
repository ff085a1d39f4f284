"""Writes contours that were read from any format as our tables, or as DeepLabCut's."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io.contour_formats import deeplabcut, recordings_table
from ultrajax.io.contour_formats.reader import ContourReader
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.tables.writing import write_records
from ultrajax.jobs.outcome import Outcome

_DECIMALS = 12  # All that a file held, without the noise of our arithmetic.


def directed(sources: Sequence[Source], reader: ContourReader, outcome: Outcome) -> Iterator[Contours]:
    """The recordings in these files. One whose tip is not known is a fault."""

    def read(source: Source) -> Iterator[Contours | InputError]:
        for contours in reader.read(source):
            if isinstance(contours, Contours) and not contours.tip:
                remedy = "; ".join([*contours.notes[-1:], "give --tip, left or right"])
                raise InputError(f"{source.path} does not say which end is the tip: {remedy}.")
            yield contours

    for _, contours in outcome.chained(read, sources):
        outcome.note(contours.recording, *contours.notes)
        yield contours
    sources[0].given.check()
    outcome.tell_notes()


def to_table(recordings: Iterable[Contours], out: OutputFolder, outcome: Outcome) -> None:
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
            write_records(path, rows)
    outcome.done = len(rows)


def to_deeplabcut(recordings: Iterable[Contours], out: OutputFolder, outcome: Outcome) -> None:
    """Writes `NAME.csv` for each recording."""
    for contours in recordings:
        with outcome.surviving():
            if not contours.has_pixels:
                raise InputError(
                    f"'{contours.recording}' is in mm, and DeepLabCut holds pixels. Give --mm_per_px."
                )
            with out.write(f"{contours.recording}.csv") as path:
                deeplabcut.write_contours(path, contours)
            outcome.done += 1
