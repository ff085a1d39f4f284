"""One type for every source of frames."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt8

from ultrajax.errors import InputError
from ultrajax.io.sector import Box, Sector
from ultrajax.io.settings.values import Settings, Side

Frame = UInt8[np.ndarray, "height width"]

MIN_SIDE = 8  # Pixels.
MAX_SIDE = 8192  # Twice a 4K screen.

_ROUNDING_SECONDS = 1e-9


class Region(NamedTuple):
    """A part of the screen that has a scale of its own."""

    box: Box
    mm_per_px: float | None

    @property
    def area(self) -> int:
        """The number of its pixels."""
        left, top, right, bottom = self.box
        return (right - left) * (bottom - top)

    def holds(self, point: Float[np.ndarray, "2"]) -> bool:
        """Returns whether the point (x, y) is inside it."""
        left, top, right, bottom = self.box
        x, y = point
        return bool(left <= x < right and top <= y < bottom)


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """Grey frames, read on demand, with what the file or the user says about them.

    `read_recording` makes one from a file. Its frames are `uint8`, with square pixels, and turned as a player
    shows them. `len` counts them. Iterating yields one at a time, with `None` for a damaged one; copy such a
    frame before changing it, since it may be read-only.

    Attributes:
        path: The file, or the folder of stills.
        kind: The format that it was read from, such as `"ult"`, `"video"`, `"dicom"` or `"images"`.
        shape: A frame's height and width in pixels.
        times: Each frame's time `[frame]`, in seconds from the first audio sample. NaN if it is unknown.
        reader: Takes rising frame numbers and yields those frames, with `None` for a damaged one.
        files: All the files that the frames and times come from.
        name: What tables call it.
        images: Each frame's file name, if they are stills.
        audio: The file that holds its sound, if there is one.
        on_audio_clock: If false, nothing says that `times` count from the first audio sample.
        px_per_sample: The length of a sample of raw scanlines, in pixels as they are drawn.
        mm_per_px: The size of a pixel in millimetres, if it is known.
        apex: Where the fan's edges meet, as `(x, y)` in pixels, if the file or the user says.
        crop: Where to look for the scan, as `(left, top, right, bottom)` in pixels.
        sector: The part of the frame that the probe scans, if the file tells it.
        regions: The parts of the screen with their scales, if those differ.
        tip: The side that the tongue's tip is on, `"left"` or `"right"`, if the file or the user says.
        notes: What the user should know of this file.
        given: The user's settings that were applied.

    Example:
        >>> from pathlib import Path
        >>> from PIL import Image
        >>> import ultrajax
        >>> Path("greys").mkdir(exist_ok=True)
        >>> for number in range(5):
        ...     Image.new("L", (64, 48), color=10 * number).save(f"greys/{number}.png")
        >>> recording = ultrajax.read_recording("greys", fps=10)
        >>> len(recording), recording.shape
        (5, (48, 64))
        >>> numbers = recording.between(0.1, 0.3)
        >>> numbers.tolist()
        [1, 2, 3]
        >>> recording.read(numbers)[:, 0, 0].tolist()
        [10, 20, 30]
    """

    path: Path
    kind: str
    shape: tuple[int, int]
    times: Float[np.ndarray, " frame"]
    reader: Callable[[Int[np.ndarray, " wanted"]], Iterator[Frame | None]] = dataclasses.field(repr=False)
    files: tuple[Path, ...] = dataclasses.field(repr=False)
    name: str = ""
    images: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    audio: Path | None = None
    on_audio_clock: bool = True
    px_per_sample: float | None = None
    mm_per_px: float | None = None
    apex: tuple[float, float] | None = None
    crop: Box | None = None
    sector: Sector | None = dataclasses.field(default=None, repr=False)
    regions: tuple[Region, ...] = dataclasses.field(default=(), repr=False)
    tip: Side | None = None
    notes: tuple[str, ...] = ()
    given: Settings = dataclasses.field(default_factory=Settings, repr=False)

    def __post_init__(self) -> None:
        check_shape(self.path, self.shape)
        if not len(self):
            raise InputError(f"{self.path} has no frames. Export it again.")

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Frame | None]:
        return self.reader(np.arange(len(self)))

    def read(self, frames: Int[np.ndarray, " wanted"]) -> UInt8[np.ndarray, "wanted height width"]:
        """Returns the frames with these numbers in one new array.

        Args:
            frames: Frame numbers `[wanted]` from 0, in any order. Negative ones count from the end.

        Returns:
            Grey levels `[wanted, height, width]` as `uint8`. A damaged frame is black.
        """
        numbers = np.arange(len(self))[frames]
        distinct, order = np.unique(numbers, return_inverse=True)
        black = np.zeros(self.shape, np.uint8)
        found = [black if frame is None else frame for frame in self.reader(distinct)]
        return np.stack(found)[order]

    def with_notes(self, *notes: str) -> "Recording":
        """Returns the recording with more that the user should know."""
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    @property
    def bounds(self) -> Box:
        """The box in which to look for the scan: `crop`, or else the whole frame."""
        height, width = self.shape
        return self.crop or (0, 0, width, height)

    def scale_at(self, sector: Sector) -> float | None:
        """Returns `mm_per_px`, or if the file has several, that of the smallest region round this scan."""
        if self.mm_per_px:
            return self.mm_per_px
        holding = [region for region in self.regions if region.holds(sector.middle)]
        if not holding:
            return None
        return min(holding, key=lambda region: region.area).mm_per_px

    def require_times(self) -> None:
        """Raises `InputError` unless every frame has a time."""
        if np.isnan(self.times).any():
            raise InputError(f"{self.path} has no frame times. Give its frame rate with --fps.")

    def between(self, start: float | None, end: float | None) -> Int[np.ndarray, " frame"]:
        """Returns the numbers of the frames in a stretch of time.

        Args:
            start: The earliest time in seconds, or `None` for the recording's start.
            end: The latest time in seconds, which is included, or `None` for the recording's end.

        Returns:
            Rising frame numbers `[frame]`.

        Raises:
            InputError: If the stretch has no frame, or a limit is given and the frames have no times.
        """
        if start is None and end is None:
            return np.arange(len(self))
        self.require_times()
        earliest = -math.inf if start is None else start - _ROUNDING_SECONDS
        latest = math.inf if end is None else end + _ROUNDING_SECONDS
        frames = np.flatnonzero((self.times >= earliest) & (self.times <= latest))
        if not len(frames):
            raise InputError(
                f"{self.path} has no frame in that stretch. "
                f"Choose --start and --end within {self.times[0]:.3f} to {self.times[-1]:.3f} s."
            )
        return frames


def frame_period(times: Float[np.ndarray, " frame"]) -> float:
    """Returns the median time from one frame to the next, or 0 for a single frame."""
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def spread(count: int, most: int) -> Int[np.ndarray, " picked"]:
    """Returns at most `most` positions below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def check_shape(path: Path, shape: tuple[int, int]) -> None:
    """Raises `InputError` if frames of this height and width are too small or too large."""
    height, width = shape
    if min(shape) < MIN_SIDE or max(shape) > MAX_SIDE:
        raise InputError(
            f"{path} is {width} x {height} pixels. Export it with {MIN_SIDE} to {MAX_SIDE} pixels a side."
        )
