"""What must be hidden in a recording's pictures. Masks that were kept are used without JAX."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Int

from ultrajax.io.identity import digest
from ultrajax.io.output.atomic import replacing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.scan.covers import Cells, Cover, Examiner
from ultrajax.scan.verdict import Scan
from ultrajax.scan.view import Canvas


class Masks(NamedTuple):
    """What the screener found in some frames, the witnesses.

    Attributes:
        witnesses: Their numbers.
        own: The cells to hide in each.
        lasting: Those to hide in every frame, since writing stays in one place.
    """

    witnesses: Int[np.ndarray, " witness"]
    own: Bool[np.ndarray, "witness rows columns"]
    lasting: Cells

    @classmethod
    def search(cls, examiner: Examiner, close_ups: Mapping[int, Canvas]) -> Self:
        """Examines the close-ups of the witnesses, which come by their frames' numbers."""
        canvases = list(close_ups.values())
        covers = examiner.covers(canvases)
        own = np.stack([cover.hidden for cover in covers])
        return cls(np.array(list(close_ups)), own, _lasting_writing(examiner, canvases, covers))

    @classmethod
    def load(cls, out: OutputFolder, recording: Recording, scan: Scan) -> Self | None:
        """Returns what `save` last kept for this scan, if anything."""
        file = _file(out, recording, scan)
        if not file.is_file():
            return None
        with np.load(file) as stored:
            return cls(**stored)

    def save(self, out: OutputFolder, recording: Recording, scan: Scan) -> None:
        """Keeps them in the folder's hidden part."""
        with replacing(_file(out, recording, scan)) as path:
            np.savez_compressed(path, **self._asdict())


def _lasting_writing(examiner: Examiner, canvases: Sequence[Canvas], covers: Sequence[Cover]) -> Cells:
    scans = [place for place, cover in enumerate(covers) if cover.is_ultrasound]
    if len(scans) < 2:
        return np.zeros(covers[0].foreign.shape, bool)
    # In a mean of frames the speckle fades, and faint writing does not.
    mean = np.mean([canvases[place] for place in scans], axis=0)
    [in_mean] = examiner.covers([mean.astype(np.uint8)])
    in_two = np.sort([covers[place].foreign for place in scans], axis=0)[-2]
    return Cover(True, np.maximum(in_mean.foreign, in_two)).suspect


def _file(out: OutputFolder, recording: Recording, scan: Scan) -> Path:
    content = out.fingerprints.each(recording.files)
    return out.result_file(digest("masks", content, scan.sector, scan.bounds, scan.is_inverted), ".npz")
