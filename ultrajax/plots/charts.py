"""Axes, curves, labels and sound, drawn with Pillow for the pictures that come by the hundred."""

import functools
import importlib.util
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw, ImageFont

from ultrajax.errors import InputError
from ultrajax.io import audio
from ultrajax.io.labels.marks import Mark
from ultrajax.io.sector import Box
from ultrajax.plots.strokes import Colour, Points, Stencil

LINE_HEIGHT = 16  # Of text, in pixels.
WHITE = (255, 255, 255)
BLACK = (0, 0, 0)
GREY = (128, 128, 128)

_FONT_SIZE = 12
_LONGEST_TEXT = 200  # Characters.
_TICK = 4
_PIXELS_PER_TICK = 80, 22  # At least, in x and in y.

Limits = tuple[float, float]


class Waveform(NamedTuple):
    """The lowest and the highest sample in each of many stretches of a sound."""

    times: Float[np.ndarray, " bin"]
    extremes: Float[np.ndarray, "2 bin"]

    @classmethod
    def read(cls, path: Path | None, start: float, end: float, bins: int) -> Self | None:
        """Returns None if there is no sound or it is damaged, since a picture can do without."""
        if path is None:
            return None
        try:
            extremes = audio.envelope(path, start, end, bins)
        except InputError:
            return None
        return cls(start + (np.arange(bins) + 0.5) * (end - start) / bins, extremes)


class Chart:
    """A box of an image, with x running right and y up between these limits. Text and axes are in `ink`."""

    def __init__(self, image: Image.Image, box: Box, xlim: Limits, ylim: Limits, ink: Colour) -> None:
        self.image = image
        self.box = box
        self.xlim = xlim
        self.ylim = ylim
        self.ink = ink
        self.pen = ImageDraw.Draw(image)

    def columns(self, x: Any) -> Any:
        """Returns where in the image these values of x are. Those beyond the limits are at the edge."""
        left, _, right, _ = self.box
        return np.interp(x, self.xlim, (left, right))

    def rows(self, y: Any) -> Any:
        """Returns the same for values of y."""
        _, top, _, bottom = self.box
        return np.interp(y, self.ylim, (bottom, top))

    def pixels(self, points: Points) -> Points:
        """Returns the same for points."""
        return np.column_stack([self.columns(points[:, 0]), self.rows(points[:, 1])])

    def x_axis(self, title: str) -> None:
        """Draws the lower edge, with numbers and a title below it."""
        left, _, right, bottom = self.box
        self.pen.line([left, bottom, right, bottom], self.ink)
        for tick in _ticks(self.xlim, (right - left) / _PIXELS_PER_TICK[0]):
            x = self.columns(tick)
            self.pen.line([x, bottom, x, bottom + _TICK], self.ink)
            write(self.image, (x, bottom + _TICK), f"{tick:.8g}", self.ink, align=0.5)
        write(self.image, ((left + right) / 2, bottom + _TICK + LINE_HEIGHT), title, self.ink, align=0.5)

    def y_axis(self, title: str) -> None:
        """Draws the left edge, with numbers beside it and a title above."""
        left, top, _, bottom = self.box
        self.pen.line([left, top, left, bottom], self.ink)
        for tick in _ticks(self.ylim, (bottom - top) / _PIXELS_PER_TICK[1]):
            y = self.rows(tick)
            self.pen.line([left - _TICK, y, left, y], self.ink)
            write(self.image, (left - 2 * _TICK, y - LINE_HEIGHT / 2), f"{tick:.8g}", self.ink, align=1)
        write(self.image, (left, top - LINE_HEIGHT - 2), title, self.ink)

    def span(self, start: float, end: float, colour: Colour) -> None:
        """Fills the box between two values of x."""
        _, top, _, bottom = self.box
        self.pen.rectangle([self.columns(start), top, self.columns(max(start, end)), bottom], colour)

    def rule(self, x: float, colour: Colour) -> None:
        """Draws an upright line, if `x` is within the limits."""
        if self.xlim[0] <= x <= self.xlim[1]:
            self.span(x, x, colour)

    def line(self, points: Points, colour: Colour) -> None:
        """Draws a thin line, which breaks at NaN."""
        for run in _whole_runs(self.pixels(points)):
            self.pen.line(run.ravel().tolist(), colour)

    def smooth_line(self, points: Points, colour: Colour, width: float) -> None:
        """Draws a line with soft edges, which takes longer."""
        for run in _whole_runs(self.pixels(points)):
            stencil = Stencil(self.image, run, reach=width)
            stencil.line(run, width)
            stencil.paint(colour)

    def dots(self, points: Points, colour: Colour) -> None:
        """Draws a dot at each point that is not NaN."""
        for x, y in self.pixels(points[np.isfinite(points).all(1)]).round().tolist():
            self.pen.rectangle([x - 1, y - 1, x + 1, y + 1], colour)

    def speech(self, marks: Sequence[Mark], waveform: Waveform | None) -> None:
        """Draws the sound, for limits of -1 and 1 in y, with the labels above the box where they fit."""
        start, end = self.xlim
        _, top, _, _ = self.box
        if waveform:
            shown = slice(*np.searchsorted(waveform.times, self.xlim))
            extremes = waveform.extremes[:, shown]
            lowest, highest = self.rows(extremes / np.abs(extremes).max(initial=1e-4))
            x = self.columns(waveform.times[shown])
            # One zigzag through all extremes fills the shape.
            self.pen.line(np.column_stack([x, lowest, x, highest]).ravel().tolist(), GREY)
        free_from = -math.inf
        for mark in marks:
            if mark.end < start or mark.start > end:
                continue
            left, right = self.columns([mark.start, mark.end])
            half_width = _text_mask(mark.label).width / 2
            if (left + right) / 2 - half_width > free_from:
                write(self.image, ((left + right) / 2, top - LINE_HEIGHT), mark.label, self.ink, align=0.5)
                free_from = (left + right) / 2 + half_width + 2
            if right - left > _TICK:
                self.rule(mark.start, self.ink)
                self.rule(mark.end, self.ink)


