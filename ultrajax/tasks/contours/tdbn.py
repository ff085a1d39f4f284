"""Trains Berry & Fasel's tracer: a translated stack, unrolled and fine-tuned."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.configs import TDBNContours
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.recording import spread
from ultrajax.models import Autoencoder
from ultrajax.tasks import pixels
from ultrajax.tasks.contours import drawn
from ultrajax.tasks.contours.locate import run_autoencoder
from ultrajax.training import augment, translation
from ultrajax.training.batches import Arrays, collect
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.steps import Batch, GradientStep, Optimizer


def pretrain(config: TDBNContours, trainer: Trainer, data: Arrays, rows: np.ndarray) -> dict[str, Any]:
    """The model's arrays before fine-tuning. `rows` have whole contours."""
    sample = rows[spread(len(rows), pixels.SAMPLE_SIZE)]
    arrays: dict[str, Any] = {"drawing": drawn.fit(_tongues(data)[sample])} if config.label == "drawn" else {}
    examples, features = _examples(data, rows, arrays), _Features.of(config)
    keys = jax.random.split(trainer.key("scaling"), len(sample))
    images, labels = jax.jit(features.unscaled)(
        keys, {name: array[sample] for name, array in examples.items()}
    )
    arrays["image"] = pixels.fit_scaling(np.asarray(images), floor=0.5 * config.standardise_frames)
    arrays["label"] = pixels.fit_scaling(np.asarray(labels))
    sizes = images.shape[1], labels.shape[1]
    stack = translation.pretrain(trainer, config.pretraining, features, sizes, examples, arrays, rows)
    return arrays | {
        "params": Autoencoder.params_from(stack.layers, [stack.label_decoder, *stack.layers[1:]])
    }


def finetune(
    config: TDBNContours, trainer: Trainer, data: Arrays, rows: np.ndarray, arrays: dict[str, Any]
) -> dict[str, Any]:
    stage = Stage(
        "finetune", GradientStep(_Features.of(config).loss, Optimizer.of(config.finetune)), config.finetune
    )
    scalings = {name: arrays[name] for name in ("image", "label")}
    return arrays | {
        "params": trainer.fit(stage, arrays["params"], _examples(data, rows, arrays), scalings, rows)
    }


def _tongues(data: Arrays) -> np.ndarray:
    return data["points"][:, : len(TONGUE_PARTS)]


def _examples(data: Arrays, rows: np.ndarray, arrays: dict[str, Any]) -> Arrays:
    if "drawing" not in arrays:
        return {"canvas": data["canvas"], "points": _tongues(data)}
    blank, used = np.zeros(len(arrays["drawing"]["kept"]), np.float32), set(rows)
    drawings = (
        drawn.draw(arrays["drawing"], t) if row in used else blank for row, t in enumerate(_tongues(data))
    )
    return {
        "canvas": data["canvas"],
        **collect(({"drawn": units} for units in drawings), len(data["canvas"])),
    }


@dataclasses.dataclass(frozen=True)
class _Features:
    pool: int
    standardise: bool
    strength: float

    @classmethod
    def of(cls, config: TDBNContours) -> "_Features":
        return cls(config.pool, config.standardise_frames, config.augment)

    def __call__(self, batch: Batch, scalings: dict[str, pixels.Scaling]) -> tuple[Array, Array]:
        image, label = self.unscaled(batch.keys, batch.examples)
        return pixels.scale(scalings["image"], image), pixels.scale(scalings["label"], label)

    def unscaled(self, keys: PRNGKeyArray, examples: dict[str, Array]) -> tuple[Array, Array]:
        frames, label = examples["canvas"] / 255, examples.get("drawn", examples.get("points"))
        if self.strength:
            frames, label = jax.vmap(self._augment)(keys, frames, label)
        return pixels.flatten(frames, self.pool, self.standardise), jnp.reshape(label, (len(frames), -1))

    def _augment(self, key: PRNGKeyArray, frame: Array, points: Array) -> tuple[Array, Array]:
        warp_key, light_key = jax.random.split(key)
        frame, points = augment.warp(warp_key, frame, points, self.strength)
        return augment.relight(light_key, frame, self.strength), points

    def loss(self, params: dict[str, Any], batch: Batch, scalings: dict[str, pixels.Scaling]) -> Array:
        image, label = self(batch, scalings)
        error = run_autoencoder(params, image) - label
        if "drawn" in batch.examples:
            return 0.5 * jnp.square(error).sum(1)
        offsets = (error * scalings["label"]["deviation"]).reshape(len(error), -1, 2)
        return jnp.sqrt(jnp.square(offsets).sum(-1) + 0.01).mean(1)


def first_filters(config: TDBNContours, params: dict[str, Any]) -> Float[np.ndarray, "filter height width"]:
    return params["encoder"]["rbm_0"]["weights"].T.reshape(
        -1, *(side // config.pool for side in config.canvas)
    )
