"""Simulated scanner screens round real scans, with the truth about each: what the screener learns from."""

import dataclasses
import functools
import io
import math
import string
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from scipy import ndimage

from ultrajax.io.sector import Box, Sector
from ultrajax.models.screener import CELL, SHAPE

Scanlines = UInt8[np.ndarray, "scanline sample"]

_HEIGHT, _WIDTH = SHAPE
_ALPHABETS = (
    string.ascii_uppercase,
    string.ascii_lowercase,
    string.ascii_letters + string.digits,
    string.digits + "-/.:",
    "".join(map(chr, [*range(0xC0, 0x100), *range(0x391, 0x3A2), *range(0x410, 0x450)])),
    "".join(map(chr, range(0x4E00, 0x9000, 7))),  # A font that lacks them draws boxes, as a scanner would.
)


@dataclasses.dataclass(frozen=True)
class Materials:
    """What screens are made of."""

    scans: Sequence[Sequence[Scanlines]]  # The frames of each recording.
    photographs: Sequence[Image.Image]
    fonts: Sequence[Path]


def draw_screen(rng: np.random.Generator, materials: Materials) -> dict[str, np.ndarray]:
    """A `picture`, and `truth` for each cell: `Regions` as bytes, with 0 to 255 for -1 to 1 in the beam."""
    screen = _Screen(rng, materials)
    kind = rng.choice(["close", "whole", "two", "none"], p=[0.55, 0.25, 0.1, 0.1])
    screen.add_furniture()
    if rng.random() < (0.6 if kind == "none" else 0.15):
        screen.add_photograph(screen.random_box(0.3, 1.6))
    sectors = _sectors(rng, kind)
    for sector in sectors:
        screen.add_scan(sector)
    if sectors and rng.random() < 0.25:
        screen.add_photograph(_beside(rng, sectors[0].box((0, 0, _WIDTH, _HEIGHT))))
    if rng.random() < 0.4:
        screen.add_marks()
    for _ in range(rng.choice([0, 1, 2, 4, 8], p=[0.2, 0.25, 0.25, 0.2, 0.1])):
        screen.add_writing()
    return screen.finish()


def _sectors(rng: np.random.Generator, kind: str) -> list[Sector]:
    """Training mirrors each screen both ways, so the probe is only ever drawn at the bottom or the left."""
    half_angle = 0.0 if rng.random() < 0.06 else rng.uniform(0.35, 1.35)
    inner = _log_uniform(rng, 0.1, 0.9) if rng.random() < 0.85 else rng.uniform(0, 0.1)
    half_width = inner * math.sin(half_angle) if half_angle else rng.uniform(0.25, 0.7)
    heading = rng.choice([0, math.pi / 2], p=[0.85, 0.15]) + rng.choice(
        [0, rng.normal(0, 0.12)], p=[0.7, 0.3]
    )
    unit = Sector(0, 0, heading, half_width, half_angle, 1)
    low, high = unit.outline().min(0), unit.outline().max(0)
    room = np.array([_WIDTH, _HEIGHT], float)
    if kind == "two":
        size = (room / (2, 1) / (high - low)).min() * rng.uniform(0.6, 1.25)
        apart = np.array([size * (high - low)[0] * rng.uniform(0.4, 0.6), 0])
        middle = room / 2 + rng.normal(0, 8, 2)
        return [unit.scaled(size, middle + side * apart - size * (low + high) / 2) for side in (-1, 1)]
    share = rng.uniform(0.7, 1.2) if kind == "close" else _log_uniform(rng, 0.17, 0.9)
    size = (room / (high - low)).min() * share
    slack = np.abs(room - size * (high - low)) / 2 + 4
    centre = room / 2 + rng.uniform(-1, 1, 2) * slack * (0.5 if kind == "close" else 1)
    return [] if kind == "none" else [unit.scaled(size, centre - size * (low + high) / 2)]


def _beside(rng: np.random.Generator, box: Box) -> Box:
    """A pane that touches the box, or covers a little of it."""
    width, height = (box[2:] - np.array(box[:2])) * rng.uniform(0.25, 1.3, 2)
    overlap = rng.choice([0, rng.uniform(-0.1, 0.3)]) * (box[2] - box[0])
    left = box[2] - overlap if rng.random() < 0.5 else box[0] + overlap - width
    top = rng.uniform(box[1] - height / 2, box[3] - height / 2)
    return round(left), round(top), round(left + width) + 8, round(top + height) + 8


