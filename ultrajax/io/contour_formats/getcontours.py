"""The MATLAB files of GetContours and DeepEdge."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.io
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.interface import ReadRequest
from ultrajax.io.contours import Contours


class _Contents(NamedTuple):
    points: Float[np.ndarray, "frame point 2"]
    frames: Int[np.ndarray, " frame"]
    times: Float[np.ndarray, " frame"]


def read(request: ReadRequest) -> Iterator[Contours]:
    """Yields the file's one recording. The file counts frames from 1, and its times come from that count."""
    from joblib.externals import loky  # It is slow to import, and seldom needed.

    # SciPy's reader can crash on a damaged file, so it runs in a process of its own, which says nothing then.
    worker = loky.get_reusable_executor(max_workers=1, env={"PYTHONFAULTHANDLER": ""})
    try:
        contents = worker.submit(_load, request.path.absolute()).result()
    except Exception:  # A crash, or any of the dozen kinds that SciPy raises.
        raise InputError(
            f"{request.path} has no contours that can be read. Save it from GetContours, with -v7."
        ) from None
    yield Contours.of(contents.points, recording=request.name, frames=contents.frames).timed(contents.times)


def _load(path: Path) -> _Contents:
    [struct] = filter(_holds_contours, scipy.io.loadmat(path).values())
    entries = sorted(struct.ravel(), key=lambda entry: entry["FRAME"].item())
    most_points = max(len(entry["XY"]) for entry in entries)
    points = np.full((len(entries), most_points, 2), np.nan)
    for contour, entry in zip(points, entries, strict=True):
        contour[: len(entry["XY"])] = entry["XY"].reshape(-1, 2)
    frames = np.array([entry["FRAME"].item() for entry in entries], int) - 1
    times = np.array([entry["TIME"].item() if entry["TIME"].size else np.nan for entry in entries], float)
    return _Contents(points, frames, times)


def _holds_contours(variable: object) -> bool:
    return isinstance(variable, np.ndarray) and "XY" in (variable.dtype.names or ())
