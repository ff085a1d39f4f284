"""Follows a traced tongue through time, so that each frame's contour draws on its neighbours.

Distances are shares of the tongue's length, and uncertainty is judged against what is usual for that point
nearby in time. So one set of constants serves any size of picture and any model.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so `review` starts sooner.
from jaxtyping import Bool, Complex, Float, Int

from ultrajax.analysis.smoothing import StiffPaths, typical

# A contour is unsure if its `relative_uncertainty` is above this.
UNSURE = 0.03
# The longest time, in seconds, between two frames that show the tongue and are still joined.
LONGEST_GAP = 0.1

# Sliding along the curve is halved at this frequency. The lower it is, the steadier all points are.
_CUTOFF_HZ = 15.0
# Movement across the curve has that cutoff at a point that jitters this much, and a higher one at a steadier
# point. The lower it is, the fewer frames jump, and the more of a brief movement is lost.
_JITTER = 0.014
# A point's weight falls with this power of its uncertainty.
_SURENESS_POWER = 5
# A point has half its weight when it is this far from its slow path, or from its neighbours' movement.
_OUTLIER = 0.03
_UNSHARED = 0.012
# No part of a tongue goes much further than this and back between a few frames.
_IMPLAUSIBLE = 0.05
# A frame this many times as uncertain as those round it counts as a gap in the echo.
_FAINT = 2.0
# How fast a bridged point's uncertainty grows with the time to the frames that show it, in lengths a second.
_DRIFT = 0.6

_NEARBY_SECONDS = 0.25  # To each side: what is usual for a point is taken over this time.
_LEAST_JITTER = 2e-4
_PAUSE = 2.5  # Times as many frames as a picture is usually held for.
_SHARING_POINTS = 1.5  # The standard deviation of a blur along the curve.
_ROUNDS = 3
_ROUNDING_SECONDS = 1e-6
_FRAMES_PER_BLOCK = 2048
_MARGIN_SECONDS = 1.5  # A frame further off than this has no sway.

Places = Complex[np.ndarray, "frame point"]  # x + iy.
PerPoint = Float[np.ndarray, "frame point"]
Flags = Bool[np.ndarray, " frame"]
Times = Float[np.ndarray, " frame"]


class Tracked(NamedTuple):
    """What `track` returns.

    Attributes:
        points: The tongue, `[frame, point, 2]`. It is NaN where a frame has no contour.
        uncertainty: Of each point, `[frame, point]`.
        landmarks: The points that are not on the curve, `[frame, landmark, 2]`.
        landmark_uncertainty: Of each of those, `[frame, landmark]`.
        bridged: Whether each frame has its contour from its neighbours alone, `[frame]`.

    Example:
        >>> import numpy as np
        >>> from ultrajax.analysis import track
        >>> line = np.c_[np.arange(11.0), np.zeros(11)]
        >>> track(np.tile(line, (5, 1, 1)), np.arange(5) / 60).points.shape
        (5, 11, 2)
    """

    points: Float[np.ndarray, "frame point 2"]
    uncertainty: PerPoint
    landmarks: Float[np.ndarray, "frame landmark 2"]
    landmark_uncertainty: Float[np.ndarray, "frame landmark"]
    bridged: Flags


def tongue_length(points: Float[np.ndarray, "... point 2"]) -> Float[np.ndarray, "..."]:
    """Returns the length of the line through each contour's points."""
    steps = np.diff(points, axis=-2)
    return np.hypot(steps[..., 0], steps[..., 1]).sum(-1)


def relative_uncertainty(
    points: Float[np.ndarray, "frame point 2"], uncertainty: PerPoint
) -> Float[np.ndarray, " frame"]:
    """Returns each contour's median uncertainty as a share of its length, or NaN if it has none."""
    return np.median(uncertainty, axis=1) / np.maximum(tongue_length(points), 1e-6)


