"""Puts a recording's corrections into its contours."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis import anchoring
from ultrajax.analysis.tracking import latest_flagged
from ultrajax.io import precision
from ultrajax.io.contours import TONGUE_PARTS, Contours
from ultrajax.messages import a_few

# Pixels for the tongue's points, and then for the other landmarks. A part that is NaN is left to the
# model, but if all are, the frame shows no tongue.
Correction = Float[np.ndarray, "part 2"]

_TONGUE = len(TONGUE_PARTS)


def can_be_corrected(contours: Contours) -> bool:
    """Tells whether they have the 11 landmarks, in pixels. Some models and other tools give neither."""
    return contours.has_pixels and contours.points.shape[1] == _TONGUE


def with_corrections(contours: Contours, corrections: Mapping[int, Correction], is_tracked: bool) -> Contours:
    """Returns the contours with these frames corrected, and with a note of any that cannot be.

    What changes is worked out from rounded numbers, so it is the same before and after a table is written.

    Args:
        contours: Of one recording.
        corrections: By the frame's number.
        is_tracked: Whether a corrected frame sways its neighbours.
    """
    if not corrections:
        return contours
    if not can_be_corrected(contours):
        return contours.with_notes("its corrections are not applied, since it has not 11 points in pixels")
    parts = np.concatenate([contours.points, contours.landmarks], axis=1, dtype=float)
    by_row, notes = _by_row(contours, corrections, parts.shape[1])
    if not by_row:
        return contours.with_notes(*notes)
    corrected = contours.corrected.copy()
    corrected[list(by_row)] = True

    scans = latest_flagged(~contours.repeats)  # The first frame that shows each frame's picture.
    by_scan = {scans[row]: correction for row, correction in by_row.items()}
    rows = np.flatnonzero(np.isin(scans, list(by_scan)))
    given = np.array([by_row.get(row, by_scan[scans[row]]) for row in rows])
    is_given = ~np.isnan(given[..., 0])
    targets = np.where(is_given[..., None], given, precision.round_values(parts[rows]))
    targets[~is_given.any(1)] = np.nan

    if is_tracked:
        _sway_neighbours(parts, precision.round_times(contours.times)[scans], rows, targets)
    parts[rows] = targets

    def settled(tongue: np.ndarray, others: np.ndarray, by_hand: float) -> list[np.ndarray]:
        values = np.concatenate([tongue, others], axis=1)
        values[rows] = np.where(is_given, by_hand, np.where(np.isnan(targets[..., 0]), np.nan, values[rows]))
        return np.split(values, [_TONGUE], axis=1)

    confidence, landmark_confidence = settled(contours.confidence, contours.landmark_confidence, 1)
    uncertainty, landmark_uncertainty = settled(contours.uncertainty, contours.landmark_uncertainty, 0)
    bridged = contours.bridged.copy()
    bridged[rows] = False
    return dataclasses.replace(
        contours.with_notes(*notes),
        points=parts[:, :_TONGUE],
        confidence=confidence,
        uncertainty=uncertainty,
        landmarks=parts[:, _TONGUE:],
        landmark_confidence=landmark_confidence,
        landmark_uncertainty=landmark_uncertainty,
        bridged=bridged,
        corrected=corrected,
    )


def _by_row(
    contours: Contours, corrections: Mapping[int, Correction], part_count: int
) -> tuple[dict[int, Correction], list[str]]:
    """Returns those that can be applied, by their places among the contours, and notes of the others."""
    by_row = {}
    untraced = []
    incomplete = []
    for frame, correction in sorted(corrections.items()):
        row = int(np.searchsorted(contours.frames, frame))
        is_given = ~np.isnan(correction[:_TONGUE, 0])
        if frame not in contours.frames[row : row + 1]:
            untraced.append(str(frame))
        elif is_given.any() and np.isnan(contours.points[row, ~is_given]).any():
            incomplete.append(str(frame))
        else:
            by_row[row] = correction[:part_count]
    notes = []
    if untraced:
        notes.append(f"the correction of frame {a_few(untraced)} is not applied, since that was not traced")
    if incomplete:
        notes.append(
            f"the correction of frame {a_few(incomplete)} is not applied, since the model found no tongue "
            "there; give all 11 points"
        )
    return by_row, notes


def _sway_neighbours(
    parts: Float[np.ndarray, "frame part 2"],
    times: Float[np.ndarray, " frame"],
    rows: Int[np.ndarray, " row"],
    targets: Float[np.ndarray, "row part 2"],
) -> None:
    """Works in place, and only near the corrected `rows`, so that a long recording costs little."""
    shifts = targets - precision.round_values(parts[rows])
    is_anchor = ~np.isnan(shifts[:, :_TONGUE]).any((1, 2))
    if not is_anchor.any():
        return
    anchors = rows[is_anchor]
    spans = np.searchsorted(times, times[anchors, None] + [-anchoring.REACH, anchoring.REACH])
    near = np.unique(np.concatenate([np.arange(*span) for span in spans]))
    rounded = precision.round_values(parts[near])
    moves = anchoring.shifts_near(
        rounded[:, :_TONGUE], times[near], np.searchsorted(near, anchors), np.nan_to_num(shifts[is_anchor])
    )
    parts[near] = precision.round_values(rounded + moves)
