"""Scores a gesture model beside its baselines, on whole recordings as `ultrajax gestures` labels them."""

import collections
import itertools
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Int
from sklearn.metrics import confusion_matrix

from ultrajax.analysis.labelling import NONE
from ultrajax.configs import GestureConfig
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.messages import with_progress
from ultrajax.plots.common import save_figure
from ultrajax.plots.gestures import confusions
from ultrajax.plots.training import filters
from ultrajax.scan.finder import ScanFinder
from ultrajax.tasks import dbn, familiarity, pixels
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.gestures.baselines import Baselines
from ultrajax.tasks.gestures.predict import Decoder, Evidence, Labeller, Posteriors
from ultrajax.tasks.gestures.scores import Truth, event_scores, frame_scores
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Rows
from ultrajax.training.saved_model import Model

_FRAMES_AT_ONCE = 2048


def evaluate(model: Model[GestureConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
    """Scores the model and its baselines on the frames and gestures whose labels are among its classes."""
    classes = model.facts["classes"]
    rows, split = _scored_rows(model, corpus)
    numbers = corpus.class_numbers(classes)
    compare = _Methods(model)
    counts: dict[str, np.ndarray] = collections.defaultdict(lambda: np.zeros((len(classes),) * 2, int))
    recordings = collections.defaultdict(list)
    unfamiliar = 0
    for name in with_progress(np.unique(corpus.recordings[rows]).tolist(), "Scoring"):
        recording = corpus.sources[name].open()
        truth = Truth.of(corpus, name, recording.times, classes)
        own = rows[corpus.recordings[rows] == name]
        comparison = compare(recording)
        unfamiliar += comparison.is_unfamiliar
        for method, posteriors in comparison.posteriors.items():
            predicted = posteriors[corpus.arrays["frame"][own]].argmax(1)
            counts[method] += confusion_matrix(numbers[own], predicted, labels=range(len(classes)))
            recordings[method].append((truth, posteriors))
    if unfamiliar:
        split += f"; {unfamiliar} recording(s) are unlike the training data, and need --force to be labelled"
    table = {
        method: frame_scores(counts[method], classes) | event_scores(recordings[method], classes)
        for method in counts
    }
    if out is None:
        return Report(split, table)
    first_filters = dbn.first_filters(model, frames=len(model.config.context_ms))
    figures = [
        save_figure(out, "confusion.png", confusions(counts, classes)),
        save_figure(out, "filters.png", filters(first_filters)),
    ]
    return Report(split, table, figures)


def predict_by_frame(model: Model[GestureConfig], corpus: Corpus, rows: Rows) -> Int[np.ndarray, " row"]:
    """Returns the number of each row's most probable class, from these rows alone."""
    label = Labeller(model)
    decode = Decoder(model, sequence=False)
    inputs = dbn.inputs_in(corpus.arrays)
    predicted = np.empty(len(rows), int)
    for name in np.unique(corpus.recordings[rows]):
        is_own = corpus.recordings[rows] == name
        own = rows[is_own]
        pose = label.pose_of(pixels.middle(corpus.arrays["canvas"])[own])
        stacks = ({field: array[row] for field, array in inputs.items()} for row in own)
        predicted[is_own] = decode(corpus.arrays["time"][own], label.evidence(stacks, pose).logits).argmax(1)
    return predicted


def _scored_rows(model: Model[GestureConfig], corpus: Corpus) -> tuple[Rows, str]:
    classes = model.facts["classes"]
    rows, split = corpus.scored_by(model)
    is_known = np.isin(corpus.labels[rows], classes)
    if not is_known.all():
        unknown = sorted(set(corpus.labels[rows[~is_known]].tolist()))
        split += f"; the model has no class {', '.join(unknown)}, so those frames are left out"
    if (corpus.labels[rows[is_known]] == NONE).all():
        raise InputError(
            f"No frame to score has one of the model's classes: {', '.join(classes)}. Give other --data."
        )
    return rows[is_known], split


class _Comparison(NamedTuple):
    posteriors: dict[str, Posteriors]  # By method.
    is_unfamiliar: bool


class _Methods:
    """Runs a model and its baselines over a recording, which is read once for them all."""

    def __init__(self, model: Model[GestureConfig]) -> None:
        self._model = model
        self._label = Labeller(model)
        self._baselines = Baselines(model.arrays["baselines"])
        self._decoders = {"model": Decoder(model)}
        if model.config.sequence:
            self._decoders["model, frame by frame"] = Decoder(model, sequence=False)

    def __call__(self, recording: Recording) -> _Comparison:
        scan = ScanFinder().usable(recording, self._model.config.orient)
        all_stacks, pose = self._label.observe(recording, scan)
        parts = []
        baselines = collections.defaultdict(list)
        for stacks in itertools.batched(all_stacks, _FRAMES_AT_ONCE):
            parts.append(self._label.evidence(stacks, pose))
            for name, numbers in self._baselines(jax.tree.map(lambda *rows: np.stack(rows), *stacks)).items():
                baselines[name].extend(numbers)
        evidence = Evidence(*map(np.concatenate, zip(*parts, strict=True)))
        posteriors = {
            name: decode(recording.times, evidence.logits) for name, decode in self._decoders.items()
        }
        certain = np.eye(len(self._model.facts["classes"]), dtype=np.float32)
        posteriors |= {name: certain[numbers] for name, numbers in baselines.items()}
        return _Comparison(posteriors, familiarity.judge(self._model, evidence.likeness).is_refused)
