"""A hidden Markov model over frames' posteriors: gestures last a while, and come in a usual order."""

from typing import TypedDict

import numpy as np
from jaxtyping import Float, Int

from ultrajax.io.recording import frame_period

# Neighbouring frames are alike, so a gesture of usual length counts as at most this many independent ones.
_INDEPENDENT_FRAMES = 15
# The count given to every transition, so that one which training never showed is still possible.
_PSEUDOCOUNT = 0.005
# In seconds, for training frames that do not tell their own.
_DEFAULT_PERIOD = 0.01


class HMM(TypedDict):
    """A hidden Markov model with one state for each class, as a plain dictionary of arrays.

    It counts in seconds, so it serves recordings of any frame rate. Saved models hold these keys.

    Attributes:
        seconds: How long each class lasts on average, `[class]`.
        followers: The probability of the next class (column) when a class (row) ends, `[class, class]`.
            The diagonal is 0, and each row sums to 1.

    Example:
        Two classes take turns, and the second lasts longer.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> hmm = analysis.HMM(seconds=np.array([0.1, 0.3]), followers=np.array([[0, 1], [1, 0]]))
        >>> hmm["followers"].sum(1).tolist()
        [1, 1]
    """

    seconds: Float[np.ndarray, " class"]
    followers: Float[np.ndarray, "class class"]


def fit_hmm(
    recordings: np.ndarray,
    frames: Int[np.ndarray, " example"],
    times: Float[np.ndarray, " example"],
    labels: Int[np.ndarray, " example"],
    none: int | None,
) -> HMM:
    """Fits a hidden Markov model by counting the lengths and the order of labelled runs of frames.

    The examples of a recording must be together and in order of time, but frames may be left out.

    Args:
        recordings: The name or number of each example's recording, `[example]`.
        frames: Each example's frame number in its recording, `[example]`.
        times: Each example's time, `[example]`, in seconds.
        labels: Class numbers `[example]`, from 0. Every class must occur.
        none: The class that stands for no gesture, or `None` if there is no such class. Frames that are
            left out count as this class.

    Returns:
        The model, for `decode_hmm`.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> frames = np.arange(8)
        >>> labels = np.array([0, 0, 1, 1, 1, 1, 0, 0])
        >>> hmm = analysis.fit_hmm(np.zeros(8), frames, frames / 100, labels, none=None)
        >>> hmm["seconds"].round(3).tolist()
        [0.02, 0.04]
    """
    class_count = labels.max() + 1
    same_recording = recordings[1:] == recordings[:-1]
    if same_recording.any():
        period = np.median(np.diff(times)[same_recording] / np.diff(frames)[same_recording])
    else:
        period = _DEFAULT_PERIOD

    # A run is a stretch of adjacent frames of one class.
    is_adjacent = same_recording & (np.diff(frames) == 1)
    starts_run = ~is_adjacent | (np.diff(labels) != 0)
    run_starts = np.flatnonzero(np.r_[True, starts_run])
    run_classes = labels[run_starts]
    touches_next = is_adjacent[run_starts[1:] - 1]

    seconds = period * np.bincount(labels) / np.bincount(run_classes)
    transitions = np.full((class_count, class_count), _PSEUDOCOUNT)
    np.add.at(transitions, (run_classes[:-1][touches_next], run_classes[1:][touches_next]), 1)
    if none is not None:
        # Its frames are only a sample, so its length is that of the gaps between gestures.
        is_gesture = labels != none
        gaps = _times_across_gaps(recordings[is_gesture], frames[is_gesture], times[is_gesture]) - period
        if gaps.size:
            seconds[none] = max(gaps.mean(), period)
        else:
            seconds[none] = np.delete(seconds, none).mean()
        before_gap = run_classes[np.r_[~touches_next, True]]
        after_gap = run_classes[np.r_[True, ~touches_next]]
        transitions[:, none] += np.bincount(before_gap, minlength=class_count)
        transitions[none] += np.bincount(after_gap, minlength=class_count)
    np.fill_diagonal(transitions, 0)
    return HMM(seconds=seconds, followers=transitions / transitions.sum(1, keepdims=True))


def _times_across_gaps(
    recordings: np.ndarray, frames: Int[np.ndarray, " example"], times: Float[np.ndarray, " example"]
) -> Float[np.ndarray, " gap"]:
    """Returns the seconds from one example to the next, wherever frames of a recording are left out."""
    is_gap = (recordings[1:] == recordings[:-1]) & (np.diff(frames) > 1)
    return np.diff(times)[is_gap]


def decode_hmm(
    hmm: HMM, times: Float[np.ndarray, " frame"], posteriors: Float[np.ndarray, "frame class"]
) -> Float[np.ndarray, "frame class"]:
    """Returns each frame's posterior given the whole recording, by the forward-backward algorithm.

    From one frame to the next, with `period` the median time between frames:

        p(i stays) = exp(-period / seconds[i])
        p(j follows i) = (1 - p(i stays)) * followers[i, j]

    Neighbouring frames are alike, so at high frame rates their evidence is tempered: a gesture of the mean
    length counts as at most 15 frames.

    Args:
        hmm: The model, as `fit_hmm` gives it.
        times: Rising times `[frame]`, in seconds.
        posteriors: A classifier's probabilities for each frame alone, `[frame, class]`. A row of NaN is a
            frame that tells nothing.

    Returns:
        Probabilities `[frame, class]`. A row of NaN stays NaN.

    Example:
        One doubtful frame does not break a gesture.

        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> hmm = analysis.HMM(seconds=np.array([0.1, 0.1]), followers=np.array([[0, 1], [1, 0]]))
        >>> second = np.array([0.1, 0.1, 0.6, 0.1, 0.1, 0.9, 0.9, 0.9])
        >>> decoded = analysis.decode_hmm(hmm, np.arange(8) / 100, np.c_[1 - second, second])
        >>> decoded.argmax(1).tolist()
        [0, 0, 0, 0, 0, 1, 1, 1]
    """
    period = frame_period(times) or 1.0
    seconds = hmm["seconds"]
    stay = np.exp(-period / seconds)
    transitions = np.diag(stay) + (1 - stay[:, None]) * hmm["followers"]
    tempering = min(1, _INDEPENDENT_FRAMES * period / seconds.mean())
    evidence = (np.nan_to_num(posteriors, nan=1) + 1e-9) ** tempering

    beliefs = np.empty(evidence.shape)
    forward = np.ones(len(seconds))
    for frame, seen in enumerate(evidence):
        beliefs[frame] = forward * seen / (forward @ seen)
        forward = beliefs[frame] @ transitions

    backward = np.ones(len(seconds))
    for frame in reversed(range(len(evidence))):
        seen = evidence[frame]
        beliefs[frame] *= backward
        backward = transitions @ (backward * seen / (backward @ seen))
    return np.where(np.isnan(posteriors), np.nan, beliefs / beliefs.sum(1, keepdims=True))
