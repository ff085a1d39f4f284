"""A folder of stills, or a stack of them in one file, as a recording."""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import natsort
import numpy as np
from jaxtyping import Int
from PIL import ExifTags, Image, ImageOps

from ultrajax.errors import InputError
from ultrajax.io import frame_times
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.recording import MAX_SIDE, Frame, Recording, spread
from ultrajax.io.recording_formats import grey

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp"}
_STACK_SUFFIXES = {".tif", ".tiff"}
_ON_ITS_SIDE = (5, 6, 7, 8)  # Of EXIF's orientations.
# All that Pillow raises.
_UNREADABLE = EOFError, OSError, SyntaxError, TypeError, ValueError, Image.DecompressionBombError

# From rising frame numbers to those pictures as stored, with None for a damaged one.
_Pictures = Callable[[Int[np.ndarray, " wanted"]], Iterator[np.ndarray | None]]


def is_stack(file: Path) -> bool:
    """Whether it is a TIFF file of several pictures of one size. A smaller second one is a thumbnail."""
    if file.suffix.lower() in _STACK_SUFFIXES:
        with contextlib.suppress(*_UNREADABLE), _opened(file) as image:
            size = image.size
            image.seek(1)
            return image.size == size
    return False


def read_stack(path: Path) -> Recording:
    """Each page is a frame. One of another size counts as damaged."""
    try:
        with _opened(path) as image:
            count = getattr(image, "n_frames", 1)
            shape = _pixels(image).shape
    except _UNREADABLE:
        raise InputError(f"{path} is cut short or damaged. Copy or export it again.") from None

    def pictures(frames: np.ndarray) -> Iterator[np.ndarray | None]:
        with _opened(path) as image:
            for frame in frames.tolist():
                page = None
                with contextlib.suppress(*_UNREADABLE):
                    image.seek(frame)
                    page = _pixels(image)
                yield page if page is not None and page.shape == shape else None

    return _recording(path, pictures, shape, np.full(count, np.nan), files=(path,))


def read_images(path: Path, files: Sequence[Path]) -> Recording:
    """`files` in natural order, or that of the times in their names. Odd sizes are left out, and named."""
    shapes = {
        file: _shape(file) for file in natsort.natsorted(files, lambda f: f.name, alg=natsort.ns.IGNORECASE)
    }
    sizes = collections.Counter(filter(None, shapes.values()))
    if not sizes:
        raise InputError(
            f"{path} has no image that can be read. Export PNG of up to {MAX_SIDE} pixels a side."
        )
    [(shape, _)] = sizes.most_common(1)
    files = [file for file, own in shapes.items() if own in (shape, None)]
    stamps = frame_times.stamps_in([file.name for file in files])
    files = [files[place] for place in np.argsort(stamps, kind="stable")]
    names = tuple(file.name for file in files)

    notes = []
    if odd := [file.name for file, own in shapes.items() if own not in (shape, None)]:
        listed = ", ".join(odd[:3]) + (f" and {len(odd) - 3} more" if len(odd) > 3 else "")
        notes.append(f"left out {listed}, not {shape[1]} x {shape[0]} like the rest; give each size a folder")
    if gaps := (np.diff(frame_times.counts_in(names)) > 1).sum():
        notes.append(f"the image numbers have {gaps} gap(s); frame counts the images present")

    def pictures(frames: np.ndarray) -> Iterator[np.ndarray | None]:
        for frame in frames:
            picture = None
            with contextlib.suppress(*_UNREADABLE), _opened(files[frame]) as image:
                picture = _pixels(image)
            yield picture

    times = np.sort(stamps) - stamps.min()
    return _recording(path, pictures, shape, times, tuple(files), names, tuple(notes))


def _recording(
    path: Path,
    pictures: _Pictures,
    shape: tuple[int, int],
    times: np.ndarray,
    files: tuple[Path, ...],
    images: tuple[str, ...] = (),
    notes: tuple[str, ...] = (),
) -> Recording:
    @functools.cache
    def levels() -> grey.Levels:
        sample = pictures(spread(len(times), grey.SAMPLE_FRAMES))
        return grey.Levels.of(picture for picture in sample if picture is not None)

    def read(frames: np.ndarray) -> Iterator[Frame | None]:
        for picture in pictures(frames):
            yield picture if picture is None or picture.dtype == np.uint8 else levels().to_bytes(picture)

    return Recording(
        path=path,
        kind="images",
        shape=shape,
        times=times,
        on_audio_clock=False,
        reader=read,
        files=files,
        images=images,
        audio=sound_beside(path),
        notes=notes,
    )


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """Given a path, Pillow maps an uncompressed TIFF into memory, and garbles one that is to be turned."""
    with path.open("rb") as file, Image.open(file) as image:
        yield image


def _shape(file: Path) -> tuple[int, int] | None:
    """As a viewer shows it."""
    try:
        with _opened(file) as image:
            if image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False):
                raise InputError(f"{file} is an animation. Save it as a video, or as one file a picture.")
            # Pillow turns a TIFF's size itself, and decodes a whole PNG in search of EXIF that it lacks.
            is_turned = (
                "exif" in image.info and image.getexif().get(ExifTags.Base.Orientation) in _ON_ITS_SIDE
            )
            return image.size if is_turned else image.size[::-1]
    except InputError:
        raise
    except _UNREADABLE:
        return None


def _pixels(image: Image.Image) -> np.ndarray:
    """Upright and grey. Deep values stay as they are, since Pillow would clip them to 8 bits."""
    upright = ImageOps.exif_transpose(image) if image.getexif().get(ExifTags.Base.Orientation) else image
    return np.asarray(upright if upright.mode[0] in "IF" else upright.convert("L"))
