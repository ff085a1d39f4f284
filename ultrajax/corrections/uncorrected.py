"""Each recording's contours as the model gave them.

The tables hold corrected contours. These are kept beside them so that a correction can be changed or taken
back without tracing again, and so that one recording opens at once, however large the tables are.
"""

import dataclasses
import json
from pathlib import Path
from typing import Self

import numpy as np
from jaxtyping import Bool

from ultrajax.io import precision
from ultrajax.io.contours import Contours
from ultrajax.io.identity import digest
from ultrajax.io.output.atomic import replacing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.settings.values import Settings

_OF_TONGUE = ("points", "confidence", "uncertainty")
_OF_LANDMARKS = ("landmarks", "landmark_confidence", "landmark_uncertainty")
_ARRAYS = ("frames", "times", "repeats", "bridged", *_OF_TONGUE, *_OF_LANDMARKS)
_FACTS = ("tip", "probe", "mm_per_px", "apex", "on_audio_clock")


@dataclasses.dataclass(frozen=True, eq=False)
class Uncorrected:
    """One recording's contours, before any correction.

    Attributes:
        contours: With their arrays, their axes and the user's crop.
        is_tracked: Whether each frame drew on its neighbours.
        is_changed: The frames that corrections have changed in the tables.
    """

    contours: Contours
    is_tracked: bool
    is_changed: Bool[np.ndarray, " frame"]

    @classmethod
    def of_table(cls, contours: Contours) -> Self:
        """Takes a table's contours as they are, where nothing was kept."""
        is_tracked = not contours.images and np.isfinite(contours.times).all()
        return cls(contours, bool(is_tracked), np.zeros(len(contours.frames), bool))

    @classmethod
    def load(cls, out: OutputFolder, recording: str) -> Self | None:
        """Returns what `save` has kept of a recording, if anything."""
        file = _file(out, recording)
        if not file.is_file():
            return None
        with np.load(file) as stored:
            arrays = dict(stored)
        listed = json.loads(arrays.pop("facts").item())
        facts = {name: tuple(fact) if isinstance(fact, list) else fact for name, fact in listed.items()}
        is_tracked = bool(facts.pop("is_tracked"))
        is_changed = arrays.pop("is_changed")
        given = Settings(crop=facts.pop("crop"))
        return cls(Contours.of(recording=recording, given=given, **arrays, **facts), is_tracked, is_changed)

    def save(self, out: OutputFolder) -> None:
        """Keeps them in the folder's hidden part."""
        contours = self.contours
        arrays = {name: getattr(contours, name) for name in _ARRAYS}
        facts = {name: getattr(contours, name) for name in _FACTS}
        facts |= {"is_tracked": self.is_tracked, "crop": contours.given.crop}
        with replacing(_file(out, contours.recording)) as path:
            np.savez(path, facts=json.dumps(facts), is_changed=self.is_changed, **arrays)

    def restored(self, read: Contours) -> Contours:
        """Returns a table's contours without the corrections that they had. Other edits of the table stay."""
        _, rows, changed = np.intersect1d(
            read.frames, self.contours.frames[self.is_changed], assume_unique=True, return_indices=True
        )
        own_rows = np.flatnonzero(self.is_changed)[changed]
        arrays = {"corrected": np.zeros(len(read.frames), bool)}
        for name in ("bridged", *_OF_TONGUE, *(_OF_LANDMARKS if read.landmarks.size else ())):
            arrays[name] = getattr(read, name).copy()
            arrays[name][rows] = precision.round_values(getattr(self.contours, name)[own_rows])
        return dataclasses.replace(read, **arrays)


def changed_frames(before: Contours, after: Contours) -> Bool[np.ndarray, " frame"]:
    """Tells which frames differ, where `after` is `before` with corrections."""
    is_changed = after.corrected | (before.bridged != after.bridged)
    if not is_changed.any():
        return is_changed
    for name in (*_OF_TONGUE, *_OF_LANDMARKS):
        is_same = np.isclose(getattr(before, name), getattr(after, name), 0, 0, equal_nan=True)
        is_changed |= ~is_same.reshape(len(is_changed), -1).all(1)
    return is_changed


def _file(out: OutputFolder, recording: str) -> Path:
    return out.private / "uncorrected" / f"{digest(recording)}.npz"
