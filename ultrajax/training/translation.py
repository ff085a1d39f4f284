"""Berry & Fasel's pretraining: an RBM stack on image and label, then a first layer for the image alone."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PyTree

from ultrajax import rbm
from ultrajax.configs import Pretraining
from ultrajax.models import Autoencoder
from ultrajax.training.batches import Arrays
from ultrajax.training.compiled import Preparation
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import Batch, CDStep, GradientStep

# From a batch and a task's fixed arrays to z-scored images and labels. It must be hashable.
Features = Callable[[Batch, PyTree], tuple[Float[Array, "batch pixel"], Float[Array, "batch label"]]]

# What a stage is given and does not train: the task's fixed arrays, and the RBMs so far, from the bottom.
_Frozen = tuple[PyTree, list[rbm.Params]]

_ERROR_LIMIT = 1000.0  # A mean squared error that z-scored data reaches only by diverging.


class Stack(NamedTuple):
    """Holds the result of `pretrain`.

    Attributes:
        layers: The RBMs, from the bottom. The first takes the image alone.
        label_decoder: An RBM whose Gaussian visible units are the label, and whose hidden units are the first
            layer's. The plain DBN sees no label, so there it is untrained.
    """

    layers: list[rbm.Params]
    label_decoder: rbm.Params

    def unrolled(self) -> PyTree:
        """Returns the parameters of an `Autoencoder` that goes up the stack, and down it to the label."""
        return Autoencoder.params_from(self.layers, [self.label_decoder, *self.layers[1:]])


def pretrain(
    trainer: Trainer,
    config: Pretraining,
    features: Features,
    sizes: tuple[int, int],
    examples: Arrays,
    fixed: PyTree = None,
    rows: np.ndarray | None = None,
    start: Sequence[rbm.Params] = (),
    prepare: Preparation | None = None,
) -> Stack:
    """Pretrains a translational deep belief network (Berry & Fasel), in these stages.

    1. `rbm_0`, the joint RBM, has Gaussian visible units for the image and for the copies of the label.
    2. `rbm_1`, `rbm_2` and so on each learn from the hidden probabilities of the RBM below.
    3. `trbm` is a new first layer that sees the image alone. Its positive hidden state is H, the joint RBM's
       hidden probabilities for image and label.
    4. `fit_hidden` moves that layer's own hidden probabilities toward H, by their cross-entropy. AutoTrace
       does this, and the paper does not mention it.

    Without `config.joint` the result is the plain DBN: `rbm_0` sees the image alone, and 3 and 4 are skipped.

    Args:
        trainer: Runs and records the stages, and gives their keys.
        config: The widths, and each stage's schedule.
        features: Gives a batch's z-scored images `[batch, pixels]` and labels `[batch, labels]`.
        sizes: The number of pixels in an image, and of values in one copy of a label.
        examples: Arrays with one row for each example, from which the batches are cut.
        fixed: Arrays that `features` is given beside each batch.
        rows: The examples to train on. By default they are all used.
        start: A plain DBN of the same widths, as from `pretrain_unlabelled`, whose weights each RBM starts
            from. By default they are random.
        prepare: That of every `Stage`. `features` is given what it makes.

    Returns:
        The stack for the image alone, and the decoder of the label.

    Raises:
        DivergenceError: If a stage diverges.
    """
    pixels, labels = sizes
    widths = _widths(config, sizes)
    label_repeats = config.label_repeats if config.joint else 0
    inputs = _inputs_for(features, prepare, label_repeats)

    def first_weights(name: str, visible: int, index: int) -> rbm.Params:
        params = _new_rbm(trainer, config, name, visible, widths[index])
        return _overlaid(params, start[index]) if start else params

    layers: list[rbm.Params] = []
    for index, visible in enumerate([pixels + labels * label_repeats, *widths[:-1]]):
        stage = _layer_stage(f"rbm_{index}", index, config, inputs)
        params = first_weights(stage.name, visible, index)
        layers.append(trainer.fit(stage, params, examples, (fixed, layers), rows))
    if not config.joint:
        return Stack(layers, label_decoder=_new_rbm(trainer, config, "label decoder", labels, widths[0]))
    joint_rbm, *upper_layers = layers

    stage = _cd_stage("trbm", config, "trbm", inputs.for_translation, prepare, gaussian=True)
    trbm = trainer.fit(stage, first_weights("trbm", pixels, 0), examples, (fixed, layers), rows)
    trbm = trainer.fit(_hidden_fit_stage(config, inputs), trbm, examples, (fixed, [joint_rbm]), rows)
    return Stack([trbm, *upper_layers], label_decoder=_label_decoder(joint_rbm, pixels, labels))


def pretrain_unlabelled(
    trainer: Trainer,
    config: Pretraining,
    features: Features,
    sizes: tuple[int, int],
    examples: Arrays,
    fixed: PyTree,
    rows: np.ndarray,
    prepare: Preparation | None = None,
) -> list[rbm.Params]:
    """Trains a plain DBN on images alone, in stages `unlabelled_0` and so on, for `pretrain` to start from.

    The arguments are those of `pretrain`, but the labels that `features` gives are not used.
    """
    widths = _widths(config, sizes)
    inputs = _inputs_for(features, prepare, 0)
    layers: list[rbm.Params] = []
    for index, visible in enumerate([sizes[0], *widths[:-1]]):
        stage = _layer_stage(f"unlabelled_{index}", index, config, inputs)
        params = _new_rbm(trainer, config, stage.name, visible, widths[index])
        layers.append(trainer.fit(stage, params, examples, (fixed, layers), rows))
    return layers


def _widths(config: Pretraining, sizes: tuple[int, int]) -> list[int]:
    pixels, labels = sizes
    unit = pixels + labels * config.label_repeats if config.relative_widths else 1
    return [width * unit for width in config.widths]


def _new_rbm(trainer: Trainer, config: Pretraining, name: str, visible: int, hidden: int) -> rbm.Params:
    return rbm.init_params(trainer.key(f"{name} start"), visible, hidden, config.init_scale)


def _overlaid(params: rbm.Params, trained: rbm.Params) -> rbm.Params:
    """Returns an RBM whose first visible units are those of `trained`. Any for the label stay as they are."""
    return jax.tree.map(lambda whole, part: whole.at[: len(part)].set(part), params, trained)


@dataclasses.dataclass(frozen=True)
class _Inputs:
    """Gives what each stage sees. Lower layers run afresh on each batch, so augmentation reaches them all."""

    features: Features
    prepare: Preparation | None
    label_repeats: int

    def for_next_layer(self, batch: Batch, frozen: _Frozen) -> tuple[Float[Array, "batch visible"], None]:
        """Returns the joint input as the frozen layers pass it up, and no hidden state."""
        fixed, layers = frozen
        _, units = self._image_and_joint(batch, fixed)
        for layer in layers:
            units = rbm.hidden_probabilities(layer, units)
        return units, None

    def for_translation(
        self, batch: Batch, frozen: _Frozen
    ) -> tuple[Float[Array, "batch pixel"], Float[Array, "batch hidden"]]:
        """Returns the image, and H: the joint RBM's hidden probabilities."""
        fixed, layers = frozen
        image, joint = self._image_and_joint(batch, fixed)
        return image, rbm.hidden_probabilities(layers[0], joint)

    def hidden_fit_loss(self, params: rbm.Params, batch: Batch, frozen: _Frozen) -> Float[Array, " batch"]:
        """Returns each example's cross-entropy between H and the hidden probabilities of `params`."""
        image, target = self.for_translation(batch, frozen)
        return rbm.hidden_fit_loss(params, image, target)

    def _image_and_joint(
        self, batch: Batch, fixed: PyTree
    ) -> tuple[Float[Array, "batch pixel"], Float[Array, "batch joint"]]:
        image, label = self.features(batch, fixed)
        return image, jnp.concatenate([image, jnp.tile(label, self.label_repeats)], axis=1)


