"""The only way from a frame to a picture that we write. It shows the scan and nothing that may name anyone.

A picture is the very close-up that the screener examined, so it holds no finer detail than was judged.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from ultrajax.io.recording import Recording, spread
from ultrajax.models.cells import CELL
from ultrajax.scan.covers import Cells, Cover, Examiner
from ultrajax.scan.verdict import Scan
from ultrajax.scan.view import Canvas

_FEWEST_WITNESSES = 6  # Frames that are searched for writing that stays.
_AT_ONCE = 16


class Pictures:
    """Close-ups of a recording's scan.

    Writing stays in one place, so what other frames show of it is hidden in every frame.

    Args:
        recording: Any.
        scan: Its scan.
        witnesses: Rising numbers of frames to search for it. They are kept, and are not read again.
    """

    def __init__(self, recording: Recording, scan: Scan, witnesses: Int[np.ndarray, " frame"]) -> None:
        self._recording = recording
        self._scan = scan
        self._examiner = Examiner(scan)
        self.window = self._examiner.window
        self._inside = self.window.inside(scan.sector)
        if scan.may_be_covered and len(witnesses) < _FEWEST_WITNESSES:
            witnesses = np.union1d(witnesses, spread(len(recording), _FEWEST_WITNESSES))
        self._kept = dict(zip(witnesses.tolist(), self._examined(witnesses), strict=True))
        self._always_hidden = self._lasting_writing()

    def of(self, frames: Int[np.ndarray, " frame"]) -> Iterator[Canvas]:
        """Yields for each of these rising frame numbers a picture, which is black if the frame is no scan."""
        others = self._examined(frames[~np.isin(frames, list(self._kept))])
        for frame in frames.tolist():
            canvas, cover = self._kept[frame] if frame in self._kept else next(others)
            is_shown = self._inside
            if cover:
                is_hidden = (cover.suspect | self._always_hidden).repeat(CELL, 0).repeat(CELL, 1)
                is_shown = self._inside & ~is_hidden & cover.is_ultrasound
            yield np.where(is_shown, canvas, np.uint8(0))

    def _examined(self, frames: np.ndarray) -> Iterator[tuple[Canvas, Cover | None]]:
        read = self._recording.reader(frames)
        blank = np.zeros(self.window.shape, np.uint8)
        close_ups = (blank if frame is None else self._examiner.close_up(frame) for frame in read)
        while some := list(itertools.islice(close_ups, _AT_ONCE)):
            covers = self._examiner.covers(some) if self._scan.may_be_covered else [None] * len(some)
            yield from zip(some, covers, strict=True)

    def _lasting_writing(self) -> Cells | bool:
        scans = [(canvas, cover) for canvas, cover in self._kept.values() if cover and cover.is_ultrasound]
        if len(scans) < 2:
            return False
        canvases, covers = zip(*scans, strict=True)
        # In a mean of frames the speckle fades, and faint writing does not.
        [in_mean] = self._examiner.covers([np.mean(canvases, axis=0).astype(np.uint8)])
        in_two = np.sort([cover.foreign for cover in covers], axis=0)[-2]
        return Cover(True, np.maximum(in_mean.foreign, in_two)).suspect
