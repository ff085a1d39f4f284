"""A folder of stills as a recording."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import natsort
import numpy as np
from PIL import Image

from ultrajax.errors import InputError
from ultrajax.io.recording import MAX_SIDE, Frame, Recording

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp"}
_UNREADABLE = OSError, SyntaxError, ValueError, Image.DecompressionBombError  # All that Pillow raises.


def read_images(path: Path, files: Sequence[Path], fps: float | None = None) -> Recording:
    """`files` in natural order. With `fps`, times follow the numbers in their names, gaps included."""
    files = natsort.natsorted(files, key=lambda file: file.name, alg=natsort.ns.IGNORECASE)
    shape = next(filter(None, map(_shape, files)), None)
    if shape is None:
        raise InputError(
            f"{path} has no image that can be read. Export PNG of up to {MAX_SIDE} pixels a side."
        )

    def read(frames: np.ndarray) -> Iterator[Frame | None]:
        for file in (files[index] for index in frames):
            if _shape(file) not in (shape, None):
                raise InputError(
                    f"{file} is not {shape[1]} x {shape[0]} like the first image. Move it elsewhere."
                )
            yield _pixels(file)

    numbers = frame_numbers(files)
    gaps = int((np.diff(numbers) > 1).sum())
    return Recording(
        path=path,
        kind="images",
        shape=shape,
        times=(numbers - numbers[0]) / (fps or np.nan),
        reader=read,
        files=tuple(files),
        images=tuple(file.name for file in files),
        notes=(f"the image numbers have {gaps} gap(s); frame counts the images present",) if gaps else (),
    )


def frame_numbers(files: Sequence[Path]) -> np.ndarray:
    """The last number in each name if they rise, and otherwise the positions."""
    numbers = np.array([float((re.findall(r"\d+", file.stem) or ["nan"])[-1]) for file in files])
    return numbers if np.isfinite(numbers).all() and (np.diff(numbers) > 0).all() else np.arange(len(files))


def _shape(file: Path) -> tuple[int, int] | None:
    try:
        with Image.open(file) as image:
            shape, pages = (image.height, image.width), getattr(image, "n_frames", 1)
    except _UNREADABLE:
        return None
    if pages > 1:
        raise InputError(f"{file} holds {pages} pictures. Save them as one file each, or as a video.")
    return shape


def _pixels(file: Path) -> Frame | None:
    try:
        with Image.open(file) as image:
            if image.mode.startswith("I"):  # Pillow would clip 16 bits to 8, not scale them.
                return (np.asarray(image) >> 8).astype(np.uint8)
            return np.asarray(image.convert("L"))
    except _UNREADABLE:
        return None
