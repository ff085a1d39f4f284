"""The gesture task: a deep belief network that classifies each frame."""

import dataclasses
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import optax
from jaxtyping import Array, Float

from ultrajax import rbm
from ultrajax.analysis.hmm import fit_hmm
from ultrajax.analysis.labelling import NONE
from ultrajax.configs import GestureConfig, Labelling
from ultrajax.datasets.cache import Examples
from ultrajax.datasets.labelled_recordings import LabelledRecordings
from ultrajax.datasets.ultrasuite import Ultrasuite
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.messages import tell
from ultrajax.models import DBN, Classifier
from ultrajax.tasks import dbn
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.gestures import baselines
from ultrajax.tasks.gestures.configs import CONFIGS
from ultrajax.tasks.gestures.evaluate import evaluate
from ultrajax.tasks.gestures.predict import HMM_ARRAYS
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Data, ModelArrays, Rows, Task
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import Batch, GradientStep


class GestureTask(Task[GestureConfig]):
    """Says which gesture each frame shows, if any."""

    config_type = GestureConfig
    configs = CONFIGS
    architecture = (*dbn.ARCHITECTURE, "context_ms")

    def examples(self, config: GestureConfig, data: Data) -> Examples:
        """Reads recordings beside TextGrids, and says how many frames each class has."""
        examples = data.load(
            config.dataset,
            {"labelled_recordings": LabelledRecordings, "ultrasuite": Ultrasuite},
            labelling=config.labelling,
            canvas=config.canvas,
            context_ms=config.context_ms,
            orient=config.orient,
        )
        _describe_labels(examples, config.labelling)
        return examples

    def gather(self, config: GestureConfig, examples: Examples) -> Corpus:
        """Takes each frame's stack of canvases, with its place in its recording."""
        return Corpus.gather(
            examples, lambda row: {"canvas": row["frames"], "frame": row["frame"], "time": row["time"]}
        )

    def check(
        self, config: GestureConfig, corpus: Corpus, rows: Rows, start: Model[GestureConfig] | None
    ) -> None:
        """Refuses a class with no frames, and a start that has other classes."""
        classes = classes_of(config.labelling, corpus, rows)
        if start and start.facts["classes"] != classes:
            theirs = ", ".join(start.facts["classes"])
            raise InputError(
                f"The --init model has classes {theirs}, not {', '.join(classes)}. Leave it out."
            )

    def pretrain(self, config: GestureConfig, corpus: Corpus, rows: Rows, trainer: Trainer) -> ModelArrays:
        """Trains the stack, and puts a random class layer on it."""
        classes = classes_of(config.labelling, corpus, rows)
        scalings, stack = dbn.pretrain(config, trainer, _examples(corpus, classes), rows)
        top_width = config.pretraining.widths[-1]
        head = rbm.init_params(trainer.key("head"), top_width, len(classes), config.pretraining.init_scale)
        params = {
            "encoder": DBN.params_from(stack.layers),
            "head": {"kernel": head["weights"], "bias": head["hidden_bias"]},
        }
        return scalings | {"params": params}

    def finetune(
        self, config: GestureConfig, corpus: Corpus, rows: Rows, trainer: Trainer, arrays: ModelArrays
    ) -> Model[GestureConfig]:
        """Trains the class layer alone, then the whole network, and fits the hidden Markov model."""
        classes = classes_of(config.labelling, corpus, rows)
        examples = _examples(corpus, classes)
        scalings = dbn.scalings_in(arrays)
        loss = _Loss(dbn.Features.of(config), config.label_smoothing)
        params = arrays["params"]

        step = GradientStep(loss, Optimizer.of(config.head))
        stage = Stage("head", step, config.head, "head.rate", many_steps=True)
        params = params | trainer.fit(stage, {"head": params["head"]}, examples, (scalings, params), rows)

        step = GradientStep(loss, Optimizer.of(config.finetune))
        stage = Stage("finetune", step, config.finetune, many_steps=True)
        arrays = scalings | {"params": trainer.fit(stage, params, examples, (scalings, {}), rows)}

        if config.sequence:
            arrays[HMM_ARRAYS] = fit_hmm(
                corpus.recordings[rows],
                corpus.arrays["frame"][rows],
                corpus.arrays["time"][rows],
                corpus.class_numbers(classes)[rows],
                classes.index(NONE) if NONE in classes else None,
            )
        return Model(config, arrays, {"input": "fan", "classes": classes, **corpus.provenance(rows)})

    def fit_baselines(self, model: Model[GestureConfig], corpus: Corpus, rows: Rows) -> dict[str, np.ndarray]:
        """Fits the majority class, and principal components for an SVM."""
        return baselines.fit(corpus.arrays["canvas"], corpus.class_numbers(model.facts["classes"]), rows)

    def evaluate(self, model: Model[GestureConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
        """Scores by accuracy, and draws confusion matrices and the first layer's filters."""
        return evaluate(model, corpus, out)


def classes_of(labelling: Labelling, corpus: Corpus, rows: Rows) -> list[str]:
    """Returns the labels of these rows in order, with "none" last.

    Raises:
        InputError: If a class that was asked for has no frames, or there is only one.
    """
    classes = sorted(set(corpus.labels[rows].tolist()), key=lambda name: (name == NONE, name))
    absent = [name for name in labelling.classes if unicodedata.normalize("NFC", name) not in classes]
    if absent or len(classes) < 2:
        fault = f"Class '{absent[0]}' has no training frames" if absent else "There is only one class"
        found = ", ".join(f"{label} ({count})" for label, count in corpus.facts["labels"].items())
        raise InputError(f"{fault}. Choose --classes from the labels: {found}.")
    return classes


def _describe_labels(examples: Examples, labelling: Labelling) -> None:
    facts = examples.facts
    print("Frames by class:", ", ".join(f"{name} {count}" for name, count in sorted(facts["frames"].items())))
    if labelling.frames == "peak" and facts["from_intervals"]:
        print(f"{facts['from_intervals']} peak(s) are the middles of intervals, and were not marked by hand.")
    for note, name in facts["notes"].items():
        tell(f"{name}, and any like it: {note}.")
    if facts["missed"]:
        tell(f"{facts['missed']} label(s) lie more than a frame period from any frame, and have none.")


def _examples(corpus: Corpus, classes: Sequence[str]) -> dict[str, np.ndarray]:
    one_hot = np.float32(corpus.labels[:, None] == np.array(classes))
    return {"canvas": corpus.arrays["canvas"], "label": one_hot}


@dataclasses.dataclass(frozen=True)
class _Loss:
    """The cross-entropy. Layers that are not among `params` are taken from what is frozen."""

    features: dbn.Features
    smoothing: float

    def __call__(
        self, params: dict[str, Any], batch: Batch, frozen: tuple[dbn.Scalings, dict]
    ) -> Float[Array, " example"]:
        scalings, fixed = frozen
        image, _ = self.features(batch, scalings)
        targets = optax.smooth_labels(batch.examples["label"], self.smoothing)
        return optax.softmax_cross_entropy(Classifier.logits(fixed | params, image), targets)
