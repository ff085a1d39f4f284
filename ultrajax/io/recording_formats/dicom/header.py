"""Reads the times, the image regions and the shape of a pixel from a DICOM header."""

from typing import NamedTuple

import numpy as np
import pydicom
from jaxtyping import Float

from ultrajax.io.sector import Box

_IMAGE_REGION = 1  # Of RegionSpatialFormat.
_CENTIMETRES = 3  # Of PhysicalUnitsXDirection and PhysicalUnitsYDirection.


class StatedRegion(NamedTuple):
    """A part of the screen that shows a 2D scan, in pixels as they are stored."""

    box: Box
    mm_across: float  # The size of a pixel, or 0 if it has no unit.
    mm_down: float


def frame_count(header: pydicom.Dataset) -> int:
    """Returns the number of frames that the header states."""
    return int(header.get("NumberOfFrames") or 1)


def frame_times(header: pydicom.Dataset, count: int) -> Float[np.ndarray, " frame"]:
    """Returns seconds, or NaN if none are stated. A header that lists them may list other than `count`."""
    is_even = header.get("FrameIncrementPointer") == pydicom.tag.Tag("FrameTime") and header.get("FrameTime")
    if header.get("FrameTimeVector") and not is_even:
        return np.cumsum(np.array(header.FrameTimeVector, float)) / 1000
    period_ms = header.get("FrameTime") or 1000 / (header.get("CineRate") or np.nan)
    return np.arange(count) * float(period_ms) / 1000


def image_regions(header: pydicom.Dataset) -> list[StatedRegion]:
    """Returns the regions that show a 2D scan."""
    items = header.get("SequenceOfUltrasoundRegions", [])
    return [_region(item) for item in items if item.get("RegionSpatialFormat") == _IMAGE_REGION]


def _region(item: pydicom.Dataset) -> StatedRegion:
    box = (
        item.RegionLocationMinX0,
        item.RegionLocationMinY0,
        item.RegionLocationMaxX1 + 1,
        item.RegionLocationMaxY1 + 1,
    )
    is_in_cm = item.PhysicalUnitsXDirection == item.PhysicalUnitsYDirection == _CENTIMETRES
    size_mm = 10 * np.abs([item.PhysicalDeltaX, item.PhysicalDeltaY])
    if is_in_cm and np.isfinite(size_mm).all() and size_mm.all():
        mm_across, mm_down = size_mm.tolist()
        return StatedRegion(box, mm_across, mm_down)
    return StatedRegion(box, mm_across=0, mm_down=0)


def pixel_aspect(header: pydicom.Dataset, regions: list[StatedRegion]) -> float:
    """Returns a pixel's width over its height. The first region with a scale comes before the header."""
    sizes = [(region.mm_down, region.mm_across) for region in regions if region.mm_down]
    if sizes:
        down, across = sizes[0]
    else:
        down, across = header.get("PixelAspectRatio") or (1, 1)
    return float(across / down) if down > 0 and across > 0 else 1.0
