"""From one recording to its contours."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.analysis.smoothing import find_repeats, smooth
from ultrajax.errors import InputError
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.finding import read_recording
from ultrajax.io.recording import Recording
from ultrajax.io.sector import Sector
from ultrajax.scan.canvases import Canvases
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.verdict import Scan, Verdict
from ultrajax.scan.view import View
from ultrajax.tasks.contours.predict import has_tight_view, locator
from ultrajax.training.saved_model import Model, load_model

_FRAMES_AT_ONCE = 4096
_UNSURE = 0.5  # A mean confidence below which a recording is to be checked.


class Traced(NamedTuple):
    """The network's findings, in the recording's pixels: the part of tracing that is worth keeping."""

    points: Float[np.ndarray, "frame point 2"]
    confidence: Float[np.ndarray, "frame point"]
    landmarks: Float[np.ndarray, "frame landmark 2"]
    landmark_confidence: Float[np.ndarray, "frame landmark"]
    changes: Float[np.ndarray, " frame"]  # Mean difference from the frame before.
    damaged: Bool[np.ndarray, " frame"]
    not_ultrasound: Bool[np.ndarray, " frame"]


class RecordingTracer:
    """A contour model, ready to run."""

    def __init__(self, model: Model) -> None:
        self._locate = locator(model)
        self._canvas = model.config.canvas
        self._is_tight = has_tight_view(model.config)
        self.digest = model.digest

    def __call__(
        self,
        recording: Recording,
        frames: Int[np.ndarray, " frame"],
        scan: Scan | None,
        on_frame: Callable[[], object] | None = None,
    ) -> Traced:
        """Traces these rising frames. Without a scan, none is read and all are empty."""
        blank = np.zeros(self._canvas, np.uint8)
        changes = np.full(len(frames), np.nan, np.float32)
        faults = {"damaged": np.zeros(len(frames), bool), "not ultrasound": np.zeros(len(frames), bool)}
        if scan is None:
            shapes = [(len(frames), *array.shape[1:]) for array in self._locate([blank])[:4]]
            return Traced._make(
                [*(np.full(shape, np.nan, np.float32) for shape in shapes), changes, *faults.values()]
            )
        canvases = Canvases(scan, self._canvas, self._is_tight)

        def shown() -> Iterator[np.ndarray]:
            before = None
            for index, canvas in enumerate(canvases.of(recording, frames)):
                if isinstance(canvas, str):
                    faults[canvas][index] = True
                    canvas = blank
                elif before is not None:
                    changes[index] = np.abs(canvas.astype(np.int16) - before).mean()
                before = canvas
                if on_frame:
                    on_frame()
                yield canvas

        located = self._locate(shown())
        pairs = (located.tongue, located.confidence), (located.others, located.other_confidence)
        for points, confidence in pairs:
            _move_to_frame(points, confidence, canvases.view)
            points[~located.found] = np.nan
            confidence[~located.found] = np.nan
        return Traced._make([*pairs[0], *pairs[1], changes, *faults.values()])


def _move_to_frame(points: np.ndarray, confidence: np.ndarray, view: View) -> None:
    """In place, so that a long recording is held but once. Nothing was seen of a point outside the scan."""
    for start in range(0, len(points), _FRAMES_AT_ONCE):
        part = slice(start, start + _FRAMES_AT_ONCE)
        points[part] = view.to_frame(points[part])
        confidence[part][~view.holds(points[part])] = 0


def to_contours(
    recording: Recording,
    frames: Int[np.ndarray, " frame"],
    verdict: Verdict,
    sector: Sector | None,
    traced: Traced,
    smooth_ms: float,
) -> Contours:
    """With the recording's status and notes. `sector` is that of its session."""
    times = recording.times[frames]
    points, landmarks = traced.points, traced.landmarks
    # Raw files hold scans, not screenfuls.
    repeats = find_repeats(traced.changes) & (recording.sector is None)
    if smooth_ms:
        recording.require_times()
        both = smooth(np.concatenate([points, landmarks], axis=1), times, repeats, smooth_ms / 1000)
        points, landmarks = np.split(both, [points.shape[1]], axis=1)
    scan = verdict.scan
    verdict = _after_tracing(verdict, traced)
    return Contours(
        recording=recording.name,
        frames=frames,
        times=times,
        points=points,
        confidence=traced.confidence,
        landmarks=landmarks,
        landmark_confidence=traced.landmark_confidence,
        repeats=repeats,
        images=tuple(recording.images[frame] for frame in frames) if recording.images else (),
        tip=scan.tip if scan else "right",
        probe=scan.probe if scan else "bottom",
        mm_per_px=recording.scale_at(scan.sector) if scan else recording.mm_per_px,
        apex=recording.apex or (_apex(sector, scan) if sector and scan else None),
        on_audio_clock=recording.on_audio_clock,
        given=recording.given,
        px_per_sample=recording.px_per_sample,
        carried=recording.given.carried,
        status=verdict.status,
        notes=(*verdict.notes, *recording.notes),
    )


