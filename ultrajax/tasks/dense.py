"""What the deep belief networks for contours and for gestures share: their input, and their pretraining.

Their examples have a `canvas` (or a stack of them) and either `points` on it or a flat `label`.
"""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.configs import DenseConfig
from ultrajax.io.recording import spread
from ultrajax.tasks import pixels
from ultrajax.training import augment, translation
from ultrajax.training.batches import Arrays
from ultrajax.training.loop import Trainer
from ultrajax.training.steps import Batch

_HELD_SHARE = 0.25

Scalings = dict[str, pixels.Scaling]  # Of the "image" and the "label".


def pretrain(
    config: DenseConfig, trainer: Trainer, examples: Arrays, rows: np.ndarray
) -> tuple[Scalings, translation.Stack]:
    features, sample = Features.of(config), rows[spread(len(rows), pixels.SAMPLE_SIZE)]
    sample = np.resize(
        sample, pixels.SAMPLE_SIZE
    )  # One size, so one compilation; the repeats are cut off again.
    keys = jax.random.split(trainer.key("scaling"), len(sample))
    drawn = _unscaled(features, keys, {name: array[sample] for name, array in examples.items()})
    images, labels = (np.asarray(array)[: len(rows)] for array in drawn)
    # The fan's edge is lit in few frames, and would otherwise shout when it is.
    scalings = {
        "image": pixels.fit_scaling(images, floor=0.5 * bool(config.ridges)),
        "label": pixels.fit_scaling(labels),
    }
    sizes = images.shape[1], labels.shape[1]
    return scalings, translation.pretrain(
        trainer, config.pretraining, features, sizes, examples, scalings, rows
    )


@dataclasses.dataclass(frozen=True)
class Features:
    pool: int
    ridges: int
    strength: float

    @classmethod
    def of(cls, config: DenseConfig) -> "Features":
        return cls(config.pool, config.ridges, config.augment)

    def __call__(
        self, batch: Batch, scalings: Scalings
    ) -> tuple[Float[Array, "batch pixel"], Float[Array, "batch label"]]:
        image, label = self.unscaled(batch.keys, batch.examples)
        return pixels.scale(scalings["image"], image), pixels.scale(scalings["label"], label)

    def unscaled(self, keys: PRNGKeyArray, examples: dict[str, Array]) -> tuple[Array, Array]:
        frames, points = examples["canvas"] / 255, examples.get("points", jnp.zeros((len(keys), 0, 2)))
        if self.strength:
            frames, points = jax.vmap(self._augment)(keys, frames, points)
        return pixels.vectors(frames, self.pool, self.ridges), examples.get("label", points).reshape(
            len(keys), -1
        )

    def _augment(self, key: PRNGKeyArray, frames: Array, points: Array) -> tuple[Array, Array]:
        """Changes the frames of a stack alike, and as in slower speech puts its middle frame for some."""
        warp_key, light_key = jax.random.split(key)
        if frames.ndim == 3:
            is_held = jax.random.bernoulli(jax.random.fold_in(key, 2), _HELD_SHARE, (len(frames), 1, 1))
            frames = jnp.where(is_held, frames[len(frames) // 2], frames)

        def change(frame: Array) -> tuple[Array, Array]:
            frame, moved = augment.warp(warp_key, frame, points, self.strength)
            return augment.relight(light_key, frame, self.strength), moved

        return jax.vmap(change, out_axes=(0, None))(frames.reshape(-1, *frames.shape[-2:]))


_unscaled = jax.jit(Features.unscaled, static_argnums=0)


def first_filters(config: DenseConfig, params: dict[str, Any]) -> Float[np.ndarray, "filter height width"]:
    return params["encoder"]["rbm_0"]["weights"].T.reshape(
        -1, *(side // config.pool for side in config.canvas)
    )
