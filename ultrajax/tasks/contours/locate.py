"""What a contour model says of a canvas. Tracing and evaluation both ask here, so they cannot differ."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, UInt8

from ultrajax.configs import ContourConfig, TDBNContours, TracerConfig
from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.models import DBN, Autoencoder, Tracer
from ultrajax.tasks import pixels
from ultrajax.tasks.contours import drawn
from ultrajax.training.predict import Predictor
from ultrajax.training.stored import Model

_SURE_RADIUS = 6.0  # Canvas pixels within which a vote agrees with the point.


class Located(NamedTuple):
    tongue: Float[Array, "frame point 2"]  # Canvas pixels.
    confidence: Float[Array, "frame point"]  # NaN from a model that has none.
    others: Float[Array, "frame landmark 2"]
    other_confidence: Float[Array, "frame landmark"]
    found: Bool[Array, " frame"]
    mirror_logit: Float[Array, " frame"]


def locator(model: Model) -> Predictor:
    """From canvases to `Located`."""
    if not isinstance(model.config, ContourConfig):
        raise InputError("This model does not trace contours. Name one trained as tracer or tdbn_contours.")
    arrays = {name: value for name, value in model.arrays.items() if name != "baselines"}
    return Predictor(_by_tracer if isinstance(model.config, TracerConfig) else _by_tdbn, model.config, arrays)


def _by_tracer(
    config: TracerConfig, arrays: dict[str, Any], canvases: UInt8[Array, "frame height width"]
) -> Located:
    out: Any = Tracer(widths=config.widths).apply({"params": arrays["params"]}, canvases / 255)
    squared = jnp.square(out.points[..., None] - out.cells.T).sum(2)
    confidence = jnp.exp(out.log_heat - 0.5 * jnp.square(squared / _SURE_RADIUS**2)).sum(-1)
    tongue, others = jnp.split(inset_ends(out.points, config.end_inset), [len(TONGUE_PARTS)], axis=1)
    sure, other_sure = jnp.split(confidence, [len(TONGUE_PARTS)], axis=1)
    found = _shows_something(canvases) & (out.tongue_logit > 0)
    return Located(tongue, sure, others, other_sure, found, out.mirror_logit)


def inset_ends(points: Float[Array, "frame landmark 2"], share: float) -> Float[Array, "frame landmark 2"]:
    """Moves the tongue's two ends this share of the way to their neighbours."""
    ends, neighbours = np.array([[0, len(TONGUE_PARTS) - 1], [1, len(TONGUE_PARTS) - 2]])
    return points.at[:, ends].add(share * (points[:, neighbours] - points[:, ends]))


def _by_tdbn(
    config: TDBNContours, arrays: dict[str, Any], canvases: UInt8[Array, "frame height width"]
) -> Located:
    image = pixels.scale(arrays["image"], pixels.vectors(canvases / 255, config.pool, config.ridges))
    label = pixels.unscale(arrays["label"], run_autoencoder(arrays["params"], image))
    count, found = len(canvases), _shows_something(canvases)
    if config.label == "drawn":
        tongue, confidence, has_ridge = jax.vmap(drawn.read_out, in_axes=(None, 0))(arrays["drawing"], label)
        found &= has_ridge
    else:
        tongue, confidence = label.reshape(count, -1, 2), jnp.full((count, len(TONGUE_PARTS)), jnp.nan)
    return Located(
        tongue, confidence, jnp.zeros((count, 0, 2)), jnp.zeros((count, 0)), found, jnp.zeros(count)
    )


def run_autoencoder(params: dict[str, Any], image: Float[Array, "frame pixel"]) -> Any:
    widths = DBN.widths_of(params["encoder"])
    return Autoencoder(widths, len(params["rbm_0"]["visible_bias"])).apply({"params": params}, image)


def _shows_something(canvases: UInt8[Array, "frame height width"]) -> Bool[Array, " frame"]:
    """False where the fan is one flat grey."""
    return canvases.max((1, 2)) > jnp.where(canvases > 0, canvases, 255).min((1, 2))
