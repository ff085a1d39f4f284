"""Simulated scanner screens round real scans, with the truth about each: what the screener learns from.

This module lays a screen out. `screen_scans` and `screen_overlays` draw its parts. All take their numbers
from one generator, so to add, drop or reorder a draw changes every screen after it.
"""

import io
import math

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageFilter

from ultrajax.datasets.screen_layers import SIZE, WHOLE_SCREEN, Screen, log_uniform, random_box
from ultrajax.datasets.screen_materials import Materials
from ultrajax.datasets.screen_overlays import add_furniture, add_marks, add_photograph, add_writing
from ultrajax.datasets.screen_scans import add_scan
from ultrajax.io.sector import Box, Sector

# The chance of each layout: one scan that fills the screen, one that is a part of it, two, or no scan.
_LAYOUTS = {"close": 0.55, "whole": 0.25, "two": 0.1, "none": 0.1}


def draw_screen(rng: np.random.Generator, materials: Materials) -> dict[str, np.ndarray]:
    """Draws one screen.

    Returns:
        Its `picture`, uint8 `[height, width]`, and its `truth`, uint8 `[region, rows, columns]`. The truth
        holds each cell's `Regions` as bytes, with 0 to 255 for -1 to 1 in the beam.
    """
    background = rng.choice([0, rng.integers(25), rng.integers(256), 255], p=[0.5, 0.25, 0.1, 0.15])
    screen = Screen(int(background))
    layout = rng.choice(list(_LAYOUTS), p=list(_LAYOUTS.values()))
    add_furniture(rng, screen)
    photograph_chance = 0.6 if layout == "none" else 0.15
    if rng.random() < photograph_chance:
        add_photograph(rng, screen, random_box(rng, 0.3, 1.6), materials.photographs)
    sectors = _place_sectors(rng, layout)
    for sector in sectors:
        add_scan(rng, screen, sector, materials.scans)
    if sectors and rng.random() < 0.25:
        camera_pane = _box_beside(rng, sectors[0].box(WHOLE_SCREEN))
        add_photograph(rng, screen, camera_pane, materials.photographs)
    if rng.random() < 0.4:
        add_marks(rng, screen)
    for _ in range(rng.choice([0, 1, 2, 4, 8], p=[0.2, 0.25, 0.25, 0.2, 0.1])):
        add_writing(rng, screen, materials.fonts)

    pixels = _as_captured(rng, screen.picture)
    is_inverted = rng.random() < 0.08
    return {"picture": 255 - pixels if is_inverted else pixels, "truth": screen.truth(is_inverted)}


def _unit_sector(rng: np.random.Generator) -> Sector:
    """Draws the shape and heading of a sector that is 1 deep, with its face at the origin."""
    is_linear = rng.random() < 0.06
    half_angle = 0.0 if is_linear else rng.uniform(0.35, 1.35)
    inner_radius = log_uniform(rng, 0.1, 0.9) if rng.random() < 0.85 else rng.uniform(0, 0.1)
    half_width = rng.uniform(0.25, 0.7) if is_linear else inner_radius * math.sin(half_angle)
    # Training mirrors each screen both ways, so the probe is only ever drawn at the bottom or the left.
    heading = rng.choice([0, math.pi / 2], p=[0.85, 0.15])
    tilt = rng.choice([0, rng.normal(0, 0.12)], p=[0.7, 0.3])
    return Sector(x=0, y=0, heading=heading + tilt, half_width=half_width, half_angle=half_angle, depth=1)


def _place_sectors(rng: np.random.Generator, layout: str) -> list[Sector]:
    """Draws the sectors of a layout, in the screen's pixels."""
    unit = _unit_sector(rng)
    low = unit.outline().min(0)
    high = unit.outline().max(0)
    extent = high - low
    room = np.array(SIZE, float)

    def centred(scale: float, centre: np.ndarray) -> Sector:
        return unit.scaled(scale, centre - scale * (low + high) / 2)

    if layout == "two":
        half_room = room / (2, 1)
        scale = (half_room / extent).min() * rng.uniform(0.6, 1.25)
        aside = np.array([scale * extent[0] * rng.uniform(0.4, 0.6), 0])
        middle = room / 2 + rng.normal(0, 8, 2)
        return [centred(scale, middle - aside), centred(scale, middle + aside)]

    share = rng.uniform(0.7, 1.2) if layout == "close" else log_uniform(rng, 0.17, 0.9)
    scale = (room / extent).min() * share
    slack = np.abs(room - scale * extent) / 2 + 4
    shift = rng.uniform(-1, 1, 2) * slack
    if layout == "none":
        return []
    if layout == "close":
        shift /= 2
    return [centred(scale, room / 2 + shift)]


def _box_beside(rng: np.random.Generator, box: Box) -> Box:
    """Draws a pane that touches the box on its left or right, or covers a little of it."""
    box_left, box_top, box_right, box_bottom = box
    box_size = np.array([box_right - box_left, box_bottom - box_top])
    width, height = box_size * rng.uniform(0.25, 1.3, 2)
    overlap = rng.choice([0, rng.uniform(-0.1, 0.3)]) * box_size[0]
    is_on_the_right = rng.random() < 0.5
    left = box_right - overlap if is_on_the_right else box_left + overlap - width
    top = rng.uniform(box_top - height / 2, box_bottom - height / 2)
    return round(left), round(top), round(left + width) + 8, round(top + height) + 8


def _as_captured(rng: np.random.Generator, picture: Image.Image) -> UInt8[np.ndarray, "height width"]:
    """Returns the picture as a screen capture may leave it: sharpened, enlarged or compressed."""
    if rng.random() < 0.3:
        percent = int(rng.integers(30, 150))
        picture = picture.filter(ImageFilter.UnsharpMask(radius=1, percent=percent, threshold=0))
    if rng.random() < 0.2:  # As if enlarged from a small video.
        small = (np.array(picture.size) * rng.uniform(0.5, 0.9)).astype(int).tolist()
        picture = picture.resize(small, Image.Resampling.BILINEAR)
    if rng.random() < 0.55:
        file = io.BytesIO()
        picture.save(file, "JPEG", quality=int(rng.integers(15, 98)))
        picture = Image.open(file)
    return np.asarray(picture.resize(SIZE, Image.Resampling.BILINEAR))
