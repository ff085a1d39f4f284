"""Ultrasound DICOM. Only pixels, times and the scale are read: the header also describes the patient."""

import dataclasses
import functools
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

import av
import numpy as np
import pydicom
from pydicom import encaps, pixels, uid

from ultrajax.errors import InputError
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.recording import Frame, Recording, Region, spread
from ultrajax.io.recording_formats import grey
from ultrajax.io.sector import Box

_MAX_FRAMES = 1_000_000
_IMAGE_REGION, _CENTIMETRES = 1, 3
# pydicom needs further packages for these, and FFmpeg is here already.
_FFMPEG_CODECS = {
    uid.JPEGLossless: "mjpeg",
    uid.JPEGLosslessSV1: "mjpeg",
    uid.JPEGLSLossless: "jpegls",
    uid.JPEGLSNearLossless: "jpegls",
}
# All that the libraries raise on a damaged file. Their messages may quote the header, so they are not shown.
_UNREADABLE = (
    *(pydicom.errors.InvalidDicomError, pydicom.errors.BytesLengthException, av.FFmpegError),
    *(AttributeError, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError),
    *(struct.error, zlib.error),
)


class _Region(NamedTuple):
    """A part of the screen that shows a 2D scan."""

    box: Box
    mm_across: float  # The size of a pixel, or 0 if it has no unit.
    mm_down: float


def read_dicom(path: Path) -> Recording:
    """One image or a cine loop.

    Raises:
        InputError: If the file is damaged, or has too many frames.
    """
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        stored_shape = int(header.Rows), int(header.Columns)
        count = int(header.get("NumberOfFrames") or 1)
        times = _times(header, min(count, _MAX_FRAMES))
        regions = _regions(header)
        aspect = _pixel_aspect(header, regions)
    except _UNREADABLE:
        raise InputError(f"{path} is not a DICOM image, or is damaged. Export it again.") from None
    if count > _MAX_FRAMES or len(times) != count:
        raise InputError(f"{path} counts {count} frames, but has times for {len(times)}. Export it again.")

    @functools.cache
    def levels() -> grey.Levels:
        return grey.Levels.of(_stored_frames(path, header, spread(count, grey.SAMPLE_FRAMES)))

    def read(frames: np.ndarray) -> Iterator[Frame]:
        try:
            for stored in _stored_frames(path, header, frames):
                if header.PhotometricInterpretation == "PALETTE COLOR":
                    colours = pixels.apply_color_lut(stored, header)
                    frame = grey.Levels(0, np.iinfo(colours.dtype).max).to_bytes(_luminance(colours))
                elif stored.dtype == np.uint8 and stored.ndim == 2 and header.BitsStored == 8:
                    frame = stored
                else:
                    own = levels() if header.BitsStored > 8 else grey.Levels(0, 2**header.BitsStored - 1)
                    frame = own.to_bytes(_luminance(stored))
                is_inverted = header.PhotometricInterpretation == "MONOCHROME1"
                yield grey.squared(255 - frame if is_inverted else frame, aspect)
        except _UNREADABLE:
            raise InputError(
                f"{path} is cut short, or its compression is unknown. Export it uncompressed or as JPEG."
            ) from None

    notes = []
    shape = grey.squared_shape(stored_shape, aspect)
    if shape != stored_shape:
        notes.append(f"its pixels are not square, so coordinates are those of {shape[1]} x {shape[0]}")
    if (np.diff(times) <= 0).any() or np.isinf(times).any():
        times = np.full(count, np.nan)
        notes.append("its frame times do not rise, so they are not used; --fps gives it times")
    recording = Recording(
        path=path,
        kind="dicom",
        shape=shape,
        times=times,
        reader=read,
        files=(path,),
        audio=sound_beside(path),
        notes=tuple(notes),
    )
    return _in_regions(recording, regions, stored_shape) if regions else recording


def _times(header: pydicom.Dataset, count: int) -> np.ndarray:
    is_even = header.get("FrameIncrementPointer") == pydicom.tag.Tag("FrameTime") and header.get("FrameTime")
    if header.get("FrameTimeVector") and not is_even:
        return np.cumsum(np.array(header.FrameTimeVector, float)) / 1000
    period_ms = header.get("FrameTime") or 1000 / (header.get("CineRate") or np.nan)
    return np.arange(count) * float(period_ms) / 1000


