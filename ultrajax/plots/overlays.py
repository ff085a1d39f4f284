"""Pictures to check a tracing by.

They are drawn with Pillow: Matplotlib would take longer than tracing a short clip does.
"""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from jaxtyping import Int
from PIL import Image, ImageDraw, ImageFont

from ultrajax.io.contours import Contours
from ultrajax.io.output import movie
from ultrajax.io.recording import spread
from ultrajax.io.sector import Sector
from ultrajax.scan.view import Canvas, Window

_TILE = 208, 320  # Height and width, with room for a caption below the picture.
_COLUMNS = 4
_SURE, _UNSURE, _OTHER, _SECTOR = (255, 170, 0), (255, 60, 160), (0, 200, 255), (40, 90, 40)
_UNSURE_BELOW = 0.5
_EARLY_TO_LATE = np.array([(70, 90, 255), (40, 200, 170), (255, 235, 60)])
_LEGEND = (
    "Orange: tongue. Ring: its tip. Pink: confidence below 0.5. Blue: hyoid, mandible and short tendon. "
    "Green: the sector. What may be writing is black."
)


class Pictures(Protocol):
    """Close-ups of a scan that may be shown."""

    window: Window

    def of(self, frames: Int[np.ndarray, " frame"]) -> Iterator[Canvas]:
        """For these rising frame numbers."""


def frames_on_sheet(contours: Contours) -> Int[np.ndarray, " frame"]:
    """The numbers of those that `Painter.write_sheet` shows, in rising order."""
    return contours.frames[np.union1d(*_rows_on_sheet(contours))]


def _rows_on_sheet(contours: Contours) -> tuple[np.ndarray, np.ndarray]:
    confidence = contours.confidence.mean(1)
    worst = np.argsort(confidence)[:_COLUMNS]
    return spread(len(confidence), 2 * _COLUMNS), worst[np.isfinite(confidence[worst])]


class Painter:
    """Draws one recording's contours over its pictures."""

    def __init__(self, pictures: Pictures, sector: Sector, contours: Contours) -> None:
        self._pictures = pictures
        self._contours = contours
        self._outline = pictures.window.to_canvas(sector.outline()).ravel().tolist()
        frames = frames_on_sheet(contours)
        self._on_sheet = dict(zip(frames.tolist(), pictures.of(frames), strict=True))
        white = np.quantile([canvas[::3, ::3] for canvas in self._on_sheet.values()], 0.999)
        self._levels = np.uint8((np.arange(256) * 255 / max(white, 100)).clip(max=255)).tolist()

    def write_sheet(self, path: Path) -> None:
        """Eight frames through the recording, the four least confident, and all contours over time."""
        height, width = _TILE
        regular, worst = _rows_on_sheet(self._contours)
        sheet = Image.new("RGB", (_COLUMNS * width, 4 * height + 20))
        for first, rows, caption in ((0, regular, ""), (2 * _COLUMNS, worst, "least confident:")):
            for place, row in enumerate(rows, first):
                tile = self._tile(row, self._on_sheet[self._contours.frames[row]], caption)
                sheet.paste(tile, (place % _COLUMNS * width, place // _COLUMNS * height))
        sheet.paste(_all_contours(self._pictures.window, self._contours), (0, 3 * height))
        sheet.paste(_heights_over_time(self._contours, ((_COLUMNS - 1) * width, height)), (width, 3 * height))
        _write(ImageDraw.Draw(sheet), (4, 4 * height + 4), _LEGEND)
        sheet.save(path, compress_level=1)

    def write_video(self, path: Path, audio: Path | None) -> None:
        """Every frame, at its own time."""
        canvases = enumerate(self._pictures.of(self._contours.frames))
        tiles = (np.asarray(self._tile(row, canvas)) for row, canvas in canvases)
        movie.write_movie(path, tiles, _TILE, self._contours.times, audio)

    def _tile(self, row: int, canvas: Canvas, caption: str = "") -> Image.Image:
        contours, window = self._contours, self._pictures.window
        image = Image.new("RGB", _TILE[::-1])
        image.paste(Image.fromarray(canvas).point(self._levels))
        pen = ImageDraw.Draw(image)
        pen.polygon(self._outline, outline=_SECTOR)
        words = [caption, f"frame {contours.frames[row]}"]
        if np.isfinite(contours.times[row]):
            words.append(f"{contours.times[row]:.3f} s")
        if np.isnan(contours.points[row]).any():
            words.append("no tongue" if canvas.any() else "no scan")
        else:
            points = window.to_canvas(contours.points[row])
            pen.line(points.ravel().tolist(), _SURE)
            for point, confidence in zip(points.tolist(), contours.confidence[row], strict=True):
                pen.circle(point, 2, _UNSURE if confidence < _UNSURE_BELOW else _SURE)
            pen.circle(points[-1].tolist(), 5, outline="white")
            for point in window.to_canvas(contours.landmarks[row]).tolist():
                pen.circle(point, 2, _OTHER)
        _write(pen, (4, _TILE[0] - 14), "  ".join(filter(None, words)))
        return image


def _all_contours(window: Window, contours: Contours) -> Image.Image:
    image = Image.new("RGB", _TILE[::-1])
    pen, rows = ImageDraw.Draw(image), spread(len(contours.frames), 150)
    for points, colour in zip(window.to_canvas(contours.points[rows]), _colours(len(rows)), strict=True):
        if np.isfinite(points).all():
            pen.line(points.ravel().tolist(), colour)
    _write(pen, (4, _TILE[0] - 14), "Contours from first (blue) to last (yellow)")
    return image


def _heights_over_time(contours: Contours, size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", size)
    pen, rows = ImageDraw.Draw(image), spread(len(contours.frames), size[0])
    heights = -contours.upright(contours.points[rows])[..., 1]
    if np.isfinite(heights).any():
        top, bottom = np.nanmin(heights), np.nanmax(heights)
        x, heights = (
            np.linspace(8, size[0] - 8, len(rows)),
            8 + (heights - top) / (bottom - top + 1) * (size[1] - 30),
        )
        for y, colour in zip(heights.T, _colours(heights.shape[1]), strict=True):
            for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(y)):
                pen.line(np.c_[x, y][stretch].ravel().tolist(), colour)
    first, last = contours.frames[[0, -1]]
    _write(
        pen,
        (8, size[1] - 14),
        f"Height of each point from root (blue) to tip (yellow), frames {first} to {last}",
    )
    return image


def _colours(count: int) -> list[tuple[int, ...]]:
    channels = [
        np.interp(np.linspace(0, 2, count), [0, 1, 2], stops).astype(int) for stops in _EARLY_TO_LATE.T
    ]
    return list(map(tuple, np.transpose(channels).tolist()))


def _write(pen: ImageDraw.ImageDraw, corner: tuple[int, int], text: str) -> None:
    pen.text(corner, text, "white", _font())


@functools.cache
def _font() -> Any:
    return ImageFont.load_default(11)
