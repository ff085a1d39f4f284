"""Measures contours a recording at a time, so that a study's size does not matter."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import tqdm

from ultrajax.io import uncertainty
from ultrajax.io.contour_formats.reader import ContourReader
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import Mark, read_marks
from ultrajax.io.settings.values import Settings
from ultrajax.jobs.measure import frames
from ultrajax.jobs.measure.figures import ShapeFigures
from ultrajax.jobs.measure.inputs import Inputs
from ultrajax.jobs.measure.options import Options
from ultrajax.jobs.measure.tables import MeasureTables
from ultrajax.jobs.measure.tokens import Tokens
from ultrajax.jobs.outcome import Outcome


class Measurer:
    """Turns each recording's contours into rows of `measures.csv`, `points.csv` and `timing.csv`.

    Attributes:
        outcome: Counts the recordings, and takes the faults and notes.
        token_count: How many labelled intervals have been measured.
        figures: Their mean shapes.
        raw_recordings: The `.ult` files that are among the inputs or were traced into them, by name.
    """

    def __init__(self, inputs: Inputs, options: Options, tables: MeasureTables, outcome: Outcome) -> None:
        self.outcome = outcome
        self.token_count = 0
        self.figures = ShapeFigures()
        self.raw_recordings = {source.name: source for source in inputs.recordings if source.is_raw}
        self._inputs = inputs
        self._options = options
        self._tables = tables
        self._reader = ContourReader(with_landmarks=False)

    def measure_contour_files(self) -> None:
        """Measures every recording in the inputs' files of contours."""
        with tqdm.tqdm(desc="Measuring", unit="frame", disable=None, delay=2) as bar:
            for file, contours in self.outcome.chained(self._reader.read, self._inputs.contour_files):
                self._measure(contours, file)
                bar.update(len(contours.frames))

    def measure_traced(self, traced: Iterable[tuple[Source, Contours]], table: Path) -> None:
        """Measures recordings as they are traced into `table`, with the results that reading it gives.

        A name that another file holds is a fault of the whole table, so the rest are then left unread.
        """
        file = Source(table, "")  # Tracing has applied the settings, so it is given none.
        for recording, contours in traced:
            settled = None
            with self.outcome.surviving():
                settled = self._reader.take_traced(contours, recording, file)
            if settled is None:
                return
            self._measure(settled, file, original=Path(os.path.abspath(recording.path)))

    def _measure(self, contours: Contours, file: Source, original: Path | None = None) -> None:
        """`original` is the recording that the contours were made from. If None, it is looked for."""
        self._note(contours, *contours.notes)
        if contours.status not in ("", "ok"):
            self._note(
                contours, f"the status is '{contours.status}'; recordings.csv says why, and what to do"
            )
        if not contours.tip:
            self._note(
                contours,
                "the file does not say which end is the tip, so there are no Fourier terms; give --tip",
            )
            contours = dataclasses.replace(contours.facing("right"), tip=None)

        self._note_unusable_limit(contours)

        marks = []
        with self.outcome.surviving():
            original = original or self._find_original(contours, file)
            marks = self._read_marks(contours, self._inputs.textgrid_of(file, contours.recording, original))
        tokens = Tokens(contours, marks, first_number=self.token_count, options=self._options)
        trajectories = frames.trajectories_of(contours, self._options)
        self._measure_frames(tokens, trajectories)
        if marks:
            self._measure_tokens(tokens, trajectories)
        self.outcome.done += 1

    def _note_unusable_limit(self, contours: Contours) -> None:
        limit = self._options.max_uncertainty
        if not limit or not np.isfinite(contours.points).any():
            return
        if np.isnan(contours.uncertainty).all():
            self._note(contours, "it has no uncertainty, so --max_uncertainty does not apply to it")
        elif np.isnan(uncertainty.in_unit(limit.unit, np.ones(1), contours)).all():
            self._note(
                contours,
                f"its uncertainty is not known in {limit.unit}, so confidence decides; "
                "give its scale, or --max_uncertainty in %",
            )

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

    def _read_marks(self, contours: Contours, textgrid: Path | None) -> list[Mark]:
        """Returns the labelled intervals in order, or notes why they cannot be joined to the contours."""
        if not textgrid:
            obstacle = "no TextGrid was found; see --textgrids"
        elif np.isnan(contours.times).any():
            obstacle = "the frames have no times; give --fps and --time_offset"
        elif not contours.on_audio_clock:
            obstacle = "the times may not count from the audio's start; give --time_offset, even if 0"
        elif not contours.tip:
            obstacle = "the root is not known from the tip; give --tip"
        else:
            return sorted(read_marks(textgrid, self._options.tier, functools.partial(self._note, contours)))
        self._note(contours, f"no rows in points.csv, since {obstacle}")
        return []

    def _measure_frames(self, tokens: Tokens, trajectories: Mapping[str, frames.Trajectory]) -> None:
        contours = tokens.contours
        if contours.labels and not tokens.marks:
            labels = np.array(contours.labels, object)
        else:
            labels = tokens.labels_by_frame()
        measured = 0
        for block in frames.measures(contours, trajectories, labels, self._options):
            self._tables.append("measures.csv", block)
            measured += np.count_nonzero(block["points"])
        with_tongue = np.isfinite(contours.points).any((1, 2)).sum()
        if measured < with_tongue and not self._options.partial:
            self._note(
                contours,
                "contours with missing or unsure ends are not measured; see --partial and --max_uncertainty",
            )

    def _measure_tokens(self, tokens: Tokens, trajectories: Mapping[str, frames.Trajectory]) -> None:
        self._tables.append("points.csv", tokens.points())
        for landmark, trajectory in trajectories.items():
            self._tables.append("timing.csv", tokens.timing(landmark, trajectory))
        self.figures.add(tokens)
        self.token_count += len(tokens.marks)
        contours = tokens.contours
        if not contours.mm_per_px:
            self._note(contours, "points.csv needs --mm_per_px for millimetres")
        if not contours.apex:
            self._note(contours, "points.csv needs --apex for angles and radii")
        if not contours.speaker:
            self._note(contours, "no speaker is named, so these share a figure; give each speaker a folder")

    def _note(self, contours: Contours, *notes: str) -> None:
        self.outcome.note(contours.recording, *notes)
