"""Traced frames on a network's canvas."""

import functools
from typing import Any

import msgspec
import numpy as np
from jaxtyping import Float

from ultrajax.configs import ContourConfig
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.scan.canvases import Canvases
from ultrajax.scan.covers import Cover
from ultrajax.scan.verdict import Scan
from ultrajax.scan.view import Canvas
from ultrajax.tasks.contours.predict import has_tight_view
from ultrajax.tasks.corpus import Corpus

Example = dict[str, Any]  # Of the data set `traced_frames`.


def on_canvas(config: ContourConfig, example: Example) -> dict[str, np.ndarray]:
    """Returns an example's arrays: what the network sees, what a figure may show, and the labels."""
    canvases = canvases_of(example, config.canvas, has_tight_view(config))
    writing = Cover(True, example["foreign"]).sure
    return {
        "canvas": canvases.painted_out(canvases.draw(example["frame"]), writing),
        "picture": picture_of(example, canvases),
        "points": canvases.view.to_canvas(example["points"]).astype(np.float32),
        "scale": np.float64(canvases.view.scale),
        "mm_per_px": example["mm_per_px"],
    }


def canvases_of(example: Example, shape: tuple[int, int], tight: bool = False) -> Canvases:
    """Returns what draws an example's frame on a canvas of `shape`."""
    return _canvases(example["scan"], shape, tight)


def picture_of(example: Example, canvases: Canvases) -> Canvas:
    """Returns the example's canvas as a figure may show it."""
    is_hidden = canvases.on_canvas(Cover(True, example["foreign"]).suspect)
    return np.where(is_hidden, 0, canvases.draw(example["frame"]))


def tongues_of(corpus: Corpus) -> Float[np.ndarray, "example point 2"]:
    """Returns the labelled points of the tongue alone. They are NaN where they were left out."""
    return corpus.arrays["points"][:, : len(TONGUE_PARTS)]


@functools.lru_cache(maxsize=4)  # A recording's examples come together.
def _canvases(scan: str, shape: tuple[int, int], tight: bool) -> Canvases:
    return Canvases(msgspec.json.decode(scan, type=Scan), shape, tight)
