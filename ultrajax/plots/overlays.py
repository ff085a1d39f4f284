"""Pictures to check a tracing by.

They are drawn with Pillow: Matplotlib would take longer than tracing a short clip does.
"""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Bool, Float, Int
from PIL import Image, ImageDraw, ImageFont

from ultrajax.analysis.curves import Curve, resample
from ultrajax.io import uncertainty
from ultrajax.io.contours import Contours
from ultrajax.io.recording import spread
from ultrajax.io.sector import Sector
from ultrajax.plots.strokes import Colour, Stencil
from ultrajax.scan.view import Canvas, Window

# A tile holds one picture, with room for a caption below it. Sizes are in pixels.
_TILE_HEIGHT = 208
_TILE_WIDTH = 320
_CAPTION_TOP = _TILE_HEIGHT - 14
_LEGEND_HEIGHT = 20
_COLUMNS = 4
_MOST_CONTOURS = 150
_DASHES = 7
_CURVE_POINTS = 6 * _DASHES
_LEAST_APART = 0.02  # Of the recording, between the least sure frames that are shown.
_FRAMES_AT_ONCE = 256

_LINE_WIDTH = 1.3
_DOT_RADIUS = 1.7
_RING_RADIUS = 5
_BAND_OPACITY = 0.22

_SURE_COLOUR = (255, 170, 0)
_UNSURE_COLOUR = (255, 60, 160)
_BRIDGED_COLOUR = (170, 110, 255)
_TIP_COLOUR = (255, 255, 255)
_LANDMARK_COLOUR = (0, 200, 255)
_SECTOR_COLOUR = (40, 90, 40)
_BLUE_TO_YELLOW = np.array([(70, 90, 255), (40, 200, 170), (255, 235, 60)])
_LEGEND = (
    "Orange: tongue. Ring: its tip. Band: where a person's trace would pass 9 times in 10. Pink: unsure. "
    "Violet dashes: bridged from other frames. Blue: hyoid, mandible and short tendon. "
    "Green: the sector. What may be writing is black."
)


class Pictures(Protocol):
    """Close-ups of a scan that may be shown."""

    window: Window

    def of(self, frames: Int[np.ndarray, " frame"]) -> Iterator[Canvas]:
        """Yields the picture of each of these rising frame numbers."""


def frames_on_sheet(contours: Contours) -> Int[np.ndarray, " frame"]:
    """Returns the numbers of the frames that `Painter.write_sheet` shows, in rising order."""
    return contours.frames[np.union1d(_evenly_spaced_rows(contours), _least_sure_rows(contours))]


def _evenly_spaced_rows(contours: Contours) -> Int[np.ndarray, " row"]:
    return spread(len(contours.frames), 2 * _COLUMNS)


def _least_sure_rows(contours: Contours) -> Int[np.ndarray, " row"]:
    """The neighbours of a frame that is shown are passed over, since they would look the same."""
    doubts = uncertainty.doubts(contours)
    reach = int(_LEAST_APART * len(doubts))
    worst: list[int] = []
    while len(worst) < _COLUMNS and not np.isnan(doubts).all():
        row = int(np.nanargmax(doubts))
        worst.append(row)
        doubts[max(row - reach, 0) : row + reach + 1] = np.nan
    return np.array(worst, int)


