"""Finds each ultrasound pane of a screen: roughly on the whole of it, and then exactly in a close-up."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import UInt8
from scipy import ndimage

from ultrajax.io.sector import Box, Sector
from ultrajax.models.cells import SHAPE
from ultrajax.models.screener import Regions
from ultrajax.scan import fitting
from ultrajax.scan.regions import CENTRES, close_up
from ultrajax.scan.screening import examine
from ultrajax.scan.view import Canvas, Window

_FEWEST_CELLS = 8  # Of a pane's core.
_MOST_PANES = 4
_BLACK = 10  # The grey level that compression may raise black to.
_BRIGHTER = np.uint8(255 * np.linspace(0, 1, 256) ** 0.6)  # It brings out the edges of a dark scan.

Frames = UInt8[np.ndarray, "frame height width"]


class Pane(NamedTuple):
    """A part of the screen that shows a scan."""

    sector: Sector
    bounds: Box  # The part of the frame that may show it.
    inverted: float  # The probability that echoes are dark on light. Normal scans give up to 0.4.
    clarity: float  # How sure the beams' direction is. Real scans give 0.98, and photographs under 0.9.


def find_panes(frames: Frames, within: Box) -> list[Pane]:
    """Returns the panes `within` a box of these frames, from the largest. Some frames may show no scan."""
    within = _without_black_bars(frames, within)
    whole = Window(within, SHAPE)
    rough = _panes_in(whole, frames[1::4]) or _panes_in(whole, frames)
    panes = []
    for sector, *_ in rough[:_MOST_PANES]:
        if nearby := _panes_in(close_up(sector, within), frames):
            nearest = min(nearby, key=lambda pane: np.linalg.norm(pane.sector.middle - sector.middle))
            panes.append(nearest._replace(bounds=within))
    return panes


def _without_black_bars(frames: Frames, within: Box) -> Box:
    """Cuts off bars round a picture that is a lit rectangle. A sector may seem to run on under them."""
    left, top, right, bottom = within
    is_lit = frames[:, top:bottom, left:right].max(0) > _BLACK
    for rows, columns in ndimage.find_objects(is_lit.view(np.uint8)):
        if is_lit[rows, columns].mean() > 0.97:
            return left + columns.start, top + rows.start, left + columns.stop, top + rows.stop
    return within


def _panes_in(window: Window, frames: Frames) -> list[Pane]:
    if not len(frames):
        return []
    each = _examine_both_ways([_BRIGHTER[window.draw(frame)] for frame in frames])
    areas = each.core.sum((1, 2))
    regions: Any = Regions(*(maps[areas >= areas.max() / 2].mean(0) for maps in each))
    cores, _ = ndimage.label(regions.core > 0.5)
    sizes = np.bincount(cores.ravel())[1:]
    numbers = [
        number + 1 for number in np.argsort(-sizes) if sizes[number] >= max(_FEWEST_CELLS, sizes.max() / 12)
    ]
    if not numbers:
        return []
    # Each cell goes to the nearest core.
    owners = cores[tuple(ndimage.distance_transform_edt(~np.isin(cores, numbers), None, False, True))]
    is_shown = _is_within(window.to_frame(CENTRES), window.box)
    panes = []
    for number in numbers:
        is_own = (owners == number) & (regions.sector > 0.5) | (cores == number)
        start = fitting.first_guess(CENTRES[is_own], np.arctan2(regions.beam_x, -regions.beam_y)[is_own])
        counts = is_shown & ((owners == number) | (regions.sector < 0.5))
        sector = fitting.fit(start, CENTRES[counts], regions.sector[counts])
        inverted = float(regions.inverted[cores == number].mean())
        clarity = float(np.hypot(regions.beam_x, regions.beam_y)[is_own].mean())
        panes.append(Pane(_in_frame(sector, window), window.box, inverted, clarity))
    return panes


def _examine_both_ways(canvases: list[Canvas]) -> Any:
    """Mirrors every other canvas, so that the screener's slight lean to one side cancels out."""
    canvases = canvases * 2 if len(canvases) == 1 else canvases
    each = examine(canvas[:, ::-1] if place % 2 else canvas for place, canvas in enumerate(canvases))
    for maps in each:
        maps[1::2] = maps[1::2, :, ::-1]
    each.beam_x[1::2] *= -1
    return each


def _in_frame(sector: Sector, window: Window) -> Sector:
    """Gives it a heading from -45 to 315 degrees, so that no usual one lies where they wrap round."""
    heading = (sector.heading + math.pi / 4) % math.tau - math.pi / 4
    moved = sector.scaled(1 / window.scale, window.to_frame(np.zeros(2)))
    return dataclasses.replace(moved, heading=heading)


def _is_within(points: np.ndarray, box: Box) -> np.ndarray:
    return ((points > box[:2]) & (points < np.subtract(box[2:], 1))).all(-1)
