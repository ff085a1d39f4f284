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
# A frame may stand for "none" if it is this many frames from any labelled one, as in Berry & Fasel.
_NONE_DISTANCE = 5
# A gesture's posteriors must sum to more than this, so one that lasts a single frame must be sure.
_FLICKER = 0.9
_UNKNOWN = -1


class FrameLabels(NamedTuple):
    """What a recording's marks say of its frames.

    Attributes:
        labels: The label of each frame that has one, by frame number.
        free: The frames that are far enough from every mark to stand for "none".
        missed: How many marks have no frame.
    """

    labels: dict[int, str]
    free: Int[np.ndarray, " frame"]
    missed: int


def within(times: Float[np.ndarray, " frame"], marks: Sequence[Mark]) -> Bool[np.ndarray, " frame"]:
    """Returns whether each of the rising `times` lies in some mark, from its start to before its end."""
    inside = np.zeros(len(times), bool)
    for mark in marks:
        start, stop = np.searchsorted(times, [mark.start, mark.end])
        inside[start:stop] = True
    return inside


def label_frames(
    times: Float[np.ndarray, " frame"], marks: Sequence[Mark], peak_only: bool = False
) -> FrameLabels:
    """Labels the frames inside each interval, or with `peak_only` the one at its middle.

    A point, or an interval between two frames, gets the nearest frame within one frame period.
    """
    period = frame_period(times)
    is_covered = within(times, marks)
    labels: dict[int, str] = {}
    missed = 0
    for mark in marks:
        start, stop = np.searchsorted(times, [mark.start, mark.end])
        if start < stop and not peak_only:
            labels.update(dict.fromkeys(range(start, stop), mark.label))
            continue
        middle = (mark.start + mark.end) / 2
        nearest = int(nearest_frames(times, np.array(middle)))
        if abs(times[nearest] - middle) <= period + 1e-9:
            labels.setdefault(nearest, mark.label)
            is_covered[nearest] = True
        else:
            missed += 1
    is_near_mark = ndimage.maximum_filter1d(is_covered, 2 * _NONE_DISTANCE - 1, mode="constant")
    return FrameLabels(labels=labels, free=np.flatnonzero(~is_near_mark), missed=missed)


def find_gestures(
    times: Float[np.ndarray, " frame"], posteriors: Float[np.ndarray, "frame class"], classes: Sequence[str]
) -> tuple[list[Mark], list[Mark]]:
    """Finds each run of frames that one class wins, and its peak.

    The peak is the mean of the run's times, weighted by the class's posterior. The posterior's maximum would
    not do, as it lies anywhere on a plateau. A run whose posteriors sum to 0.9 or less is dropped.

    Args:
        times: Rising times `[frame]`, in seconds.
        posteriors: Probabilities `[frame, class]`. A row of NaN belongs to no gesture.
        classes: The name of each column. The class `"none"` gives no gestures.

    Returns:
        intervals: A named tuple `(start, end, label)` for each gesture, in seconds. It reaches halfway to
            the frames on each side, but not before 0.
        peaks: Such a tuple for each gesture's peak, whose `start` and `end` are equal.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> k = np.array([0, 0, 0.75, 1, 0.75, 0])
        >>> intervals, peaks = analysis.find_gestures(np.arange(6) / 4, np.c_[k, 1 - k], ["k", "none"])
        >>> intervals
        [Mark(start=0.375, end=1.125, label='k')]
        >>> peaks[0].start
        0.75
    """
    half_period = frame_period(times) / 2
    midpoints = (times[1:] + times[:-1]) / 2
    edges = np.r_[times[0] - half_period, midpoints, times[-1] + half_period].clip(min=0)
    winners = np.where(np.isnan(posteriors[:, 0]), _UNKNOWN, posteriors.argmax(1))
    changes = np.flatnonzero(np.diff(winners)) + 1

    intervals = []
    peaks = []
    for start, stop in itertools.pairwise([0, *changes, len(times)]):
        winner = winners[start]
        if winner == _UNKNOWN or classes[winner] == NONE:
            continue
        weights = posteriors[start:stop, winner]
        if weights.sum() > _FLICKER and edges[stop] > edges[start]:
            peak = max(float(np.average(times[start:stop], weights=weights)), 0.0)
            intervals.append(Mark(float(edges[start]), float(edges[stop]), classes[winner]))
            peaks.append(Mark(peak, peak, classes[winner]))
    return intervals, peaks
