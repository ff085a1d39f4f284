"""Measures a study a recording at a time, so that its size does not matter."""

import collections
import contextlib
import dataclasses
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import tqdm

from ultrajax.analysis.motion import pixel_difference
from ultrajax.io.contour_formats.reader import ContourReader
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import Mark, read_marks
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.results import MEASURES
from ultrajax.io.settings.values import Settings
from ultrajax.io.tables.writing import Columns
from ultrajax.jobs.measure import frames, tokens
from ultrajax.jobs.measure.inputs import Inputs
from ultrajax.jobs.outcome import Outcome
from ultrajax.plots import shapes as plots

_DIFFERENCE_COLUMNS = ("recording", "frame", "time_s", "l1", "l2")


@dataclasses.dataclass
class Study:
    out: OutputFolder
    options: frames.Options
    outcome: Outcome
    inputs: Inputs
    intervals: int = 0
    figures: int = 0

    def __post_init__(self) -> None:
        self._shapes: dict[tuple[str, str, str], dict[str, plots.MeanShape]] = collections.defaultdict(
            lambda: collections.defaultdict(plots.MeanShape)
        )
        self._raw = {source.name: source for source in self.inputs.recordings if source.is_raw}

    def run(self, traces: Sequence[Source], check: Callable[[], None]) -> None:
        """If nothing can be read, or `check` fails once all is read, earlier tables stay."""
        headers = self.options.columns, tokens.POINT_COLUMNS, tokens.TIMING_COLUMNS, _DIFFERENCE_COLUMNS
        with contextlib.ExitStack() as stack:
            append = {
                name: stack.enter_context(self.out.table(name, header))
                for name, header in zip(MEASURES.tables, headers, strict=True)
            }
            bar = stack.enter_context(tqdm.tqdm(desc="Measuring", unit="frame", disable=None, delay=2))
            for source, contours in self.outcome.chained(ContourReader(with_landmarks=False).read, traces):
                self._measure(source, contours, append)
                bar.update(len(contours.frames))
            check()
            if not self.outcome.done:
                return
            for _, columns in self.outcome.chained(_differences, list(self._raw.values())):
                append["pixel_difference.csv"](columns)
            for name, header in zip(
                MEASURES.tables, headers, strict=True
            ):  # No table is left from an earlier run.
                append[name](dict.fromkeys(header, np.zeros(0)))
        self._draw()
        self.outcome.tell_notes()

    def _note(self, contours: Contours, text: str) -> None:
        self.outcome.note(contours.recording, text)

    def _measure(self, source: Source, contours: Contours, append: Mapping[str, Callable]) -> None:
        self.outcome.note(contours.recording, *contours.notes)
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
        trajectories, marks = frames.trajectories_of(contours, self.options), []
        with self.outcome.surviving():
            original = self.inputs.original_of(source, contours.recording)
            if original:
                self._keep_if_raw(original, contours)
            marks = self._marks(contours, self.inputs.find_grid(source, contours.recording, original))
        own = tokens.Tokens(contours, marks, self.intervals, self.options)
        labels = np.array(contours.labels, object) if contours.labels and not marks else own.labels_by_frame()
        measured = 0
        for block in frames.measures(contours, trajectories, labels, self.options):
            append["measures.csv"](block)
            measured += np.count_nonzero(block["points"])
        if measured < np.isfinite(contours.points).any((1, 2)).sum() and not self.options.partial:
            self._note(contours, "contours with missing or unsure ends are not measured; see --partial")
        if marks:
            self._measure_tokens(own, trajectories, append)
        self.outcome.done += 1

    def _keep_if_raw(self, original: Path, contours: Contours) -> None:
        """Its pixel differences get the contours' own times."""
        times = Settings(fps=contours.given.fps, time_offset=np.nan_to_num(contours.given.time_offset or 0))
        if (source := Source(original, contours.recording, row=times)).is_raw:
            self._raw.setdefault(source.name, source)

    def _marks(self, contours: Contours, grid: Path | None) -> list[Mark]:
        if not grid:
            obstacle = "no TextGrid was found; see --textgrids"
        elif np.isnan(contours.times).any():
            obstacle = "the frames have no times; give --fps and --time_offset"
        elif not contours.on_audio_clock:
            obstacle = "the times may not count from the audio's start; give --time_offset, even if 0"
        elif not contours.tip:
            obstacle = "the root is not known from the tip; give --tip"
        else:
            return sorted(read_marks(grid, self.options.tier, functools.partial(self._note, contours)))
        self._note(contours, f"no rows in points.csv, since {obstacle}")
        return []

    def _measure_tokens(
        self,
        own: tokens.Tokens,
        trajectories: Mapping[str, frames.Trajectory],
        append: Mapping[str, Callable],
    ) -> None:
        contours = own.contours
        append["points.csv"](own.points())
        for landmark, course in trajectories.items():
            append["timing.csv"](own.timing(landmark, course))
        for mark, curve in zip(own.marks, own.shapes(), strict=True):
            if np.isfinite(curve).all():
                self._shapes[contours.speaker, contours.session, contours.unit][mark.label].add(curve)
        if not contours.mm_per_px:
            self._note(contours, "points.csv needs --mm_per_px for millimetres")
        if not contours.apex:
            self._note(contours, "points.csv needs --apex for angles and radii")
        if not contours.speaker:
            self._note(contours, "no speaker is named, so these share a figure; give each speaker a folder")
        self.intervals += len(own.marks)

    def _draw(self) -> None:
        escape = functools.partial(
            re.sub, r'^\.|[\\/:*?"<>|%,\x00-\x1f]', lambda match: f"%{ord(match[0]):02X}"
        )
        for (speaker, session, unit), shapes in self._shapes.items():
            words = list(filter(None, [speaker or "unnamed speaker", session, "in pixels" * (unit == "px")]))
            with (
                self.outcome.surviving(),
                self.out.write(f"shapes/{', '.join(map(escape, words))}.png") as path,
            ):
                plots.mean_shapes(shapes, ", ".join(words), unit).savefig(path)
                self.figures += 1


def _differences(source: Source) -> Iterator[Columns]:
    """Each row is for a frame and the next, and is timed midway."""
    raw = source.open_raw()
    pairs = np.arange(len(raw.times) - 1)
    l1, l2 = pixel_difference(raw.read(np.arange(len(raw.times)))).T
    times = (raw.times[1:] + raw.times[:-1]) / 2
    cells = np.full(len(pairs), source.name), pairs, times.round(6), l1.astype(int), l2.round(4)
    yield dict(zip(_DIFFERENCE_COLUMNS, cells, strict=True))
