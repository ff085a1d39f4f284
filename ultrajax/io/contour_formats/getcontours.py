"""The MATLAB files of GetContours and DeepEdge."""

from pathlib import Path

import numpy as np
import scipy.io

from ultrajax.errors import InputError
from ultrajax.io.contours import Contours


def read_mat(path: Path, name: str) -> Contours:
    """Its frames count from 1, and its times come from that count."""
    from joblib.externals import loky  # Slow to import, and seldom needed.

    # SciPy's reader can crash on a damaged file, so it runs in a process of its own, which says nothing then.
    worker = loky.get_reusable_executor(max_workers=1, env={"PYTHONFAULTHANDLER": ""})
    try:
        points, frames, times = worker.submit(_load, path.absolute()).result()
    except Exception:  # A crash, or any of the dozen kinds that SciPy raises.
        raise InputError(
            f"{path} has no contours that can be read. Save it from GetContours, with -v7."
        ) from None
    return Contours.of(points, recording=name, frames=frames).timed(times)


def _load(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    variables = scipy.io.loadmat(path).values()
    [entries] = [v for v in variables if isinstance(v, np.ndarray) and "XY" in (v.dtype.names or ())]
    entries = sorted(entries.ravel(), key=lambda entry: entry["FRAME"].item())
    points = np.full((len(entries), max(len(entry["XY"]) for entry in entries), 2), np.nan)
    for row, entry in zip(points, entries, strict=True):
        row[: len(entry["XY"])] = entry["XY"].reshape(-1, 2)
    frames = np.array([entry["FRAME"].item() for entry in entries], int) - 1
    times = np.array([entry["TIME"].item() if entry["TIME"].size else np.nan for entry in entries], float)
    return points, frames, times
