"""Trains the U-Net tracer."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.configs import TracerConfig
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.models.tracer import STRIDE, Landmarks, Tracer
from ultrajax.scan.tongue import inset_ends
from ultrajax.training import augment
from ultrajax.training.batches import Arrays
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import Batch, GradientStep

# A contour's ends decide its length, and the three landmarks off the tongue matter least.
_LANDMARK_WEIGHTS = np.float32([1.5, *[1] * 9, 1.5, 0.3, 0.3, 0.3])
_HEAT_WIDTH = 2.5  # Canvas pixels.
_EMPTY_SHARE, _MIRRORED_SHARE = 0.03, 0.06  # Of examples: these teach the two flags, and no landmark.


def pretrain(config: TracerConfig, trainer: Trainer, data: Arrays, rows: np.ndarray) -> dict[str, Any]:
    """The tracer starts from random weights."""
    return dict(
        jax.jit(Tracer(widths=config.widths).init)(trainer.key("tracer"), jnp.zeros((1, *config.canvas)))
    )


def finetune(
    config: TracerConfig, trainer: Trainer, data: Arrays, rows: np.ndarray, arrays: dict[str, Any]
) -> dict[str, Any]:
    step = GradientStep(_Loss(config.widths, config.augment), Optimizer.of(config.finetune))
    examples = {name: data[name] for name in ("canvas", "points")}
    stage = Stage("finetune", step, config.finetune)
    if config.retain:
        outward = config.end_inset / (config.end_inset - 1)
        examples["points"] = np.asarray(inset_ends(jnp.asarray(data["points"]), outward))
    params = trainer.fit(stage, arrays["params"], examples, rows=rows)
    return {"params": optax.incremental_update(arrays["params"], params, config.retain)}


@dataclasses.dataclass(frozen=True)
class _Loss:
    widths: tuple[int, ...]
    strength: float

    def __call__(self, params: dict[str, Any], batch: Batch, frozen: None) -> Float[Array, " example"]:
        examples = batch.keys, batch.examples["canvas"] / 255, batch.examples["points"]
        frames, points, is_empty, is_mirrored = jax.vmap(self._augment)(*examples)
        out: Any = Tracer(widths=self.widths).apply({"params": params}, frames)
        cross_entropy = optax.sigmoid_binary_cross_entropy
        flags = cross_entropy(out.tongue_logit, ~is_empty) + ~is_empty * cross_entropy(
            out.mirror_logit, is_mirrored
        )
        return ~(is_empty | is_mirrored) * _landmark_loss(out, points) + flags

    def _augment(self, key: PRNGKeyArray, frame: Array, points: Array) -> tuple[Array, Array, Array, Array]:
        kind_key, empty_key, warp_key, light_key = jax.random.split(key, 4)
        kind = jax.random.uniform(kind_key)
        is_empty, is_mirrored = kind < _EMPTY_SHARE, kind > 1 - _MIRRORED_SHARE
        frame = jnp.where(is_empty, augment.remove_tongue(empty_key, frame), frame)
        frame, points = augment.warp(warp_key, frame, points, self.strength * (1 - 0.7 * is_empty))
        frame = augment.relight(light_key, frame, self.strength)
        return jnp.where(is_mirrored, frame[:, ::-1], frame), points, is_empty, is_mirrored


def _landmark_loss(out: Landmarks, points: Float[Array, "example landmark 2"]) -> Float[Array, " example"]:
    seen, points = jnp.isfinite(points[..., 0]), jnp.nan_to_num(points)
    heat = jax.nn.softmax(-jnp.square(points[..., None] - out.cells.T).sum(2) / (2 * _HEAT_WIDTH**2))
    error = out.points - points
    each = -(heat * out.log_heat).sum(-1) + 0.25 * jnp.sqrt(jnp.square(error).sum(-1) + 0.01)

    # People agree on where the surface is far better than on where along it a landmark is.
    tongue = slice(len(TONGUE_PARTS))
    along = jnp.asarray(jnp.gradient(points[:, tongue], axis=1))
    along /= jnp.linalg.norm(along, axis=-1, keepdims=True) + 1e-6
    across = jnp.abs(error[:, tongue, 0] * along[..., 1] - error[:, tongue, 1] * along[..., 0])
    return (seen * _LANDMARK_WEIGHTS * each).mean(1) + 0.5 * seen[:, tongue].all(1) * across.mean(1)


def first_filters(config: TracerConfig, params: dict[str, Any]) -> Float[np.ndarray, "filter height width"]:
    blocks = params["stem"]["kernel"].reshape(2, 2, STRIDE, STRIDE, -1)
    return blocks.transpose(4, 0, 2, 1, 3).reshape(-1, 2 * STRIDE, 2 * STRIDE)
