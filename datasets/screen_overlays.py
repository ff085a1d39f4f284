"""Draws what a simulated screen shows besides its scans: panels, photographs, rulers and writing."""

import functools
import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from ultrajax.datasets.screen_layers import HEIGHT, SIZE, WIDTH, Screen, log_uniform, random_box
from ultrajax.io.sector import Box

_ACCENTED_GREEK_AND_CYRILLIC = [*range(0xC0, 0x100), *range(0x391, 0x3A2), *range(0x410, 0x450)]
_CHINESE = range(0x4E00, 0x9000, 7)  # A font that lacks them draws boxes, as a scanner would.
_ALPHABETS = (
    string.ascii_uppercase,
    string.ascii_lowercase,
    string.ascii_letters + string.digits,
    string.digits + "-/.:",
    "".join(map(chr, _ACCENTED_GREEK_AND_CYRILLIC)),
    "".join(map(chr, _CHINESE)),
)
_ALPHABET_CHANCES = (0.35, 0.2, 0.2, 0.15, 0.05, 0.05)


def add_furniture(rng: np.random.Generator, screen: Screen) -> None:
    """Draws borders, panels and grey scales, none of which counts as foreign."""
    pen = ImageDraw.Draw(screen.picture)
    for _ in range(rng.choice([0, 1, 2, 5])):
        left, top, right, bottom = random_box(rng, 0.02, 0.5)
        column = left, 0, right, HEIGHT
        row = 0, top, WIDTH, bottom
        panel = left, top, right, bottom
        box = (column, row, panel)[rng.integers(3)]
        fill = int(rng.choice([0, 255, rng.integers(256)]))
        outline = int(rng.integers(256))
        pen.rectangle(box, fill, outline)
    if rng.random() < 0.3:
        left, top, _, bottom = random_box(rng, 0.1, 0.5)
        width = rng.integers(3, 14)
        grey_scale = Image.linear_gradient("L").resize((width, bottom - top))
        screen.picture.paste(grey_scale, (left, top))


def add_photograph(
    rng: np.random.Generator, screen: Screen, box: Box, photographs: Sequence[Image.Image]
) -> None:
    """Fills a box with part of a photograph, or with shapes like one, to stand for a camera's pane."""
    left, top, right, bottom = box
    size = right - left, bottom - top
    if rng.random() < 0.25:
        photograph = _dead_leaves(rng, size)
    else:
        whole = photographs[rng.integers(len(photographs))]
        crop_size = np.array(whole.size) * log_uniform(rng, 0.12, 1) * rng.uniform(0.7, 1, 2)
        corner = rng.uniform(0, 1, 2) * (whole.size - crop_size)
        crop = (*corner, *(corner + crop_size))
        photograph = whole.resize(size, Image.Resampling.BILINEAR, crop, reducing_gap=2)
    gamma = log_uniform(rng, 0.5, 2.5)
    white = rng.uniform(100, 255)
    grey = (np.asarray(photograph) / 255) ** gamma * white
    grey = grey + rng.normal(0, rng.choice([0, 2, 5]), grey.shape)
    screen.picture.paste(Image.fromarray(grey.clip(0, 255).astype(np.uint8)), (left, top))
    screen.foreign.paste(255, box)


def _dead_leaves(rng: np.random.Generator, size: tuple[int, int]) -> Image.Image:
    """Draws overlapping shapes of all sizes, which have the statistics of a photograph."""
    image = Image.new("L", size, int(rng.integers(256)))
    pen = ImageDraw.Draw(image)
    count = rng.integers(10, 200)
    radii = 3 / rng.uniform(0.001, 1, count) ** 0.6
    for radius in np.sort(radii)[::-1]:
        centre = rng.uniform(0, 1, 2) * size
        half_size = radius * rng.uniform(0.3, 1.5, 2)
        corners = np.r_[centre - half_size, centre + half_size]
        draw_shape = pen.ellipse if rng.random() < 0.7 else pen.rectangle
        draw_shape(corners.tolist(), fill=int(rng.integers(256)))
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2.5)))


