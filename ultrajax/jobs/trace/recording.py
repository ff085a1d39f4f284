"""From one recording to its contours."""

import dataclasses
import functools
import warnings
from typing import Any

import numpy as np
from jaxtyping import Int

from ultrajax.analysis.smoothing import find_repeats, smooth
from ultrajax.errors import InputError
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.finding import read_recording
from ultrajax.io.recording import Recording
from ultrajax.io.sector import Sector
from ultrajax.jobs.paths import Location
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.verdict import Scan, Verdict
from ultrajax.tasks.contours.predict import RecordingTracer, Traced, load_contour_model
from ultrajax.training.saved_model import shipped_tracer

_UNSURE = 0.5  # A mean confidence below which a recording is to be checked.
_FINDER = ScanFinder()


def to_contours(
    recording: Recording,
    frames: Int[np.ndarray, " frame"],
    verdict: Verdict,
    sector: Sector | None,
    traced: Traced,
    smooth_ms: float,
) -> Contours:
    """Returns a model's findings as contours, with a status and notes. `sector` is that of the session."""
    times = recording.times[frames]
    points = traced.points
    landmarks = traced.landmarks
    # Only a screen capture repeats frames. Raw files hold scans, and state their own sector.
    repeats = np.zeros(len(frames), bool) if recording.sector else find_repeats(traced.changes)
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
        uncertainty=traced.uncertainty,
        landmarks=landmarks,
        landmark_confidence=traced.landmark_confidence,
        landmark_uncertainty=traced.landmark_uncertainty,
        repeats=repeats,
        bridged=np.zeros(len(frames), bool),
        images=tuple(recording.images[frame] for frame in frames) if recording.images else (),
        tip=scan.tip if scan else "right",
        probe=scan.probe if scan else "bottom",
        mm_per_px=recording.scale_at(scan.sector) if scan else recording.mm_per_px,
        apex=recording.apex or _apex(sector, scan),
        on_audio_clock=recording.on_audio_clock,
        given=recording.given,
        px_per_sample=recording.px_per_sample,
        carried=recording.given.carried,
        status=verdict.status,
        notes=(*verdict.notes, *recording.notes),
    )


def _apex(sector: Sector | None, scan: Scan | None) -> tuple[float, float] | None:
    """Returns where the edges meet, if enough of both is in the picture to tell."""
    if sector is None or scan is None:
        return None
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


def check_smoothing(smooth_ms: float) -> None:
    """Refuses a width that is negative or no number."""
    if not smooth_ms >= 0:
        raise InputError(f"smooth_ms is {smooth_ms}. Give 0 or more.")


def trace(
    recording: Recording | Location,
    *,
    model: Location | None = None,
    start: float | None = None,
    end: float | None = None,
    smooth_ms: float = 0.0,
    **settings: Any,
) -> Contours:
    """Traces the tongue in one recording, with the numbers that `ultrajax trace` gives. It writes nothing.

    Args:
        recording: An open recording, or a path for `read_recording`.
        model: A finished run. By default the shipped tracer is used.
        start: Where to start, in seconds.
        end: Where to end, in seconds.
        smooth_ms: Smooths over this many milliseconds, with no lag.
        **settings: With a path, those of `read_recording`.

    Returns:
        Points `[frame, 11, 2]` in the recording's pixels, with a `status` that says whether they can be
        used. What the command would say on stderr is a warning here.

    Raises:
        InputError: If the recording, a setting or the model cannot be used.

    Example:
        >>> import ultrajax
        >>> contours = ultrajax.trace("runs/demo/recordings/speaker00/000.ult", end=0.5)
        >>> contours.status, contours.points.shape[1:]
        ('ok', (11, 2))
    """
    if not isinstance(recording, Recording):
        recording = read_recording(recording, **settings)
    elif settings:
        raise TypeError(f"Give {', '.join(settings)} to read_recording, or give trace a path.")
    check_smoothing(smooth_ms)
    tracer = RecordingTracer(load_contour_model(model)) if model else _shipped_tracer()
    frames = recording.between(start, end)
    verdict = _FINDER(recording)
    sector = _FINDER.session_sector(recording, verdict.scan)
    traced = tracer(recording, frames, verdict.scan)
    contours = to_contours(recording, frames, verdict, sector, traced, smooth_ms)
    for note in contours.notes:
        warnings.warn(f"{recording.path}: {note}", stacklevel=2)
    return contours


@functools.cache
def _shipped_tracer() -> RecordingTracer:
    return RecordingTracer(shipped_tracer())
