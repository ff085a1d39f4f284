"""Traces of what does not move, the palate and the bite plane, from a file in any format of contours."""

import dataclasses
import itertools
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io import uncertainty
from ultrajax.io.contour_formats.formats import format_names, format_of
from ultrajax.io.contour_formats.interface import Preview, ReadRequest, Subject
from ultrajax.io.contours import Contours


@dataclasses.dataclass(frozen=True, eq=False)
class FixedTrace:
    """One curve, as its file has it.

    Attributes:
        path: The file.
        points: Those that are present and sure, in the unit of `source.points`.
        source: All that was read.
        notes: What the user should know of it.
    """

    path: Path
    points: Float[np.ndarray, "point 2"]
    source: Contours
    notes: tuple[str, ...]

    @classmethod
    def read(cls, path: Path, kind: Subject) -> Self:
        """Reads a "palate" or a "bite_plane". Of several traces in one recording it takes the mean.

        Raises:
            InputError: If the file is at fault, or holds several recordings or no curve.
        """
        file_format = format_of(path)
        if file_format is None:
            raise InputError(
                f"{path} is in no format of contours that is known. "
                f"Give two columns, x and y, with a number in every cell; or {format_names()}."
            )
        request = ReadRequest(
            path=path,
            name=path.stem,
            frame_files=(path,),
            spline=None,
            subject=kind,
            with_landmarks=False,
            client_number=lambda client: 0,
        )
        found = list(itertools.islice(file_format.read(request), 2))
        if len(found) != 1:
            raise InputError(f"{path} holds {'several recordings' if found else 'nothing'}. Give one {kind}.")
        [source] = found
        if isinstance(source, InputError):
            raise source

        if file_format.y_may_run_up and Preview(path).words & {"mm", "x_mm"}:
            source = Contours.of(source.points * (1, -1), has_pixels=False, mm_per_px=1.0)
        if not source.tip:
            source = source.facing("right")
        is_unsure = uncertainty.is_unsure(source, np.arange(len(source.frames)))
        sure = np.where(is_unsure[..., None], np.nan, source.points)
        points = uncertainty.mean_of_known(np.moveaxis(sure, 0, -1))
        points = points[np.isfinite(points).all(1)]
        if len(np.unique(points, axis=0)) < 2:
            raise InputError(f"{path} has fewer than two sure points. Trace the {kind} again.")
        count = len(source.frames)
        notes = (f"its {kind} is the mean of the {count} contours in {path.name}",) if count > 1 else ()
        return cls(path, points, source, notes)

    def upright(self, recording: Contours) -> Float[np.ndarray, "point 2"]:
        """Returns the curve from back to front, in the axes that `recording.upright` gives.

        Pixels are those of the recording's picture, and millimetres those of its tables.

        Raises:
            InputError: If one is in pixels and the other in millimetres, with no scale between them.
        """
        if self.source.has_pixels == recording.has_pixels:
            points = recording.upright(self.points)
        elif self.source.mm_per_px and recording.mm_per_px:
            points = self.source.upright(self.points)
        else:
            units = ("pixels", "millimetres") if self.source.has_pixels else ("millimetres", "pixels")
            raise InputError(
                f"{self.path} is in {units[0]}, and '{recording.recording}' in {units[1]}. "
                "Give both in one unit, or give a recording in pixels its --mm_per_px."
            )
        return points if points[0, 0] <= points[-1, 0] else points[::-1]
