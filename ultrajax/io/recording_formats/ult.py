"""Raw scanlines from Articulate Assistant Advanced (AAA), UltraSuite and TaL."""

import dataclasses
import functools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image
from scipy import sparse

from ultrajax.errors import InputError
from ultrajax.io.inputs.companions import beside, sound_beside
from ultrajax.io.recording import Frame, Recording
from ultrajax.io.sector import Sector
from ultrajax.io.tables.reading import parse_number
from ultrajax.io.text import read_text

_RADIUS_PX = 240  # From the apex to the far edge of the fan that we draw.
_PLACEHOLDER_SCALE = 10.0  # UltraSuite writes this whatever the depth.
_RANGES = {
    "NumVectors": (2, 1024),
    "PixPerVector": (2, 8192),
    "ZeroOffset": (0, 8192),
    "Angle": (1e-4, 0.5),
    "FramesPerSec": (0.1, 1e4),
    "TimeInSecsOfFirstFrame": (-1e5, 1e5),
}


@dataclasses.dataclass(frozen=True)
class Probe:
    """The geometry of a fan of scanlines, the last of which is at the front of the mouth."""

    scanlines: int
    samples: int
    offset: float  # Samples from the apex to sample 0.
    angle: float  # Radians between scanlines.

    @property
    def samples_per_px(self) -> float:
        return (self.offset + self.samples - 1) / _RADIUS_PX

    @property
    def apex(self) -> tuple[float, float]:
        return float(np.ceil(_RADIUS_PX * np.sin(self.angle * (self.scanlines - 1) / 2))), float(_RADIUS_PX)

    @property
    def shape(self) -> tuple[int, int]:
        return _RADIUS_PX + 1, 2 * int(self.apex[0]) + 1

    @property
    def sector(self) -> Sector:
        """In the pixels of the fan that `draw` gives."""
        half_angle = self.angle * (self.scanlines - 1) / 2
        return Sector.about(self.apex, half_angle, self.offset / self.samples_per_px, _RADIUS_PX)

    def to_pixels(self, angle: np.ndarray, radius: np.ndarray) -> Float[np.ndarray, "... 2"]:
        """From radians forward of the middle scanline, and samples from the apex."""
        return (
            self.apex + np.stack([radius * np.sin(angle), -radius * np.cos(angle)], -1) / self.samples_per_px
        )

    def draw(self, scanlines: UInt8[np.ndarray, "scanline sample"]) -> Frame:
        """Scan conversion."""
        return (_conversion(self) @ scanlines.ravel() + 0.5).astype(np.uint8).reshape(self.shape)

    def draw_scaled(self, values: Float[np.ndarray, "scanline sample"]) -> Frame:
        """With the highest value as white."""
        return self.draw(values * (255 / (values.max() or 1)))

    def resampled(self, shape: tuple[int, int]) -> "Probe":
        """The same fan in another number of scanlines and samples."""
        return Probe(
            *shape, self.offset * shape[1] / self.samples, self.angle * (self.scanlines - 1) / (shape[0] - 1)
        )


@functools.lru_cache(maxsize=8)
def _conversion(probe: Probe) -> sparse.csr_array:
    """Bilinear interpolation from samples to pixels, as a sparse matrix."""
    y, x = np.indices(probe.shape)
    forward, up = x - probe.apex[0], probe.apex[1] - y
    line = np.arctan2(forward, up) / probe.angle + (probe.scanlines - 1) / 2
    sample = np.hypot(forward, up) * probe.samples_per_px - probe.offset
    inside = (line >= 0) & (line < probe.scanlines - 1) & (sample >= 0) & (sample < probe.samples - 1)
    (line_part, line), (sample_part, sample) = np.modf(line[inside]), np.modf(sample[inside])
    corners = (line * probe.samples + sample).astype(np.int32) + np.c_[
        [0, 1, probe.samples, probe.samples + 1]
    ]
    weights = np.stack([1 - line_part, line_part])[:, None] * np.stack([1 - sample_part, sample_part])
    entries = weights.ravel().astype(np.float32), (np.tile(np.flatnonzero(inside), 4), corners.ravel())
    return sparse.csr_array(entries, shape=(inside.size, probe.scanlines * probe.samples))


