from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from ultrajax.io.labels.marks import Mark
from ultrajax.tasks.gestures.calibration import fit_temperature
from ultrajax.tasks.gestures.scores import Truth, event_scores, peak_errors

CLASSES = ["k", "t", "none"]
TIMES = np.arange(200) / 100


def scores_of(spans, marks, other_voices=()):
    labels = np.full(len(TIMES), 2)
    for start, stop, label in spans:
        labels[start:stop] = CLASSES.index(label)
    corpus = SimpleNamespace(facts={"marks": {"a": marks}, "other_voices": {"a": other_voices}})
    return event_scores([(Truth.of(corpus, "a", TIMES, CLASSES), np.eye(3)[labels])], CLASSES)


def test_events_counted_by_hand():
    marks = [(0.2, 0.3, "k"), (0.6, 0.7, "t"), (1.0, 1.1, "k")]
    # One is right and 30 ms late, one has the wrong class, one is missed, and two are false alarms.
    scores = scores_of([(24, 33, "k"), (60, 70, "k"), (140, 150, "t"), (170, 175, "t")], marks)
    assert (scores["precision"], scores["recall"]) == (1 / 4, 1 / 3)
    assert scores["event_f1"] == pytest.approx(2 / 7)
    assert scores["peak_error_ms"] == pytest.approx(30)
    # Each mark takes its 10 frames, and 4 on each side.
    assert scores["false_alarms"] == 15 / (200 - 3 * 18)


def test_another_voice_and_an_unknown_class_count_for_nothing():
    marks = [(0.2, 0.3, "k"), (0.6, 0.7, "s"), (1.45, 1.5, "k")]
    scores = scores_of([(20, 30, "k"), (60, 70, "t"), (140, 150, "t")], marks, [(1.3, 1.6, "slt")])
    assert (scores["event_f1"], scores["false_alarms"]) == (1, 0)


def test_a_gesture_answers_for_one_mark_alone():
    marks = [Mark(0.1, 0.2, "k"), Mark(0.5, 0.5, "k")]
    assert peak_errors(marks, [(Mark(0.0, 0.6, "k"), 0.4)]) == [pytest.approx(0.1)]
    halves = [(Mark(0.1, 0.14, "k"), 0.12), (Mark(0.15, 0.2, "k"), 0.17)]
    assert peak_errors(marks, halves) == [pytest.approx(0.02)]


@pytest.mark.parametrize("temperature", [0.7, 3.0])
def test_the_temperature_is_recovered(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 4))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)  # Drawn from softmax(logits).
    found = fit_temperature(softmax(logits * temperature, axis=1), labels)
    assert found == pytest.approx(temperature, rel=0.05)