def _apex(sector: Sector, scan: Scan) -> tuple[float, float] | None:
    """Where the edges meet, if enough of both is in the picture to tell."""
    edges = sector.at(np.array([[-1], [1]]), np.linspace(0, 1, 20))
    is_seen = ((edges >= scan.bounds[:2]) & (edges < scan.bounds[2:])).all(-1)
    if sector.apex is None or sector.probe != scan.probe or is_seen.mean(1).min() < 0.4:
        return None
    return round(sector.apex[0], 1), round(sector.apex[1], 1)


def _after_tracing(verdict: Verdict, traced: Traced) -> Verdict:
    if verdict.scan is None:
        return verdict
    notes = list(verdict.notes)
    if damaged := traced.damaged.sum():
        notes.append(f"{damaged} frame(s) are damaged and have no contour; those just after may be distorted")
    if foreign := traced.not_ultrasound.sum():
        notes.append(f"{foreign} frame(s) are not ultrasound and have no contour")
    is_traced = ~np.isnan(traced.points[:, 0, 0])
    if not is_traced.any():
        cause = "no tongue was found; check that it is a midsagittal view, or set --crop"
        return dataclasses.replace(verdict, status="no tongue", notes=(cause, *notes))
    verdict = dataclasses.replace(verdict, notes=tuple(notes))
    if 2 * is_traced.sum() < len(is_traced) - damaged - foreign:
        verdict = verdict.doubting("most frames show no tongue; check its overlay")
    if traced.confidence[is_traced].mean() < _UNSURE:
        verdict = verdict.doubting(
            "the tracer is unsure of it; check its overlay, or adapt the tracer with --to_label"
        )
    return verdict


def trace(
    recording: Recording | str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    start: float | None = None,
    end: float | None = None,
    smooth_ms: float = 0.0,
    **settings: Any,
) -> Contours:
    """The tongue in each frame from `start` to `end` (seconds), as `ultrajax trace` gives it.

    `model` is a run's folder; by default the shipped tracer is used. With a path for `recording`,
    other keywords go to `read_recording`. What the command would say on stderr is a warning here,
    and the result's `status` says whether it can be used.
    """
    if not isinstance(recording, Recording):
        recording = read_recording(recording, **settings)
    elif settings:
        raise TypeError(f"Give {', '.join(settings)} to read_recording, or give trace a path.")
    if smooth_ms < 0:
        raise InputError(f"smooth_ms is {smooth_ms}. Give 0 or more.")
    follow = RecordingTracer(load_model(Path(model))) if model else _shipped_follower()
    frames = recording.between(start, end)
    verdict = _FINDER(recording)
    sector = _FINDER.session_sector(recording, verdict.scan)
    contours = to_contours(
        recording, frames, verdict, sector, follow(recording, frames, verdict.scan), smooth_ms
    )
    for note in contours.notes:
        warnings.warn(f"{recording.path}: {note}", stacklevel=2)
    return contours


_FINDER = ScanFinder()


@functools.cache
def _shipped_follower() -> RecordingTracer:
    return RecordingTracer(load_model())
