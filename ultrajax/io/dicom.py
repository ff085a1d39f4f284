"""Ultrasound DICOM. Only pixels, times and the scale are read: the header also describes the patient."""

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import pixels

from ultrajax.errors import InputError
from ultrajax.io.recording import Frame, Recording, beside

_MAX_FRAMES = 1_000_000
_IMAGE_REGION, _CENTIMETRES = 1, 3
# All that pydicom raises on a damaged file. Its messages may quote the header, so they are not shown.
_UNREADABLE = (
    *(pydicom.errors.InvalidDicomError, pydicom.errors.BytesLengthException, struct.error),
    *(AttributeError, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError),
)


def read_dicom(path: Path) -> Recording:
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        shape, count = (int(header.Rows), int(header.Columns)), int(header.get("NumberOfFrames") or 1)
        times, region = _times(header, min(count, _MAX_FRAMES)), _region(header, shape)
    except _UNREADABLE:
        raise InputError(f"{path} is not a DICOM image, or is damaged. Export it again.") from None
    if count > _MAX_FRAMES or len(times) != count:
        raise InputError(f"{path} counts {count} frames, but has times for {len(times)}. Export it again.")

    def read(frames: np.ndarray) -> Iterator[Frame]:
        try:
            for frame in pixels.iter_pixels(path, indices=frames.tolist()) if len(frames) else ():
                yield _grey(frame, header)
        except _UNREADABLE:
            raise InputError(
                f"{path} is cut short, or its compression is unknown. Export it uncompressed or as JPEG."
            ) from None

    return Recording(
        path=path,
        kind="dicom",
        shape=shape,
        times=times,
        reader=read,
        files=(path,),
        audio=beside(path, ".wav"),
        **region,
    )


def _times(header: pydicom.Dataset, count: int) -> np.ndarray:
    by_frame_time = header.get("FrameIncrementPointer") == pydicom.tag.Tag("FrameTime") and header.get(
        "FrameTime"
    )
    if header.get("FrameTimeVector") and not by_frame_time:
        return np.cumsum(np.array(header.FrameTimeVector, float)) / 1000
    period_ms = header.get("FrameTime") or 1000 / (header.get("CineRate") or np.nan)
    return np.arange(count) * float(period_ms) / 1000


def _region(header: pydicom.Dataset, shape: tuple[int, int]) -> dict[str, Any]:
    """The crop and scale of the first 2D image region."""
    regions = header.get("SequenceOfUltrasoundRegions", [])
    region = next((region for region in regions if region.get("RegionSpatialFormat") == _IMAGE_REGION), None)
    if region is None:
        return {}
    right, bottom = region.RegionLocationMaxX1, region.RegionLocationMaxY1
    if right > shape[1] or bottom > shape[0]:
        return {"notes": ("its image region exceeds the picture, so its scale is stale; give --mm_per_px",)}
    crop = (
        region.RegionLocationMinX0,
        region.RegionLocationMinY0,
        min(right + 1, shape[1]),
        min(bottom + 1, shape[0]),
    )
    across, down = abs(region.PhysicalDeltaX), abs(region.PhysicalDeltaY)
    in_cm = region.PhysicalUnitsXDirection == region.PhysicalUnitsYDirection == _CENTIMETRES
    if not (in_cm and across and np.isclose(across, down, rtol=0.005)):
        return {
            "crop": crop,
            "notes": ("its pixels are not square or have no unit, so there are no millimetres",),
        }
    return {"crop": crop, "mm_per_px": 10 * across}


def _grey(frame: np.ndarray, header: pydicom.Dataset) -> Frame:
    white = 2**header.BitsStored - 1
    if header.PhotometricInterpretation == "MONOCHROME2" and frame.dtype == np.uint8 and white == 255:
        return frame
    if header.PhotometricInterpretation == "PALETTE COLOR":
        frame = pixels.apply_color_lut(frame, header)
        white = np.iinfo(frame.dtype).max
    grey = frame[..., :3] @ np.float32([0.299, 0.587, 0.114]) if frame.ndim == 3 else frame
    grey = white - grey if header.PhotometricInterpretation == "MONOCHROME1" else grey
    return (grey * (255 / white)).round().clip(0, 255).astype(np.uint8)
