"""A DICOM file as a recording: with square pixels, and with the crop and scale of its image regions."""

import dataclasses
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
import pydicom
from jaxtyping import Int

from ultrajax.errors import InputError
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.recording import MIN_SIDE, Frame, Recording, Region
from ultrajax.io.recording_formats import grey
from ultrajax.io.recording_formats.dicom.header import (
    StatedRegion,
    frame_count,
    frame_times,
    image_regions,
    pixel_aspect,
)
from ultrajax.io.recording_formats.dicom.pictures import Pictures

_MAX_FRAMES = 1_000_000
# All that the libraries raise on a damaged file. Their messages may quote the header, so they are not shown.
_UNREADABLE = (
    *(pydicom.errors.InvalidDicomError, pydicom.errors.BytesLengthException, av.FFmpegError),
    *(AttributeError, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError),
    *(struct.error, zlib.error),
)


def read_dicom(path: Path) -> Recording:
    """Reads one image or a cine loop.

    Raises:
        InputError: If the file is damaged, or has too many frames.
    """
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True)
        stored_shape = int(header.Rows), int(header.Columns)
        count = frame_count(header)
        times = frame_times(header, min(count, _MAX_FRAMES))
        regions = image_regions(header)
        aspect = pixel_aspect(header, regions)
    except _UNREADABLE:
        raise InputError(f"{path} is not a DICOM image, or is damaged. Export it again.") from None
    if count > _MAX_FRAMES or len(times) != count:
        raise InputError(f"{path} counts {count} frames, but has times for {len(times)}. Export it again.")
    pictures = Pictures(path, header)

    def read(frames: Int[np.ndarray, " wanted"]) -> Iterator[Frame]:
        try:
            for picture in pictures.read(frames):
                yield grey.squared(picture, aspect)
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


def _in_regions(recording: Recording, stated: list[StatedRegion], stored_shape: tuple[int, int]) -> Recording:
    """Returns the recording cropped to its regions, and with their scale if they have one alone."""
    height, width = stored_shape
    if any(region.box[2] > width + 1 or region.box[3] > height + 1 for region in stated):
        note = "its image region exceeds the picture, so its scale is stale; give --mm_per_px"
        return recording.with_notes(note)
    stretch = recording.shape[1] / width
    regions = [_squared(region, stretch, recording.shape) for region in stated]

    lefts, tops, rights, bottoms = zip(*(region.box for region in regions), strict=True)
    crop = min(lefts), min(tops), max(rights), max(bottoms)
    if min(crop[2] - crop[0], crop[3] - crop[1]) >= MIN_SIDE:
        recording = dataclasses.replace(recording, crop=crop)

    scales = {region.mm_per_px for region in regions}
    if scales == {None}:
        return recording.with_notes("its image region has no usable scale; for millimetres give --mm_per_px")
    if len(scales) > 1:
        return dataclasses.replace(recording, regions=tuple(regions))
    return dataclasses.replace(recording, mm_per_px=scales.pop())


def _squared(region: StatedRegion, stretch: float, shape: tuple[int, int]) -> Region:
    """Returns the region in a frame of `shape`, whose rows are `stretch` times as long as those stored."""
    height, width = shape
    stretched = np.round(np.multiply(region.box, (stretch, 1, stretch, 1)))
    box = np.minimum(stretched, (width, height, width, height))
    is_square = region.mm_down and np.isclose(region.mm_across, region.mm_down * stretch, rtol=0.005)
    return Region(tuple(box.astype(int).tolist()), region.mm_down if is_square else None)