class _Screen:
    def __init__(self, rng: np.random.Generator, materials: Materials) -> None:
        self._rng = rng
        self._materials = materials
        self._background = int(
            rng.choice([0, rng.integers(25), rng.integers(256), 255], p=[0.5, 0.25, 0.1, 0.15])
        )
        self._picture = Image.new("L", SHAPE[::-1], self._background)
        self._foreign = Image.new("L", SHAPE[::-1])
        self._sector, self._core = np.zeros((2, *SHAPE), np.float32)
        self._beam = np.zeros((2, *SHAPE), np.float32)

    def random_box(self, least: float, most: float) -> Box:
        size = np.array([_WIDTH, _HEIGHT]) * self._rng.uniform(least, most, 2)
        corner = self._rng.uniform(0, 1, 2) * ((_WIDTH, _HEIGHT) - size)
        left, top, right, bottom = np.r_[corner, corner + size + 1].round().astype(int).tolist()
        return left, top, right, bottom

    def add_furniture(self) -> None:
        """Borders, panels and grey scales."""
        rng, pen = self._rng, ImageDraw.Draw(self._picture)
        for _ in range(rng.choice([0, 1, 2, 5])):
            left, top, right, bottom = self.random_box(0.02, 0.5)
            box = [(left, 0, right, _HEIGHT), (0, top, _WIDTH, bottom), (left, top, right, bottom)][
                rng.integers(3)
            ]
            pen.rectangle(box, int(rng.choice([0, 255, rng.integers(256)])), int(rng.integers(256)))
        if rng.random() < 0.3:
            left, top, _, bottom = self.random_box(0.1, 0.5)
            self._picture.paste(
                Image.linear_gradient("L").resize((rng.integers(3, 14), bottom - top)), (left, top)
            )

    def add_photograph(self, box: Box) -> None:
        rng, size = self._rng, (box[2] - box[0], box[3] - box[1])
        if rng.random() < 0.25:
            photograph = _leaves(rng, size)
        else:
            whole = self._materials.photographs[rng.integers(len(self._materials.photographs))]
            part = np.array(whole.size) * _log_uniform(rng, 0.12, 1) * rng.uniform(0.7, 1, 2)
            corner = rng.uniform(0, 1, 2) * (whole.size - part)
            photograph = whole.resize(size, Image.Resampling.BILINEAR, (*corner, *corner + part), 2)
        grey = (np.asarray(photograph) / 255) ** _log_uniform(rng, 0.5, 2.5) * rng.uniform(100, 255)
        grey = grey + rng.normal(0, rng.choice([0, 2, 5]), grey.shape)
        self._picture.paste(Image.fromarray(grey.clip(0, 255).astype(np.uint8)), box[:2])
        self._foreign.paste(255, box)

    def add_scan(self, sector: Sector) -> None:
        rng = self._rng
        left, top, right, bottom = sector.box((0, 0, _WIDTH, _HEIGHT))
        part = np.s_[top:bottom, left:right]
        y, x = np.mgrid[part].astype(np.float32)
        angle, depth, inside = sector.beams(x, y)
        across, deep = angle / sector.spread, depth / sector.depth
        # More samples than pixels leave the fine, aliased grain of a video that was made small.
        scanlines = self._scanlines(max(round(sector.depth * rng.choice([1, 2, 3])), 16))
        places = (across + 1) / 2 * (len(scanlines) - 1), deep * (scanlines.shape[1] - 1)
        echo = ndimage.map_coordinates(scanlines, places, order=rng.choice([0, 1]), mode="nearest")
        cover = (inside + 0.5).clip(0, 1)
        shown = cover.copy()
        if rng.random() < 0.2:  # Scanners cut a wide fan off at the sides.
            cut = rng.uniform(0, 0.16) * (right - left)
            shown *= (x > left + cut) & (x < right - cut)
        picture = np.array(self._picture)
        if rng.random() < 0.5:  # The scan has a pane of its own.
            picture[part] = np.where(self._sector[part] > 0, picture[part], self._background)
            self._foreign.paste(0, (left, top, right, bottom))
        picture[part] = picture[part] * (1 - shown) + echo * shown
        self._picture = Image.fromarray(picture)
        self._foreign.paste(0, (left, top), Image.fromarray(np.uint8(255 * shown)))
        self._sector[part] = np.maximum(self._sector[part], cover)
        self._core[part] += (np.abs(across) < 0.6) & (deep > 0.1) & (deep < 0.75) & (inside > 0)
        direction = np.stack([np.sin(sector.heading + angle), -np.cos(sector.heading + angle)])
        self._beam[:, *part] = np.where(cover > 0, direction, self._beam[:, *part])

    def _scanlines(self, samples: int) -> Float[np.ndarray, "scanline sample"]:
        """A real scan as another scanner might show it."""
        rng = self._rng
        frames = self._materials.scans[rng.integers(len(self._materials.scans))]
        chosen = rng.integers(len(frames), size=rng.choice([1, 2, 8], p=[0.8, 0.1, 0.1]))
        scan = np.mean([frames[index] for index in chosen], axis=0, dtype=np.float32)
        image = Image.fromarray(
            (scan if rng.random() > 0.15 else _other_organ(rng, scan)).clip(0, 255).astype(np.uint8)
        )
        margin, reach = rng.uniform(0, 0.15, 2) * image.height, rng.uniform(0.7, 1) * image.width
        box = rng.choice([0, 0, 0.1]) * image.width, margin[0], reach, image.height - margin[1]
        image = image.resize(
            (min(samples, image.width), min(samples, image.height)), Image.Resampling.BICUBIC, box
        )
        if rng.random() < 0.3:  # Clinical scanners smooth the speckle away, and sharpen what is left.
            image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2)))
            image = image.filter(ImageFilter.UnsharpMask(rng.uniform(2, 5), int(rng.uniform(0, 250)), 0))
        echo = np.asarray(image, np.float32)[:: rng.choice([-1, 1])]
        echo = (echo - np.quantile(echo[::4, ::4], rng.choice([0.01, rng.uniform(0, 0.7)]))).clip(min=0)
        echo = (echo / (echo.max() + 1)) ** _log_uniform(rng, 0.5, 1.7) * _log_uniform(rng, 90, 380)
        across, deep = np.linspace(-1, 1, len(echo))[:, None], np.linspace(0, 1, echo.shape[1])
        if rng.random() < 0.3:
            grain = rng.standard_normal(echo.shape, np.float32)
            grain = ndimage.uniform_filter(grain, (rng.integers(1, 7), rng.integers(1, 3)))
            echo *= np.exp(rng.uniform(0.05, 0.35) * grain / grain.std())
        if rng.random() < 0.4:  # Shadows of the jaw and the hyoid.
            echo *= 1 / (
                1 + np.exp(10 * (np.abs(across - rng.normal(0, 0.1)) - rng.uniform(0.5, 1)) * (deep > 0.06))
            )
        if rng.random() < 0.4:
            echo *= np.exp(-rng.uniform(0, 3) * np.abs(deep - rng.uniform(0, 0.7)))
        floor = rng.choice([0, rng.uniform(0, 50), min(self._background, 30)], p=[0.2, 0.5, 0.3])
        return (floor + echo + rng.normal(0, rng.choice([0, 0, 1.5]), echo.shape)).clip(0, 255)

    def add_marks(self) -> None:
        """Rulers, calipers and traces, which name nobody."""
        rng, pen = self._rng, ImageDraw.Draw(self._picture)
        for _ in range(rng.integers(1, 4)):
            left, top, right, bottom = self.random_box(0.1, 0.9)
            grey, count = int(rng.integers(100, 256)), rng.integers(3, 25)
            if rng.random() < 0.7:
                for x, y in np.linspace((left, top), (rng.choice([left, right]), bottom), count).tolist():
                    pen.line((x, y, x + rng.integers(0, 4), y), grey)
            else:
                heights = top + np.cumsum(rng.normal(0, 3, count))
                pen.line(np.c_[np.linspace(left, right, count), heights].ravel().tolist(), grey)

    def add_writing(self) -> None:
        rng = self._rng
        size = round(_log_uniform(rng, 5, 22) if rng.random() < 0.8 else rng.uniform(20, 56))
        font = _font(self._materials.fonts[rng.integers(len(self._materials.fonts))], size)
        alphabet = _ALPHABETS[rng.choice(len(_ALPHABETS), p=[0.35, 0.2, 0.2, 0.15, 0.05, 0.05])]
        words = ["".join(rng.choice(list(alphabet), rng.integers(2, 9))) for _ in range(rng.integers(1, 4))]
        text = rng.choice([" ", ", ", "\n"], p=[0.5, 0.35, 0.15]).join(words)
        text = text.title() if rng.random() < 0.2 else text
        left, top, right, bottom = map(int, ImageDraw.Draw(self._picture).textbbox((0, 0), text, font))
        ink = Image.new("L", (right - left + 2, bottom - top + 2))
        pen = ImageDraw.Draw(ink)
        pen.fontmode = "1" if size > 8 and rng.random() < 0.15 else "L"
        pen.text((1 - left, 1 - top), text, 255, font)
        if rng.random() < 0.12:
            ink = ink.rotate(rng.choice([90, rng.uniform(-30, 30)]), Image.Resampling.BILINEAR, expand=True)
        x, y = (rng.uniform(0.05, 0.95, 2) * (_WIDTH, _HEIGHT) - np.divide(ink.size, 2)).astype(int).tolist()
        box = x, y, x + ink.width, y + ink.height
        under = int(np.asarray(self._picture)[max(y, 0) : box[3], max(x, 0) : box[2]].mean())
        if size < 26 and rng.random() < 0.15:  # On a label, or on a banner across the screen.
            under, margin = int(rng.integers(256)), int(rng.integers(6))
            left, right = (0, _WIDTH) if rng.random() < 0.5 else (x - margin, box[2] + margin)
            for layer, value in ((self._picture, under), (self._foreign, 255)):
                layer.paste(value, (left, y - margin, right, box[3] + margin))
        faint = under + rng.choice([-1, 1]) * rng.integers(6, 40)
        grey = rng.choice([255, 0, rng.integers(256), np.clip(faint, 0, 255)], p=[0.2, 0.12, 0.43, 0.25])
        before = np.asarray(self._picture.crop(box), np.int16)
        opacity = 1 if rng.random() < 0.85 else rng.uniform(0.3, 0.9)
        self._picture.paste(int(grey), box, ink.point(lambda value: value * opacity))
        # Writing that cannot be seen, as black on black, is none.
        changed = np.abs(np.asarray(self._picture.crop(box), np.int16) - before) > 3
        reach = max(size // 2, 3)
        seen = ndimage.maximum_filter(changed, (reach, 2 * reach))
        self._foreign.paste(255, box, Image.fromarray(seen))

    def finish(self) -> dict[str, np.ndarray]:
        rng, picture = self._rng, self._picture
        if rng.random() < 0.3:
            picture = picture.filter(ImageFilter.UnsharpMask(1, int(rng.integers(30, 150)), 0))
        if rng.random() < 0.2:  # As if enlarged from a small video.
            small = (np.array(picture.size) * rng.uniform(0.5, 0.9)).astype(int).tolist()
            picture = picture.resize(small, Image.Resampling.BILINEAR)
        if rng.random() < 0.55:
            picture.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(15, 98)))
            picture = Image.open(file)
        pixels = np.asarray(picture.resize(SHAPE[::-1], Image.Resampling.BILINEAR))
        is_inverted = rng.random() < 0.08
        foreign = np.asarray(self._foreign) / np.float32(255)
        layers = [
            self._sector,
            self._core > 0,
            foreign,
            np.full(SHAPE, is_inverted),
            *(self._beam + 1) / 2,
        ]
        cells = [np.asarray(Image.fromarray(np.float32(layer)).reduce(CELL)) for layer in layers]
        return {
            "picture": 255 - pixels if is_inverted else pixels,
            "truth": np.uint8(np.round(255 * np.stack(cells))),
        }


