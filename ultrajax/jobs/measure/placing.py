"""Where each recording lies in its speaker's axes, and where the palate does."""

import collections
import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ultrajax.analysis.alignment import Alignment, PalateFit, align_palates, align_to_bite_plane
from ultrajax.analysis.curves import Curve, resample
from ultrajax.analysis.tracking import tongue_length
from ultrajax.errors import InputError
from ultrajax.io.contour_formats.fixed_traces import FixedTrace
from ultrajax.io.contour_formats.interface import Subject
from ultrajax.io.tables.reading import parse_number
from ultrajax.jobs.measure.columns import baseline_first, find_trace, placing_cells
from ultrajax.jobs.measure.options import Options
from ultrajax.jobs.measure.study import Summary
from ultrajax.jobs.outcome import Outcome

COLUMNS = (
    "recording",
    "speaker",
    "session",
    "method",
    "rotate_deg",
    "origin_x",
    "origin_y",
    "misfit",
    "unit",
)

_POOR_FIT = 0.015  # Of the palate's length.
_WIDEST_TURN_DEG = 30
_PALATE_POINTS = 100


@dataclasses.dataclass(frozen=True, eq=False)
class Placing:
    """Takes one recording's upright points to its speaker's axes.

    Attributes:
        alignment: The movement.
        method: What it came from: "given", "bite plane", "palate", "reference" or "none".
        fit: That of its palate to the reference's, if the alignment is by that.
        palate: In the speaker's axes, if there is one.
        apex: Where angles count from in those axes, if that is known.
        centre: That of the speaker's mean tongue.
        length: That tongue's.
    """

    alignment: Alignment
    method: str
    fit: PalateFit | None = None
    palate: Curve | None = None
    apex: np.ndarray | None = None
    centre: np.ndarray | float = np.nan
    length: float = np.nan

    def normalised(self, aligned: np.ndarray) -> np.ndarray:
        """Returns points in lengths of the speaker's mean tongue, from its centre."""
        return (aligned - self.centre) / self.length

    def numbers(self) -> dict[str, float]:
        """Returns those of its row in `alignment.csv`."""
        rotate_deg, (x, y) = self.alignment
        misfit = self.fit.misfit if self.fit else np.nan
        return {"rotate_deg": rotate_deg, "origin_x": x, "origin_y": y, "misfit": misfit}


class Placer:
    """Reads the palates and bite planes, and aligns each speaker's recordings.

    Args:
        options: The user's.
        table: That of `--recordings`, beside which files are looked for.
        outcome: Takes the notes.
    """

    def __init__(self, options: Options, table: Path | None, outcome: Outcome) -> None:
        self._options = options
        self._table = table
        self._outcome = outcome
        self._flags = {"palate": options.palate, "bite_plane": options.bite_plane}
        self._unused_flags = {kind for kind, name in self._flags.items() if name}
        self._traces: dict[Path, FixedTrace] = {}
        self._speakers: dict[Path, str] = {}  # Whose each trace is.

    def place(self, summaries: Sequence[Summary]) -> dict[str, Placing]:
        """Returns each recording's placing, by its name.

        Raises:
            InputError: If a file that is named is missing or at fault, or a cell is.
        """
        by_speaker = collections.defaultdict(list)
        sessions = baseline_first(summary.contours.session for summary in summaries)
        rank = {session: place for place, session in enumerate(sessions)}
        for summary in sorted(summaries, key=lambda summary: rank[summary.contours.session]):
            by_speaker[summary.contours.speaker, summary.contours.unit].append(summary)
        placings: dict[str, Placing] = {}
        for recordings in by_speaker.values():
            placed = _with_speakers_axes(recordings, self._align(recordings))
            placings |= {each.contours.recording: own for each, own in zip(recordings, placed, strict=True)}
        if self._unused_flags:
            kind = min(self._unused_flags)
            raise InputError(
                f"{self._flags[kind]} is neither here nor beside a recording that lacks a {kind}. "
                f"Check --{kind}."
            )
        return placings

    def _align(self, recordings: Sequence[Summary]) -> list[Placing]:
        """Aligns one speaker's recordings, of which the first is the baseline."""
        traces = [self._trace_of(summary, "palate") for summary in recordings]
        placings = []
        homes: dict[FixedTrace, Placing] = {}
        for summary, trace in zip(recordings, traces, strict=True):
            placing = self._stated_placing(summary)
            if trace:
                placing = _with_palate(placing, trace.upright(summary.contours))
                # A palate that sessions share was traced in the first, and moves with that one alone.
                home = homes.setdefault(trace, placing)
                if home.alignment != placing.alignment:
                    placing = dataclasses.replace(placing, palate=home.palate)
            placings.append(placing)

        if self._options.align:
            placings = _fitted_by_palates(placings, traces)
        self._note_doubts(recordings, placings)
        return placings

    def _note_doubts(self, recordings: Sequence[Summary], placings: Sequence[Placing]) -> None:
        has_own_origin = {placing.method for placing in placings} - {"none", "given"}
        for summary, placing in zip(recordings, placings, strict=True):
            name = summary.contours.recording
            if placing.method == "none" and has_own_origin:
                self._outcome.note(name, "not aligned as its speaker's others are; give it a trace too")
            if placing.fit and summary.contours.tip != recordings[0].contours.tip:
                self._outcome.note(
                    name, "its tip is on the other side than in the first session; check --tip"
                )
            if placing.fit and (
                placing.fit.misfit > _POOR_FIT * tongue_length(np.asarray(placing.palate))
                or abs(placing.alignment.rotate_deg) > _WIDEST_TURN_DEG
            ):
                self._outcome.note(
                    name, "its palate fits the reference poorly; check both, and alignment.csv"
                )

    def _stated_placing(self, summary: Summary) -> Placing:
        """Returns the alignment that the user's numbers or a bite plane give, or none."""
        contours = summary.contours
        cells = placing_cells(contours.carried)
        bite_plane = self._trace_of(summary, "bite_plane")
        names = ("rotate_deg", "origin_x", "origin_y")
        if self._options.align and cells.keys() & set(names):
            where = f"The row of '{contours.recording}'"
            angle, x, y = (parse_number(cells.get(name, "0"), f"{where}, {name}") for name in names)
            return Placing(Alignment(angle, (x, y)), "given")
        if self._options.align and bite_plane:
            return Placing(align_to_bite_plane(bite_plane.upright(contours)), "bite plane")
        return Placing(Alignment(), "none")

    def _trace_of(self, summary: Summary, kind: Subject) -> FixedTrace | None:
        contours = summary.contours
        path = self._path_of(summary, kind, placing_cells(contours.carried))
        if path is None:
            return None
        if path not in self._traces:
            self._traces[path] = FixedTrace.read(path, kind)
        if self._speakers.setdefault(path, contours.speaker) != contours.speaker:
            self._outcome.note(
                contours.recording, f"its {kind} is another speaker's too; give each their own"
            )
        self._outcome.note(contours.recording, *self._traces[path].notes)
        return self._traces[path]

    def _path_of(self, summary: Summary, kind: Subject, cells: Mapping[str, str]) -> Path | None:
        """A row's file comes before the flag's. Either may be named from the recording's folder, or above."""
        recording = summary.contours.recording
        if kind in cells:
            path = find_trace(cells[kind], summary.folder, self._table)
            if path is None:
                raise InputError(
                    f"The {kind} of '{recording}' is '{cells[kind]}', which is no file. "
                    "Give its path from the folder of --recordings, or give that column another name."
                )
            return path
        name = self._flags[kind]
        path = find_trace(name, summary.folder) if name else None
        if path:
            self._unused_flags.discard(kind)
        elif name:
            self._outcome.note(recording, f"no {Path(name).name} was found beside it, for --{kind}")
        return path


