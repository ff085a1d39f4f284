"""Measures a study: files of contours, and recordings, which are traced on the way."""

import contextlib
import itertools
from collections.abc import Sequence
from typing import Any

from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.results import CONTOURS, MEASURES, renewing
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.jobs.measure import figures, pixel_differences
from ultrajax.jobs.measure.inputs import Inputs
from ultrajax.jobs.measure.measurer import Measurer
from ultrajax.jobs.measure.options import Options, parse_landmarks, parse_limit
from ultrajax.jobs.measure.tables import MeasureTables
from ultrajax.jobs.outcome import Outcome
from ultrajax.jobs.paths import Location, Locations, as_path, as_paths


def measure_files(
    inputs: Locations,
    out: Location,
    *,
    textgrids: Location | None = None,
    tier: str = "",
    landmarks: str | Sequence[str] = ("tongueRoot2", "tongueDorsum1", "tongueTip1"),
    model: Location | None = None,
    times: int = 1,
    max_uncertainty: str | None = None,
    min_confidence: float | None = None,
    partial: bool = False,
    smooth_ms: float = 30,
    recordings: Location | None = None,
    **settings: Any,
) -> Outcome:
    """Measures tongue shape, speed and timing, as `ultrajax measure` does.

    It writes `measures.csv` with a row for each frame, `points.csv` and `timing.csv` for each labelled
    interval, `pixel_difference.csv` for raw scanlines, and figures of the mean shapes in `shapes/`.
    Recordings that have no file of contours are traced on the way, and get the tables of `trace` as well.

    Args:
        inputs: A file or folder, or several: the output of `trace`, other tools' contours, or recordings.
        out: The folder for the results.
        textgrids: A folder of TextGrids named as the recordings are. By default they are looked for beside
            the inputs, or beside the recordings that those were traced from.
        tier: The TextGrid tier to read. By default it is the only one, or that of phones.
        landmarks: The points of the tongue whose speed and timing to measure.
        model: A finished run, to trace recordings with. By default the shipped tracer is used.
        times: How many contours to take from each interval, up to 1,000. With 1 it is that at the midpoint.
        max_uncertainty: A point whose uncertainty is above this is unsure. It has a unit: "3mm", "8px", or
            "4%" of the tongue's length. By default it is 9%.
        min_confidence: A point below this confidence, from 0 to 1, is unsure. If it is given alone,
            uncertainty plays no part. By default it is 0.5, for those points that have no uncertainty.
        partial: Whether a contour with missing or unsure ends is measured between its sure points.
        smooth_ms: Smooths the landmarks over this many milliseconds, up to 1,000, for speed and timing.
        recordings: A table of settings, with a row for each recording.
        **settings: Those of `read_recording`, and `spline` for AAA exports, for files that do not state them.

    Returns:
        How many recordings were measured, and the faults of the inputs that were not.

    Raises:
        InputError: If an input holds nothing to measure, or a value, the model or `out` cannot be used.

    Example:
        A half circle bends through pi radians, and its height is half its chord.

        >>> import numpy as np
        >>> import pandas
        >>> import ultrajax
        >>> angles = np.linspace(0, np.pi, 30)
        >>> np.savetxt("arch.con", np.c_[100 - 50 * np.cos(angles), 100 - 50 * np.sin(angles)])
        >>> ultrajax.measure_files("arch.con", "measured", tip="right").done
        1
        >>> pandas.read_csv("measured/measures.csv")[["recording", "mci", "dei"]].round(1)
          recording  mci  dei
        0      arch  3.1  0.5
    """
    options = Options(
        tier=tier,
        landmarks=parse_landmarks(landmarks),
        times=times,
        max_uncertainty=None if max_uncertainty is None else parse_limit(max_uncertainty),
        min_confidence=min_confidence,
        partial=partial,
        smooth_ms=smooth_ms,
    )
    resolver = SettingsResolver.from_keywords(recordings, settings)
    found = Inputs(as_paths(inputs), as_path(textgrids) if textgrids else None, resolver)
    if model and not found.untraced:
        raise InputError("--model is for recordings, and every input is traced already. Give it to trace.")

    folder = OutputFolder(as_path(out))
    with folder.claim(MEASURES.tables), MeasureTables(folder, options) as tables:
        return _MeasureJob(found, resolver, folder, tables, options).run(model)


class _MeasureJob:
    """One call of `measure_files`, in a folder that has been claimed."""

    def __init__(
        self,
        inputs: Inputs,
        resolver: SettingsResolver,
        out: OutputFolder,
        tables: MeasureTables,
        options: Options,
    ) -> None:
        self._inputs = inputs
        self._resolver = resolver
        self._out = out
        self._tables = tables
        self._outcome = Outcome()
        self._measurer = Measurer(inputs, options, tables, self._outcome)

    def run(self, model: Location | None) -> Outcome:
        """If a flag applies to no input, or nothing can be read, earlier tables stay."""
        if self._inputs.untraced:
            self._trace_and_measure(model)
        else:
            self._measurer.measure_contour_files()
        self._resolver.check()
        if self._outcome.done:
            with renewing(self._out, MEASURES, "measure", self._inputs.paths):
                self._finish()
        return self._outcome

    def _trace_and_measure(self, model: Location | None) -> None:
        """Measures the files of contours, and then each recording as it is traced."""
        from ultrajax.jobs.trace.job import trace_sources  # It imports JAX, which contour files do without.

        inputs = self._inputs
        measurer = self._measurer
        # A flag that no recording takes may be for a file of contours, and those are read afterwards.
        check = None if inputs.contour_files else self._resolver.check
        traced = trace_sources(inputs.untraced, self._out, self._outcome, model=model, check=check)
        results = CONTOURS._replace(derived=())  # The earlier measures are renewed by themselves.
        with (
            renewing(self._out, results, "measure", inputs.paths),
            contextlib.closing(traced),
        ):
            # Tracing starts first, so that a bad model is refused before the files are measured.
            first = list(itertools.islice(traced, 1))
            measurer.measure_contour_files()
            measurer.measure_traced(itertools.chain(first, traced), self._out.path / "contours.csv")
            for _ in traced:  # The tables of `trace` are completed even if measuring stopped short.
                pass

    def _finish(self) -> None:
        """Adds the pixel differences, puts the tables in place, draws the figures, and sums up."""
        measurer = self._measurer
        outcome = self._outcome
        for _, columns in outcome.chained(pixel_differences.rows_of, list(measurer.raw_recordings.values())):
            self._tables.append("pixel_difference.csv", columns)
        self._tables.commit()
        figure_count = measurer.figures.write(self._out, outcome)
        outcome.tell_notes()
        folder = self._out.path
        outcome.summary += [
            f"Measured {outcome.done} recording(s), with {measurer.token_count} labelled interval(s).",
            f"Tables: {', '.join(str(folder / name) for name in MEASURES.tables)}",
        ]
        if figure_count:
            outcome.summary.append(f"Figures: {folder / figures.FOLDER}")
