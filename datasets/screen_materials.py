"""Gathers what simulated screens are made of, from folders of recordings, photographs and fonts."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Bool, UInt8
from PIL import Image
from scipy import ndimage

from ultrajax.datasets import phantom
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.recording import spread
from ultrajax.io.recording_formats import images
from ultrajax.io.sector import Sector
from ultrajax.scan import fitting

Scanlines = UInt8[np.ndarray, "scanline sample"]

_FRAMES = 60  # At most so many are taken from each recording.
_PHANTOMS = 6  # So many simulated speakers join the real ones.
_SCANLINES = 256
_SAMPLES = 256


@dataclasses.dataclass(frozen=True)
class Materials:
    """Holds what screens are made of.

    Attributes:
        scans: The frames of each recording, as scanlines.
        photographs: Grey pictures, to stand for a camera's pane.
        fonts: TrueType files.
    """

    scans: Sequence[Sequence[Scanlines]]
    photographs: Sequence[Image.Image]
    fonts: Sequence[Path]


def gather_materials(recordings: Sequence[Path], photographs: Path, fonts: Path) -> Materials:
    """Reads the materials, and adds the scans of a few phantoms.

    Args:
        recordings: Files or folders. Each recording must show one upright fan on black, with nothing
            written on it.
        photographs: A folder of images.
        fonts: A folder of `.ttf` or `.ttc` files.
    """
    scans = []
    for source in find_sources(recordings):
        recording = source.open()
        frames = recording.read(spread(len(recording), _FRAMES))
        frames = frames[frames.any(axis=(1, 2))]
        scans.append(_as_scanlines(frames, _plain_sector(frames)))
    rng = np.random.default_rng(0)
    for _ in range(_PHANTOMS):
        utterance = phantom.Utterance.draw(rng, phantom.Speaker.draw(rng))
        scans.append([utterance.scan(rng, time) for time in utterance.times[::6]])
    pictures = [path for path in sorted(photographs.iterdir()) if path.suffix.lower() in images.SUFFIXES]
    return Materials(
        scans=scans,
        photographs=[Image.open(path).convert("L") for path in pictures],
        fonts=sorted(fonts.glob("*.tt[fc]")),
    )


def _plain_sector(frames: UInt8[np.ndarray, "frame height width"]) -> Sector:
    """Fits the sector of a fan on black, to every third pixel."""
    is_fan = _fan_mask(frames)
    rows_and_columns = np.argwhere(np.ones_like(is_fan))[::3]
    points = rows_and_columns[:, ::-1].astype(float)
    is_inside = is_fan.ravel()[::3]
    fan_points = points[is_inside]
    # As a first guess, the beams come from 20 pixels below the fan's middle.
    x, y = fan_points.T
    headings = np.arctan2(x - x.mean(), y.max() + 20 - y)
    return fitting.fit(fitting.first_guess(fan_points, headings), points, is_inside)


def _fan_mask(frames: UInt8[np.ndarray, "frame height width"]) -> Bool[np.ndarray, "height width"]:
    """Returns the largest lit patch that is no white border, with its holes filled."""
    mean = frames.mean(0)
    is_white_line = ndimage.binary_opening(mean > 245, np.ones((1, 60)))
    is_border = ndimage.binary_dilation(is_white_line, iterations=3)
    is_lit = (mean > 6) & (mean < 250) & ~is_border
    patches, _ = ndimage.label(ndimage.binary_opening(is_lit, iterations=3))
    largest = np.bincount(patches.ravel())[1:].argmax() + 1  # Patch 0 is the background.
    return ndimage.binary_fill_holes(patches == largest)


def _as_scanlines(frames: UInt8[np.ndarray, "frame height width"], sector: Sector) -> list[Scanlines]:
    """Samples each frame along the sector's beams."""
    # They stop a little inside the sector, so that none of the border comes along.
    across = np.linspace(-0.95, 0.95, _SCANLINES)[:, None]
    deep = np.linspace(0.015, 0.97, _SAMPLES)
    rows_and_columns = np.moveaxis(sector.at(across, deep), -1, 0)[::-1]
    scans = []
    for frame in frames:
        echoes = ndimage.map_coordinates(frame, rows_and_columns, output=np.float32, order=3, mode="nearest")
        scans.append(echoes.clip(0, 255).astype(np.uint8))
    return scans