@functools.lru_cache(maxsize=32)
def _inputs_for(features: Features, prepare: Preparation | None, label_repeats: int) -> _Inputs:
    """Returns the same object for equal arguments, so that a second run compiles nothing.

    Only equal steps share compiled code, and bound methods are equal only if they are of one object.
    """
    return _Inputs(features, prepare, label_repeats)


def _layer_stage(name: str, index: int, config: Pretraining, inputs: _Inputs) -> Stage:
    is_first = index == 0
    field = "first" if is_first else "upper"
    return _cd_stage(name, config, field, inputs.for_next_layer, inputs.prepare, gaussian=is_first)


def _cd_stage(
    name: str,
    config: Pretraining,
    field: str,
    inputs: Callable,
    prepare: Preparation | None,
    *,
    gaussian: bool,
) -> Stage:
    """Returns a stage that trains an RBM on `inputs`, by the schedule in this field of the config."""
    schedule = getattr(config, field)
    gibbs = rbm.Gibbs(steps=config.cd_steps, gaussian=gaussian, sample=config.sample)
    return Stage(
        name=name,
        step=CDStep(gibbs, Optimizer.of(schedule), inputs),
        schedule=schedule,
        rate_setting=f"pretraining.{field}.rate",
        many_steps=True,
        loss_limit=_ERROR_LIMIT,
        prepare=prepare,
    )


def _hidden_fit_stage(config: Pretraining, inputs: _Inputs) -> Stage:
    return Stage(
        name="fit_hidden",
        step=GradientStep(inputs.hidden_fit_loss, Optimizer.of(config.fit_hidden)),
        schedule=config.fit_hidden,
        rate_setting="pretraining.fit_hidden.rate",
        many_steps=True,
        prepare=inputs.prepare,
    )


def _label_decoder(joint_rbm: rbm.Params, pixels: int, labels: int) -> rbm.Params:
    """Returns the joint RBM's label units, with their copies averaged."""
    hidden = len(joint_rbm["hidden_bias"])
    weights_by_copy = joint_rbm["weights"][pixels:].reshape(-1, labels, hidden)
    bias_by_copy = joint_rbm["visible_bias"][pixels:].reshape(-1, labels)
    return rbm.Params(
        weights=weights_by_copy.mean(0),
        visible_bias=bias_by_copy.mean(0),
        hidden_bias=joint_rbm["hidden_bias"],
    )
