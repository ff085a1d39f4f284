"""Decodes a DICOM file's pictures to 8-bit grey."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import av
import numpy as np
import pydicom
from jaxtyping import Int, Num
from pydicom import encaps, pixels, uid

from ultrajax.io.recording import Frame, spread
from ultrajax.io.recording_formats import grey
from ultrajax.io.recording_formats.dicom.header import frame_count

# pydicom needs further packages for these, and FFmpeg is here already.
_FFMPEG_CODECS = {
    uid.JPEGLossless: "mjpeg",
    uid.JPEGLosslessSV1: "mjpeg",
    uid.JPEGLSLossless: "jpegls",
    uid.JPEGLSNearLossless: "jpegls",
}

# Grey values, palette indices, or red, green and blue.
_Stored = Num[np.ndarray, "height width *channel"]


class Pictures:
    """The pictures of one file, in the shape in which they are stored."""

    def __init__(self, path: Path, header: pydicom.Dataset) -> None:
        self._path = path
        self._header = header

    def read(self, frames: Int[np.ndarray, " wanted"]) -> Iterator[Frame]:
        """Yields the pictures with these numbers, with black as 0."""
        for stored in self._stored(frames):
            frame = self._as_grey(stored)
            is_inverted = self._header.PhotometricInterpretation == "MONOCHROME1"
            yield 255 - frame if is_inverted else frame

    def _as_grey(self, stored: _Stored) -> Frame:
        if self._header.PhotometricInterpretation == "PALETTE COLOR":
            colours = pixels.apply_color_lut(stored, self._header)
            return grey.Levels(0, np.iinfo(colours.dtype).max).to_bytes(_luminance(colours))
        bits = self._header.BitsStored
        if stored.dtype == np.uint8 and stored.ndim == 2 and bits == 8:
            return stored
        levels = self._sampled_levels if bits > 8 else grey.Levels(0, 2**bits - 1)
        return levels.to_bytes(_luminance(stored))

    @functools.cached_property
    def _sampled_levels(self) -> grey.Levels:
        sample = spread(frame_count(self._header), grey.SAMPLE_FRAMES)
        return grey.Levels.of(self._stored(sample))

    def _stored(self, frames: Int[np.ndarray, " wanted"]) -> Iterator[_Stored]:
        if not len(frames):
            return
        syntax = self._header.file_meta.TransferSyntaxUID
        if syntax in _FFMPEG_CODECS:
            yield from _decoded_by_ffmpeg(pydicom.dcmread(self._path), _FFMPEG_CODECS[syntax], frames)
        else:
            # A deflated file cannot be read a frame at a time.
            source = pydicom.dcmread(self._path) if syntax.is_deflated else self._path
            yield from pixels.iter_pixels(source, indices=frames.tolist())


def _decoded_by_ffmpeg(
    dataset: pydicom.Dataset, codec: str, frames: Int[np.ndarray, " wanted"]
) -> Iterator[_Stored]:
    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    coded = list(encaps.generate_frames(dataset.PixelData, number_of_frames=frame_count(dataset)))
    for frame in frames:
        [picture] = decoder.decode(av.Packet(coded[frame]))
        if dataset.SamplesPerPixel == 1:
            values = picture.to_ndarray()
            yield values >> (8 * values.itemsize - dataset.BitsStored)  # FFmpeg fills the upper bits.
        else:
            colours = picture.to_ndarray(format="rgb24")
            yield colours[..., 0] if dataset.PhotometricInterpretation.startswith("YBR") else colours


def _luminance(picture: _Stored) -> Num[np.ndarray, "height width"]:
    return picture[..., :3] @ np.float32([0.299, 0.587, 0.114]) if picture.ndim == 3 else picture
