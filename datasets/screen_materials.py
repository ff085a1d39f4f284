"""Gathers what simulated screens are made of, from folders of recordings, photographs and fonts."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image
from scipy import ndimage

from ultrajax.datasets import phantom
from ultrajax.datasets.screens import Materials, Scanlines
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.recording import spread
from ultrajax.io.recording_formats import images
from ultrajax.io.sector import Sector
from ultrajax.scan import fitting

_FRAMES = 60  # Of each recording.
_PHANTOMS = 6
_SCANLINES, _SAMPLES = 256, 256


def gather_materials(recordings: Sequence[Path], photographs: Path, fonts: Path) -> Materials:
    """The recordings must show one upright fan on black, with nothing written on it."""
    scans = []
    for source in find_sources(recordings):
        recording = source.open()
        frames = recording.read(spread(len(recording), _FRAMES))
        frames = frames[frames.any(axis=(1, 2))]
        scans.append(_as_scanlines(frames, plain_sector(frames)))
    rng = np.random.default_rng(0)
    for _ in range(_PHANTOMS):
        utterance = phantom.Utterance.draw(rng, phantom.Speaker.draw(rng))
        scans.append([utterance.scan(rng, time) for time in utterance.times[::6]])
    pictures = [path for path in sorted(photographs.iterdir()) if path.suffix.lower() in images.SUFFIXES]
    return Materials(
        scans, [Image.open(path).convert("L") for path in pictures], sorted(fonts.glob("*.tt[fc]"))
    )


def plain_sector(frames: UInt8[np.ndarray, "frame height width"]) -> Sector:
    """The sector of a fan on black: all that is lit, but for white borders."""
    mean = frames.mean(0)
    is_border = ndimage.binary_dilation(ndimage.binary_opening(mean > 245, np.ones((1, 60))), iterations=3)
    patches, _ = ndimage.label(ndimage.binary_opening((mean > 6) & (mean < 250) & ~is_border, iterations=3))
    is_lit = ndimage.binary_fill_holes(patches == np.bincount(patches.ravel())[1:].argmax() + 1)
    points = np.argwhere(np.ones_like(is_lit))[::3, ::-1].astype(float)
    shares = is_lit.ravel()[::3]
    lit = points[shares]
    headings = np.arctan2(lit[:, 0] - lit[:, 0].mean(), lit[:, 1].max() + 20 - lit[:, 1])
    return fitting.fit(fitting.first_guess(lit, headings), points, shares)


def _as_scanlines(frames: UInt8[np.ndarray, "frame height width"], sector: Sector) -> list[Scanlines]:
    """From a little inside the sector, so that none of the border comes along."""
    places = sector.at(np.linspace(-0.95, 0.95, _SCANLINES)[:, None], np.linspace(0.015, 0.97, _SAMPLES))
    rows_and_columns = np.moveaxis(places, -1, 0)[::-1]
    return [
        ndimage.map_coordinates(frame, rows_and_columns, np.float32, 3, "nearest")
        .clip(0, 255)
        .astype(np.uint8)
        for frame in frames
    ]
