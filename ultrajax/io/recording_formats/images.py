"""A folder of stills, or a stack of them in one file, as a recording."""

import collections
import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import natsort
import numpy as np
from jaxtyping import Float, Int, Num
from PIL import ExifTags, Image, ImageOps

from ultrajax.errors import InputError
from ultrajax.io import frame_times
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.recording import MAX_SIDE, Frame, Recording, spread
from ultrajax.io.recording_formats import grey
from ultrajax.io.recording_formats.format import RecordingFormat
from ultrajax.io.settings.values import Settings

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".webp"}
_STACK_SUFFIXES = {".tif", ".tiff"}
_ON_ITS_SIDE = (5, 6, 7, 8)  # Of EXIF's orientations.
_NAMES_IN_A_NOTE = 3
# All that Pillow raises.
_UNREADABLE = EOFError, OSError, SyntaxError, TypeError, ValueError, Image.DecompressionBombError

# Upright and grey, in as many bits as it is stored.
_Picture = Num[np.ndarray, "height width"]
# From rising frame numbers to those pictures, with None for a damaged one.
_PictureReader = Callable[[Int[np.ndarray, " wanted"]], Iterator[_Picture | None]]


def is_image(file: Path) -> bool:
    """Returns whether the file is named as an image, be it a still or a stack."""
    return file.suffix.lower() in SUFFIXES


def is_still(file: Path) -> bool:
    """Returns whether the file is one picture, which in a folder is a frame and not a whole recording."""
    return is_image(file) and not _is_stack(file)


def _is_stack(file: Path) -> bool:
    """Returns whether it is a TIFF of several pictures of one size. A smaller second one is a thumbnail."""
    if file.suffix.lower() in _STACK_SUFFIXES:
        with contextlib.suppress(*_UNREADABLE), _opened(file) as image:
            size = image.size
            image.seek(1)
            return image.size == size
    return False


def _read_stack(path: Path, settings: Settings) -> Recording:
    """Reads each page of one file as a frame. A page of another size counts as damaged."""
    try:
        with _opened(path) as image:
            count = getattr(image, "n_frames", 1)
            shape = _pixels(image).shape
    except _UNREADABLE:
        raise InputError(f"{path} is cut short or damaged. Copy or export it again.") from None

    def pictures(frames: Int[np.ndarray, " wanted"]) -> Iterator[_Picture | None]:
        with _opened(path) as image:
            for frame in frames.tolist():
                page = None
                with contextlib.suppress(*_UNREADABLE):
                    image.seek(frame)
                    page = _pixels(image)
                yield page if page is not None and page.shape == shape else None

    return _recording(path, pictures, shape, np.full(count, np.nan), files=(path,))


def read_stills(path: Path, files: Sequence[Path]) -> Recording:
    """Reads each file as a frame, in natural order or in that of the times in their names.

    Files that are not of the commonest size are left out, and named in a note.

    Args:
        path: The folder that holds them, or the file if one alone was named.
        files: The stills, in any order.

    Raises:
        InputError: If none can be read, or one is an animation.
    """
    in_natural_order = natsort.natsorted(files, key=lambda file: file.name, alg=natsort.ns.IGNORECASE)
    shapes = {file: _shape(file) for file in in_natural_order}
    shape_counts = collections.Counter(filter(None, shapes.values()))
    if not shape_counts:
        raise InputError(
            f"{path} has no image that can be read. Export PNG of up to {MAX_SIDE} pixels a side."
        )
    [(shape, _)] = shape_counts.most_common(1)

    # A file with no shape is damaged, and keeps its place.
    kept = [file for file, own in shapes.items() if own in (shape, None)]
    left_out = [file.name for file, own in shapes.items() if own not in (shape, None)]
    stamps = frame_times.stamps_in([file.name for file in kept])
    kept = [kept[place] for place in np.argsort(stamps, kind="stable")]
    names = tuple(file.name for file in kept)

    notes = []
    if left_out:
        size = f"{shape[1]} x {shape[0]}"
        notes.append(f"left out {_listed(left_out)}, not {size} like the rest; give each size a folder")
    gaps = (np.diff(frame_times.counts_in(names)) > 1).sum()
    if gaps:
        notes.append(f"the image numbers have {gaps} gap(s); frame counts the images present")

    def pictures(frames: Int[np.ndarray, " wanted"]) -> Iterator[_Picture | None]:
        for frame in frames:
            picture = None
            with contextlib.suppress(*_UNREADABLE), _opened(kept[frame]) as image:
                picture = _pixels(image)
            yield picture

    times = np.sort(stamps) - stamps.min()
    return _recording(path, pictures, shape, times, files=tuple(kept), images=names, notes=tuple(notes))


def _listed(names: Sequence[str]) -> str:
    first = ", ".join(names[:_NAMES_IN_A_NOTE])
    more = len(names) - _NAMES_IN_A_NOTE
    return f"{first} and {more} more" if more > 0 else first


def _recording(
    path: Path,
    pictures: _PictureReader,
    shape: tuple[int, int],
    times: Float[np.ndarray, " frame"],
    *,
    files: tuple[Path, ...],
    images: tuple[str, ...] = (),
    notes: tuple[str, ...] = (),
) -> Recording:
    @functools.cache
    def levels() -> grey.Levels:
        sample = pictures(spread(len(times), grey.SAMPLE_FRAMES))
        return grey.Levels.of(picture for picture in sample if picture is not None)

    def read(frames: Int[np.ndarray, " wanted"]) -> Iterator[Frame | None]:
        for picture in pictures(frames):
            if picture is None or picture.dtype == np.uint8:
                yield picture
            else:
                yield levels().to_bytes(picture)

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
    # Given a path, Pillow maps an uncompressed TIFF into memory, and garbles one that is to be turned.
    with path.open("rb") as file, Image.open(file) as image:
        yield image


def _shape(file: Path) -> tuple[int, int] | None:
    """Returns the height and width that a viewer shows, or None for a damaged file."""
    try:
        with _opened(file) as image:
            if image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False):
                raise InputError(f"{file} is an animation. Save it as a video, or as one file a picture.")
            width, height = image.size
            # Pillow turns a TIFF's size itself, and decodes a whole PNG in search of EXIF that it lacks.
            if "exif" in image.info and _orientation(image) in _ON_ITS_SIDE:
                return width, height
            return height, width
    except InputError:
        raise
    except _UNREADABLE:
        return None


def _orientation(image: Image.Image) -> int | None:
    return image.getexif().get(ExifTags.Base.Orientation)


def _pixels(image: Image.Image) -> _Picture:
    upright = ImageOps.exif_transpose(image) if _orientation(image) else image
    # Deep integers and floats stay as they are, since Pillow would clip them to 8 bits.
    is_deep = upright.mode.startswith(("I", "F"))
    return np.asarray(upright if is_deep else upright.convert("L"))


FORMAT = RecordingFormat(name="image", recognises=is_image, read=_read_stack)
