"""Berry & Fasel's pretraining: an RBM stack on image and label, then a first layer for the image alone."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from ultrajax import rbm
from ultrajax.configs import Pretraining
from ultrajax.training.batches import Arrays
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import Batch, CDStep, GradientStep

# From a batch and a task's fixed arrays to z-scored images and labels. It must be hashable.
Features = Callable[[Batch, PyTree], tuple[Float[Array, "batch pixel"], Float[Array, "batch label"]]]

_ERROR_LIMIT = 1000.0  # A mean squared error that z-scored data reaches only by diverging.


class Stack(NamedTuple):
    layers: list[rbm.Params]  # From the bottom; the first takes the image alone.
    label_decoder: rbm.Params  # From the first hidden layer down to the label.


def pretrain(
    trainer: Trainer,
    config: Pretraining,
    features: Features,
    sizes: tuple[int, int],
    examples: Arrays,
    fixed: PyTree = None,
    rows: np.ndarray | None = None,
) -> Stack:
    """Runs the stages rbm_0, rbm_1, ..., trbm and fit_hidden. `sizes` are the image's and the label's."""
    pixels, labels = sizes
    joint_size = pixels + labels * config.label_repeats
    widths = [width * (joint_size if config.relative_widths else 1) for width in config.widths]
    inputs = _Inputs(features, config.label_repeats if config.joint else 0)
    layers: list[rbm.Params] = []

    def fresh(name: str, visible: int, hidden: int) -> rbm.Params:
        return rbm.init_params(trainer.key(f"{name} start"), visible, hidden, config.init_scale)

    def train_rbm(name: str, field: str, visible: int, hidden: int, source: Callable) -> rbm.Params:
        schedule = getattr(config, field)
        gibbs = rbm.Gibbs(config.cd_steps, gaussian=field != "upper", sample=config.sample)
        step = CDStep(gibbs, Optimizer.of(schedule), source)
        stage = Stage(
            name, step, schedule, f"pretraining.{field}.rate", many_steps=True, loss_limit=_ERROR_LIMIT
        )
        return trainer.fit(stage, fresh(name, visible, hidden), examples, (fixed, layers), rows)

    for index, below in enumerate([joint_size if config.joint else pixels, *widths[:-1]]):
        field = "upper" if index else "first"
        layers.append(train_rbm(f"rbm_{index}", field, below, widths[index], inputs.for_next_layer))
    if not config.joint:
        return Stack(layers, fresh("label decoder", labels, widths[0]))

    first = train_rbm("trbm", "trbm", pixels, widths[0], inputs.for_translation)
    step = GradientStep(inputs.hidden_fit_loss, Optimizer.of(config.fit_hidden))
    stage = Stage("fit_hidden", step, config.fit_hidden, "pretraining.fit_hidden.rate", many_steps=True)
    first = trainer.fit(stage, first, examples, (fixed, layers[:1]), rows)
    return Stack([first, *layers[1:]], _label_decoder(layers[0], pixels, labels))


def _label_decoder(joint: rbm.Params, pixels: int, labels: int) -> rbm.Params:
    """The joint RBM's label units, with their copies averaged."""
    weights, bias = joint["weights"][pixels:], joint["visible_bias"][pixels:]
    return rbm.Params(
        weights=weights.reshape(-1, labels, weights.shape[1]).mean(0),
        visible_bias=bias.reshape(-1, labels).mean(0),
        hidden_bias=joint["hidden_bias"],
    )


@dataclasses.dataclass(frozen=True)
class _Inputs:
    """What each stage sees. Lower layers run afresh on each batch, so augmentation reaches all stages."""

    features: Features
    label_repeats: int

    def for_next_layer(self, batch: Batch, frozen: PyTree) -> tuple[Array, None]:
        fixed, layers = frozen
        _, units = self._image_and_joint(batch, fixed)
        for layer in layers:
            units = rbm.hidden_probabilities(layer, units)
        return units, None

    def for_translation(self, batch: Batch, frozen: PyTree) -> tuple[Array, Array]:
        fixed, layers = frozen
        image, joint = self._image_and_joint(batch, fixed)
        return image, rbm.hidden_probabilities(layers[0], joint)

    def hidden_fit_loss(self, params: rbm.Params, batch: Batch, frozen: PyTree) -> Array:
        return rbm.hidden_fit_loss(params, *self.for_translation(batch, frozen))

    def _image_and_joint(self, batch: Batch, fixed: PyTree) -> tuple[Array, Array]:
        # The Gibbs chains use the batch's own keys, so augmentation gets others.
        keys = jax.vmap(jax.random.fold_in, in_axes=(0, None))(batch.keys, 2**31 - 1)
        image, label = self.features(batch._replace(keys=keys), fixed)
        return image, jnp.concatenate([image, jnp.tile(label, self.label_repeats)], axis=1)
