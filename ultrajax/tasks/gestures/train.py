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
from ultrajax.configs import GestureConfig, Labelling, to_json
from ultrajax.datasets.cache import Examples
from ultrajax.datasets.labelled_recordings import LabelledRecordings
from ultrajax.datasets.ultrasuite import Ultrasuite
from ultrajax.datasets.unlabelled_recordings import UnlabelledStacks
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.messages import tell
from ultrajax.models import DBN, Classifier
from ultrajax.tasks import dbn, familiarity, pixels
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.gestures import baselines, registration
from ultrajax.tasks.gestures.calibration import USUAL_PENALTY, calibrate
from ultrajax.tasks.gestures.configs import CONFIGS
from ultrajax.tasks.gestures.evaluate import evaluate
from ultrajax.tasks.gestures.predict import HMM_ARRAYS
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Data, ModelArrays, Rows, Task
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model, shipped_tracer
from ultrajax.training.steps import Batch, GradientStep


class GestureTask(Task[GestureConfig]):
    """Says which gesture each frame shows, if any."""

    config_type = GestureConfig
    configs = CONFIGS
    architecture = (*dbn.ARCHITECTURE, "context_ms", "landmarks")

    def examples(self, config: GestureConfig, data: Data) -> Examples:
        """Reads recordings beside TextGrids, and says how many frames each class has."""
        builders = {"labelled_recordings": LabelledRecordings, "ultrasuite": Ultrasuite}
        examples = data.load(config.dataset, builders, labelling=config.labelling, **_input_options(config))
        _describe_labels(examples, config.labelling)
        return examples

    def unlabelled(self, config: GestureConfig, data: Data) -> Examples:
        """Reads frames of any recordings, for the RBM stack."""
        options = _input_options(config)
        return UnlabelledStacks(
            data.folder, data.cache, data.table, frames=dbn.UNLABELLED_FRAMES, **options
        ).load()

    def gather(self, config: GestureConfig, examples: Examples) -> Corpus:
        """Takes each frame's stack of canvases and of landmarks, with its place in its recording."""

        def arrays(row: dict[str, Any]) -> dict[str, np.ndarray]:
            return dbn.inputs_in(row) | {"canvas": row["frames"], "frame": row["frame"], "time": row["time"]}

        return Corpus.gather(examples, arrays)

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
        fitted, _ = _divide(config, corpus, rows)
        scalings, stack = dbn.pretrain(config, trainer, _examples(corpus, classes), fitted, corpus.unlabelled)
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
        """Trains the class layer alone, and then the whole network.

        The model learns from all the rows. A twin that is not shown some of them is calibrated in its stead.
        """
        classes = classes_of(config.labelling, corpus, rows)
        examples = _examples(corpus, classes)
        scalings = dbn.scalings_in(arrays)
        features = dbn.Features.of(config)
        loss = _Loss(config.label_smoothing)
        fitted, spared = _divide(config, corpus, rows)
        start = arrays["params"]

        step = GradientStep(loss, Optimizer.of(config.head))
        stage = Stage("head", step, config.head, "head.rate", many_steps=True, prepare=features)
        start = start | trainer.fit(stage, {"head": start["head"]}, examples, (scalings, start), fitted)

        def trained(name: str, rows: Rows) -> Model[GestureConfig]:
            step = GradientStep(loss, Optimizer.of(config.finetune))
            stage = Stage(name, step, config.finetune, many_steps=True, prepare=features)
            params = trainer.fit(stage, start, examples, (scalings, {}), rows)
            return _model(config, corpus, rows, classes, scalings | {"params": params})

        model = trained("finetune", rows)
        if len(spared):
            model.facts.update(calibrate(trained("calibration", fitted), corpus, spared))
        elif config.calibration:
            tell("Posteriors are not calibrated, since each recording has the only examples of some class.")
        return model

    def fit_baselines(self, model: Model[GestureConfig], corpus: Corpus, rows: Rows) -> dict[str, np.ndarray]:
        """Fits the majority class, and principal components for an SVM."""
        return baselines.fit(corpus.arrays, corpus.class_numbers(model.facts["classes"]), rows)

    def evaluate(self, model: Model[GestureConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
        """Scores frames and events, and draws confusion matrices and the first layer's filters."""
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


def _input_options(config: GestureConfig) -> dict[str, Any]:
    return {
        "canvas": config.canvas,
        "context_ms": config.context_ms,
        "orient": config.orient,
        "landmarks": bool(config.landmarks),
    }


def _divide(config: GestureConfig, corpus: Corpus, rows: Rows) -> tuple[Rows, Rows]:
    """Returns the rows that every stage learns from, and those that are spared for calibration."""
    is_spared = corpus.spare(rows, config.calibration, config.seed)
    return rows[~is_spared], rows[is_spared]


def _model(
    config: GestureConfig, corpus: Corpus, rows: Rows, classes: list[str], network: ModelArrays
) -> Model[GestureConfig]:
    """Adds to a network that learned from these rows all else that prediction needs."""
    hmm = fit_hmm(
        corpus.recordings[rows],
        corpus.arrays["frame"][rows],
        corpus.arrays["time"][rows],
        corpus.class_numbers(classes)[rows],
        classes.index(NONE) if NONE in classes else None,
    )
    measure = registration.best_likeness if config.register else familiarity.likeness
    known = familiarity.fit(pixels.middle(corpus.arrays["canvas"]), corpus, rows, measure)
    arrays = network | {HMM_ARRAYS: hmm, familiarity.ARRAYS: known}
    facts = {"input": "fan", "classes": classes, **corpus.provenance(rows)}
    if config.none_penalty is None:
        facts["none_penalty"] = USUAL_PENALTY
    if config.landmarks:  # A copy, so that a later release's tracer cannot change this model's answers.
        arrays["tracer"] = {"params": shipped_tracer().arrays["params"]}
        facts["tracer"] = to_json(shipped_tracer().config)
    return Model(config, arrays, facts)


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
    return dbn.inputs_in(corpus.arrays) | {"label": one_hot}


@dataclasses.dataclass(frozen=True)
class _Loss:
    """The cross-entropy. Layers that are not among `params` are taken from what is frozen."""

    smoothing: float

    def __call__(
        self, params: dict[str, Any], batch: Batch, frozen: tuple[dbn.Scalings, dict]
    ) -> Float[Array, " example"]:
        scalings, fixed = frozen
        image, _ = dbn.scaled(batch, scalings)
        targets = optax.smooth_labels(batch.examples["label"], self.smoothing)
        return optax.softmax_cross_entropy(Classifier.logits(fixed | params, image), targets)
