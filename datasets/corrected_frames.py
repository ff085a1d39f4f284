"""The TFDS builder for the frames that people have corrected in a folder of `ultrajax trace`."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ultrajax.corrections.folder import Corrections
from ultrajax.corrections.labelling import FOLDER
from ultrajax.corrections.traced_folder import TracedFolder
from ultrajax.datasets.streaming_builder import Example
from ultrajax.datasets.traced_frames import TracedFrames, labelled_example
from ultrajax.errors import InputError
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.inputs.source import Source
from ultrajax.scan.covers import Examiner


class CorrectedFrames(TracedFrames):
    """Holds the corrected frames of the recordings themselves, with their whole contours."""

    WANTED = "corrected tongue"

    @functools.cached_property
    def splits(self) -> dict[str, list[Source]]:
        """Returns the recordings that have corrections, all of which are for training."""
        if self.table:
            raise InputError(f"{self.folder} has its settings from trace. Leave out --recordings.")
        names = [name for name in self._corrections.recordings if name in self._traced.rows]
        if not names:
            raise InputError(f"{self.folder} has no corrections yet. Make some with ultrajax review.")
        return {"train": [self._traced.source(name) for name in names]}

    @functools.cached_property
    def split_folders(self) -> dict[str, Path]:
        """Returns the folder, whatever folders it holds."""
        return {"train": self.folder}

    def source_files(self) -> Iterator[Path]:
        """Yields the contours, the corrections and the recordings."""
        tables = [self.folder / "contours.csv", self._corrections.table.path]
        yield from filter(Path.is_file, tables)
        yield from sorted(self.folder.glob(f"{FOLDER}/**/CollectedData*.csv"))
        for source in self.sources:
            yield from source.stills or [source.path]

    def examples(self, sources: Sequence[Source]) -> Iterator[Example]:
        """Yields every corrected frame that shows a tongue."""
        for source in sources:
            with self.skipping(source):
                yield from self._examples_of(source)

    def _examples_of(self, source: Source) -> Iterator[Example]:
        contours = self._corrections.apply(self._traced.uncorrected(source.name))
        rows = np.flatnonzero(contours.corrected & ~np.isnan(contours.points).all((1, 2)))
        if not len(rows):
            raise InputError("; ".join(contours.notes) or "its corrections show no tongue")
        recording, scan = self._traced.open(contours)
        examiner = Examiner(scan)
        about = {
            "recording": source.name,
            "speaker": source.speaker,
            "mm_per_px": contours.mm_per_px or np.nan,
        }
        for row, frame in zip(rows, recording.reader(contours.frames[rows]), strict=True):
            if frame is None:
                self.skip_frame(source, contours.frames[row], "It is damaged.")
                continue
            known = np.vstack([contours.points[row], contours.landmarks[row]])
            points = np.full((len(deeplabcut.PARTS), 2), np.nan)
            points[: len(known)] = known
            yield labelled_example(frame, points, scan, examiner) | about

    @functools.cached_property
    def _traced(self) -> TracedFolder:
        return TracedFolder(self.folder)

    @functools.cached_property
    def _corrections(self) -> Corrections:
        return Corrections(self.folder)
