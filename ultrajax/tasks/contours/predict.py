"""What a contour model says of a canvas. Tracing and evaluation both ask here, so they cannot differ."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from ultrajax.configs import Config, ContourConfig, TDBNContours, TracerConfig
from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.models import DBN, Autoencoder
from ultrajax.scan.tongue import Located, by_tracer, shows_something
from ultrajax.tasks import pixels
from ultrajax.tasks.contours import drawn
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import Model


def locator(model: Model) -> Predictor:
    """From canvases to `Located`."""
    if not isinstance(model.config, ContourConfig):
        raise InputError("This model does not trace contours. Name one trained as tracer or tdbn_contours.")
    arrays = {name: value for name, value in model.arrays.items() if name != "baselines"}
    return Predictor(by_tracer if isinstance(model.config, TracerConfig) else _by_tdbn, model.config, arrays)


def has_tight_view(config: Config) -> bool:
    """Whether the model is shown an enlarged tongue. Only a convolutional one bears changes of scale."""
    return isinstance(config, TracerConfig)


def _by_tdbn(
    config: TDBNContours, arrays: dict[str, Any], canvases: UInt8[Array, "frame height width"]
) -> Located:
    image = pixels.scale(arrays["image"], pixels.vectors(canvases / 255, config.pool, config.ridges))
    label = pixels.unscale(arrays["label"], run_autoencoder(arrays["params"], image))
    count, found = len(canvases), shows_something(canvases)
    if config.label == "drawn":
        tongue, confidence, has_ridge = jax.vmap(drawn.read_out, in_axes=(None, 0))(arrays["drawing"], label)
        found &= has_ridge
    else:
        tongue, confidence = label.reshape(count, -1, 2), jnp.full((count, len(TONGUE_PARTS)), jnp.nan)
    return Located(
        tongue,
        confidence,
        jnp.zeros((count, 0, 2)),
        jnp.zeros((count, 0)),
        found,
        jnp.zeros(count),
        jnp.zeros(count),
    )


def run_autoencoder(params: dict[str, Any], image: Float[Array, "frame pixel"]) -> Any:
    widths = DBN.widths_of(params["encoder"])
    return Autoencoder(widths, len(params["rbm_0"]["visible_bias"])).apply({"params": params}, image)
