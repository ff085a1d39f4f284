"""Scores of gestures: by the frames that are right, and by the events that are found."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis.labelling import NONE, find_gestures, label_frames, within
from ultrajax.io.labels.marks import Mark
from ultrajax.tasks.corpus import Corpus

UNSCORED = -1
_REACH = 0.05  # Seconds by which a gesture may miss its mark, which may be a mere point.


class Truth(NamedTuple):
    """What the labels say of a whole recording.

    Attributes:
        times: Those of all its frames.
        marks: Its gestures of the model's classes.
        labels: Each frame's class number. It is `UNSCORED` just beside a gesture, and in `ignored`.
        ignored: Stretches of another voice, or of a class that the model lacks.
    """

    times: Float[np.ndarray, " frame"]
    marks: list[Mark]
    labels: Int[np.ndarray, " frame"]
    ignored: list[Mark]

    @classmethod
    def of(cls, corpus: Corpus, name: str, times: np.ndarray, classes: Sequence[str]) -> "Truth":
        """Returns that of the corpus's recording `name`."""
        ignored = [Mark(*mark) for mark in corpus.facts["other_voices"][name]]
        marks = [Mark(*mark) for mark in corpus.facts["marks"][name]]
        numbers = {label: number for number, label in enumerate(classes)}
        labelled, free, _ = label_frames(times, marks)
        labels = np.full(len(times), UNSCORED)
        labels[free] = numbers.get(NONE, UNSCORED)
        labels[list(labelled)] = [numbers.get(label, UNSCORED) for label in labelled.values()]
        labels[within(times, ignored)] = UNSCORED
        ignored += [mark for mark in marks if mark.label not in numbers]
        gestures = [mark for mark in marks if mark.label != NONE and not _is_in(_middle(mark), ignored)]
        return cls(times, gestures, labels, ignored)


def frame_scores(counts: Int[np.ndarray, "true predicted"], classes: Sequence[str]) -> dict[str, float]:
    """Returns three accuracies. The labelled one is over the frames of gestures, where "none" is an error."""
    right = counts.diagonal()
    frames = counts.sum(1)
    is_gesture = np.array(classes) != NONE
    return {
        "frames": int(frames.sum()),
        "accuracy": right.sum() / frames.sum(),
        "balanced_accuracy": np.mean(right[frames > 0] / frames[frames > 0]),
        "labelled_accuracy": right[is_gesture].sum() / max(frames[is_gesture].sum(), 1),
    }


def event_scores(
    recordings: Iterable[tuple[Truth, Float[np.ndarray, "frame class"]]], classes: Sequence[str]
) -> dict[str, float]:
    """Scores the gestures in whole recordings' posteriors.

    Returns:
        The share of frames between gestures that are given one, the precision, recall and F1 of gestures,
        and the median error of the peaks of those that are right.
    """
    is_none = np.array(classes) == NONE
    alarms: list[bool] = []
    errors: list[float] = []
    found = 0
    marked = 0
    for truth, posteriors in recordings:
        is_between = (truth.labels != UNSCORED) & is_none[truth.labels] & np.isfinite(posteriors[:, 0])
        alarms.extend(~is_none[posteriors[is_between].argmax(1)])
        gestures = zip(*find_gestures(truth.times, posteriors, classes), strict=True)
        scored = [(span, peak.start) for span, peak in gestures if not _is_in(peak.start, truth.ignored)]
        errors += peak_errors(truth.marks, scored)
        found += len(scored)
        marked += len(truth.marks)
    return {
        "false_alarms": float(np.mean(alarms)) if alarms else np.nan,
        "precision": len(errors) / found if found else np.nan,
        "recall": len(errors) / max(marked, 1),
        "event_f1": 2 * len(errors) / max(found + marked, 1),
        "peak_error_ms": 1000 * float(np.median(errors)) if errors else np.nan,
    }


def peak_errors(marks: Sequence[Mark], gestures: Sequence[tuple[Mark, float]]) -> list[float]:
    """Pairs marks one to one with gestures of their class that touch them, the nearest first.

    Args:
        marks: The true gestures.
        gestures: The interval and the peak of each that was found, in order of time.

    Returns:
        The seconds between each pair's peak and the middle of its mark.
    """
    starts = np.array([span.start for span, _ in gestures])
    ends = np.array([span.end for span, _ in gestures])
    candidates = []
    for number, mark in enumerate(marks):
        first = np.searchsorted(ends, mark.start - _REACH)
        for place in range(first, np.searchsorted(starts, mark.end + _REACH)):
            span, peak = gestures[place]
            if span.label == mark.label:
                candidates.append((abs(peak - _middle(mark)), number, place))
    errors: dict[int, float] = {}
    taken = set()
    for error, number, place in sorted(candidates):
        if number not in errors and place not in taken:
            errors[number] = error
            taken.add(place)
    return list(errors.values())


def _middle(mark: Mark) -> float:
    return (mark.start + mark.end) / 2


def _is_in(time: float, marks: Sequence[Mark]) -> bool:
    return any(mark.start <= time <= mark.end for mark in marks)
