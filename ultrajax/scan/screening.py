"""Runs the shipped screener."""

import functools
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, UInt8

from ultrajax.models.screener import Regions, Screener
from ultrajax.scan.view import Canvas
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import PRETRAINED, read_arrays


def examine(canvases: Iterable[Canvas]) -> Any:
    """Returns `Regions` in NumPy, with a row for each canvas of `SHAPE` and probabilities for logits."""
    return _predictor()(canvases)


@functools.cache
def _predictor() -> Predictor:
    params = jax.tree.map(np.float32, read_arrays(PRETRAINED / "screener.npz"))
    return Predictor(_regions, None, params, batch=1, devices=tuple(jax.local_devices()[:1]))


def _regions(config: None, params: dict[str, Any], pictures: UInt8[Array, "batch height width"]) -> Regions:
    *logits, beam_x, beam_y = Screener().apply({"params": params}, pictures)
    return Regions(*map(jax.nn.sigmoid, logits), beam_x, beam_y)  # type: ignore[call-arg]
