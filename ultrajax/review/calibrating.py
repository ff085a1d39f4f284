"""Turns clicks into the settings of `calibration.csv`, and those back into places to draw."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io import precision
from ultrajax.io.contour_formats.interface import Subject
from ultrajax.io.contours import Contours
from ultrajax.io.settings.calibration import Calibration

Setting = Literal["mm_per_px", "apex", "bite_plane", "palate"]
Clicks = Float[np.ndarray, "click 2"]

_SHORTEST_SPAN = 5  # Pixels between the first click and the last.


def cell_of(calibration: Calibration, setting: Setting, clicks: Clicks, mm: float | None) -> str:
    """Returns the cell that these clicks stand for, which is empty for none. A trace is written to its file.

    Args:
        calibration: The table.
        setting: The cell's column.
        clicks: In the recording's pixels.
        mm: For the scale, the distance between them.

    Raises:
        InputError: If they cannot give the setting.
    """
    if not len(clicks):
        return ""
    if setting == "apex":
        return precision.apex_cell(clicks[-1].round(2))
    span = np.linalg.norm(clicks[-1] - clicks[0])
    if span < _SHORTEST_SPAN:
        raise InputError("The first and the last click are too close. Click two places further apart.")
    if setting != "mm_per_px":
        return calibration.write_trace(setting, clicks)
    if not mm or mm <= 0:
        raise InputError("The distance is missing. Say how many millimetres lie between the two clicks.")
    return f"{mm / span:.6g}"


def shown(calibration: Calibration, contours: Contours, named_traces: dict[str, Path]) -> dict[str, Any]:
    """Returns a recording's settings for the page. What was clicked comes before what it was traced with.

    Args:
        calibration: The table.
        contours: The recording's.
        named_traces: The files of its palate and bite plane, as far as `recordings.csv` names them.
    """
    name = contours.recording
    settings = calibration.settings_of(name)
    files = named_traces | {kind: Path(path) for kind, path in calibration.traces_of(name).items()}
    kinds: tuple[Subject, ...] = ("palate", "bite_plane")
    return {
        "version": calibration.version,
        "clicked": [column for column in calibration.cells(name) if column != "recording"],
        "mm_per_px": settings.mm_per_px or contours.mm_per_px,
        "apex": settings.apex or contours.apex,
        **{kind: _pixels_of(files[kind], kind, contours) if kind in files else None for kind in kinds},
    }


def _pixels_of(path: Path, kind: Subject, contours: Contours) -> Float[np.ndarray, "point 2"]:
    from ultrajax.io.contour_formats.fixed_traces import FixedTrace  # It imports pandas, which is slow.

    upright = FixedTrace.read(path, kind).upright(contours)
    origin = contours.upright(np.zeros(2))
    return (upright - origin) @ np.linalg.inv(contours.upright(np.eye(2)) - origin)
