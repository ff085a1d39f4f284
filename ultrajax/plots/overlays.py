"""Pictures to check a tracing by. They show the fan alone, since scanners burn names into the frame.

They are drawn with Pillow: Matplotlib would take longer than tracing a short clip does.
"""

import functools
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ultrajax.io import movie
from ultrajax.io.contours import Contours
from ultrajax.io.fan import Fan, View
from ultrajax.io.recording import Recording, spread
from ultrajax.plots.privacy import text_mask

_TILE = 208, 320  # height, width
_COLUMNS = 4
_SURE, _UNSURE, _OTHER = (255, 170, 0), (255, 60, 160), (0, 200, 255)
_UNSURE_BELOW = 0.5
_EARLY_TO_LATE = np.array([(70, 90, 255), (40, 200, 170), (255, 235, 60)])


class _Painter:
    def __init__(self, recording: Recording, fan: Fan | None, contours: Contours, rows: np.ndarray) -> None:
        """Reads the frames of `rows`, which also show where there is text."""
        self.contours, self._has_fan = contours, fan is not None
        self.view = View(fan or Fan.from_box((0, 0, *recording.shape[::-1])), _TILE)
        # Other frames than those shown tell text from tissue, where the stretch is short.
        frames = contours.frames[rows]
        frames = np.unique(np.r_[frames, spread(len(recording), 4)] if len(rows) < 8 else frames)
        self.canvases = dict(zip(frames, map(self.canvas, recording.reader(frames)), strict=True))
        canvases = np.stack(list(self.canvases.values()))
        shown = ~text_mask(canvases) | (recording.kind == "ult")
        self._gain = np.float32(shown * 255 / max(np.quantile((canvases * shown)[:, ::3, ::3], 0.999), 100))

    def canvas(self, frame: np.ndarray | None) -> np.ndarray:
        return self.view.draw(frame) if frame is not None and self._has_fan else np.zeros(_TILE, np.uint8)

    def tile(self, row: int, canvas: np.ndarray, caption: str = "") -> Image.Image:
        contours, image = (
            self.contours,
            Image.fromarray(np.uint8((canvas * self._gain).clip(max=255))).convert("RGB"),
        )
        pen, words = ImageDraw.Draw(image), [caption, f"frame {contours.frames[row]}"]
        words += [f"{contours.times[row]:.3f} s"] * bool(np.isfinite(contours.times[row]))
        if np.isnan(contours.points[row]).any():
            words.append("no tongue")
        else:
            points = self.view.to_canvas(contours.points[row])
            pen.line(points.ravel().tolist(), _SURE)
            for point, confidence in zip(points.tolist(), contours.confidence[row], strict=True):
                pen.circle(point, 2, _UNSURE if confidence < _UNSURE_BELOW else _SURE)
            pen.circle(points[-1].tolist(), 5, outline="white")
            for point in self.view.to_canvas(contours.landmarks[row]).tolist():
                pen.circle(point, 2, _OTHER)
        _write(pen, (4, _TILE[0] - 14), "  ".join(filter(None, words)))
        return image


def write_sheet(path: Path, recording: Recording, fan: Fan | None, contours: Contours) -> None:
    """Eight frames through the recording, the four least confident, and all contours over time."""
    confidence = contours.confidence.mean(1)
    regular, worst = spread(len(confidence), 2 * _COLUMNS), np.argsort(confidence)[:_COLUMNS]
    worst = worst[np.isfinite(confidence[worst])]
    painter = _Painter(recording, fan, contours, np.union1d(regular, worst))
    height, width = _TILE
    sheet = Image.new("RGB", (_COLUMNS * width, 4 * height + 20))
    for first, rows, caption in ((0, regular, ""), (2 * _COLUMNS, worst, "least confident:")):
        for place, row in enumerate(rows, first):
            tile = painter.tile(row, painter.canvases[contours.frames[row]], caption)
            sheet.paste(tile, (place % _COLUMNS * width, place // _COLUMNS * height))
    sheet.paste(_all_contours(painter.view, contours), (0, 3 * height))
    sheet.paste(_heights_over_time(contours, ((_COLUMNS - 1) * width, height)), (width, 3 * height))
    legend = (
        "Orange: tongue. Ring: its tip. Pink: confidence below 0.5. Blue: hyoid, mandible and short tendon."
    )
    _write(ImageDraw.Draw(sheet), (4, 4 * height + 4), legend)
    sheet.save(path, compress_level=1)


def write_video(path: Path, recording: Recording, fan: Fan | None, contours: Contours) -> None:
    painter = _Painter(recording, fan, contours, spread(len(contours.frames), 16))
    frames = enumerate(recording.reader(contours.frames))
    pictures = (np.asarray(painter.tile(row, painter.canvas(frame))) for row, frame in frames)
    movie.write_movie(path, pictures, _TILE, contours.times, recording.audio)


def _all_contours(view: View, contours: Contours) -> Image.Image:
    image = Image.new("RGB", _TILE[::-1])
    pen, rows = ImageDraw.Draw(image), spread(len(contours.frames), 150)
    for points, colour in zip(view.to_canvas(contours.points[rows]), _colours(len(rows)), strict=True):
        if np.isfinite(points).all():
            pen.line(points.ravel().tolist(), colour)
    _write(pen, (4, _TILE[0] - 14), "Contours from first (blue) to last (yellow)")
    return image


def _heights_over_time(contours: Contours, size: tuple[int, int]) -> Image.Image:
    image = Image.new("RGB", size)
    pen, rows = ImageDraw.Draw(image), spread(len(contours.frames), size[0])
    heights = contours.points[rows, :, 1].astype(float)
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
