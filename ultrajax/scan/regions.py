"""Runs the shipped screener."""

import functools
from collections.abc import Iterable
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, UInt8

from ultrajax.io.sector import Box, Sector
from ultrajax.models.screener import CELL, SHAPE, Regions, Screener
from ultrajax.scan.view import Canvas, Window
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import PRETRAINED, read_arrays

# The centre of each cell, as x and y on the canvas.
CENTRES: Float[np.ndarray, "rows columns 2"] = (
    np.moveaxis(np.indices(np.floor_divide(SHAPE, CELL))[::-1], 0, -1) * CELL + (CELL - 1) / 2
)

_SURROUND = 0.04  # Of a sector's size: what a close-up shows of the screen round it.


def examine(canvases: Iterable[Canvas]) -> Any:
    """Returns `Regions` in NumPy, with a row for each canvas of `SHAPE` and probabilities for logits."""
    return _predictor()(canvases)


def close_up(sector: Sector, within: Box) -> Window:
    """Shows a sector with a little of its surroundings, as far as they lie `within` a box."""
    box = np.array(sector.box(within))
    surround = np.ceil(_SURROUND * (box[2:] - box[:2]).max()).astype(int)
    left, top = np.maximum(box[:2] - surround, within[:2]).tolist()
    right, bottom = np.minimum(box[2:] + surround, within[2:]).tolist()
    return Window((left, top, right, bottom), SHAPE)


@functools.cache
def _predictor() -> Predictor:
    params = jax.tree.map(np.float32, read_arrays(PRETRAINED / "screener.npz"))
    return Predictor(_regions, None, params, batch=1, devices=tuple(jax.local_devices()[:1]))


def _regions(config: None, params: dict[str, Any], pictures: UInt8[Array, "batch height width"]) -> Regions:
    *logits, beam_x, beam_y = Screener().apply({"params": params}, pictures)
    return Regions(*map(jax.nn.sigmoid, logits), beam_x, beam_y)  # type: ignore[call-arg]
