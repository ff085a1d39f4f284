"""From one recording to its contours."""

import dataclasses
import functools
import warnings
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.analysis import tracking
from ultrajax.analysis.smoothing import find_cuts, find_repeats, smooth
from ultrajax.errors import InputError
from ultrajax.io import frame_times
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.finding import read_recording
from ultrajax.io.recording import Recording
from ultrajax.io.sector import Sector
from ultrajax.jobs.paths import Location
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.verdict import Scan, Verdict
from ultrajax.tasks.contours.predict import RecordingTracer, Traced, load_contour_model
from ultrajax.training.saved_model import shipped_tracer

_LEAST_CONFIDENCE = 0.5  # The mean below which to check a recording, if the model gives no uncertainty.
_FINDER = ScanFinder()


def to_contours(
    recording: Recording,
    frames: Int[np.ndarray, " frame"],
    verdict: Verdict,
    sector: Sector | None,
    traced: Traced,
    *,
    track: bool = True,
    smooth_ms: float = 0.0,
) -> Contours:
    """Returns a model's findings as contours, with a status and notes. `sector` is that of the session."""
    times = recording.times[frames]
    # Only a screen capture repeats frames. Raw files hold scans, and state their own sector.
    repeats = np.zeros(len(frames), bool) if recording.sector else find_repeats(traced.changes)
    bridged = np.zeros(len(frames), bool)
    if track and is_a_sequence(recording):
        traced, bridged = _tracked(traced, times, repeats)
        repeats &= ~bridged  # Blank pictures are alike, but the tongue moved on.
    points = traced.points
    landmarks = traced.landmarks
    if smooth_ms:
        recording.require_times()
        both = smooth(np.concatenate([points, landmarks], axis=1), times, repeats, smooth_ms / 1000)
        points, landmarks = np.split(both, [points.shape[1]], axis=1)
    scan = verdict.scan
    verdict = _after_tracing(verdict, traced, bridged)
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
        bridged=bridged,
        corrected=np.zeros(len(frames), bool),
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


def is_a_sequence(recording: Recording) -> bool:
    """Says whether its frames follow one another at known times. Stills with gaps were picked from many."""
    if np.isnan(recording.times).any():
        return False
    if not recording.images or not np.isnan(frame_times.stamps_in(recording.images)).any():
        return True
    return bool((np.diff(frame_times.counts_in(recording.images, recording.given.fps)) == 1).all())


def _tracked(
    traced: Traced, times: Float[np.ndarray, " frame"], repeats: Bool[np.ndarray, " frame"]
) -> tuple[Traced, Bool[np.ndarray, " frame"]]:
    """Returns the findings after tracking, and which frames were bridged."""
    # Only a loss of the echo is bridged. Anything may have happened behind a menu or a damaged frame.
    is_foreign = traced.damaged | traced.not_ultrasound
    cuts = find_cuts(traced.changes, times, tracking.LONGEST_GAP) | is_foreign
    tracked = tracking.track(
        traced.points,
        times,
        uncertainty=traced.uncertainty,
        landmarks=traced.landmarks,
        landmark_uncertainty=traced.landmark_uncertainty,
        repeats=repeats,
        cuts=cuts,
    )
    is_empty = np.isnan(tracked.points[:, 0, 0])
    has_confidence = (traced.confidence > 0).any()

    def after_tracking(confidence: np.ndarray) -> np.ndarray:
        # As outside the scan, nothing was seen of a bridged point.
        confidence = np.where(tracked.bridged[:, None], 0 if has_confidence else np.nan, confidence)
        confidence[is_empty] = np.nan
        return confidence

    changed = traced._replace(
        points=tracked.points,
        confidence=after_tracking(traced.confidence),
        uncertainty=tracked.uncertainty,
        landmarks=tracked.landmarks,
        landmark_confidence=after_tracking(traced.landmark_confidence),
        landmark_uncertainty=tracked.landmark_uncertainty,
    )
    return changed, tracked.bridged


def _apex(sector: Sector | None, scan: Scan | None) -> tuple[float, float] | None:
    """Returns where the edges meet, if enough of both is in the picture to tell."""
    if sector is None or scan is None:
        return None
    edges = sector.at(np.array([[-1], [1]]), np.linspace(0, 1, 20))
    is_seen = ((edges >= scan.bounds[:2]) & (edges < scan.bounds[2:])).all(-1)
    if sector.apex is None or sector.probe != scan.probe or is_seen.mean(1).min() < 0.4:
        return None
    return round(sector.apex[0], 1), round(sector.apex[1], 1)


def _after_tracing(verdict: Verdict, traced: Traced, bridged: Bool[np.ndarray, " frame"]) -> Verdict:
    if verdict.scan is None:
        return verdict
    notes = list(verdict.notes)
    if damaged := traced.damaged.sum():
        notes.append(f"{damaged} frame(s) are damaged and have no contour; those just after may be distorted")
    if foreign := traced.not_ultrasound.sum():
        notes.append(f"{foreign} frame(s) are not ultrasound and have no contour")
    is_traced = ~np.isnan(traced.points[:, 0, 0]) & ~bridged
    if not is_traced.any():
        cause = "no tongue was found; check that it is a midsagittal view, or set --crop"
        return dataclasses.replace(verdict, status="no tongue", notes=(cause, *notes))
    verdict = dataclasses.replace(verdict, notes=tuple(notes))
    if 2 * is_traced.sum() < len(is_traced) - damaged - foreign:
        verdict = verdict.doubting("most frames show no tongue; check its overlay")
    if _is_unsure(traced, is_traced):
        verdict = verdict.doubting("the tracer is unsure of it; check and correct it with ultrajax review")
    return verdict


def _is_unsure(traced: Traced, is_traced: Bool[np.ndarray, " frame"]) -> bool:
    doubt = tracking.relative_uncertainty(traced.points, traced.uncertainty)[is_traced]
    if np.isnan(doubt).all():
        return bool(traced.confidence[is_traced].mean() < _LEAST_CONFIDENCE)
    return bool(np.nanmean(doubt) > tracking.UNSURE)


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
    track: bool = True,
    smooth_ms: float = 0.0,
    **settings: Any,
) -> Contours:
    """Traces the tongue in one recording, with the numbers that `ultrajax trace` gives. It writes nothing.

    Args:
        recording: An open recording, or a path for `read_recording`.
        model: A finished run. By default the shipped tracer is used.
        start: Where to start, in seconds.
        end: Where to end, in seconds.
        track: Whether each frame draws on its neighbours in time. Stills are always traced alone.
        smooth_ms: Smooths further, over this many milliseconds, with no lag.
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
    contours = to_contours(recording, frames, verdict, sector, traced, track=track, smooth_ms=smooth_ms)
    for note in contours.notes:
        warnings.warn(f"{recording.path}: {note}", stacklevel=2)
    return contours


@functools.cache
def _shipped_tracer() -> RecordingTracer:
    return RecordingTracer(shipped_tracer())
