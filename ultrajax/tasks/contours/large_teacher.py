"""Trains the teacher that is built on DINOv2. It takes a GPU."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from ultrajax.configs import TracerConfig
from ultrajax.errors import InputError
from ultrajax.models.teacher import Teacher, Transformer, from_dinov2
from ultrajax.tasks.contours.tracer_loss import TracerLoss
from ultrajax.tasks.task import Rows
from ultrajax.training.batches import Arrays
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.steps import GradientStep

_PUBLISHED = "facebook/dinov2-small"
# The transformer's last block learns at this share of the rate, and each earlier one more slowly still.
_RATE_SHARE = 0.1
_LAYER_DECAY = 0.8


def train(config: TracerConfig, trainer: Trainer, examples: Arrays, rows: Rows) -> dict[str, Any]:
    """Returns the params of a `Teacher` that has learned from these labelled rows."""
    schedule = config.distillation.teacher
    start = jax.jit(Teacher().init)(trainer.key("teacher"), jnp.zeros((1, *config.canvas)))["params"]
    start["transformer"] = from_dinov2(_download(), config.canvas)
    loss = TracerLoss(Teacher(), config.augment, config.faults)
    step = GradientStep(loss, _GentleAdam(schedule.weight_decay))
    return trainer.fit(
        Stage("teacher", step, schedule, "distillation.teacher.rate"), start, examples, rows=rows
    )


def _download() -> dict[str, np.ndarray]:
    try:
        import huggingface_hub
        import safetensors.numpy

        return safetensors.numpy.load_file(huggingface_hub.hf_hub_download(_PUBLISHED, "model.safetensors"))
    except ImportError:
        raise InputError("The DINOv2 teacher needs more packages. Install ultrajax[dinov2].") from None


@dataclasses.dataclass(frozen=True)
class _GentleAdam:
    """AdamW that changes the transformer less than the new layers, so that it keeps what it knows."""

    weight_decay: float

    def __call__(self, rate: Any = 0.0, epoch: Any = 0) -> optax.GradientTransformation:
        return optax.chain(
            optax.clip_by_global_norm(1.0),
            optax.adamw(rate, weight_decay=self.weight_decay),
            optax.stateless(lambda updates, _: jax.tree.map_with_path(_slowed, updates)),
        )


def _slowed(path: tuple[Any, ...], update: Array) -> Array:
    part, layer, *_ = (entry.key for entry in path)
    if part != "transformer":
        return update
    shares = np.float32(_RATE_SHARE * _LAYER_DECAY ** np.arange(Transformer.depth)[::-1])
    if layer == "blocks":  # Their weights are stacked on the first axis.
        return (update.T * shares).T
    return update * (shares[-1] if layer == "norm" else shares[0])
