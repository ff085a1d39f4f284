"""Measures a study: files of contours, and recordings, which are traced on the way."""

import contextlib
import itertools
import tempfile
from collections.abc import Sequence
from typing import Any

from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.results import CONTOURS, MEASURES, renewing
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.jobs.measure.inputs import Inputs
from ultrajax.jobs.measure.measurer import Measurer
from ultrajax.jobs.measure.options import (
    Options,
    parse_formats,
    parse_labels,
    parse_landmarks,
    parse_limit,
    parse_stretch,
)
from ultrajax.jobs.measure.reading import Reader
from ultrajax.jobs.measure.study import Study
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
    stretch: str | Sequence[int] | None = None,
    smooth_ms: float = 15,
    velocity: str = "vertical",
    fan_lines: bool = False,
    min_amplitude: str | None = None,
    labels: str | Sequence[str] = (),
    exclude: str | Sequence[str] = (),
    palate: Location | None = None,
    bite_plane: Location | None = None,
    align: bool = True,
    by: str | None = None,
    figures: str | Sequence[str] = ("png", "pdf"),
    plots: int = 300,
    recordings: Location | None = None,
    **settings: Any,
) -> Outcome:
    """Measures tongue shape, speed and timing, as `ultrajax measure` does.

    It writes `measures.csv` with a row for each frame, `tokens.csv`, `points.csv` and `timing.csv` for each
    labelled interval, `pixel_difference.csv` for raw scanlines, and figures of the shapes and the timing.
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
        partial: Whether each contour is measured between its own sure points, and not over one stretch.
        stretch: The first and the last point that shapes are measured over, such as `(1, 9)`. By default it
            is the longest that a speaker's frames of every label reach.
        smooth_ms: Smooths the landmarks over this many milliseconds, up to 1,000, for speed and timing.
        velocity: What gestures are timed by: "vertical" speed, or "tangential" speed in the plane.
        fan_lines: Whether speed and timing follow the surface along a fan line near each landmark.
        min_amplitude: How far a gesture must rise and fall, with a unit as for `max_uncertainty`. By default
            it follows from each recording's noise.
        labels: The only labels whose intervals are tokens. A string has commas between them.
        exclude: Labels whose intervals are not.
        palate: A trace of the palate, in any format of contours. If there is no such file, one of that name
            is looked for beside each recording.
        bite_plane: A trace of the bite plane, which is found in the same way.
        align: Whether each speaker's sessions are aligned, by what `recordings` and those two give.
        by: A column whose values are compared, such as "session" or one of `recordings`.
        figures: The formats of the figures, of "png", "pdf" and "svg".
        plots: The most tokens whose timing is drawn.
        recordings: A table of settings, with a row for each recording. Its other columns reach every table.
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
        max_uncertainty=parse_limit("max_uncertainty", max_uncertainty),
        min_confidence=min_confidence,
        partial=partial,
        stretch=None if stretch is None else parse_stretch(stretch),
        smooth_ms=smooth_ms,
        velocity=str(velocity).lower(),
        fan_lines=fan_lines,
        min_amplitude=parse_limit("min_amplitude", min_amplitude),
        labels=parse_labels(labels),
        exclude=parse_labels(exclude),
        palate=str(palate) if palate else None,
        bite_plane=str(bite_plane) if bite_plane else None,
        align=align,
        by=by,
        figures=parse_formats(figures),
        plots=plots,
    )
    resolver = SettingsResolver.from_keywords(recordings, settings)
    resolver.add_calibration(as_path(out))
    fixed_traces = [name for name in (options.palate, options.bite_plane) if name]
    found = Inputs(as_paths(inputs), as_path(textgrids) if textgrids else None, resolver, fixed_traces)
    if model and not found.untraced:
        raise InputError("--model is for recordings, and every input is traced already. Give it to trace.")

    folder = OutputFolder(as_path(out))
    # The system's temporary folder may be held in memory.
    with folder.claim(MEASURES.tables), tempfile.TemporaryFile(dir=folder.private) as spool:
        return _MeasureJob(found, resolver, folder, Study(spool, options), options).run(model)


class _MeasureJob:
    """One call of `measure_files`, in a folder that has been claimed."""

    def __init__(
        self, inputs: Inputs, resolver: SettingsResolver, out: OutputFolder, study: Study, options: Options
    ) -> None:
        self._inputs = inputs
        self._resolver = resolver
        self._out = out
        self._study = study
        self._options = options
        self._outcome = Outcome()
        self._reader = Reader(inputs, options.tier, self._outcome)

    def run(self, model: Location | None) -> Outcome:
        """If a flag applies to no input, or nothing can be read, earlier tables stay."""
        outcome = self._outcome
        if self._inputs.untraced:
            self._trace_and_read(model)
        else:
            self._study.extend(self._reader.contour_files())
        self._resolver.check()
        if not self._study.summaries:
            if outcome.faults:
                return outcome
            raise InputError(
                f"{self._inputs.paths[0]} holds no tongue, only a palate or a bite plane. "
                "Name the tongues as inputs, and that file as --palate or --bite_plane."
            )

        measurer = Measurer(self._study, self._options, self._resolver.table, self._out, outcome)
        with renewing(self._out, MEASURES, "measure", self._inputs.paths):
            measurer.write_tables(self._reader.raw_recordings.values())
            outcome.summary += measurer.summary(measurer.write_figures())
            outcome.tell_notes(self._out, "measure")
        return outcome

    def _trace_and_read(self, model: Location | None) -> None:
        """Reads the files of contours, and then takes each recording as it is traced."""
        from ultrajax.jobs.trace.job import trace_sources  # It imports JAX, which contour files do without.

        inputs = self._inputs
        # A flag that no recording takes may be for a file of contours, and those are read afterwards.
        check = None if inputs.contour_files else self._resolver.check
        traced = trace_sources(
            inputs.untraced, self._out, self._outcome, model=model, tier=self._options.tier, check=check
        )
        results = CONTOURS._replace(derived=())  # The earlier measures are renewed by themselves.
        with (
            renewing(self._out, results, "measure", inputs.paths),
            contextlib.closing(traced),
        ):
            # Tracing starts first, so that a bad model is refused before the files are read.
            first = list(itertools.islice(traced, 1))
            self._study.extend(self._reader.contour_files())
            table = self._out.path / "contours.csv"
            self._study.extend(self._reader.traced(itertools.chain(first, traced), table))
            for _ in traced:  # The tables of `trace` are completed even if reading stopped short.
                pass