@dataclasses.dataclass(frozen=True, eq=False)
class Scanlines:
    """A `.ult` file as it is stored."""

    path: Path
    parameter_file: Path
    probe: Probe
    times: Float[np.ndarray, " frame"]
    samples_per_mm: float | None
    mirrored: bool = False  # Whether the probe was held the other way round.

    def read(self, frames: np.ndarray) -> Iterator[UInt8[np.ndarray, "scanline sample"]]:
        shape = self.probe.scanlines, self.probe.samples
        with self.path.open("rb") as file:
            for frame in frames:
                # One map per frame: a map of the whole file would stay in memory as it was read.
                yield np.memmap(file, np.uint8, "r", int(frame) * shape[0] * shape[1], shape)

    def read_resampled(
        self, frames: np.ndarray, shape: tuple[int, int]
    ) -> Iterator[UInt8[np.ndarray, "line sample"]]:
        """In this shape, with the front of the mouth last."""
        for frame in self.read(frames):
            image = Image.fromarray(frame[::-1] if self.mirrored else frame)
            yield np.asarray(image.resize(shape[::-1], Image.Resampling.BILINEAR))


def parameter_file(path: Path) -> Path | None:
    return beside(path, "US.txt") or beside(path, ".param")


def read_scanlines(path: Path) -> Scanlines:
    if (header := parameter_file(path)) is None:
        raise InputError(
            f"{path} has no parameter file. Put {path.stem}US.txt or {path.stem}.param beside it."
        )
    values = _read_parameters(header)
    probe = Probe(
        int(values["numvectors"]), int(values["pixpervector"]), values["zerooffset"], values["angle"]
    )
    if not 0.1 < probe.angle * (probe.scanlines - 1) <= np.pi:
        raise InputError(f"{header}: the fan is not 6 to 180 degrees wide. Give Angle in radians.")
    count, rest = divmod(size := path.stat().st_size, probe.scanlines * probe.samples)
    if rest or not count:
        raise InputError(
            f"{path} has {size} bytes, which is not whole frames of {probe.scanlines} x {probe.samples}. "
            f"Copy or export it again, and check that {header.name} belongs to it."
        )
    times = values["timeinsecsoffirstframe"] + np.arange(count) / values["framespersec"]
    scale = values.get("pixelspermm", 0)
    return Scanlines(path, header, probe, times, scale if 0 < scale != _PLACEHOLDER_SCALE else None)


def _read_parameters(path: Path) -> dict[str, float]:
    wanted = "|".join([*_RANGES, "Kind", "BitsPerPixel", "PixelsPerMm"])
    pairs = re.findall(rf"^[ \t]*({wanted})\s*=(.*)$", read_text(path), re.MULTILINE | re.IGNORECASE)
    values = {key.lower(): parse_number(text, f"{path}, {key}") for key, text in pairs}
    for key, (low, high) in _RANGES.items():
        if not low <= values.get(key.lower(), np.nan) <= high:
            raise InputError(
                f"{path} needs a line {key}= with a value from {low:g} to {high:g}. Export it again."
            )
    # Kind is 0 from an Ultrasonix scanner and 1 from AAA's Micro. Both are fans, with the same formulas.
    if values.get("kind", 0) not in (0, 1) or values.get("bitsperpixel", 8) != 8:
        raise InputError(
            f"{path} is not from an 8-bit fan probe (Kind=0 or 1). Export the recording as video."
        )
    return values


def as_recording(raw: Scanlines, samples_per_mm: float | None = None) -> Recording:
    """The scanlines drawn as a fan, with the tip on the right."""
    scale = samples_per_mm or raw.samples_per_mm
    return Recording(
        path=raw.path,
        kind="ult",
        shape=raw.probe.shape,
        times=raw.times,
        reader=lambda frames: map(raw.probe.draw, raw.read(frames)),
        files=(raw.path, raw.parameter_file),
        audio=sound_beside(raw.path),
        px_per_sample=1 / raw.probe.samples_per_px,
        mm_per_px=raw.probe.samples_per_px / scale if scale else None,
        apex=raw.probe.apex,
        sector=raw.probe.sector,
        tip="right",
        notes=()
        if scale
        else ("PixelsPerMm is absent or a placeholder; for millimetres give --samples_per_mm",),
    )
