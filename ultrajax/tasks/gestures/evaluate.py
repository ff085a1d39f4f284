"""Scores a gesture model by the frames that it gets right."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int
from sklearn.metrics import confusion_matrix

from ultrajax.analysis.labelling import NONE
from ultrajax.configs import GestureConfig
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.plots.common import save_figure
from ultrajax.plots.gestures import confusions
from ultrajax.plots.training import filters
from ultrajax.scan.finder import ScanFinder
from ultrajax.tasks import dbn
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.gestures import baselines
from ultrajax.tasks.gestures.predict import HMM_ARRAYS, Labeller
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Rows
from ultrajax.training.saved_model import Model


def evaluate(model: Model[GestureConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
    """Scores the model and its baselines on the frames whose labels are among its classes."""
    classes = model.facts["classes"]
    rows, split = corpus.scored_by(model)
    numbers = corpus.class_numbers(classes)
    is_known = numbers[rows] >= 0
    if not is_known.all():
        unknown = sorted(set(corpus.labels[rows[~is_known]].tolist()))
        split += f"; the model has no class {', '.join(unknown)}, so those frames are left out"
    rows = rows[is_known]
    if (corpus.labels[rows] == NONE).all():
        raise InputError(
            f"No frame to score has one of the model's classes: {', '.join(classes)}. Give other --data."
        )
    by_frame = predict_by_frame(model, corpus, rows)
    if HMM_ARRAYS in model.arrays:
        predictions = {"model": _predict_in_sequence(model, corpus, rows), "model, frame by frame": by_frame}
    else:
        predictions = {"model": by_frame}
    predictions |= baselines.predict(model.arrays["baselines"], corpus.arrays["canvas"], rows)
    counts = {
        method: confusion_matrix(numbers[rows], predicted, labels=range(len(classes)))
        for method, predicted in predictions.items()
    }
    table = {method: scores(matrix, classes) for method, matrix in counts.items()}
    if out is None:
        return Report(split, table)
    figures = [
        save_figure(out, "confusion.png", confusions(counts, classes)),
        save_figure(out, "filters.png", filters(dbn.first_filters(model))),
    ]
    return Report(split, table, figures)


def scores(counts: Int[np.ndarray, "true predicted"], classes: Sequence[str]) -> dict[str, float]:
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


def predict_by_frame(model: Model[GestureConfig], corpus: Corpus, rows: Rows) -> Int[np.ndarray, " row"]:
    """Returns the number of each row's most probable class, without the hidden Markov model."""
    return Labeller(model).frame_by_frame(corpus.arrays["canvas"][row] for row in rows).argmax(1)


def _predict_in_sequence(model: Model[GestureConfig], corpus: Corpus, rows: Rows) -> Int[np.ndarray, " row"]:
    """Labels whole recordings, as `ultrajax gestures` does."""
    label = Labeller(model)
    find_scan = ScanFinder()
    predicted = np.empty(len(rows), int)
    for name in np.unique(corpus.recordings[rows]):
        is_own = corpus.recordings[rows] == name
        recording = corpus.sources[name].open()
        posteriors = label(recording, find_scan(recording))
        predicted[is_own] = posteriors[corpus.arrays["frame"][rows[is_own]]].argmax(1)
    return predicted
