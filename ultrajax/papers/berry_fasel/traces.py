"""Where the SVM on traces gets them."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.own_table import read_table
from ultrajax.io.identity import fingerprint
from ultrajax.io.inputs.source import Source
from ultrajax.scan.finder import ScanFinder
from ultrajax.tasks.contours.predict import RecordingTracer
from ultrajax.training.saved_model import shipped_tracer


class Traces(NamedTuple):
    """A source of contours.

    Attributes:
        name: Says where they come from. Other traces have another name.
        look_up: From a recording's name and frame numbers to each frame's points, which are NaN or empty
            where it has no trace.
    """

    name: str
    look_up: Callable[[str, Int[np.ndarray, " frame"]], list[Float[np.ndarray, "point 2"]]]


def from_tracer(sources: Mapping[str, Source]) -> Traces:
    """Returns the shipped tracer's contours of these recordings."""
    tracer = RecordingTracer(shipped_tracer())

    def look_up(name: str, frames: np.ndarray) -> list[np.ndarray]:
        recording = sources[name].open()
        return list(tracer(recording, frames, ScanFinder()(recording).scan).points)

    return Traces(f"the shipped tracer ({tracer.digest[:8]})", look_up)


def from_table(path: Path) -> Traces:
    """Returns those in a table of the form of `contours.csv`."""
    traced = {}
    for contours in read_table(path, with_landmarks=False):
        if isinstance(contours, InputError):
            raise contours
        traced[contours.recording] = contours

    def look_up(name: str, frames: np.ndarray) -> list[np.ndarray]:
        by_frame = dict(zip(traced[name].frames, traced[name].points, strict=True)) if name in traced else {}
        return [by_frame.get(frame, np.zeros((0, 2))) for frame in frames]

    return Traces(f"the table given ({fingerprint(path)[:8]})", look_up)
