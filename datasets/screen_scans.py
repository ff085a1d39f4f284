"""Draws a real scan on a simulated screen, as another scanner might show it."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage

from ultrajax.datasets.screen_layers import WHOLE_SCREEN, Screen, log_uniform
from ultrajax.datasets.screen_materials import Scanlines
from ultrajax.io.sector import Sector

Echoes = Float[np.ndarray, "scanline sample"]


def add_scan(
    rng: np.random.Generator, screen: Screen, sector: Sector, scans: Sequence[Sequence[Scanlines]]
) -> None:
    """Fills a sector of the screen from one of `scans`, each of which is the frames of a recording."""
    box = sector.box(WHOLE_SCREEN)
    left, top, right, bottom = box
    part = np.s_[top:bottom, left:right]
    y, x = np.mgrid[part].astype(np.float32)
    beams = sector.beams(x, y)
    across = beams.angle / sector.spread  # From -1 to 1.
    deep = beams.depth / sector.depth  # From 0 to 1.

    # More samples than pixels leave the fine, aliased grain of a video that was made small.
    samples = max(round(sector.depth * rng.choice([1, 2, 3])), 16)
    echoes = _with_gain(rng, _pick_scan(rng, scans, samples), screen.background)
    scanline = (across + 1) / 2 * (len(echoes) - 1)
    sample = deep * (echoes.shape[1] - 1)
    fan = ndimage.map_coordinates(echoes, (scanline, sample), order=rng.choice([0, 1]), mode="nearest")

    coverage = (beams.inside + 0.5).clip(0, 1)
    opacity = coverage
    if rng.random() < 0.2:  # Scanners cut a wide fan off at the sides.
        cut = rng.uniform(0, 0.16) * (right - left)
        opacity = np.where((x > left + cut) & (x < right - cut), coverage, 0)
    picture = np.array(screen.picture)
    if rng.random() < 0.5:  # The scan has a pane of its own.
        picture[part] = np.where(screen.sector[part] > 0, picture[part], screen.background)
        screen.foreign.paste(0, box)
    picture[part] = picture[part] * (1 - opacity) + fan * opacity
    screen.picture = Image.fromarray(picture)

    screen.foreign.paste(0, (left, top), Image.fromarray(np.uint8(255 * opacity)))
    screen.sector[part] = np.maximum(screen.sector[part], coverage)
    is_core = (np.abs(across) < 0.6) & (deep > 0.1) & (deep < 0.75) & (beams.inside > 0)
    screen.core[part][is_core] = True
    heading = sector.heading + beams.angle
    direction = np.stack([np.sin(heading), -np.cos(heading)])
    screen.beam[:, *part] = np.where(coverage > 0, direction, screen.beam[:, *part])


def _pick_scan(rng: np.random.Generator, scans: Sequence[Sequence[Scanlines]], samples: int) -> Echoes:
    """Draws a frame or a mean of frames, cropped, either way round, and at most `samples` a side."""
    frames = scans[rng.integers(len(scans))]
    count = rng.choice([1, 2, 8], p=[0.8, 0.1, 0.1])
    chosen = rng.integers(len(frames), size=count)
    scan = np.mean([frames[index] for index in chosen], axis=0, dtype=np.float32)
    if rng.random() <= 0.15:
        scan = _other_organ(rng, scan)
    image = Image.fromarray(scan.clip(0, 255).astype(np.uint8))

    # The image has a row for each scanline, with depth running to the right.
    top_margin, bottom_margin = rng.uniform(0, 0.15, 2) * image.height
    far = rng.uniform(0.7, 1) * image.width
    near = rng.choice([0, 0, 0.1]) * image.width
    size = min(samples, image.width), min(samples, image.height)
    image = image.resize(
        size, Image.Resampling.BICUBIC, (near, top_margin, far, image.height - bottom_margin)
    )

    if rng.random() < 0.3:  # Clinical scanners smooth the speckle away, and sharpen what is left.
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(0.5, 2)))
        radius = rng.uniform(2, 5)
        percent = int(rng.uniform(0, 250))
        image = image.filter(ImageFilter.UnsharpMask(radius, percent, threshold=0))
    step = rng.choice([-1, 1])
    return np.asarray(image, np.float32)[::step]


def _with_gain(rng: np.random.Generator, echoes: Echoes, background: int) -> Echoes:
    """Returns the echoes from 0 to 255, with a random contrast, grain, shadows, focus and noise."""
    black_share = rng.choice([0.01, rng.uniform(0, 0.7)])
    echoes = (echoes - np.quantile(echoes[::4, ::4], black_share)).clip(min=0)
    gamma = log_uniform(rng, 0.5, 1.7)
    gain = log_uniform(rng, 90, 380)
    echoes = (echoes / (echoes.max() + 1)) ** gamma * gain

    across = np.linspace(-1, 1, len(echoes))[:, None]
    deep = np.linspace(0, 1, echoes.shape[1])
    if rng.random() < 0.3:
        grain = rng.standard_normal(echoes.shape, np.float32)
        grain_size = rng.integers(1, 7), rng.integers(1, 3)
        grain = ndimage.uniform_filter(grain, grain_size)
        echoes *= np.exp(rng.uniform(0.05, 0.35) * grain / grain.std())
    if rng.random() < 0.4:  # Shadows of the jaw and the hyoid.
        lit_middle = rng.normal(0, 0.1)
        lit_half_width = rng.uniform(0.5, 1)
        shadow = np.where(deep > 0.06, np.abs(across - lit_middle) - lit_half_width, 0)
        echoes *= 1 / (1 + np.exp(10 * shadow))
    if rng.random() < 0.4:
        fading = rng.uniform(0, 3)
        focus = rng.uniform(0, 0.7)
        echoes *= np.exp(-fading * np.abs(deep - focus))

    floor = rng.choice([0, rng.uniform(0, 50), min(background, 30)], p=[0.2, 0.5, 0.3])
    noise = rng.normal(0, rng.choice([0, 0, 1.5]), echoes.shape)
    return (floor + echoes + noise).clip(0, 255)


def _other_organ(rng: np.random.Generator, scan: Echoes) -> Echoes:
    """Returns a scan of no tongue: this one with its depths reversed, or its speckle over other anatomy."""
    if rng.random() < 0.25:
        other = scan[:, ::-1].copy()
    else:
        speckle = (scan + 8) / (ndimage.uniform_filter(scan, (15, 9)) + 8)
        speckle = np.roll(speckle.clip(0.3, 1.8), rng.integers(200, size=2), axis=(0, 1))
        anatomy = _chambers(rng, scan.shape[::-1])
        other = np.asarray(anatomy) * speckle ** rng.uniform(1, 2)
    # Skin looks the same everywhere, so the shallowest samples are kept.
    deep = np.arange(scan.shape[1]) / scan.shape[1]
    skin = np.exp(-np.square(deep / rng.uniform(0.02, 0.15)))
    return skin * scan + (1 - skin) * other


def _chambers(rng: np.random.Generator, size: tuple[int, int]) -> Image.Image:
    """Draws blurred chambers with walls, in an image of this width and height."""
    image = Image.new("L", size, int(rng.integers(30, 140)))
    pen = ImageDraw.Draw(image)
    for _ in range(rng.integers(2, 12)):
        centre = rng.uniform(0.05, 1, 2)
        radii = rng.uniform(0.04, 0.3, 2)
        corners = np.stack([centre - radii, centre + radii]) * size
        inner_grey = int(rng.choice([rng.integers(25), rng.integers(200)]))
        wall_grey = int(rng.integers(40, 230))
        wall_width = int(rng.integers(0, 14))
        pen.ellipse(corners.ravel().tolist(), fill=inner_grey, outline=wall_grey, width=wall_width)
    blurred = image.filter(ImageFilter.GaussianBlur(rng.uniform(1.5, 7)))
    return blurred.rotate(rng.uniform(-25, 25), fillcolor=50)