def track(
    points: Float[np.ndarray, "frame point 2"],
    times: Times,
    *,
    uncertainty: PerPoint | None = None,
    landmarks: Float[np.ndarray, "frame landmark 2"] | None = None,
    landmark_uncertainty: Float[np.ndarray, "frame landmark"] | None = None,
    repeats: Flags | None = None,
    cuts: Flags | None = None,
) -> Tracked:
    """Steadies contours that were traced frame by frame, with no lag, and bridges short gaps.

    Most of a tracer's jitter is points sliding along the curve, and a fast movement of the tongue is seen
    across it. So each point gets a slow path, which outliers do not sway. What that leaves out across the
    curve is put back, as far as the point is steady and sure and its neighbours move with it.

    A gap of up to 0.1 s is bridged. Nothing is carried over a longer one or a cut, nor past the ends, and a
    brief, unsure contour in the midst of a long gap is dropped.

    Args:
        points: x and y in order along the curve, `[frame, point, 2]`. They are NaN where there is no tongue.
        times: Rising times `[frame]`, in seconds.
        uncertainty: Of each point, in its unit, `[frame, point]`. Without it, or if it is NaN, all frames
            weigh the same.
        landmarks: Other points that move with the tongue but are not on the curve, `[frame, landmark, 2]`.
        landmark_uncertainty: Of each of those, `[frame, landmark]`.
        repeats: Whether each frame only repeats the one before, `[frame]`. It takes that frame's result,
            unless the picture is held for much longer than a scan takes.
        cuts: Whether each frame has nothing to do with the one before, `[frame]`.

    Returns:
        New arrays of the same shapes. Uncertainty grows where a point was moved off its curve or bridged.
        Averaging does not shrink it, since neighbouring frames share a tracer's errors.

    Example:
        The points slip along the curve in frame 10, and frame 20 is lost.

        >>> import numpy as np
        >>> from ultrajax.analysis import track
        >>> points = np.zeros((30, 11, 2))
        >>> points[..., 0] = np.arange(11) * 10
        >>> points[10, :, 0] += 20
        >>> points[20] = np.nan
        >>> tracked = track(points, np.arange(30) / 100)
        >>> tracked.points[[10, 20], 5, 0].round().tolist(), np.flatnonzero(tracked.bridged).tolist()
        ([50.0, 50.0], [20])
    """
    count, point_count = points.shape[:2]
    uncertainty = _unknown(points) if uncertainty is None else uncertainty
    landmarks = np.zeros((count, 0, 2)) if landmarks is None else landmarks
    landmark_uncertainty = _unknown(landmarks) if landmark_uncertainty is None else landmark_uncertainty
    repeats = np.zeros(count, bool) if repeats is None else repeats
    cuts = np.zeros(count, bool) if cuts is None else cuts

    has_contour = ~np.isnan(points).any((1, 2)) & ~np.isnan(landmarks).any((1, 2))
    doubt = relative_uncertainty(points, uncertainty)
    clock = _parted(times, cuts)
    bridged = _short_gaps(has_contour & ~_is_faint(doubt, clock), clock)
    is_flicker = _flickers(has_contour | bridged, doubt, clock)
    bridged &= ~is_flicker
    is_seen = has_contour & ~bridged & ~is_flicker
    is_copy = _without_pauses(repeats & ~cuts & is_seen & np.r_[False, is_seen[:-1]], clock)
    scans = np.flatnonzero((is_seen | bridged) & ~is_copy)

    # The scans on the two sides of a long gap are as unrelated as those of a cut.
    stretch = np.cumsum(~(is_seen | bridged))[scans]
    clock = _parted(clock[scans], np.diff(stretch, prepend=0) > 0)
    result = Tracked(
        _copy(points), _copy(uncertainty), _copy(landmarks), _copy(landmark_uncertainty), bridged
    )
    for wide, kept in _blocks(clock):
        rows = scans[wide]
        xy = np.concatenate([points[rows], landmarks[rows]], axis=1, dtype=float)
        spread = np.concatenate([uncertainty[rows], landmark_uncertainty[rows]], axis=1, dtype=float)
        xy, spread = _follow(xy, spread, clock[wide], is_seen[rows], point_count)
        rows = rows[kept]
        result.points[rows], result.landmarks[rows] = np.split(xy[kept], [point_count], axis=1)
        result.uncertainty[rows], result.landmark_uncertainty[rows] = np.split(
            spread[kept], [point_count], axis=1
        )
    originals = latest_flagged(~is_copy)[is_copy]
    for array in result[:4]:
        array[is_copy] = array[originals]
        array[is_flicker] = np.nan
    return result


def _unknown(points: Float[np.ndarray, "frame point 2"]) -> PerPoint:
    return np.full(points.shape[:2], np.nan)


def _copy(array: np.ndarray) -> np.ndarray:
    return np.array(array, np.result_type(array, np.float32))