def add_marks(rng: np.random.Generator, screen: Screen) -> None:
    """Draws rulers, calipers and traces. They name nobody, so they do not count as foreign."""
    pen = ImageDraw.Draw(screen.picture)
    for _ in range(rng.integers(1, 4)):
        left, top, right, bottom = random_box(rng, 0.1, 0.9)
        grey = int(rng.integers(100, 256))
        count = rng.integers(3, 25)
        if rng.random() < 0.7:  # Ticks along a line that is upright or slanted.
            end = rng.choice([left, right]), bottom
            for x, y in np.linspace((left, top), end, count).tolist():
                pen.line((x, y, x + rng.integers(0, 4), y), grey)
        else:  # A trace that wanders from left to right.
            heights = top + np.cumsum(rng.normal(0, 3, count))
            points = np.c_[np.linspace(left, right, count), heights]
            pen.line(points.ravel().tolist(), grey)


def add_writing(rng: np.random.Generator, screen: Screen, fonts: Sequence[Path]) -> None:
    """Writes a few random words somewhere on the screen, and marks what can be seen of them as foreign."""
    is_small = rng.random() < 0.8
    font_size = round(log_uniform(rng, 5, 22) if is_small else rng.uniform(20, 56))
    font = _font(fonts[rng.integers(len(fonts))], font_size)
    ink = _ink(rng, _random_text(rng), font)
    centre = rng.uniform(0.05, 0.95, 2) * SIZE
    left, top = (centre - np.divide(ink.size, 2)).astype(int).tolist()
    right = left + ink.width
    bottom = top + ink.height
    box = left, top, right, bottom

    ground = int(np.asarray(screen.picture)[max(top, 0) : bottom, max(left, 0) : right].mean())
    if font_size < 26 and rng.random() < 0.15:
        ground = int(rng.integers(256))
        _add_label(rng, screen, box, ground)
    faint = ground + rng.choice([-1, 1]) * rng.integers(6, 40)
    grey = rng.choice([255, 0, rng.integers(256), np.clip(faint, 0, 255)], p=[0.2, 0.12, 0.43, 0.25])
    opacity = 1 if rng.random() < 0.85 else rng.uniform(0.3, 0.9)
    before = np.asarray(screen.picture.crop(box), np.int16)
    screen.picture.paste(int(grey), box, ink.point(lambda value: value * opacity))
    after = np.asarray(screen.picture.crop(box), np.int16)

    # Writing that cannot be seen, as black on black, is none.
    is_visible = np.abs(after - before) > 3
    reach = max(font_size // 2, 3)
    is_near_writing = ndimage.maximum_filter(is_visible, (reach, 2 * reach))
    screen.foreign.paste(255, box, Image.fromarray(is_near_writing))


def _random_text(rng: np.random.Generator) -> str:
    """Draws one to three words of one alphabet."""
    alphabet = _ALPHABETS[rng.choice(len(_ALPHABETS), p=_ALPHABET_CHANCES)]
    words = []
    for _ in range(rng.integers(1, 4)):
        length = rng.integers(2, 9)
        words.append("".join(rng.choice(list(alphabet), length)))
    separator = rng.choice([" ", ", ", "\n"], p=[0.5, 0.35, 0.15])
    text = separator.join(words)
    return text.title() if rng.random() < 0.2 else text


def _ink(rng: np.random.Generator, text: str, font: ImageFont.FreeTypeFont) -> Image.Image:
    """Returns a mask that just holds the text, which is at times jagged or turned."""
    measuring_pen = ImageDraw.Draw(Image.new("L", (1, 1)))
    left, top, right, bottom = map(int, measuring_pen.textbbox((0, 0), text, font))
    ink = Image.new("L", (right - left + 2, bottom - top + 2))
    pen = ImageDraw.Draw(ink)
    if font.size > 8 and rng.random() < 0.15:
        pen.fontmode = "1"  # No anti-aliasing.
    pen.text((1 - left, 1 - top), text, 255, font)
    if rng.random() < 0.12:
        degrees = rng.choice([90, rng.uniform(-30, 30)])
        ink = ink.rotate(degrees, Image.Resampling.BILINEAR, expand=True)
    return ink


def _add_label(rng: np.random.Generator, screen: Screen, box: Box, grey: int) -> None:
    """Draws a label, or a banner across the screen, for the writing in `box` to lie on."""
    left, top, right, bottom = box
    margin = int(rng.integers(6))
    if rng.random() < 0.5:
        label = 0, top - margin, WIDTH, bottom + margin
    else:
        label = left - margin, top - margin, right + margin, bottom + margin
    screen.picture.paste(grey, label)
    screen.foreign.paste(255, label)


@functools.lru_cache(maxsize=512)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)
