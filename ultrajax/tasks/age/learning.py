"""The age task: its examples, its training and its scores."""

import dataclasses
import math
from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ultrajax.configs import AgeConfig
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording_formats.ult import Probe
from ultrajax.io.tables.writing import write_records
from ultrajax.models import AgeCNN
from ultrajax.plots import age as plots
from ultrajax.tasks import pixels
from ultrajax.tasks.age.predict import estimator, feature_maps, on_scanlines
from ultrajax.tasks.age.scores import scores
from ultrajax.tasks.report import Report
from ultrajax.tasks.splits import Corpus, Examples
from ultrajax.training import augment
from ultrajax.training.devices import Devices
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import Batch, GradientStep

_STOPPING_SHARE = 0.2  # Of the training children.


def gather(config: AgeConfig, examples: Examples) -> Corpus:
    corpus = Corpus.gather(
        examples, lambda row: {name: row[name] for name in ("scanlines", "geometry", "age")}
    )
    return dataclasses.replace(corpus, by_frame=config.split == "frame")


def check(config: AgeConfig, corpus: Corpus, rows: np.ndarray) -> None:
    fitted, _ = _divide(config, corpus, rows)
    if len(set(corpus.speakers[fitted])) < 2 or not np.ptp(corpus.arrays["age"][fitted]):
        raise InputError(
            "Too few children of different ages are left to train on. Add more, or give --holdout=0."
        )


def _divide(config: AgeConfig, corpus: Corpus, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit, and those to watch after each epoch: test rows only if that chooses nothing."""
    test = corpus.split(config.holdout, config.seed).test
    if not (config.patience and len(test)):
        return rows, test
    if {"validation", "test"} <= set(corpus.splits):
        return rows, np.flatnonzero(corpus.splits == "validation")
    children = np.random.default_rng(config.seed).permutation(np.unique(corpus.speakers[rows]))
    held = np.isin(corpus.speakers[rows], children[: math.ceil(_STOPPING_SHARE * len(children))])
    return rows[~held], rows[held]


def pretrain(config: AgeConfig, corpus: Corpus, rows: np.ndarray, trainer: Trainer) -> dict[str, Any]:
    """The network starts from random weights."""
    ages = corpus.arrays["age"][rows, None] if config.z_score else np.zeros((1, 1), np.float32)
    variables = _init(trainer.key("age"), jnp.zeros((1, *config.canvas)))
    return {"params": variables["params"], "age": pixels.fit_scaling(ages)}


_init = jax.jit(AgeCNN().init)


def finetune(
    config: AgeConfig, corpus: Corpus, rows: np.ndarray, trainer: Trainer, arrays: dict[str, Any]
) -> Model:
    (fitted, watched), ages = _divide(config, corpus, rows), corpus.arrays["age"]

    def model_with(params: dict[str, Any], **facts: Any) -> Model:
        return Model(config, {"params": params, "age": arrays["age"]}, facts)

    def validate(params: dict[str, Any]) -> float:
        return float(
            np.mean((predict(model_with(params), corpus, watched, trainer.devices) - ages[watched]) ** 2)
        )

    stage = Stage("finetune", training_step(config), config.finetune)
    if len(watched):
        stage = dataclasses.replace(stage, validate=validate, patience=config.patience)
    params = trainer.fit(stage, arrays["params"], corpus.arrays, arrays["age"], fitted)
    age_range = [round(float(age), 2) for age in (ages[fitted].min(), ages[fitted].max())]
    seen = np.union1d(fitted, watched) if stage.patience else fitted
    return model_with(params, input="scanlines", age_range=age_range, **corpus.provenance(seen))


def training_step(config: AgeConfig) -> GradientStep:
    most = math.radians(config.rotation), math.radians(config.probe_rotation), config.noise
    return GradientStep(_Loss(*(config.augment * amount for amount in most)), Optimizer.of(config.finetune))


@dataclasses.dataclass(frozen=True)
class _Loss:
    """The squared error, in years."""

    rotation: float
    probe_rotation: float
    noise: float

    def __call__(
        self, params: dict[str, Any], batch: Batch, scaling: pixels.Scaling
    ) -> Float[Array, " example"]:
        examples = batch.keys, batch.examples["scanlines"] / 255, batch.examples["geometry"][:, 1]
        outputs: Any = AgeCNN().apply({"params": params}, *jax.vmap(self._augment)(*examples))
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


def fit_baselines(model: Model, corpus: Corpus, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {"mean": corpus.arrays["age"][rows].mean(keepdims=True)}


def predict(
    model: Model, corpus: Corpus, rows: np.ndarray, devices: Devices = ()
) -> Float[np.ndarray, " row"]:
    estimate, scanlines = estimator(model, devices), corpus.arrays["scanlines"]
    return np.concatenate([batch.years for batch in estimate.batches(scanlines[row] for row in rows)])


def evaluate(model: Model, corpus: Corpus, out: OutputFolder | None) -> Report:
    rows, split = corpus.scored_by(model)
    estimates, mean_age = predict(model, corpus, rows), float(model.arrays["baselines"]["mean"][0])
    table = scores(corpus.arrays["age"][rows], estimates, mean_age, corpus.speakers[rows])
    if out is None:
        return Report(split, table)
    sessions = _by_session(corpus, rows, estimates)
    with out.write("children.csv") as path:
        write_records(path, sessions)
    with out.write("ages.png") as path:
        plots.age_estimates(sessions, mean_age).savefig(path)
    with out.write("feature_maps.png") as path:
        plots.feature_maps(**look_inside(model, corpus, rows[len(rows) // 2])).savefig(path)
    return Report(split, table, ["ages.png", "feature_maps.png"])


def _by_session(corpus: Corpus, rows: Int[np.ndarray, " row"], estimates: np.ndarray) -> list[dict[str, Any]]:
    sessions = [corpus.sources[name].session for name in corpus.recordings[rows]]
    visits, visit_of = np.unique(np.c_[corpus.speakers[rows], sessions], axis=0, return_inverse=True)
    records = []
    for index, (speaker, session) in enumerate(visits.tolist()):
        own, age = estimates[visit_of == index], corpus.arrays["age"][rows[visit_of == index]].mean()
        years = {"true_age": age, "age_years": own.mean(), "age_sd": own.std(), "gap_years": own.mean() - age}
        about = {"speaker": speaker, "session": session, "frames": len(own)}
        records.append(about | {name: round(float(value), 3) for name, value in years.items()})
    return records


def look_inside(model: Model, corpus: Corpus, row: int, devices: Devices = ()) -> dict[str, np.ndarray]:
    """One frame, its feature maps and its heat map, each drawn as a fan."""
    scanlines, canvas = corpus.arrays["scanlines"][row], cast(AgeConfig, model.config).canvas
    probe = Probe(*canvas, *corpus.arrays["geometry"][row].tolist())
    heat = on_scanlines(estimator(model, devices)([scanlines]).heat[0], canvas)
    maps = [
        [probe.draw_scaled(each) for each in layer]
        for layer in feature_maps(model.arrays["params"], scanlines)
    ]
    return {"frame": probe.draw(scanlines), "maps": np.array(maps), "heat": probe.draw_scaled(heat)}
