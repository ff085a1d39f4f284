"""What an age model says of frames. Estimating and evaluation both ask here, so they cannot differ."""

import os
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Array, Float, UInt8

from ultrajax.configs import AgeConfig
from ultrajax.models import AgeCNN, ConvBlock
from ultrajax.tasks import familiarity, pixels
from ultrajax.training.devices import Devices
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import Model, load_model


class Estimates(NamedTuple):
    """What the network makes of each frame."""

    years: Float[Array, " frame"]
    heat: Float[Array, "frame rows columns"]  # The last pooling layer, averaged over its channels.
    likeness: Float[Array, " frame"]  # To the training data. NaN from a model that has no exemplars.


def load_age_model(path: str | os.PathLike[str]) -> Model[AgeConfig]:
    """Opens a finished run of the age task."""
    return load_model(path, [AgeConfig], "This model does not estimate age. Name a run of age_cnn.")


def estimator(model: Model[AgeConfig], devices: Devices = ()) -> Predictor:
    """Returns what takes scanlines of the model's canvas to `Estimates`."""
    arrays = {
        name: model.arrays[name] for name in ("params", "age", familiarity.ARRAYS) if name in model.arrays
    }
    return Predictor(_estimate, None, arrays, devices=devices)


def _estimate(
    config: None, arrays: dict[str, Any], scanlines: UInt8[Array, "frame line sample"]
) -> Estimates:
    outputs, kept = _run(AgeCNN(), arrays["params"], scanlines)
    return Estimates(
        years=pixels.unscale(arrays["age"], outputs),
        heat=kept["upper"]["__call__"][0].mean(-1),
        likeness=familiarity.likeness_in(arrays, scanlines / 255),
    )


@jax.jit(static_argnums=0)
def _run(network: AgeCNN, params: dict[str, Any], scanlines: Array) -> tuple[Array, dict[str, Any]]:
    outputs, kept = network.apply(
        {"params": params},
        scanlines / 255,
        capture_intermediates=lambda module, _: isinstance(module, (ConvBlock, nn.Conv)),
    )
    return outputs, kept["intermediates"]


def feature_maps(
    params: dict[str, Any], scanlines: UInt8[np.ndarray, "line sample"]
) -> Float[np.ndarray, "layer channel line sample"]:
    """Returns the outputs of the two lower convolutions, after ReLU."""
    _, kept = _run(AgeCNN(folded=False), params, scanlines[None])
    same, valid = (np.asarray(kept["lower"][name]["__call__"][0][0]) for name in ("same", "valid"))
    return np.stack([same, np.pad(valid, ((1, 1), (1, 1), (0, 0)))]).transpose(0, 3, 1, 2).clip(min=0)


def on_scanlines(
    heat: Float[np.ndarray, "rows columns"], shape: tuple[int, int]
) -> Float[np.ndarray, "line sample"]:
    """Spreads a heat map over the scanlines that its cells come from."""
    # A cell of the last pooling stands for 4 x 4 samples, and the convolutions leave out the first three.
    enlarged = heat.repeat(4, axis=0).repeat(4, axis=1)
    margins = [(3, side - 3 - covered) for side, covered in zip(shape, enlarged.shape, strict=True)]
    return np.pad(enlarged, margins)
