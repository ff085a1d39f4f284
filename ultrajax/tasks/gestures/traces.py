"""Where the SVM on traces gets them. Each function gives the source's name, and a look-up."""

import collections
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io import tables
from ultrajax.io.output import fingerprint
from ultrajax.io.sources import Source
from ultrajax.tasks.contours.orientation import orient
from ultrajax.tasks.contours.tracing import Follower
from ultrajax.training.stored import load_model

# From a recording's name and frame numbers to each frame's points, which are NaN where it has no trace.
Traces = Callable[[str, Int[np.ndarray, " frame"]], list[Float[np.ndarray, "point 2"]]]

_COLUMNS = ("frame", "point", "x_px", "y_px")


def from_tracer(sources: Mapping[str, Source]) -> tuple[str, Traces]:
    follow = Follower(load_model())

    def look_up(name: str, frames: np.ndarray) -> list[np.ndarray]:
        recording = sources[name].open()
        [orientation] = orient([recording], [follow.survey(recording)])
        return list(follow(recording, frames, orientation).points)

    return f"the shipped tracer ({follow.digest[:8]})", look_up


def from_table(path: Path) -> tuple[str, Traces]:
    points = collections.defaultdict(list)
    for where, cells in tables.read_keyed(path, "x_px"):
        if missing := [name for name in ("recording", *_COLUMNS) if name not in cells]:
            raise InputError(f"{path} has no column '{missing[0]}'. Give it the columns of contours.csv.")
        frame, *point = (tables.parse_number(cells[name], where) for name in _COLUMNS)
        points[cells["recording"], frame].append(point)

    def look_up(name: str, frames: np.ndarray) -> list[np.ndarray]:
        return [np.reshape(sorted(points[name, frame]), (-1, 3))[:, 1:] for frame in frames.tolist()]

    return f"the table given ({fingerprint(path)[:8]})", look_up