def _parted(times: Times, cuts: Flags) -> Times:
    """Returns the times with a pause at each cut, so long that nothing reaches over it."""
    return times + 2 * _MARGIN_SECONDS * np.cumsum(cuts)


def latest_flagged(flags: Flags) -> Int[np.ndarray, " frame"]:
    """Returns for each frame the last flagged one up to it, or else the first frame."""
    return np.maximum.accumulate(np.where(flags, np.arange(len(flags)), 0))


def _next(flags: Flags) -> Int[np.ndarray, " frame"]:
    """Returns for each frame the first flagged one from it on, or else the last frame."""
    return len(flags) - 1 - latest_flagged(flags[::-1])[::-1]


def _is_short(seconds: Times) -> Flags:
    return seconds <= LONGEST_GAP + _ROUNDING_SECONDS


def _short_gaps(flags: Flags, clock: Times) -> Flags:
    """Finds the frames that are not flagged, and lie between two that are and are close in time."""
    before = latest_flagged(flags)
    after = _next(flags)
    return ~flags & flags[before] & flags[after] & _is_short(clock[after] - clock[before])


def _is_faint(doubt: Float[np.ndarray, " frame"], clock: Times) -> Flags:
    return doubt > _FAINT * _usual(doubt[:, None], clock)[:, 0]


def _flickers(has_contour: Flags, doubt: Float[np.ndarray, " frame"], clock: Times) -> Flags:
    """Finds the brief runs of contours that have empty frames on both sides, and no sure frame."""
    run = np.cumsum(~has_contour)
    is_sure = has_contour & (doubt <= UNSURE)
    is_unsure = has_contour & (doubt > UNSURE)
    is_in_unsure_run = np.isin(run, run[is_unsure]) & ~np.isin(run, run[is_sure])
    return _short_gaps(~has_contour, clock) & is_in_unsure_run


def _without_pauses(is_copy: Flags, clock: Times) -> Flags:
    """Leaves out the pictures that are held for longer than a scan takes. They say that nothing moved."""
    scans = np.flatnonzero(~is_copy)
    held_frames = np.diff(scans, append=len(is_copy))
    held_seconds = clock[scans + held_frames - 1] - clock[scans]
    is_pause = (held_frames > _PAUSE * np.median(held_frames)) | ~_is_short(held_seconds)
    return is_copy & ~np.repeat(is_pause, held_frames)


def _blocks(clock: Times) -> Iterator[tuple[slice, slice]]:
    """Yields each block of frames with its margins, and the part of that which is the block."""
    for start in range(0, len(clock), _FRAMES_PER_BLOCK):
        stop = min(start + _FRAMES_PER_BLOCK, len(clock))
        first, last = np.searchsorted(
            clock, [clock[start] - _MARGIN_SECONDS, clock[stop - 1] + _MARGIN_SECONDS]
        )
        yield slice(first, last), slice(start - first, stop - first)


def _usual(values: PerPoint, clock: Times) -> PerPoint:
    return typical(values, clock, _NEARBY_SECONDS + _ROUNDING_SECONDS)


def _follow(
    xy: Float[np.ndarray, "frame point 2"], uncertainty: PerPoint, clock: Times, is_seen: Flags, on_curve: int
) -> tuple[Float[np.ndarray, "frame point 2"], PerPoint]:
    """Returns tracked points and their uncertainty. The first `on_curve` points are the tongue's."""
    curve = np.s_[:, :on_curve]
    seen = is_seen[:, None]
    length = _usual(np.where(is_seen, tongue_length(xy[curve]), np.nan)[:, None], clock)
    uncertainty = np.where(seen, uncertainty, np.nan)
    excess = np.fmax(uncertainty / _usual(uncertainty, clock), 1)  # It is 1 where the model gives none.
    sureness = seen / _shared(excess, on_curve) ** _SURENESS_POWER
    places = xy[..., 0] + 1j * xy[..., 1]
    # A gap has no weight, but needs numbers.
    places = np.nan_to_num(places[latest_flagged(is_seen)])

    paths = StiffPaths(clock, _CUTOFF_HZ, longest_step=LONGEST_GAP + _ROUNDING_SECONDS)
    slow = _slow_paths(paths, places, sureness, length, on_curve)
    # Halfway between the two curves' normals, a slide round a bend has no part across them.
    normals = 1j * _unit(_tangents(places[curve]) + _tangents(slow[curve]))
    across = np.where(seen, _component(places[curve] - slow[curve], normals) / length, np.nan)
    shift, own = _fast_movement(paths, across, normals, sureness[curve], clock)
    tracked = slow + seen * length * shift
    tracked[curve] += seen * length * own * normals

    moved = np.abs(tracked - places)
    moved[curve] = np.abs(_component(tracked[curve] - places[curve], normals))
    uncertainty = np.hypot(uncertainty, moved)
    uncertainty = _with_gaps_filled(uncertainty, is_seen, clock, length)
    return np.stack([tracked.real, tracked.imag], axis=-1), uncertainty


