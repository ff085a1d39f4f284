"""Trains Berry & Fasel's tracer: a translated stack, unrolled and fine-tuned."""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ultrajax.configs import TDBNContours
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.recording import spread
from ultrajax.models import Autoencoder
from ultrajax.tasks import dense, pixels
from ultrajax.tasks.contours import drawn
from ultrajax.tasks.contours.predict import run_autoencoder
from ultrajax.training.batches import Arrays, collect
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import Batch, GradientStep

first_filters = dense.first_filters


def pretrain(config: TDBNContours, trainer: Trainer, data: Arrays, rows: np.ndarray) -> dict[str, Any]:
    """The model's arrays before fine-tuning. `rows` have whole contours."""
    sample = rows[spread(len(rows), pixels.SAMPLE_SIZE)]
    arrays: dict[str, Any] = {"drawing": drawn.fit(_tongues(data)[sample])} if config.label == "drawn" else {}
    scalings, stack = dense.pretrain(config, trainer, _examples(data, rows, arrays), rows)
    params = Autoencoder.params_from(stack.layers, [stack.label_decoder, *stack.layers[1:]])
    return arrays | scalings | {"params": params}


def finetune(
    config: TDBNContours, trainer: Trainer, data: Arrays, rows: np.ndarray, arrays: dict[str, Any]
) -> dict[str, Any]:
    step = GradientStep(_Loss(dense.Features.of(config)), Optimizer.of(config.finetune))
    examples, scalings = _examples(data, rows, arrays), {name: arrays[name] for name in ("image", "label")}
    params = trainer.fit(
        Stage("finetune", step, config.finetune, many_steps=True), arrays["params"], examples, scalings, rows
    )
    return arrays | {"params": params}


def _tongues(data: Arrays) -> np.ndarray:
    return data["points"][:, : len(TONGUE_PARTS)]


def _examples(data: Arrays, rows: np.ndarray, arrays: dict[str, Any]) -> Arrays:
    if "drawing" not in arrays:
        return {"canvas": data["canvas"], "points": _tongues(data)}
    drawing, used = arrays["drawing"], set(rows)
    blank = np.zeros(len(drawing["kept"]), np.float32)
    labels = (
        {"label": drawn.draw(drawing, t) if row in used else blank} for row, t in enumerate(_tongues(data))
    )
    return {"canvas": data["canvas"], **collect(labels, len(data["canvas"]))}


@dataclasses.dataclass(frozen=True)
class _Loss:
    """The mean distance for points, and half the summed squared error for a drawn label."""

    features: dense.Features

    def __call__(
        self, params: dict[str, Any], batch: Batch, scalings: dense.Scalings
    ) -> Float[Array, " example"]:
        image, label = self.features(batch, scalings)
        error = run_autoencoder(params, image) - label
        if "label" in batch.examples:
            return 0.5 * jnp.square(error).sum(1)
        offsets = (error * scalings["label"]["deviation"]).reshape(len(error), -1, 2)
        return jnp.sqrt(jnp.square(offsets).sum(-1) + 0.01).mean(1)
