"""From canvases to contours, by a translational deep belief network."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt8

from ultrajax.configs import TDBNContours
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.models import DBN, Autoencoder
from ultrajax.scan.tongue import Located, shows_something
from ultrajax.tasks import pixels
from ultrajax.tasks.contours import drawn


def by_tdbn(
    config: TDBNContours, arrays: dict[str, Any], canvases: UInt8[Array, "frame height width"]
) -> Located:
    """Locates the tongue, for a `Predictor`. This network knows no other landmark, and no side."""
    count = len(canvases)
    image = pixels.scale(arrays["image"], pixels.vectors(canvases / 255, config.pool, config.ridges))
    label = pixels.unscale(arrays["label"], run_autoencoder(arrays["params"], image))
    found = shows_something(canvases)
    if config.label == "drawn":
        tongue, confidence, has_ridge = jax.vmap(drawn.read_out, in_axes=(None, 0))(arrays["drawing"], label)
        found = found & has_ridge
    else:
        tongue = label.reshape(count, -1, 2)
        confidence = jnp.full((count, len(TONGUE_PARTS)), jnp.nan)
    return Located(
        tongue=tongue,
        confidence=confidence,
        uncertainty=jnp.full(confidence.shape, jnp.nan),
        others=jnp.zeros((count, 0, 2)),
        other_confidence=jnp.zeros((count, 0)),
        other_uncertainty=jnp.zeros((count, 0)),
        found=found,
        agreement=jnp.zeros(count),
        mirror_logit=jnp.zeros(count),
    )


def run_autoencoder(params: dict[str, Any], image: Float[Array, "frame pixel"]) -> Any:
    """Returns z-scored labels `[frame, label]`. Widths are read from `params`."""
    widths = DBN.widths_of(params["encoder"])
    label_size = len(params["rbm_0"]["visible_bias"])
    return Autoencoder(widths, label_size).apply({"params": params}, image)