def _shared(doubts: PerPoint, on_curve: int) -> PerPoint:
    """Blurs doubts along the curve. Neighbouring points that believed different frames would zigzag."""
    blurred = scipy.ndimage.gaussian_filter1d(doubts[:, :on_curve], _SHARING_POINTS, axis=1, mode="nearest")
    return np.concatenate([blurred, doubts[:, on_curve:]], axis=1)


def _slow_paths(
    paths: StiffPaths, places: Places, sureness: PerPoint, length: PerPoint, on_curve: int
) -> Places:
    """Fits each point's path again and again, with less weight for what lay far from the last."""
    slow = paths.fit(places, sureness)
    for _ in range(_ROUNDS - 1):
        distances = _shared(np.abs(places - slow) / length, on_curve)
        slow = paths.fit(places, sureness / (1 + (distances / _OUTLIER) ** 2))
    return slow


def _fast_movement(
    paths: StiffPaths, across: PerPoint, normals: Places, sureness: PerPoint, clock: Times
) -> tuple[Complex[np.ndarray, "frame 1"], PerPoint]:
    """Returns the real movement across the slow curve: a shift of it all, and each point's own."""
    jitter = _usual(np.abs(across) + _LEAST_JITTER, clock)
    across = np.nan_to_num(across)
    weights = sureness * (_JITTER / jitter) ** 2 / (1 + (across / _IMPLAUSIBLE) ** 8)
    shift = _common_shift(across, normals, weights)
    # A few stray points also fit some shift, which is real only as far as it explains them all.
    misfit = np.square(across - _component(shift, normals)).sum(1, keepdims=True)
    explained = np.maximum(1 - misfit / (np.square(across).sum(1, keepdims=True) + 1e-12), 0)
    shift = paths.fit(explained * shift, weights.sum(1, keepdims=True) / 2)

    own = across - _component(shift, normals)
    padded = np.pad(own, ((0, 0), (1, 1)), mode="reflect")
    unshared = own - (padded[:, :-2] + padded[:, 2:]) / 2
    return shift, paths.fit(own, weights / (1 + (unshared / _UNSHARED) ** 4))


def _common_shift(across: PerPoint, normals: Places, weights: PerPoint) -> Complex[np.ndarray, "frame 1"]:
    """Returns the shift of each frame whose parts along the normals fit `across` best, by least squares.

    Its normal equations are `total * shift + lopsided * conj(shift) = 2 * pull`.
    """
    # The excess keeps a flat tongue, which shows nothing of a shift along itself, where it is.
    total = 1.02 * weights.sum(1, keepdims=True) + 1e-9
    lopsided = (weights * normals**2).sum(1, keepdims=True)
    pull = (weights * across * normals).sum(1, keepdims=True)
    return 2 * (total * pull - lopsided * pull.conj()) / (total**2 - np.abs(lopsided) ** 2)


def _with_gaps_filled(uncertainty: PerPoint, is_seen: Flags, clock: Times, length: PerPoint) -> PerPoint:
    """Gives a gap the greater uncertainty of its two sides, and more toward its middle."""
    before = latest_flagged(is_seen)
    after = _next(is_seen)
    seconds = np.sqrt((clock - clock[before]) * (clock[after] - clock))
    return np.hypot(np.maximum(uncertainty[before], uncertainty[after]), _DRIFT * seconds[:, None] * length)


def _tangents(places: Places) -> Places:
    return _unit(np.gradient(places, axis=1))


def _unit(vectors: Places) -> Places:
    return vectors / np.maximum(np.abs(vectors), 1e-9)


def _component(vectors: Places, directions: Places) -> PerPoint:
    return (vectors * directions.conj()).real
