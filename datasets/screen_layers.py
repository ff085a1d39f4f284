"""A simulated screen while it is being drawn: its picture, and the layers that hold the truth about it."""

import math

import numpy as np
from jaxtyping import UInt8
from PIL import Image

from ultrajax.io.sector import Box
from ultrajax.models.cells import CELL, SHAPE

HEIGHT, WIDTH = SHAPE
SIZE = WIDTH, HEIGHT  # In the order of x and y, as Pillow takes it.
WHOLE_SCREEN: Box = 0, 0, WIDTH, HEIGHT


class Screen:
    """Holds a grey picture and the truth about each of its pixels. Whatever draws on one updates the other.

    Attributes:
        background: The grey level of the empty screen.
        picture: What the screen shows.
        foreign: An image that is 255 where writing or a photograph shows.
        sector: The share of each pixel that lies in a scan's sector, `[height, width]`.
        core: Whether each pixel lies in the middle part of a sector, `[height, width]`.
        beam: The x and y of the beam's direction, which are 0 outside the sectors, `[2, height, width]`.
    """

    def __init__(self, background: int) -> None:
        self.background = background
        self.picture = Image.new("L", SIZE, background)
        self.foreign = Image.new("L", SIZE)
        self.sector = np.zeros(SHAPE, np.float32)
        self.core = np.zeros(SHAPE, bool)
        self.beam = np.zeros((2, *SHAPE), np.float32)

    def truth(self, is_inverted: bool) -> UInt8[np.ndarray, "region rows columns"]:
        """Returns each cell's `Regions` as bytes. For the beam, 0 to 255 stands for -1 to 1."""
        foreign = np.asarray(self.foreign) / np.float32(255)
        inverted = np.full(SHAPE, is_inverted)
        beam_x, beam_y = (self.beam + 1) / 2
        layers = [self.sector, self.core, foreign, inverted, beam_x, beam_y]
        cells = [np.asarray(Image.fromarray(np.float32(layer)).reduce(CELL)) for layer in layers]
        return np.uint8(np.round(255 * np.stack(cells)))


def random_box(rng: np.random.Generator, least: float, most: float) -> Box:
    """Draws a box whose sides are each from `least` to `most` of the screen's."""
    size = np.array(SIZE) * rng.uniform(least, most, 2)
    corner = rng.uniform(0, 1, 2) * (SIZE - size)
    left, top, right, bottom = np.r_[corner, corner + size + 1].round().astype(int).tolist()
    return left, top, right, bottom


def log_uniform(rng: np.random.Generator, least: float, most: float) -> float:
    """Draws a number between these two, whose logarithm is uniform."""
    return math.exp(rng.uniform(math.log(least), math.log(most)))
