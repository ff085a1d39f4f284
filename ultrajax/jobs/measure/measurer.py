"""Measures a study that has been read, a recording at a time, so that its size does not matter."""

import itertools
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import threadpoolctl
import tqdm

from ultrajax.analysis.curves import resample
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.io.tables.writing import Columns
from ultrajax.jobs.measure import comparisons, figures, frames, pixel_differences, token_plots
from ultrajax.jobs.measure.columns import UserColumns
from ultrajax.jobs.measure.left_out import LeftOut
from ultrajax.jobs.measure.notes import notes_on
from ultrajax.jobs.measure.options import Options
from ultrajax.jobs.measure.placing import Placer
from ultrajax.jobs.measure.reading import Labelled
from ultrajax.jobs.measure.scope import Scope
from ultrajax.jobs.measure.study import Study, frame_labels
from ultrajax.jobs.measure.tables import MeasureTables, headers
from ultrajax.jobs.measure.tokens import SHAPE_POINTS, Tokens
from ultrajax.jobs.measure.trajectories import Trajectory, timing_columns, trajectories_of
from ultrajax.jobs.outcome import Outcome
from ultrajax.plots.common import save_in_formats

_FRAMES_FOR_FIGURE = 50  # Of a recording that has no tokens.


class Measurer:
    """Settles what depends on the whole study, and then writes the tables and the figures.

    Args:
        study: Every recording.
        options: The user's.
        table: That of `--recordings`, if any.
        out: A folder that has been claimed.
        outcome: Counts the recordings, and takes the faults, the notes and the summary.

    Raises:
        InputError: If an option does not fit the study, or a palate or bite plane is at fault.
    """

    def __init__(
        self, study: Study, options: Options, table: Path | None, out: OutputFolder, outcome: Outcome
    ) -> None:
        self._study = study
        self._options = options
        self._out = out
        self._outcome = outcome
        study.check_labels()
        recordings = [summary.contours for summary in study.summaries]
        own_headings = itertools.chain(*headers(options).values())
        self._user_columns = UserColumns((contours.carried for contours in recordings), own_headings)
        self._comparisons = None
        if options.by:
            cells = [self._cells_of(contours) for contours in recordings]
            self._comparisons = comparisons.Comparisons(options.by, self._user_columns, cells, outcome)
        self._stretches = study.stretches(bool(self._comparisons and self._comparisons.is_between_speakers))
        self._placings = Placer(options, table, outcome).place(study.summaries)

        chosen = sum(count for label, count in study.token_counts.items() if options.chooses(label))
        self._token_count = 0
        self._plots = token_plots.TokenPlots(out, chosen, options.plots)
        self._shapes = figures.ShapeFigures()
        self._left_out = LeftOut()
        self._tables = MeasureTables(out, options, self._user_columns.headings)

    def write_tables(self, raw_recordings: Iterable[Source]) -> None:
        """Writes all tables and the tokens' plots. `raw_recordings` get pixel differences."""
        count = len(self._study.summaries)
        # The matrices are small, so a second thread of BLAS would only spin.
        with self._tables as tables, threadpoolctl.threadpool_limits(1, "blas"):
            for labelled in tqdm.tqdm(
                self._study, "Measuring", count, unit="recording", disable=None, delay=2
            ):
                self._measure(labelled)
                self._outcome.done += 1
            for cells in self._left_out.rows():
                tables.append("left_out.csv", {}, cells)
            for columns, cells in self._comparisons.rows() if self._comparisons else ():
                tables.append("differences.csv", columns, cells)
            carried = {each.contours.recording: each.contours.carried for each in self._study.summaries}
            for source, columns in self._outcome.chained(pixel_differences.rows_of, list(raw_recordings)):
                cells = self._user_columns.cells(carried.get(source.name, source.row.carried))
                tables.append("pixel_difference.csv", columns, cells)

    def write_figures(self) -> list[str]:
        """Returns the folders that got any. A figure that fails does not stop the others."""
        folders = set()
        compared = self._comparisons.figures() if self._comparisons else ()
        for stem, figure in itertools.chain(self._shapes.figures(), compared):
            with self._outcome.surviving():
                save_in_formats(self._out, stem, figure, self._options.figures)
                folders.add(stem.partition("/")[0])
        return sorted(folders)

    def summary(self, figure_folders: Iterable[str]) -> list[str]:
        """Returns the lines that say what was written, and what was left out."""
        folder = self._out.path
        tables = [name for name in headers(self._options) if name in self._tables.filled]
        lines = [
            f"Measured {self._outcome.done} recording(s), with {self._token_count} labelled interval(s).",
            f"Tables in {folder}: {', '.join(tables)}",
        ]
        if left_out := self._left_out.sentence():
            lines.append(f"No shape was measured in {left_out}. left_out.csv counts each label.")
        if places := ", ".join(str(folder / name) for name in figure_folders):
            lines.append(f"Figures: {places}")
        if self._plots.written:
            lines.append(
                f"Check the timing of {self._plots.written} token(s) in {folder / token_plots.FOLDER}"
            )
            if self._token_count > self._options.plots:
                lines[-1] += f"; --plots={self._token_count} draws all, and --labels chooses"
        return lines

    def _cells_of(self, contours: Contours) -> dict[str, str]:
        """Returns what is the same in all of a recording's rows."""
        own = {
            name: getattr(contours, name) for name in ("recording", "speaker", "session", "unit", "status")
        }
        return own | {"speed_unit": f"{contours.unit}/s"} | self._user_columns.cells(contours.carried)

    def _measure(self, labelled: Labelled) -> None:
        contours = labelled.contours
        stretch = self._stretches[contours.points.shape[1], contours.speaker]
        placing = self._placings[contours.recording]
        scope = Scope(contours, self._options, stretch, placing)
        cells = self._cells_of(contours) | dict(zip(frames.STRETCH_COLUMNS, map(str, stretch), strict=True))
        if placing.method != "none":
            numbers = {name: np.round([value], frames.DECIMALS) for name, value in placing.numbers().items()}
            self._tables.append("alignment.csv", numbers, cells | {"method": placing.method})

        trajectories = trajectories_of(scope)
        speeds = dict.fromkeys(self._options.landmarks, np.full(len(contours.frames), np.nan))
        speeds |= {name: trajectory.speeds() for name, trajectory in trajectories.items()}
        measures = frames.measures(scope, speeds, frame_labels(labelled))
        self._tables.append("measures.csv", measures, cells)
        self._left_out.add("frames", cells, measures["label"], measures["points"] == 0)

        tokens = Tokens(scope, labelled.marks, self._token_count, measures)
        self._token_count += len(tokens.marks)
        if tokens.marks:
            self._measure_tokens(tokens, cells)
            self._time_tokens(labelled, tokens, trajectories, cells)
        elif placing.palate is not None and not labelled.marks:
            self._show_frames(scope, measures)
        self._outcome.note(contours.recording, *contours.notes, *notes_on(tokens))

    def _measure_tokens(self, tokens: Tokens, cells: Mapping[str, str]) -> None:
        self._tables.append("points.csv", tokens.points(), cells)
        summaries = tokens.summaries()
        self._tables.append("tokens.csv", summaries, cells)
        self._left_out.add("tokens", cells, summaries["label"], summaries["reason"] != "")
        labels = [mark.label for mark in tokens.marks]
        curves = tokens.shapes()
        self._shapes.add(tokens.scope, labels, curves)
        if self._comparisons:
            self._comparisons.add(tokens.scope, cells, labels, curves)

    def _time_tokens(
        self,
        labelled: Labelled,
        tokens: Tokens,
        trajectories: Mapping[str, Trajectory],
        cells: Mapping[str, str],
    ) -> None:
        findings = {name: trajectory.findings(tokens.marks) for name, trajectory in trajectories.items()}
        for name, trajectory in trajectories.items():
            columns = {**tokens.description, **timing_columns(findings[name], trajectory)}
            self._tables.append("timing.csv", columns, {**cells, "landmark": name})
        if trajectories:
            with self._outcome.surviving():
                self._plots.draw(labelled, tokens, trajectories, findings)

    def _show_frames(self, scope: Scope, measures: Columns) -> None:
        """A palate is to be checked by eye, even against a recording that has no tokens."""
        rows = spread(len(scope.contours.frames), _FRAMES_FOR_FIGURE)
        labels = [f"frames of {label}" if label else "unlabelled frames" for label in measures["label"][rows]]
        self._shapes.add(scope, labels, resample(frames.measurable(scope, rows), SHAPE_POINTS))
