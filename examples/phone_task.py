"""A new task: a small convolutional network that says which phone a frame shows."""

import dataclasses
from typing import Any

import flax.linen as nn
import numpy as np
import optax

from ultrajax import training
from ultrajax.configs import Config, Labelling
from ultrajax.datasets.cache import Examples
from ultrajax.datasets.labelled_recordings import LabelledRecordings
from ultrajax.io.output.folder import OutputFolder
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Data, ModelArrays, Rows, Task
from ultrajax.training.saved_model import Model


@dataclasses.dataclass(frozen=True, kw_only=True)
class PhoneConfig(Config):
    """`--set` can change any field, and a model keeps them all."""

    dataset: str = "labelled_recordings"
    labelling: Labelling = dataclasses.field(default_factory=Labelling)
    width: int = 16


CONFIGS = {"cnn_phones": PhoneConfig(canvas=(24, 40), finetune=training.Schedule(20, 0.003, batch_size=32))}


class PhoneNet(nn.Module):
    """Takes canvases `[frame, height, width]` of bytes to logits `[frame, class]`."""

    width: int
    classes: int

    @nn.compact
    def __call__(self, canvases: Any) -> Any:
        maps = canvases[..., None] / 64 - 1
        for _ in range(2):
            maps = nn.relu(nn.Conv(self.width, (3, 3), strides=2)(maps))
        return nn.Dense(self.classes)(maps.reshape(len(maps), -1))


class PhoneTask(Task[PhoneConfig]):
    """Classifies frames by the TextGrids beside their recordings."""

    config_type = PhoneConfig
    configs = CONFIGS
    architecture = ("canvas", "width")

    def examples(self, config: PhoneConfig, data: Data) -> Examples:
        options = {"labelling": config.labelling, "canvas": config.canvas, "context_ms": (0,), "orient": True}
        return data.load(config.dataset, {"labelled_recordings": LabelledRecordings}, **options)

    def gather(self, config: PhoneConfig, examples: Examples) -> Corpus:
        return Corpus.gather(examples, lambda example: {"canvas": example["frames"][0]})

    def pretrain(
        self, config: PhoneConfig, corpus: Corpus, rows: Rows, trainer: training.Trainer
    ) -> ModelArrays:
        network = PhoneNet(config.width, len(set(corpus.labels[rows])))
        return {"params": network.init(trainer.key("start"), corpus.arrays["canvas"][:1])}

    def finetune(
        self, config: PhoneConfig, corpus: Corpus, rows: Rows, trainer: training.Trainer, arrays: ModelArrays
    ) -> Model[PhoneConfig]:
        classes = sorted(set(corpus.labels[rows].tolist()))
        network = PhoneNet(config.width, len(classes))

        def loss(params: Any, batch: training.Batch, frozen: None) -> Any:
            logits: Any = network.apply(params, batch.examples["canvas"])
            return optax.softmax_cross_entropy_with_integer_labels(logits, batch.examples["label"])

        step = training.GradientStep(loss, training.Optimizer.of(config.finetune))
        stage = training.Stage("finetune", step, config.finetune)
        examples = {"canvas": corpus.arrays["canvas"], "label": corpus.class_numbers(classes)}
        params = trainer.fit(stage, arrays["params"], examples, rows=rows)
        return Model(config, {"params": params}, {"classes": classes, **corpus.provenance(rows)})

    def fit_baselines(self, model: Model[PhoneConfig], corpus: Corpus, rows: Rows) -> dict[str, np.ndarray]:
        return {"counts": np.bincount(corpus.class_numbers(model.facts["classes"])[rows])}

    def evaluate(self, model: Model[PhoneConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
        rows, split = corpus.scored_by(model)
        classes = model.facts["classes"]
        network = PhoneNet(model.config.width, len(classes))
        predict = training.Predictor(PhoneNet.apply, network, model.arrays["params"])
        guesses = {
            "model": predict(corpus.arrays["canvas"][rows]).argmax(1),
            "majority class": model.arrays["baselines"]["counts"].argmax(),
        }
        truth = corpus.class_numbers(classes)[rows]
        return Report(
            split, {method: {"accuracy": np.mean(guess == truth)} for method, guess in guesses.items()}
        )
