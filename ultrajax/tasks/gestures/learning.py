"""The gesture task: its examples, its training and its scores."""

import dataclasses
import unicodedata
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import optax
from jaxtyping import Array, Float, Int

from ultrajax import rbm
from ultrajax.analysis.hmm import fit_hmm
from ultrajax.analysis.labelling import NONE
from ultrajax.configs import GestureConfig
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.models import DBN, Classifier
from ultrajax.plots import gestures as plots
from ultrajax.plots.training import filters
from ultrajax.tasks import dense
from ultrajax.tasks.gestures import baselines
from ultrajax.tasks.gestures.predict import Labeller
from ultrajax.tasks.report import Report
from ultrajax.tasks.splits import Corpus, Examples
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import Batch, GradientStep


def gather(config: GestureConfig, examples: Examples) -> Corpus:
    return Corpus.gather(
        examples, lambda row: {"canvas": row["frames"], "frame": row["frame"], "time": row["time"]}
    )


def classes_of(config: GestureConfig, corpus: Corpus, rows: np.ndarray) -> list[str]:
    classes = sorted(set(corpus.labels[rows].tolist()), key=lambda name: (name == NONE, name))
    absent = [name for name in config.labelling.classes if unicodedata.normalize("NFC", name) not in classes]
    if absent or len(classes) < 2:
        fault = f"Class '{absent[0]}' has no training frames" if absent else "There is only one class"
        found = ", ".join(f"{label} ({count})" for label, count in corpus.facts["labels"].items())
        raise InputError(f"{fault}. Choose --classes from the labels: {found}.")
    return classes


def check(config: GestureConfig, corpus: Corpus, rows: np.ndarray) -> None:
    classes_of(config, corpus, rows)


def check_start(start: Model, config: GestureConfig, corpus: Corpus, rows: np.ndarray) -> None:
    if (theirs := start.facts["classes"]) != (ours := classes_of(config, corpus, rows)):
        raise InputError(
            f"The --init model has classes {', '.join(theirs)}, not {', '.join(ours)}. Leave it out."
        )


def pretrain(config: GestureConfig, corpus: Corpus, rows: np.ndarray, trainer: Trainer) -> dict[str, Any]:
    classes = classes_of(config, corpus, rows)
    scalings, stack = dense.pretrain(config, trainer, _examples(corpus, classes), rows)
    head = rbm.init_params(
        trainer.key("head"), config.pretraining.widths[-1], len(classes), config.pretraining.init_scale
    )
    params = {
        "encoder": DBN.params_from(stack.layers),
        "head": {"kernel": head["weights"], "bias": head["hidden_bias"]},
    }
    return scalings | {"params": params}


def finetune(
    config: GestureConfig, corpus: Corpus, rows: np.ndarray, trainer: Trainer, arrays: dict[str, Any]
) -> Model:
    classes, params = classes_of(config, corpus, rows), arrays["params"]
    examples, scalings = _examples(corpus, classes), {name: arrays[name] for name in ("image", "label")}
    loss = _Loss(dense.Features.of(config), config.label_smoothing)
    stage = Stage(
        "head", GradientStep(loss, Optimizer.of(config.head)), config.head, "head.rate", many_steps=True
    )
    params = params | trainer.fit(stage, {"head": params["head"]}, examples, (scalings, params), rows)
    stage = Stage(
        "finetune", GradientStep(loss, Optimizer.of(config.finetune)), config.finetune, many_steps=True
    )
    params = trainer.fit(stage, params, examples, (scalings, {}), rows)
    arrays = scalings | {"params": params}
    if config.sequence:
        order = corpus.recordings[rows], corpus.arrays["frame"][rows], corpus.arrays["time"][rows]
        none = classes.index(NONE) if NONE in classes else None
        arrays["succession"] = fit_hmm(*order, class_numbers(corpus, classes)[rows], none)
    return Model(config, arrays, {"input": "fan", "classes": classes, **corpus.provenance(rows)})


def fit_baselines(model: Model, corpus: Corpus, rows: np.ndarray) -> dict[str, np.ndarray]:
    return baselines.fit(corpus.arrays["canvas"], class_numbers(corpus, model.facts["classes"]), rows)


