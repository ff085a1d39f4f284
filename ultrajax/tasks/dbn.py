"""What the deep belief networks for contours and for gestures share: their input, and their pretraining.

Their examples have a `canvas` (or a stack of them) and either `points` on it or a flat `label`. A stack may
come with its `landmarks`.
"""

import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ultrajax.configs import DBNConfig, Pretraining, Schedule
from ultrajax.io.recording import spread
from ultrajax.tasks import pixels
from ultrajax.tasks.corpus import Corpus
from ultrajax.training import augment, translation
from ultrajax.training.batches import Arrays
from ultrajax.training.loop import Trainer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import Batch

ARCHITECTURE = ("canvas", "pool", "ridges", "pretraining")
UNLABELLED_FRAMES = 10_000  # About the most that the stack learns from.

_HELD_SHARE = 0.25  # Of a stack's frames: those that augmentation replaces by the middle one.
_LANDMARK_JITTER = 0.3  # Canvas pixels, at any strength of augmentation.
# The fan's edge is lit in few frames, and its contrast would otherwise shout when it is.
_LEAST_CONTRAST_DEVIATION = 0.5

Scalings = dict[str, pixels.Scaling]  # Of the "image" and the "label".


def _autotrace(epochs: int, rate: float) -> Schedule:
    """AutoTrace divides its weight decay of 0.0002 by the batch size."""
    return Schedule(
        epochs, rate, batch_size=1000, optimizer="momentum", weight_decay=2e-7, stop_on_plateau=True
    )


# The pretraining of Berry & Fasel's program.
AUTOTRACE = Pretraining(
    widths=(1, 1, 5),
    relative_widths=True,
    init_scale=0.1,
    first=_autotrace(500, 0.001),
    upper=_autotrace(100, 0.1),
    trbm=_autotrace(500, 0.0025),
    fit_hidden=Schedule(30, 0.003),
)


def pretrain(
    config: DBNConfig,
    trainer: Trainer,
    examples: Arrays,
    rows: Int[np.ndarray, " row"],
    unlabelled: Corpus | None,
) -> tuple[Scalings, translation.Stack]:
    """Fits the scaling of image and label to a sample of the rows, and then trains the stack on them all.

    The stack first learns from the images of any `unlabelled` frames.
    """
    features = Features.of(config)
    # One size of sample means one compilation. Repeats fill it up, and are cut off again.
    sample = np.resize(rows[spread(len(rows), pixels.SAMPLE_SIZE)], pixels.SAMPLE_SIZE)
    keys = jax.random.split(trainer.key("scaling"), len(sample))
    drawn = _compiled(features, keys, {name: array[sample] for name, array in examples.items()})
    images, labels = (np.asarray(drawn[name])[: len(rows)] for name in ("image", "label"))
    scalings = {
        "image": pixels.fit_scaling(images, floor=_LEAST_CONTRAST_DEVIATION if config.ridges else 0.0),
        "label": pixels.fit_scaling(labels),
    }
    sizes = images.shape[1], labels.shape[1]
    common = trainer, config.pretraining, scaled, sizes
    start = []
    if unlabelled and (usable := np.flatnonzero(unlabelled.splits == "train")).size:
        no_label = {"label": pixels.fit_scaling(np.zeros((1, 0), np.float32))}
        start = translation.pretrain_unlabelled(
            *common, inputs_in(unlabelled.arrays), scalings | no_label, usable, features
        )
    return scalings, translation.pretrain(*common, examples, scalings, rows, start, features)


def inputs_in(arrays: Arrays) -> dict[str, np.ndarray]:
    """Returns those of the examples' arrays that the network is shown."""
    return {name: arrays[name] for name in ("canvas", "landmarks") if name in arrays}


def scalings_in(arrays: dict[str, Any]) -> Scalings:
    """Returns the scalings among a model's arrays."""
    return {"image": arrays["image"], "label": arrays["label"]}


def scaled(
    batch: Batch, scalings: Scalings
) -> tuple[Float[Array, "batch pixel"], Float[Array, "batch label"]]:
    """Returns the z-scored images and labels of a batch that `Features` prepared."""
    image, label = batch.examples["image"], batch.examples["label"]
    return pixels.scale(scalings["image"], image), pixels.scale(scalings["label"], label)


def first_filters(model: Model[DBNConfig], frames: int = 1) -> Float[np.ndarray, "filter height width"]:
    """Returns the first layer's weights as pictures, one for each hidden unit and of a stack's `frames`."""
    height, width = (side // model.config.pool for side in model.config.canvas)
    weights = model.arrays["params"]["encoder"]["rbm_0"]["weights"]
    return weights[: frames * height * width].T.reshape(-1, height, width)


@dataclasses.dataclass(frozen=True)
class Features:
    """Prepares a stage's examples, with augmentation of this `strength`."""

    shaping: pixels.Shaping
    strength: float

    @classmethod
    def of(cls, config: DBNConfig) -> Self:
        """Returns those that the config asks for."""
        return cls(pixels.Shaping.of(config), config.augment)

    def __call__(self, keys: PRNGKeyArray, examples: dict[str, Array]) -> dict[str, Array]:
        """Returns a vector for each example's "image" and for its "label", neither yet z-scored."""
        frames = examples["canvas"] / 255
        points = examples.get("points", examples.get("landmarks", jnp.zeros((len(keys), 0, 2))))
        if self.strength:
            augment_one = self._augment_stack if frames.ndim == 4 else self._augment
            frames, points = jax.vmap(augment_one)(keys, frames, points)
        label = examples.get("label", points if "points" in examples else jnp.zeros((len(keys), 0)))
        return {"image": self.shaping(frames, points), "label": label.reshape(len(keys), -1)}

    def _augment(self, key: PRNGKeyArray, frame: Array, points: Array) -> tuple[Array, Array]:
        warp_key, light_key = jax.random.split(key)
        frame, points = augment.warp(warp_key, frame, points, self.strength)
        return augment.relight(light_key, frame, self.strength), points

    def _augment_stack(self, key: PRNGKeyArray, frames: Array, points: Array) -> tuple[Array, Array]:
        """Changes the frames of a stack alike, and as in slower speech puts its middle frame for some."""
        now = len(frames) // 2
        is_held = jax.random.bernoulli(jax.random.fold_in(key, 2), _HELD_SHARE, (len(frames), 1, 1))
        frames = jnp.where(is_held, frames[now], frames)
        if points.size:
            points = points.at[:-1].set(jnp.where(is_held, points[now], points[:-1]))
        change = jax.vmap(self._augment, in_axes=(None, 0, None), out_axes=(0, None))
        frames, moved = change(key, frames, points.reshape(-1, 2))
        jitter = _LANDMARK_JITTER * jax.random.normal(jax.random.fold_in(key, 3), points.shape)
        return frames, moved.reshape(points.shape) + jitter


_compiled = jax.jit(Features.__call__, static_argnums=0)
