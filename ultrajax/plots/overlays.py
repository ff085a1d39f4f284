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
from ultrajax.io.recording import spread
from ultrajax.io.sector import Sector
from ultrajax.scan.view import Canvas, Window

# A tile holds one picture, with room for a caption below it. Sizes are in pixels.
_TILE_HEIGHT = 208
_TILE_WIDTH = 320
_CAPTION_TOP = _TILE_HEIGHT - 14
_LEGEND_HEIGHT = 20
_COLUMNS = 4
_MOST_CONTOURS = 150

_SURE_COLOUR = (255, 170, 0)
_UNSURE_COLOUR = (255, 60, 160)
_LANDMARK_COLOUR = (0, 200, 255)
_SECTOR_COLOUR = (40, 90, 40)
_BLUE_TO_YELLOW = np.array([(70, 90, 255), (40, 200, 170), (255, 235, 60)])
_UNSURE_BELOW = 0.5
_LEGEND = (
    "Orange: tongue. Ring: its tip. Pink: confidence below 0.5. Blue: hyoid, mandible and short tendon. "
    "Green: the sector. What may be writing is black."
)


class Pictures(Protocol):
    """Close-ups of a scan that may be shown."""

    window: Window

    def of(self, frames: Int[np.ndarray, " frame"]) -> Iterator[Canvas]:
        """Yields the picture of each of these rising frame numbers."""


def frames_on_sheet(contours: Contours) -> Int[np.ndarray, " frame"]:
    """Returns the numbers of the frames that `Painter.write_sheet` shows, in rising order."""
    return contours.frames[np.union1d(_evenly_spaced_rows(contours), _least_confident_rows(contours))]


def _evenly_spaced_rows(contours: Contours) -> Int[np.ndarray, " row"]:
    return spread(len(contours.frames), 2 * _COLUMNS)


def _least_confident_rows(contours: Contours) -> Int[np.ndarray, " row"]:
    confidence = contours.confidence.mean(1)
    worst = np.argsort(confidence)[:_COLUMNS]
    return worst[np.isfinite(confidence[worst])]


class Painter:
    """Draws one recording's contours over its pictures."""

    def __init__(self, pictures: Pictures, sector: Sector, contours: Contours) -> None:
        self._pictures = pictures
        self._contours = contours
        self._outline = pictures.window.to_canvas(sector.outline()).ravel().tolist()
        frames = frames_on_sheet(contours)
        canvases = list(pictures.of(frames))
        self._canvas_by_frame = dict(zip(frames.tolist(), canvases, strict=True))
        self._grey_levels = _brightening_table(canvases)

    def write_sheet(self, path: Path) -> None:
        """Writes eight frames through the recording, the four least confident, and all contours over time."""
        contours = self._contours
        sheet = Image.new("RGB", (_COLUMNS * _TILE_WIDTH, 4 * _TILE_HEIGHT + _LEGEND_HEIGHT))
        self._paste_tiles(sheet, _evenly_spaced_rows(contours), top=0)
        self._paste_tiles(sheet, _least_confident_rows(contours), 2 * _TILE_HEIGHT, "least confident:")
        sheet.paste(_all_contours(self._pictures.window, contours), (0, 3 * _TILE_HEIGHT))
        heights = _heights_over_time(contours, width=(_COLUMNS - 1) * _TILE_WIDTH)
        sheet.paste(heights, (_TILE_WIDTH, 3 * _TILE_HEIGHT))
        _write(ImageDraw.Draw(sheet), (4, 4 * _TILE_HEIGHT + 4), _LEGEND)
        sheet.save(path, compress_level=1)

    def write_video(self, path: Path, audio: Path | None) -> None:
        """Writes a video of every frame, each at its own time."""
        from ultrajax.io.output import movie  # PyAV is slow to import, and other inputs do without it.

        canvases = self._pictures.of(self._contours.frames)
        tiles = (np.asarray(self._tile(row, canvas)) for row, canvas in enumerate(canvases))
        movie.write_movie(path, tiles, (_TILE_HEIGHT, _TILE_WIDTH), self._contours.times, audio)

    def _paste_tiles(
        self, sheet: Image.Image, rows: Int[np.ndarray, " row"], top: int, caption: str = ""
    ) -> None:
        for place, row in enumerate(rows):
            canvas = self._canvas_by_frame[self._contours.frames[row]]
            line, column = divmod(place, _COLUMNS)
            sheet.paste(self._tile(row, canvas, caption), (column * _TILE_WIDTH, top + line * _TILE_HEIGHT))

    def _tile(self, row: int, canvas: Canvas, caption: str = "") -> Image.Image:
        contours = self._contours
        image = Image.new("RGB", (_TILE_WIDTH, _TILE_HEIGHT))
        image.paste(Image.fromarray(canvas).point(self._grey_levels))
        pen = ImageDraw.Draw(image)
        pen.polygon(self._outline, outline=_SECTOR_COLOUR)

        words = [caption] if caption else []
        words.append(f"frame {contours.frames[row]}")
        if np.isfinite(contours.times[row]):
            words.append(f"{contours.times[row]:.3f} s")
        if np.isnan(contours.points[row]).any():
            words.append("no tongue" if canvas.any() else "no scan")
        else:
            self._draw_tongue(pen, row)
        _write(pen, (4, _CAPTION_TOP), "  ".join(words))
        return image

    def _draw_tongue(self, pen: ImageDraw.ImageDraw, row: int) -> None:
        contours = self._contours
        window = self._pictures.window
        points = window.to_canvas(contours.points[row])
        pen.line(points.ravel().tolist(), _SURE_COLOUR)
        for point, confidence in zip(points.tolist(), contours.confidence[row], strict=True):
            pen.circle(point, 2, _UNSURE_COLOUR if confidence < _UNSURE_BELOW else _SURE_COLOUR)
        tip = points[-1].tolist()
        pen.circle(tip, 5, outline="white")
        for landmark in window.to_canvas(contours.landmarks[row]).tolist():
            pen.circle(landmark, 2, _LANDMARK_COLOUR)