def _with_palate(placing: Placing, upright: Curve) -> Placing:
    return dataclasses.replace(placing, palate=placing.alignment.apply(resample(upright, _PALATE_POINTS)))


def _fitted_by_palates(placings: Sequence[Placing], traces: Sequence[FixedTrace | None]) -> list[Placing]:
    """Fits each palate that is not yet aligned to the reference: the first that is, or else the first."""
    candidates = [(placing, trace) for placing, trace in zip(placings, traces, strict=True) if trace]
    if not candidates:
        return list(placings)
    reference, reference_trace = min(candidates, key=lambda candidate: candidate[0].method == "none")
    has_one_trace = all(trace is reference_trace for _, trace in candidates)

    @functools.cache  # A session's recordings share a palate.
    def fit_of(coordinates: bytes) -> PalateFit:
        return align_palates(np.frombuffer(coordinates).reshape(-1, 2), np.asarray(reference.palate))

    def fitted(placing: Placing, trace: FixedTrace | None) -> Placing:
        if placing.palate is None or placing.method != "none":
            return placing
        if trace is reference_trace:
            is_reference = reference.method == "none" and not has_one_trace
            return dataclasses.replace(placing, method="reference") if is_reference else placing
        fit = fit_of(placing.palate.tobytes())
        return Placing(fit.alignment, "palate", fit, fit.alignment.apply(placing.palate))

    return list(map(fitted, placings, traces))


def _with_speakers_axes(recordings: Sequence[Summary], placings: Sequence[Placing]) -> list[Placing]:
    """Adds what all of a speaker's recordings share: the first one's apex, and the mean tongue."""
    pairs = list(zip(recordings, placings, strict=True))
    apexes = (placing.alignment.apply(np.zeros(2)) for each, placing in pairs if each.contours.apex)
    first_apex = next(apexes, None)
    centre, length = _size_of(
        [placing.alignment.apply(summary.mean_tongue) for summary, placing in pairs],
        [summary.labelled_frames for summary in recordings],
    )
    settled = []
    for summary, placing in pairs:
        own_apex = np.zeros(2) if summary.contours.apex else None
        apex = own_apex if placing.method == "none" else first_apex
        settled.append(dataclasses.replace(placing, apex=apex, centre=centre, length=length))
    return settled


def _size_of(tongues: Sequence[Curve], weights: Sequence[int]) -> tuple[np.ndarray, float]:
    """Returns the centre and length of the mean of these tongues, or NaN if none has any."""
    curves = np.array([resample(tongue) for tongue in tongues])
    lengths = tongue_length(curves)
    is_known = lengths > 0
    if not is_known.any():
        return np.full(2, np.nan), np.nan
    mean = np.average(curves[is_known], axis=0, weights=np.array(weights)[is_known])
    return mean.mean(0), float(tongue_length(mean))