def write(image: Image.Image, at: tuple[float, float], text: str, colour: Colour, align: float = 0) -> None:
    """Writes a line below `at`. An `align` of 0 starts it there, 0.5 centres it and 1 ends it there."""
    mask = _text_mask(text)
    x, y = at
    image.paste(colour, (round(x - align * mask.width), round(y)), mask)


def padded(values: np.ndarray, least_span: float) -> Limits:
    """Returns limits that hold the values that are not NaN, with a margin."""
    known = values[np.isfinite(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    margin = max(0.05 * (high - low), (least_span - (high - low)) / 2)
    return float(low - margin), float(high + margin)


@functools.lru_cache(maxsize=1024)
def _text_mask(text: str) -> Image.Image:
    line = " ".join(text[:_LONGEST_TEXT].splitlines())
    mask = Image.new("L", (math.ceil(_font().getlength(line)) + 1, LINE_HEIGHT))
    ImageDraw.Draw(mask).text((0, 0), line, 255, _font())
    return mask


@functools.cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own font has no IPA. Matplotlib's has, and is found here without a slow import."""
    spec = importlib.util.find_spec("matplotlib")
    assert spec and spec.origin
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", _FONT_SIZE)


def _ticks(limits: Limits, most: float) -> list[float]:
    """Returns round numbers between the limits, in steps of 1, 2 or 5 times a power of ten."""
    low, high = limits
    least_step = (high - low) / most
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= least_step)
    return [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _whole_runs(points: Points) -> list[Points]:
    edges = np.flatnonzero(np.diff(np.isfinite(points).all(1), prepend=False, append=False))
    return [points[start:stop] for start, stop in edges.reshape(-1, 2)]