def _brightening_table(canvases: list[Canvas]) -> list[int]:
    """Returns a new value for each grey level, which makes a dim scan's brightest pixels nearly white."""
    brightest = np.quantile([canvas[::3, ::3] for canvas in canvases], 0.999)
    levels = np.arange(256) * 255 / max(brightest, 100)
    return levels.clip(max=255).astype(np.uint8).tolist()


def _all_contours(window: Window, contours: Contours) -> Image.Image:
    image = Image.new("RGB", (_TILE_WIDTH, _TILE_HEIGHT))
    pen = ImageDraw.Draw(image)
    rows = spread(len(contours.frames), _MOST_CONTOURS)
    for points, colour in zip(window.to_canvas(contours.points[rows]), _colours(len(rows)), strict=True):
        if np.isfinite(points).all():
            pen.line(points.ravel().tolist(), colour)
    _write(pen, (4, _CAPTION_TOP), "Contours from first (blue) to last (yellow)")
    return image


def _heights_over_time(contours: Contours, width: int) -> Image.Image:
    margin = 8
    plot_height = _TILE_HEIGHT - 30
    image = Image.new("RGB", (width, _TILE_HEIGHT))
    pen = ImageDraw.Draw(image)
    rows = spread(len(contours.frames), width)
    depths = -contours.upright(contours.points[rows])[..., 1]  # A picture's y runs down.
    if np.isfinite(depths).any():
        top, bottom = np.nanmin(depths), np.nanmax(depths)
        x = np.linspace(margin, width - margin, len(rows))
        y_by_point = (margin + (depths - top) / (bottom - top + 1) * plot_height).T
        for y, colour in zip(y_by_point, _colours(len(y_by_point)), strict=True):
            for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(y)):
                pen.line(np.c_[x, y][stretch].ravel().tolist(), colour)
    first, last = contours.frames[[0, -1]]
    caption = f"Height of each point from root (blue) to tip (yellow), frames {first} to {last}"
    _write(pen, (margin, _CAPTION_TOP), caption)
    return image


def _colours(count: int) -> list[tuple[int, ...]]:
    """Returns colours in even steps from blue to yellow."""
    places = np.linspace(0, 2, count)
    channels = [np.interp(places, [0, 1, 2], stops).astype(int) for stops in _BLUE_TO_YELLOW.T]
    return [tuple(colour) for colour in np.transpose(channels).tolist()]


def _write(pen: ImageDraw.ImageDraw, corner: tuple[int, int], text: str) -> None:
    pen.text(corner, text, "white", _font())


@functools.cache
def _font() -> Any:
    return ImageFont.load_default(11)