def _regions(header: pydicom.Dataset) -> list[_Region]:
    regions = []
    for item in header.get("SequenceOfUltrasoundRegions", []):
        if item.get("RegionSpatialFormat") == _IMAGE_REGION:
            corner = item.RegionLocationMinX0, item.RegionLocationMinY0
            box = *corner, item.RegionLocationMaxX1 + 1, item.RegionLocationMaxY1 + 1
            is_in_cm = item.PhysicalUnitsXDirection == item.PhysicalUnitsYDirection == _CENTIMETRES
            size = 10 * np.abs([item.PhysicalDeltaX, item.PhysicalDeltaY])
            is_known = is_in_cm and np.isfinite(size).all() and size.all()
            regions.append(_Region(box, *size.tolist()) if is_known else _Region(box, 0, 0))
    return regions


def _pixel_aspect(header: pydicom.Dataset, regions: list[_Region]) -> float:
    """A pixel's width over its height."""
    sizes = [(region.mm_down, region.mm_across) for region in regions if region.mm_down]
    down, across = sizes[0] if sizes else header.get("PixelAspectRatio") or (1, 1)
    return float(across / down) if down > 0 and across > 0 else 1.0


def _in_regions(recording: Recording, stated: list[_Region], stored_shape: tuple[int, int]) -> Recording:
    """The recording cropped to its regions, and with their scale if they have one alone."""
    height, width = stored_shape
    if any(region.box[2] > width + 1 or region.box[3] > height + 1 for region in stated):
        return recording.noting(
            "its image region exceeds the picture, so its scale is stale; give --mm_per_px"
        )
    stretch = recording.shape[1] / width
    regions = []
    for box, mm_across, mm_down in stated:
        box = np.minimum(np.round(np.multiply(box, (stretch, 1) * 2)), recording.shape[::-1] * 2)
        is_square = mm_down and np.isclose(mm_across, mm_down * stretch, rtol=0.005)
        regions.append(Region(tuple(box.astype(int).tolist()), mm_down if is_square else None))
    lefts, tops, rights, bottoms = zip(*(region.box for region in regions), strict=True)
    crop = min(lefts), min(tops), max(rights), max(bottoms)
    if min(crop[2] - crop[0], crop[3] - crop[1]) >= 8:
        recording = dataclasses.replace(recording, crop=crop)
    scales = {region.mm_per_px for region in regions}
    if scales == {None}:
        return recording.noting("its image region has no usable scale; for millimetres give --mm_per_px")
    if len(scales) > 1:
        return dataclasses.replace(recording, regions=tuple(regions))
    return dataclasses.replace(recording, mm_per_px=scales.pop())


def _stored_frames(path: Path, header: pydicom.Dataset, frames: np.ndarray) -> Iterator[np.ndarray]:
    """Grey values, palette indices, or red, green and blue."""
    if not len(frames):
        return
    syntax = header.file_meta.TransferSyntaxUID
    if syntax in _FFMPEG_CODECS:
        yield from _decoded_by_ffmpeg(pydicom.dcmread(path), _FFMPEG_CODECS[syntax], frames)
    else:
        # A deflated file cannot be read a frame at a time.
        source = pydicom.dcmread(path) if syntax.is_deflated else path
        yield from pixels.iter_pixels(source, indices=frames.tolist())


def _decoded_by_ffmpeg(dataset: pydicom.Dataset, codec: str, frames: np.ndarray) -> Iterator[np.ndarray]:
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    count = int(dataset.get("NumberOfFrames") or 1)
    coded = list(encaps.generate_frames(dataset.PixelData, number_of_frames=count))
    for frame in frames:
        [picture] = decoder.decode(av.Packet(coded[frame]))
        if dataset.SamplesPerPixel == 1:
            values = picture.to_ndarray()
            yield values >> (8 * values.itemsize - dataset.BitsStored)  # FFmpeg fills the upper bits.
        else:
            colours = picture.to_ndarray(format="rgb24")
            yield colours[..., 0] if dataset.PhotometricInterpretation.startswith("YBR") else colours


def _luminance(frame: np.ndarray) -> np.ndarray:
    return frame[..., :3] @ np.float32([0.299, 0.587, 0.114]) if frame.ndim == 3 else frame
