"""What a network is shown of each frame: its scan, with any writing painted out, or nothing."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from jaxtyping import Bool, Float, Int
from PIL import Image

from ultrajax.io.recording import Frame, Recording
from ultrajax.scan.covers import Cells, Cover, Examiner
from ultrajax.scan.verdict import Scan
from ultrajax.scan.view import Canvas

# The screener costs as much as tracing three frames, so it sees one a block unless something changes.
_BLOCK = 128
_BLOCK_BYTES = 32 << 20
_CUT = 10.0  # The mean change, in grey levels of coarse cells, that a tongue seldom makes in one frame.
_NO_ECHO = 32  # No pixel of a scan without an echo reaches this grey level.
_ALIKE_CELLS = 24  # Covers that differ in fewer cells than these are taken as the same.

Fault = Literal["damaged", "not ultrasound"]


class Canvases:
    """Draws one scan's frames on canvases of `shape`, through `Scan.view`."""

    def __init__(self, scan: Scan, shape: tuple[int, int], tight: bool = False) -> None:
        self.view = scan.view(shape, tight)
        self._scan = scan
        self._examiner = Examiner(scan)

    def of(self, recording: Recording, frames: Int[np.ndarray, " frame"]) -> Iterator[Canvas | Fault]:
        """Yields for each of these rising frame numbers its canvas, or why it has none."""
        numbered = zip(frames.tolist(), recording.reader(frames), strict=True)
        if not self._scan.may_be_covered:
            yield from ("damaged" if frame is None else self.view.draw(frame) for _, frame in numbered)
            return
        latest: list[_Seen] = []
        length = max(min(_BLOCK, _BLOCK_BYTES // math.prod(recording.shape)), 2)
        for _, block in itertools.groupby(numbered, lambda item: item[0] // length):
            read = [frame for _, frame in block]
            run = latest + [_Seen(frame, self.draw(frame)) for frame in read if frame is not None]
            results = iter(self._screened(run)[len(latest) :])
            yield from ("damaged" if frame is None else next(results) for frame in read)
            latest = run[-1:]

    def draw(self, frame: Frame) -> Canvas:
        """Returns the frame's canvas, with any writing left in."""
        return self.view.draw(self._scan.light_on_dark(frame))

    def on_canvas(self, cells: Cells) -> Bool[np.ndarray, "height width"]:
        """Returns which of the canvas's pixels lie in these cells of the scan's close-up."""
        return cells.take(self._cell_of_pixel)

    def painted_out(self, canvas: Canvas, cells: Cells) -> Canvas:
        """Fills these cells from their surroundings. A black patch would look like a shadow."""
        if not cells.any():
            return canvas
        is_covered = self.on_canvas(cells) & self.view.inside
        if not is_covered.any():
            return canvas
        known = self.view.inside & ~is_covered
        # A coarse copy is enough for so smooth a fill, and is quick.
        coarse = np.ceil(np.divide(canvas.shape[::-1], len(canvas) / 12)).astype(int).tolist()
        opacity = np.where(known, np.uint8(255), np.uint8(0))  # Pillow weighs pixels by it.
        both = Image.fromarray(np.dstack([canvas, opacity]))
        fill = both.resize(coarse, Image.Resampling.BILINEAR).resize(both.size, Image.Resampling.BILINEAR)
        return np.where(is_covered, np.asarray(fill)[..., 0], canvas)

    def _screened(self, run: Sequence["_Seen"]) -> list[Canvas | Fault]:
        """Examines the ends of a run of frames, and halves it for as long as they differ or it has a cut."""

        def cover(place: int) -> Cover:
            seen = run[place]
            seen.cover = seen.cover or self._examiner.cover(seen.frame)
            return seen.cover

        if not run:
            return []
        cuts = np.cumsum([0, *(_is_cut(a.coarse, b.coarse) for a, b in itertools.pairwise(run))])
        covers = [cover(0)] * len(run)
        spans = [(0, len(run) - 1)]
        while spans:
            first, last = spans.pop()
            has_cut = cuts[first] != cuts[last]
            if last - first > 1 and (has_cut or not _is_alike(cover(first), cover(last))):
                middle = (first + last) // 2
                spans += [(first, middle), (middle, last)]
            else:
                covers[first : last + 1] = [cover(first)] * (last - first) + [cover(last)]
        return [self._shown(seen.canvas, own) for seen, own in zip(run, covers, strict=True)]

    def _shown(self, canvas: Canvas, cover: Cover) -> Canvas | Fault:
        if cover.is_ultrasound:
            return self.painted_out(canvas, cover.sure)
        # The screener cannot tell a scan that has lost its echo, which tracking may bridge.
        return np.zeros_like(canvas) if canvas.max() < _NO_ECHO else "not ultrasound"

    @functools.cached_property
    def _cell_of_pixel(self) -> Int[np.ndarray, "height width"]:
        pixels = np.moveaxis(np.indices(self.view.shape)[::-1], 0, -1)
        return self._examiner.cells_at(self.view.to_frame(pixels))


@dataclasses.dataclass
class _Seen:
    frame: Frame
    canvas: Canvas
    cover: Cover | None = None  # Once it has been examined.

    @functools.cached_property
    def coarse(self) -> Float[np.ndarray, "rows columns"]:
        return np.asarray(Image.fromarray(self.canvas).reduce(max(len(self.canvas) // 8, 1)), np.float32)


def _is_cut(before: np.ndarray, after: np.ndarray) -> bool:
    return bool(np.abs(after - before).mean() > _CUT)


def _is_alike(first: Cover, second: Cover) -> bool:
    return (
        first.is_ultrasound == second.is_ultrasound
        and np.count_nonzero(first.sure != second.sure) < _ALIKE_CELLS
    )
