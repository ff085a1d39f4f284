"""From labels in time to labelled frames, and from frames' posteriors back to gestures in time."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage

from ultrajax.io.frame_times import nearest_frames
from ultrajax.io.labels.marks import Mark
from ultrajax.io.recording import frame_period

NONE = "none"
_NONE_DISTANCE = 5  # Frames from any labelled one, as in Berry & Fasel.
_FLICKER = 0.9  # A gesture one frame long must be surer than this.


class FrameLabels(NamedTuple):
    labels: dict[int, str]  # By frame.
    free: Int[np.ndarray, " frame"]  # Frames that may stand for "none".
    missed: int  # Marks with no frame.


def within(times: Float[np.ndarray, " frame"], marks: Sequence[Mark]) -> Bool[np.ndarray, " frame"]:
    inside = np.zeros(len(times), bool)
    for mark in marks:
        inside[slice(*np.searchsorted(times, [mark.start, mark.end]))] = True
    return inside


def label_frames(
    times: Float[np.ndarray, " frame"], marks: Sequence[Mark], peak_only: bool = False
) -> FrameLabels:
    """The frames inside each interval, or with `peak_only` the one at its middle.

    A point, or an interval between two frames, gets the nearest frame within one frame period.
    """
    labels: dict[int, str] = {}
    covered, period, missed = within(times, marks), frame_period(times), 0
    for mark in marks:
        middle = (mark.start + mark.end) / 2
        frames = range(*np.searchsorted(times, [mark.start, mark.end]))
        if frames and not peak_only:
            labels |= dict.fromkeys(frames, mark.label)
            continue
        nearest = int(nearest_frames(times, np.array(middle)))
        if abs(times[nearest] - middle) <= period + 1e-9:
            labels.setdefault(nearest, mark.label)
            covered[nearest] = True
        else:
            missed += 1
    near = ndimage.maximum_filter1d(covered, 2 * _NONE_DISTANCE - 1, mode="constant")
    return FrameLabels(labels, np.flatnonzero(~near), missed)


def find_gestures(
    times: Float[np.ndarray, " frame"], posteriors: Float[np.ndarray, "frame class"], classes: Sequence[str]
) -> tuple[list[Mark], list[Mark]]:
    """Each run of frames that one class wins, and its peak: the centre of that class's posterior.

    The posterior's maximum would not do, as it lies anywhere on a plateau.
    """
    half = frame_period(times) / 2
    edges = np.r_[times[0] - half, (times[1:] + times[:-1]) / 2, times[-1] + half].clip(min=0)
    winners = np.where(np.isnan(posteriors[:, 0]), -1, posteriors.argmax(1))
    intervals, peaks = [], []
    for start, stop in itertools.pairwise([0, *np.flatnonzero(np.diff(winners)) + 1, len(times)]):
        winner = winners[start]
        weights = posteriors[start:stop, winner]
        if (
            winner >= 0
            and classes[winner] != NONE
            and weights.sum() > _FLICKER
            and edges[stop] > edges[start]
        ):
            peak = max(float(np.average(times[start:stop], weights=weights)), 0.0)
            intervals.append(Mark(float(edges[start]), float(edges[stop]), classes[winner]))
            peaks.append(Mark(peak, peak, classes[winner]))
    return intervals, peaks
