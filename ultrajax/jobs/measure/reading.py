"""Reads each recording's contours, and finds its TextGrid and the recording itself."""

import dataclasses
import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import tqdm

from ultrajax.corrections.reading import CorrectingReader
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import Mark, read_marks
from ultrajax.io.settings.calibration import Calibration
from ultrajax.io.settings.values import Settings
from ultrajax.jobs.measure.columns import with_placing
from ultrajax.jobs.measure.inputs import Inputs, namesake_of
from ultrajax.jobs.outcome import Outcome

_NO_TONGUE = re.compile(r"palate|bite.?pla[nt]e", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Labelled:
    """One recording's contours, with what goes with them.

    Attributes:
        contours: With the root first. Their notes are yet to be told.
        marks: The labelled intervals in order, if they can be joined to the contours.
        folder: Where the recording is, or would be by its name.
        original: The recording, if it is at hand.
        textgrid: Where the marks are from.
    """

    contours: Contours
    marks: Sequence[Mark]
    folder: Path
    original: Path | None
    textgrid: Path | None


class Reader:
    """Yields the inputs' recordings one at a time. A bad one becomes a fault of `outcome`.

    Attributes:
        raw_recordings: The `.ult` files that are among the inputs or were traced into them, by name.
    """

    def __init__(self, inputs: Inputs, tier: str, outcome: Outcome) -> None:
        self.raw_recordings = {source.name: source for source in inputs.recordings if source.is_raw}
        self._inputs = inputs
        self._tier = tier
        self._outcome = outcome
        self._reader = CorrectingReader(with_landmarks=False)
        self._calibration_in = functools.cache(Calibration)

    def contour_files(self) -> Iterator[Labelled]:
        """Yields every recording in the inputs' files of contours."""
        with tqdm.tqdm(desc="Reading", unit="frame", disable=None, delay=2) as bar:
            for file, contours in self._outcome.chained(self._reader.read, self._inputs.contour_files):
                is_one_trace = len(contours.frames) == 1 and contours.recording == file.name
                if is_one_trace and _NO_TONGUE.search(file.path.stem):
                    self._outcome.note(
                        file.name,
                        "left out, since by its name it is no tongue; give it as --palate or --bite_plane, "
                        "or rename it",
                    )
                    continue
                yield self._labelled(contours, file)
                bar.update(len(contours.frames))

    def traced(self, traced: Iterable[tuple[Source, Contours]], table: Path) -> Iterator[Labelled]:
        """Yields recordings as they are traced into `table`, just as reading it would.

        A name that another file holds is a fault of the whole table, so the rest are then left unread.
        """
        file = Source(table, "")  # Tracing has applied the settings, so it is given none.
        for recording, contours in traced:
            settled = None
            with self._outcome.surviving():
                settled = self._reader.take_traced(contours, recording, file)
            if settled is None:
                return
            yield self._labelled(settled, file, original=Path(os.path.abspath(recording.path)))

    def _labelled(self, contours: Contours, file: Source, original: Path | None = None) -> Labelled:
        """`original` is the recording that the contours were made from. If None, it is looked for."""
        notes = []
        if contours.status not in ("", "ok"):
            notes.append(f"the status is '{contours.status}'; recordings.csv says why, and what to do")
        if not contours.tip:
            notes.append(
                "the file does not say which end is the tip, so there are no Fourier terms; give --tip"
            )
            contours = dataclasses.replace(contours.facing("right"), tip=None)

        traces = self._calibration_in(file.path.parent).traces_of(contours.recording)
        contours = dataclasses.replace(contours, carried=with_placing(contours.carried, traces))

        marks = []
        textgrid = None
        with self._outcome.surviving():
            original = original or self._find_original(contours, file)
            textgrid = self._inputs.textgrid_of(file, contours.recording, original)
            if not textgrid:
                notes.append("no rows in points.csv, since no TextGrid was found; see --textgrids")
            elif obstacle := _obstacle_to_labels(contours):
                notes.append(f"no rows in points.csv, since {obstacle}")
            else:
                marks = sorted(read_marks(textgrid, self._tier, notes.append))
        folder = (original or namesake_of(file, contours.recording)).parent
        return Labelled(contours.with_notes(*notes), marks, folder, original, textgrid)

    def _find_original(self, contours: Contours, file: Source) -> Path | None:
        """A `.ult` file is also kept for its pixel differences, which get the contours' own times."""
        original = self._inputs.original_of(file, contours.recording)
        if original:
            given = contours.given
            timing = Settings(fps=given.fps, time_offset=np.nan_to_num(given.time_offset or 0))
            source = Source(original, contours.recording, row=timing)
            if source.is_raw:
                self.raw_recordings.setdefault(source.name, source)
        return original


def _obstacle_to_labels(contours: Contours) -> str:
    """Returns why a TextGrid cannot be joined to the contours, or ""."""
    if np.isnan(contours.times).any():
        return "the frames have no times; give --fps and --time_offset"
    if not contours.on_audio_clock:
        return "the times may not count from the audio's start; give --time_offset, even if 0"
    if not contours.tip:
        return "the root is not known from the tip; give --tip"
    return ""
