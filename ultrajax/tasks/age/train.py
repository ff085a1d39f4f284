"""The age task: Xu, Csapó & Feng's convolutional regressor."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.configs import AgeConfig
from ultrajax.datasets.aged_scanlines import AgedScanlines
from ultrajax.datasets.cache import Examples
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.messages import tell
from ultrajax.models import AgeCNN
from ultrajax.tasks import familiarity, pixels
from ultrajax.tasks.age.configs import CONFIGS
from ultrajax.tasks.age.evaluate import evaluate, predict_years
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Data, ModelArrays, Rows, Task
from ultrajax.training import augment
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import Batch, GradientStep

_STOPPING_SHARE = 0.2  # Of the training children.

_init = jax.jit(AgeCNN().init)


class AgeTask(Task[AgeConfig]):
    """Estimates a child's age from a frame of raw scanlines."""

    config_type = AgeConfig
    configs = CONFIGS
    architecture = ("canvas", "z_score")
    splits_cpu = True

    def examples(self, config: AgeConfig, data: Data) -> Examples:
        """Reads `.ult` files beside a table of ages."""
        examples = data.load(
            config.dataset,
            {"ultrasuite": AgedScanlines},
            sampling=config.sampling,
            canvas=config.canvas,
            orient=config.orient,
        )
        if shared := examples.facts.get("shared_ids"):
            tell(
                f"{len(shared)} ID(s), such as {shared[0]}, are in two corpora, "
                "and count as different children."
            )
        return examples

    def gather(self, config: AgeConfig, examples: Examples) -> Corpus:
        """Takes each frame's scanlines, their geometry and the age."""
        corpus = Corpus.gather(
            examples, lambda row: {name: row[name] for name in ("scanlines", "geometry", "age")}
        )
        return dataclasses.replace(corpus, by_frame=config.split == "frame")

    def check(self, config: AgeConfig, corpus: Corpus, rows: Rows, start: Model[AgeConfig] | None) -> None:
        """Refuses data in which age does not vary between children."""
        fitted, _ = _divide(config, corpus, rows)
        if len(set(corpus.speakers[fitted])) < 2 or not np.ptp(corpus.arrays["age"][fitted]):
            raise InputError(
                "Too few children of different ages are left to train on. Add more, or give --holdout=0."
            )

    def pretrain(self, config: AgeConfig, corpus: Corpus, rows: Rows, trainer: Trainer) -> ModelArrays:
        """Returns random weights, and the scaling of the network's output to years."""
        ages = corpus.arrays["age"][rows, None] if config.z_score else np.zeros((1, 1), np.float32)
        variables = _init(trainer.key("age"), jnp.zeros((1, *config.canvas)))
        return {"params": variables["params"], "age": pixels.fit_scaling(ages)}

    def finetune(
        self, config: AgeConfig, corpus: Corpus, rows: Rows, trainer: Trainer, arrays: ModelArrays
    ) -> Model[AgeConfig]:
        """Trains the whole network, and with `patience` keeps its best epoch."""
        fitted, watched = _divide(config, corpus, rows)
        ages = corpus.arrays["age"]
        scaling = arrays["age"]

        def validate(params: dict[str, Any]) -> float:
            model = Model(config, {"params": params, "age": scaling}, {})
            errors = predict_years(model, corpus, watched, trainer.devices) - ages[watched]
            return float(np.mean(errors**2))

        stage = Stage("finetune", training_step(config), config.finetune)
        if len(watched):
            stage = dataclasses.replace(stage, validate=validate, patience=config.patience)
        params = trainer.fit(stage, arrays["params"], corpus.arrays, scaling, fitted)
        seen = np.union1d(fitted, watched) if stage.patience else fitted
        facts = {
            "input": "scanlines",
            "age_range": [round(float(ages[fitted].min()), 2), round(float(ages[fitted].max()), 2)],
            **corpus.provenance(seen),
        }
        known = familiarity.fit(corpus.arrays["scanlines"], corpus, fitted)
        return Model(config, {"params": params, "age": scaling, familiarity.ARRAYS: known}, facts)

    def fit_baselines(self, model: Model[AgeConfig], corpus: Corpus, rows: Rows) -> dict[str, np.ndarray]:
        """Takes the mean age."""
        return {"mean": corpus.arrays["age"][rows].mean(keepdims=True)}

    def evaluate(self, model: Model[AgeConfig], corpus: Corpus, out: OutputFolder | None) -> Report:
        """Scores per frame and per child, and draws the estimates and the feature maps."""
        return evaluate(model, corpus, out)


def training_step(config: AgeConfig) -> GradientStep:
    """Returns the update of the network, with the config's augmentation and optimizer."""
    loss = _Loss(
        rotation=config.augment * math.radians(config.rotation),
        probe_rotation=config.augment * math.radians(config.probe_rotation),
        noise=config.augment * config.noise,
    )
    return GradientStep(loss, Optimizer.of(config.finetune))


def _divide(config: AgeConfig, corpus: Corpus, rows: Rows) -> tuple[Rows, Rows]:
    """Returns the rows to fit, and those to watch each epoch: test rows only if that chooses nothing."""
    test = corpus.split(config.holdout, config.seed).test
    if not (config.patience and len(test)):
        return rows, test
    if {"validation", "test"} <= set(corpus.splits):
        return rows, np.flatnonzero(corpus.splits == "validation")
    children = np.random.default_rng(config.seed).permutation(np.unique(corpus.speakers[rows]))
    is_held = np.isin(corpus.speakers[rows], children[: math.ceil(_STOPPING_SHARE * len(children))])
    return rows[~is_held], rows[is_held]


@dataclasses.dataclass(frozen=True)
class _Loss:
    """The squared error, in years."""

    rotation: float
    probe_rotation: float
    noise: float

    def __call__(
        self, params: dict[str, Any], batch: Batch, scaling: pixels.Scaling
    ) -> Float[Array, " example"]:
        frames = batch.examples["scanlines"] / 255
        angles = batch.examples["geometry"][:, 1]  # Between neighbouring scanlines.
        frames, dropout_keys = jax.vmap(self._augment)(batch.keys, frames, angles)
        outputs: Any = AgeCNN().apply({"params": params}, frames, dropout_keys)
        return jnp.square(pixels.unscale(scaling, outputs) - batch.examples["age"])

    def _augment(self, key: PRNGKeyArray, frame: Array, angle: Array) -> tuple[Array, PRNGKeyArray]:
        rotation_key, probe_key, noise_key, dropout_key = jax.random.split(key, 4)
        if self.rotation:
            frame = augment.rotate(rotation_key, frame, self.rotation)
        if self.probe_rotation:
            frame = augment.turn_probe(probe_key, frame, self.probe_rotation / angle)
        if self.noise:
            frame = augment.add_noise(noise_key, frame, self.noise)
        return frame, dropout_key
