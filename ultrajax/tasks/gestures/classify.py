"""What a gesture model says of frames. Labelling and evaluation both ask here, so they cannot differ."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from ultrajax.configs import GestureConfig
from ultrajax.errors import InputError
from ultrajax.models import DBN, Classifier
from ultrajax.tasks import pixels
from ultrajax.training.predict import Predictor
from ultrajax.training.stored import Model


def classifier(model: Model) -> Predictor:
    """From stacks of canvases to posteriors, which are NaN for a blank frame."""
    if not isinstance(model.config, GestureConfig):
        raise InputError(
            "This model does not classify gestures. Name one trained as tdbn_gestures or dbn_gestures."
        )
    return Predictor(
        _posteriors, model.config, {name: model.arrays[name] for name in ("params", "image")}, batch=64
    )


def _posteriors(
    config: GestureConfig, arrays: dict[str, Any], stacks: UInt8[Array, "frame offset height width"]
) -> Float[Array, "frame class"]:
    image = pixels.scale(arrays["image"], pixels.vectors(stacks / 255, config.pool, config.ridges))
    return jnp.where(stacks.any((1, 2, 3))[:, None], jax.nn.softmax(logits(arrays["params"], image)), jnp.nan)


def logits(params: dict[str, Any], image: Float[Array, "frame pixel"]) -> Any:
    network = Classifier(DBN.widths_of(params["encoder"]), len(params["head"]["bias"]))
    return network.apply({"params": params}, image)