def class_numbers(corpus: Corpus, classes: Sequence[str]) -> Int[np.ndarray, " example"]:
    """-1 for a label that is no class."""
    numbers = {name: number for number, name in enumerate(classes)}
    return np.array([numbers.get(label, -1) for label in corpus.labels], np.int32)


def _examples(corpus: Corpus, classes: Sequence[str]) -> dict[str, np.ndarray]:
    return {
        "canvas": corpus.arrays["canvas"],
        "label": np.float32(corpus.labels[:, None] == np.array(classes)),
    }


@dataclasses.dataclass(frozen=True)
class _Loss:
    features: dense.Features
    smoothing: float

    def __call__(
        self, params: dict[str, Any], batch: Batch, frozen: tuple[dense.Scalings, dict]
    ) -> Float[Array, " example"]:
        scalings, fixed = frozen
        image, _ = self.features(batch, scalings)
        targets = optax.smooth_labels(batch.examples["label"], self.smoothing)
        return optax.softmax_cross_entropy(Classifier.logits(fixed | params, image), targets)


def predict(model: Model, corpus: Corpus, rows: np.ndarray) -> Int[np.ndarray, " row"]:
    return Labeller(model).frame_by_frame(corpus.arrays["canvas"][row] for row in rows).argmax(1)


def _predict_in_sequence(model: Model, corpus: Corpus, rows: np.ndarray) -> Int[np.ndarray, " row"]:
    """By labelling whole recordings, as `ultrajax gestures` does."""
    label, predicted, recordings = Labeller(model), np.empty(len(rows), int), corpus.recordings[rows]
    for name in np.unique(recordings):
        own = recordings == name
        predicted[own] = label(corpus.sources[name].open())[corpus.arrays["frame"][rows[own]]].argmax(1)
    return predicted


def confusion(
    truth: np.ndarray, predicted: np.ndarray, classes: Sequence[str]
) -> Int[np.ndarray, "true predicted"]:
    return np.bincount(truth * len(classes) + predicted, minlength=len(classes) ** 2).reshape(
        len(classes), -1
    )


def scores(counts: Int[np.ndarray, "true predicted"], classes: Sequence[str]) -> dict[str, float]:
    """`labelled_accuracy` is over the frames of gestures, where "none" is an error."""
    right, frames, labelled = counts.diagonal(), counts.sum(1), np.array(classes) != NONE
    return {
        "frames": int(frames.sum()),
        "accuracy": right.sum() / frames.sum(),
        "balanced_accuracy": np.mean(right[frames > 0] / frames[frames > 0]),
        "labelled_accuracy": right[labelled].sum() / max(frames[labelled].sum(), 1),
    }


def evaluate(model: Model, corpus: Corpus, out: OutputFolder | None) -> Report:
    classes, (rows, split) = model.facts["classes"], corpus.scored_by(model)
    numbers = class_numbers(corpus, classes)
    if unknown := sorted(set(corpus.labels[rows[numbers[rows] < 0]].tolist())):
        split += f"; the model has no class {', '.join(unknown)}, so those frames are left out"
    rows = rows[numbers[rows] >= 0]
    if not (corpus.labels[rows] != NONE).any():
        raise InputError(
            f"No frame to score has one of the model's classes: {', '.join(classes)}. Give other --data."
        )
    methods = {"model": predict(model, corpus, rows)}
    if "succession" in model.arrays:
        methods = {
            "model": _predict_in_sequence(model, corpus, rows),
            "model, frame by frame": methods["model"],
        }
    methods |= baselines.predict(model.arrays["baselines"], corpus.arrays["canvas"], rows)
    counts = {method: confusion(numbers[rows], predicted, classes) for method, predicted in methods.items()}
    table = {method: scores(matrix, classes) for method, matrix in counts.items()}
    if out is None:
        return Report(split, table)
    with out.write("confusion.png") as path:
        plots.confusions(counts, classes).savefig(path)
    with out.write("filters.png") as path:
        filters(dense.first_filters(cast(GestureConfig, model.config), model.arrays["params"])).savefig(path)
    return Report(split, table, ["confusion.png", "filters.png"])