class _Tongue(NamedTuple):
    """What is drawn of one frame, in the tile's pixels. A radius is an uncertainty, or 0 if there is none."""

    row: int
    points: Curve
    curve: Curve
    radii: Float[np.ndarray, " point"]
    is_unsure: Bool[np.ndarray, " point"]
    landmarks: Float[np.ndarray, "landmark 2"]
    landmark_radii: Float[np.ndarray, " landmark"]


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
        """Writes eight frames through the recording, the four least sure, and all contours over time."""
        contours = self._contours
        sheet = Image.new("RGB", (_COLUMNS * _TILE_WIDTH, 4 * _TILE_HEIGHT + _LEGEND_HEIGHT))
        self._paste_tiles(sheet, _evenly_spaced_rows(contours), top=0)
        self._paste_tiles(sheet, _least_sure_rows(contours), 2 * _TILE_HEIGHT, "least sure:")
        sheet.paste(_all_contours(self._pictures.window, contours), (0, 3 * _TILE_HEIGHT))
        heights = _heights_over_time(contours, width=(_COLUMNS - 1) * _TILE_WIDTH)
        sheet.paste(heights, (_TILE_WIDTH, 3 * _TILE_HEIGHT))
        _write(ImageDraw.Draw(sheet), (4, 4 * _TILE_HEIGHT + 4), _LEGEND)
        sheet.save(path, compress_level=1)

    def write_video(self, path: Path, audio: Path | None) -> None:
        """Writes a video of every frame, each at its own time."""
        from ultrajax.io.output import movie  # PyAV is slow to import, and other inputs do without it.

        canvases = self._pictures.of(self._contours.frames)
        tongues = self._tongues(np.arange(len(self._contours.frames)))
        tiles = map(np.asarray, map(self._tile, tongues, canvases))
        movie.write_movie(path, tiles, (_TILE_HEIGHT, _TILE_WIDTH), self._contours.times, audio)

    def _paste_tiles(
        self, sheet: Image.Image, rows: Int[np.ndarray, " row"], top: int, caption: str = ""
    ) -> None:
        for place, tongue in enumerate(self._tongues(rows)):
            canvas = self._canvas_by_frame[self._contours.frames[tongue.row]]
            line, column = divmod(place, _COLUMNS)
            corner = column * _TILE_WIDTH, top + line * _TILE_HEIGHT
            sheet.paste(self._tile(tongue, canvas, caption), corner)

    def _tongues(self, rows: Int[np.ndarray, " row"]) -> Iterator[_Tongue]:
        """Splines are far cheaper by the hundred than one by one."""
        contours = self._contours
        window = self._pictures.window

        def radii(distances: np.ndarray) -> np.ndarray:
            return np.nan_to_num(distances * window.scale).clip(max=_TILE_WIDTH)

        for start in range(0, len(rows), _FRAMES_AT_ONCE):
            block = rows[start : start + _FRAMES_AT_ONCE]
            points = window.to_canvas(contours.points[block])
            yield from map(
                _Tongue,
                block,
                points,
                resample(points, _CURVE_POINTS),
                radii(contours.uncertainty[block]),
                uncertainty.is_unsure(contours, block),
                window.to_canvas(contours.landmarks[block]),
                radii(contours.landmark_uncertainty[block]),
            )

    def _tile(self, tongue: _Tongue, canvas: Canvas, caption: str = "") -> Image.Image:
        contours = self._contours
        row = tongue.row
        image = Image.new("RGB", (_TILE_WIDTH, _TILE_HEIGHT))
        image.paste(Image.fromarray(canvas).point(self._grey_levels))
        pen = ImageDraw.Draw(image)
        pen.polygon(self._outline, outline=_SECTOR_COLOUR)

        words = [caption] if caption else []
        words.append(f"frame {contours.frames[row]}")
        if np.isfinite(contours.times[row]):
            words.append(f"{contours.times[row]:.3f} s")
        if contours.bridged[row]:
            words.append("bridged")
        if np.isnan(tongue.points).any():
            words.append("no tongue" if canvas.any() else "no scan")
        else:
            _draw_landmarks(image, tongue)
            _draw_tongue(image, tongue, contours.bridged[row])
        _write(pen, (4, _CAPTION_TOP), "  ".join(words))
        return image


def _draw_tongue(image: Image.Image, tongue: _Tongue, is_bridged: bool) -> None:
    points = tongue.points
    curve = tongue.curve
    stencil = Stencil(image, curve, reach=max(tongue.radii.max(), _RING_RADIUS))
    if tongue.radii.any():
        # The curve's points are evenly spaced along the chords.
        along = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        radii = np.interp(np.linspace(0, along[-1], len(curve)), along, tongue.radii)
        stencil.band(curve, radii, _BAND_OPACITY)
        stencil.discs(points[[0, -1]], tongue.radii[[0, -1]], _BAND_OPACITY)
    if is_bridged:
        for dash in np.split(curve, _DASHES):
            stencil.line(dash[1:-1], _LINE_WIDTH)
    else:
        stencil.line(curve, _LINE_WIDTH)
        stencil.discs(points, _DOT_RADIUS)
    stencil.paint(_BRIDGED_COLOUR if is_bridged else _SURE_COLOUR)

    if tongue.is_unsure.any():
        _draw_dots(image, points[tongue.is_unsure], _UNSURE_COLOUR)
    ring = Stencil(image, points[-1:], reach=_RING_RADIUS + 1)
    ring.rings(points[-1:], _RING_RADIUS)
    ring.paint(_TIP_COLOUR)


