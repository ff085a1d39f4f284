"""Trains the U-Net tracer."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ultrajax.configs import TracerConfig
from ultrajax.datasets.cache import Examples
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.models.tracer import STRIDE, Landmarks, Tracer
from ultrajax.scan.tongue import inset_ends
from ultrajax.tasks.contours.configs import MOST_CORRECTIONS, TRACER_CONFIGS, adapting
from ultrajax.tasks.contours.train import ContourTask, visits
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.task import ModelArrays, Rows
from ultrajax.training import augment
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import Batch, GradientStep

# A contour's ends decide its length, and the three landmarks off the tongue matter least.
_LANDMARK_WEIGHTS = np.float32([1.5, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1.5, 0.3, 0.3, 0.3])
_HEAT_WIDTH = 2.5  # Canvas pixels.
# These shares of the examples teach the two flags, and no landmark.
_EMPTY_SHARE = 0.03
_MIRRORED_SHARE = 0.06


class TracerTask(ContourTask[TracerConfig]):
    """Contours by the U-Net that ships, which also learns from partly labelled frames."""

    config_type = TracerConfig
    configs = TRACER_CONFIGS
    architecture = ("canvas", "widths")

    def adapted(self, config: TracerConfig, start: Model[TracerConfig], examples: Examples) -> TracerConfig:
        """Takes a few frames with no splits of their own as corrections to adapt to."""
        if len(examples.splits) == 1 and len(examples) <= MOST_CORRECTIONS:
            return adapting(start.config, len(examples))
        return config

    def pretrain(self, config: TracerConfig, corpus: Corpus, rows: Rows, trainer: Trainer) -> ModelArrays:
        """Returns random weights."""
        init = jax.jit(Tracer(widths=config.widths).init)
        return dict(init(trainer.key("tracer"), jnp.zeros((1, *config.canvas))))

    def finetune(
        self, config: TracerConfig, corpus: Corpus, rows: Rows, trainer: Trainer, arrays: ModelArrays
    ) -> Model[TracerConfig]:
        """Trains the whole network."""
        points = corpus.arrays["points"]
        if config.retain:  # Corrections are of predicted points, whose ends were moved inward.
            outward = config.end_inset / (config.end_inset - 1)
            points = np.asarray(inset_ends(jnp.asarray(points), outward))
        examples = {"canvas": corpus.arrays["canvas"], "points": points}
        step = GradientStep(_Loss(config.widths, config.augment), Optimizer.of(config.finetune))
        stage = Stage("finetune", step, config.finetune)
        trained = trainer.fit(stage, arrays["params"], examples, rows=visits(config, corpus, rows))
        params = optax.incremental_update(arrays["params"], trained, config.retain)
        return Model(config, {"params": params}, {"input": "fan", **corpus.provenance(rows)})

    def first_filters(self, model: Model[TracerConfig]) -> Float[np.ndarray, "filter height width"]:
        """Returns the stem's kernels, unfolded to pixels."""
        blocks = model.arrays["params"]["stem"]["kernel"].reshape(2, 2, STRIDE, STRIDE, -1)
        return blocks.transpose(4, 0, 2, 1, 3).reshape(-1, 2 * STRIDE, 2 * STRIDE)


class _Augmented(NamedTuple):
    frame: Float[Array, "... height width"]
    points: Float[Array, "... landmark 2"]
    is_empty: Bool[Array, "..."]
    is_mirrored: Bool[Array, "..."]


@dataclasses.dataclass(frozen=True)
class _Loss:
    widths: tuple[int, ...]
    strength: float

    def __call__(self, params: dict[str, Any], batch: Batch, frozen: None) -> Float[Array, " example"]:
        shown = jax.vmap(self._augment)(batch.keys, batch.examples["canvas"] / 255, batch.examples["points"])
        out: Any = Tracer(widths=self.widths).apply({"params": params}, shown.frame)
        tongue_loss = optax.sigmoid_binary_cross_entropy(out.tongue_logit, ~shown.is_empty)
        mirror_loss = optax.sigmoid_binary_cross_entropy(out.mirror_logit, shown.is_mirrored)
        flag_loss = tongue_loss + jnp.where(shown.is_empty, 0, mirror_loss)
        teaches_flags_alone = shown.is_empty | shown.is_mirrored
        return jnp.where(teaches_flags_alone, 0, _landmark_loss(out, shown.points)) + flag_loss

    def _augment(self, key: PRNGKeyArray, frame: Array, points: Array) -> _Augmented:
        kind_key, empty_key, warp_key, light_key = jax.random.split(key, 4)
        kind = jax.random.uniform(kind_key)
        is_empty = kind < _EMPTY_SHARE
        is_mirrored = kind > 1 - _MIRRORED_SHARE
        frame = jnp.where(is_empty, augment.remove_tongue(empty_key, frame), frame)
        frame, points = augment.warp(warp_key, frame, points, self.strength * jnp.where(is_empty, 0.3, 1.0))
        frame = augment.relight(light_key, frame, self.strength)
        return _Augmented(jnp.where(is_mirrored, frame[:, ::-1], frame), points, is_empty, is_mirrored)


def _landmark_loss(out: Landmarks, points: Float[Array, "example landmark 2"]) -> Float[Array, " example"]:
    is_labelled = jnp.isfinite(points[..., 0])
    points = jnp.nan_to_num(points)
    heat = jax.nn.softmax(-jnp.square(points[..., None] - out.cells.T).sum(2) / (2 * _HEAT_WIDTH**2))
    error = out.points - points
    distance = jnp.sqrt(jnp.square(error).sum(-1) + 0.01)
    by_landmark = -(heat * out.log_heat).sum(-1) + 0.25 * distance
    landmark_loss = jnp.where(is_labelled, _LANDMARK_WEIGHTS * by_landmark, 0).mean(1)

    # People agree on where the surface is far better than on where along it a landmark is.
    tongue = slice(len(TONGUE_PARTS))
    along = jnp.asarray(jnp.gradient(points[:, tongue], axis=1))
    along /= jnp.linalg.norm(along, axis=-1, keepdims=True) + 1e-6
    across = jnp.abs(error[:, tongue, 0] * along[..., 1] - error[:, tongue, 1] * along[..., 0])
    is_whole = is_labelled[:, tongue].all(1)
    return landmark_loss + jnp.where(is_whole, 0.5 * across.mean(1), 0)