def _other_organ(rng: np.random.Generator, scan: Float[np.ndarray, "scanline sample"]) -> np.ndarray:
    """No tongue: the scan with its depths reversed, or its speckle over chambers and walls."""
    if rng.random() < 0.25:
        other = scan[:, ::-1].copy()
    else:
        speckle = (scan + 8) / (ndimage.uniform_filter(scan, (15, 9)) + 8)
        speckle = np.roll(speckle.clip(0.3, 1.8), rng.integers(200, size=2), (0, 1))
        anatomy = Image.new("L", scan.shape[::-1], int(rng.integers(30, 140)))
        pen = ImageDraw.Draw(anatomy)
        for _ in range(rng.integers(2, 12)):
            corners = (rng.uniform(0.05, 1, 2) + rng.uniform(0.04, 0.3, 2) * [[-1], [1]]) * anatomy.size
            inner, wall = rng.choice([rng.integers(25), rng.integers(200)]), rng.integers(40, 230)
            pen.ellipse(corners.ravel().tolist(), int(inner), int(wall), int(rng.integers(0, 14)))
        blurred = anatomy.filter(ImageFilter.GaussianBlur(rng.uniform(1.5, 7)))
        other = np.asarray(blurred.rotate(rng.uniform(-25, 25), fillcolor=50)) * speckle ** rng.uniform(1, 2)
    near = np.exp(-np.square(np.arange(scan.shape[1]) / scan.shape[1] / rng.uniform(0.02, 0.15)))
    return near * scan + (1 - near) * other  # Skin looks the same everywhere.


def _leaves(rng: np.random.Generator, size: tuple[int, int]) -> Image.Image:
    """Overlapping shapes of all sizes, which have the statistics of a photograph."""
    image = Image.new("L", size, int(rng.integers(256)))
    pen = ImageDraw.Draw(image)
    for radius in np.sort(3 / rng.uniform(0.001, 1, rng.integers(10, 200)) ** 0.6)[::-1]:
        corners = rng.uniform(0, 1, 2) * size + radius * rng.uniform(0.3, 1.5, 2) * [[-1], [1]]
        (pen.ellipse if rng.random() < 0.7 else pen.rectangle)(
            corners.ravel().tolist(), int(rng.integers(256))
        )
    return image.filter(ImageFilter.GaussianBlur(rng.uniform(0, 2.5)))


@functools.lru_cache(maxsize=512)
def _font(path: Path, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)


def _log_uniform(rng: np.random.Generator, least: float, most: float) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(most)))