def _draw_dots(image: Image.Image, points: Curve, colour: Colour) -> None:
    stencil = Stencil(image, points, reach=_RING_RADIUS)
    stencil.discs(points, _DOT_RADIUS + 0.7)
    stencil.paint(colour)


def _draw_landmarks(image: Image.Image, tongue: _Tongue) -> None:
    is_present = ~np.isnan(tongue.landmarks[:, 0])
    if not is_present.any():
        return
    landmarks = tongue.landmarks[is_present]
    radii = tongue.landmark_radii[is_present]
    stencil = Stencil(image, landmarks, reach=max(radii.max(), _RING_RADIUS))
    stencil.discs(landmarks, radii, _BAND_OPACITY)
    stencil.discs(landmarks, _DOT_RADIUS)
    stencil.paint(_LANDMARK_COLOUR)


def _brightening_table(canvases: list[Canvas]) -> list[int]:
    """Returns a new value for each grey level, which makes a dim scan's brightest pixels nearly white."""
    brightest = np.quantile([canvas[::3, ::3] for canvas in canvases], 0.999)
    levels = np.arange(256) * 255 / max(brightest, 100)
    return levels.clip(max=255).astype(np.uint8).tolist()


def _all_contours(window: Window, contours: Contours) -> Image.Image:
    image = Image.new("RGB", (_TILE_WIDTH, _TILE_HEIGHT))
    pen = ImageDraw.Draw(image)
    rows = spread(len(contours.frames), _MOST_CONTOURS)
    curves = resample(window.to_canvas(contours.points[rows]), _CURVE_POINTS)
    for curve, colour in zip(curves, _colours(len(rows)), strict=True):
        if np.isfinite(curve).all():
            pen.line(curve.ravel().tolist(), colour)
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
        _mark_bridged(pen, contours, x[[0, -1]], bottom=margin + plot_height)
        y_by_point = (margin + (depths - top) / (bottom - top + 1) * plot_height).T
        for y, colour in zip(y_by_point, _colours(len(y_by_point)), strict=True):
            for stretch in np.ma.clump_unmasked(np.ma.masked_invalid(y)):
                pen.line(np.c_[x, y][stretch].ravel().tolist(), colour)
    first, last = contours.frames[[0, -1]]
    caption = f"Height of each point from root (blue) to tip (yellow), frames {first} to {last}"
    _write(pen, (margin, _CAPTION_TOP), caption)
    return image


def _mark_bridged(
    pen: ImageDraw.ImageDraw, contours: Contours, ends: Float[np.ndarray, " 2"], bottom: int
) -> None:
    """Draws a bar below each stretch of bridged frames. `ends` are x of the first and the last frame."""
    edges = np.flatnonzero(np.diff(contours.bridged, prepend=False, append=False))
    x = np.interp(edges - 0.5, [0, len(contours.frames) - 1], ends)
    for left, right in x.reshape(-1, 2).tolist():
        pen.rectangle([left, bottom + 2, right, bottom + 5], _BRIDGED_COLOUR)


def _colours(count: int) -> list[Colour]:
    """Returns colours in even steps from blue to yellow."""
    places = np.linspace(0, 2, count)
    channels = [np.interp(places, [0, 1, 2], stops).astype(int) for stops in _BLUE_TO_YELLOW.T]
    return [tuple(colour) for colour in np.transpose(channels).tolist()]


def _write(pen: ImageDraw.ImageDraw, corner: tuple[int, int], text: str) -> None:
    pen.text(corner, text, "white", _font())


@functools.cache
def _font() -> Any:
    return ImageFont.load_default(11)
