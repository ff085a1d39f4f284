"""The corrections in `labeled-data`, which `trace --to_label` fills for DeepLabCut's editor."""

import re
from pathlib import Path

import numpy as np

from ultrajax.corrections.applying import Correction
from ultrajax.io import precision
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.identity import digest
from ultrajax.io.output.folder import OutputFolder

FOLDER = "labeled-data"
SCORER = "ultrajax"
TABLE = f"CollectedData_{SCORER}"

_IMAGE = re.compile(r"img(\d+)\.png", re.IGNORECASE)
_UNMOVED_PX = 0.01


def image_name(frame: int) -> str:
    """Returns the name of a frame's picture."""
    return f"img{frame:06}.png"


def offered_table(out: OutputFolder, recording: str) -> Path:
    """Returns where to keep a copy of the model's labels, by which to tell the frames that a person moved."""
    return out.private / "offered" / f"{digest(recording)}.csv"


def read_edited(out: OutputFolder) -> dict[str, dict[int, Correction]]:
    """Returns each recording's frames whose labels have been changed.

    Raises:
        InputError: If a table of labels is at fault.
    """
    edited: dict[str, dict[int, Correction]] = {}
    for table in sorted(out.path.glob(f"{FOLDER}/*/**/CollectedData*.csv")):
        name = table.relative_to(out.path).as_posix()
        # In a copy of the folder that lacks its hidden part, the model's labels would pass for a person's.
        may_be_ours = table.stem == TABLE and not out.wrote(name)
        if out.may_write(name) or may_be_ours:
            continue
        recording = table.parent.relative_to(out.path / FOLDER).as_posix()
        copy = offered_table(out, recording)
        offered = _by_frame(copy) if copy.is_file() else {}
        for frame, labels in _by_frame(table).items():
            if frame not in offered or not np.allclose(
                labels, offered[frame], 0, _UNMOVED_PX, equal_nan=True
            ):
                edited.setdefault(recording, {})[frame] = labels
    return edited


def _by_frame(table: Path) -> dict[int, Correction]:
    labels = deeplabcut.read_labels(table)
    points = precision.round_values(labels.points)
    points[np.isnan(points[:, : len(TONGUE_PARTS)]).all((1, 2))] = np.nan
    matches = map(_IMAGE.fullmatch, labels.images)
    return {int(match[1]): parts for match, parts in zip(matches, points, strict=True) if match}
