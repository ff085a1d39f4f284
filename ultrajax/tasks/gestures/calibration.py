"""Sets the penalty on "none" and the temperature of posteriors, on recordings that a network has not seen."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import optimize

from ultrajax.configs import GestureConfig
from ultrajax.io.recording import spread
from ultrajax.scan.finder import ScanFinder
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.gestures.predict import Decoder, Labeller, Posteriors, temperature_name, tempered
from ultrajax.tasks.gestures.scores import UNSCORED, Truth, event_scores
from ultrajax.tasks.task import Rows
from ultrajax.training.saved_model import Model

USUAL_PENALTY = 1.0  # For data from which nothing can be held out.

_PENALTIES = np.linspace(-1, 2, 7)  # Smoothed labels keep log odds near 4, so more would silence a class.
_RELUCTANCE = 0.005  # The merit that a penalty must gain, for each unit from the usual one.
_TEMPERATURES = 0.5, 8.0
_MOST_RECORDINGS = 40


def calibrate(model: Model[GestureConfig], corpus: Corpus, rows: Rows) -> dict[str, Any]:
    """Returns the facts "none_penalty" and "temperature", from the whole recordings that `rows` are of."""
    classes = model.facts["classes"]
    label = Labeller(model)
    names = np.unique(corpus.recordings[rows])
    recordings = []
    for name in names[spread(len(names), _MOST_RECORDINGS)]:
        recording = corpus.sources[name].open()
        evidence, _ = label(recording, ScanFinder().usable(recording, model.config.orient))
        recordings.append((Truth.of(corpus, name, recording.times, classes), evidence.logits))

    def decoded(penalty: float, sequence: bool | None = None) -> list[tuple[Truth, Posteriors]]:
        decode = Decoder(model, penalty, sequence)
        return [(truth, decode(truth.times, logits)) for truth, logits in recordings]

    penalty = model.config.none_penalty
    if penalty is None:
        merits = [_merit(decoded(each), classes) for each in _PENALTIES]
        penalty = float(_PENALTIES[np.argmax(merits - _RELUCTANCE * np.abs(_PENALTIES - USUAL_PENALTY))])
    temperatures = {
        temperature_name(sequence): fit_temperature(*_scored_frames(decoded(penalty, sequence)))
        for sequence in (True, False)
    }
    return {"none_penalty": penalty, "temperature": temperatures}


def fit_temperature(posteriors: Posteriors, labels: np.ndarray) -> float:
    """Returns the temperature that gives the posteriors their least Brier score.

    The likelihood would let a few frames with wrong labels, as at the ends of intervals, flatten them all.
    """
    truth = np.eye(posteriors.shape[1])[labels]

    def brier_score(temperature: float) -> float:
        return np.square(tempered(posteriors, temperature) - truth).sum(1).mean()

    return round(float(optimize.minimize_scalar(brier_score, bounds=_TEMPERATURES).x), 2)


def _merit(recordings: Sequence[tuple[Truth, Posteriors]], classes: Sequence[str]) -> float:
    """Returns event F1 plus the share of frames that are right. F1 alone is flat over many penalties."""
    posteriors, labels = _scored_frames(recordings)
    return event_scores(recordings, classes)["event_f1"] + float(np.mean(posteriors.argmax(1) == labels))


def _scored_frames(recordings: Sequence[tuple[Truth, Posteriors]]) -> tuple[Posteriors, np.ndarray]:
    labels = np.concatenate([truth.labels for truth, _ in recordings])
    posteriors = np.concatenate([posteriors for _, posteriors in recordings])
    is_scored = (labels != UNSCORED) & np.isfinite(posteriors[:, 0])
    return posteriors[is_scored], labels[is_scored]
