"""One type for every source of frames."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

from ultrajax.errors import InputError
from ultrajax.io.sector import Box, Sector
from ultrajax.io.settings.values import Settings, Side

Frame = UInt8[np.ndarray, "height width"]

MAX_SIDE = 8192  # Pixels: twice a 4K screen.


class Region(NamedTuple):
    """A part of the screen that has a scale of its own."""

    box: Box
    mm_per_px: float | None


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """Grey frames, read on demand, with what the file or the user says about them."""

    path: Path
    kind: Literal["ult", "video", "dicom", "images"]
    shape: tuple[int, int]  # height, width
    times: Float[np.ndarray, " frame"]  # Seconds from the first audio sample; NaN if unknown.
    # From rising frame numbers to those frames, with None for a damaged one.
    reader: Callable[[Int[np.ndarray, " wanted"]], Iterator[Frame | None]] = dataclasses.field(repr=False)
    files: tuple[Path, ...] = dataclasses.field(repr=False)  # All that the frames and times come from.
    name: str = ""
    images: tuple[str, ...] = dataclasses.field(default=(), repr=False)  # File names of stills.
    audio: Path | None = None
    on_audio_clock: bool = True  # If false, nothing says that `times` count from the first audio sample.
    px_per_sample: float | None = None  # Of raw scanlines, as they are drawn.
    mm_per_px: float | None = None
    apex: tuple[float, float] | None = None  # x, y in pixels.
    crop: Box | None = None  # Where to look for the scan.
    sector: Sector | None = dataclasses.field(default=None, repr=False)  # If the file tells it.
    regions: tuple[Region, ...] = dataclasses.field(default=(), repr=False)  # If they differ in scale.
    tip: Side | None = None
    notes: tuple[str, ...] = ()  # What the user should know of this file.
    given: Settings = dataclasses.field(default_factory=Settings, repr=False)  # Those that were applied.

    def __post_init__(self) -> None:
        check_shape(self.path, self.shape)
        if not len(self):
            raise InputError(f"{self.path} has no frames. Export it again.")

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Frame | None]:
        return self.reader(np.arange(len(self)))

    def read(self, frames: Int[np.ndarray, " wanted"]) -> UInt8[np.ndarray, "wanted height width"]:
        """The frames with these numbers, in one array. A damaged frame is black."""
        distinct, order = np.unique(np.arange(len(self))[frames], return_inverse=True)
        found = [
            np.zeros(self.shape, np.uint8) if frame is None else frame for frame in self.reader(distinct)
        ]
        return np.stack(found)[order]

    def noting(self, note: str) -> "Recording":
        """With one more thing that the user should know."""
        return dataclasses.replace(self, notes=(*self.notes, note))

    @property
    def bounds(self) -> Box:
        """The part of the frame in which to look for the scan."""
        return self.crop or (0, 0, self.shape[1], self.shape[0])

    def scale_at(self, sector: Sector) -> float | None:
        """`mm_per_px`, or where the file has several, that of the region which holds this scan."""
        middle = sector.middle
        holding = [r for r in self.regions if (r.box[:2] <= middle).all() and (middle < r.box[2:]).all()]
        smallest = min(
            holding, key=lambda region: np.prod(np.subtract(region.box[2:], region.box[:2])), default=None
        )
        return self.mm_per_px or (smallest.mm_per_px if smallest else None)

    def require_times(self) -> None:
        if np.isnan(self.times).any():
            raise InputError(f"{self.path} has no frame times. Give its frame rate with --fps.")

    def between(self, start: float | None, end: float | None) -> Int[np.ndarray, " frame"]:
        """The numbers of the frames from `start` up to and including `end`, in seconds."""
        if start is None and end is None:
            return np.arange(len(self))
        self.require_times()
        low, high = -math.inf if start is None else start, math.inf if end is None else end
        frames = np.flatnonzero((self.times >= low - 1e-9) & (self.times <= high + 1e-9))
        if not len(frames):
            raise InputError(
                f"{self.path} has no frame in that stretch. "
                f"Choose --start and --end within {self.times[0]:.3f} to {self.times[-1]:.3f} s."
            )
        return frames


def frame_period(times: Float[np.ndarray, " frame"]) -> float:
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def spread(count: int, most: int) -> Int[np.ndarray, " picked"]:
    """At most `most` positions below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def check_shape(path: Path, shape: tuple[int, int]) -> None:
    if not 8 <= min(shape) <= max(shape) <= MAX_SIDE:
        raise InputError(
            f"{path} is {shape[1]} x {shape[0]} pixels. Export it with 8 to {MAX_SIDE} pixels a side."
        )
