"""Where the SVM on traces gets them. Each function gives the source's name, and a look-up."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.own_table import read_table
from ultrajax.io.identity import fingerprint
from ultrajax.io.inputs.source import Source
from ultrajax.jobs.trace.recording import RecordingTracer
from ultrajax.scan.finder import ScanFinder
from ultrajax.training.saved_model import load_model

# From a recording's name and frame numbers to each frame's points, which are NaN where it has no trace.
Traces = Callable[[str, Int[np.ndarray, " frame"]], list[Float[np.ndarray, "point 2"]]]


def from_tracer(sources: Mapping[str, Source]) -> tuple[str, Traces]:
    follow = RecordingTracer(load_model())

    def look_up(name: str, frames: np.ndarray) -> list[np.ndarray]:
        recording = sources[name].open()
        return list(follow(recording, frames, ScanFinder()(recording).scan).points)

    return f"the shipped tracer ({follow.digest[:8]})", look_up


def from_table(path: Path) -> tuple[str, Traces]:
    traced = {}
    for contours in read_table(path, with_landmarks=False):
        if isinstance(contours, InputError):
            raise contours
        traced[contours.recording] = contours

    def look_up(name: str, frames: np.ndarray) -> list[np.ndarray]:
        points = dict(zip(traced[name].frames, traced[name].points, strict=True)) if name in traced else {}
        return [points.get(frame, np.zeros((0, 2))) for frame in frames]

    return f"the table given ({fingerprint(path)[:8]})", look_up
