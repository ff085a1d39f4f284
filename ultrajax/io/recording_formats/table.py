"""The table of recording formats. A new format is a module with a `FORMAT`, and an entry here."""

from pathlib import Path

from ultrajax.io.recording import Recording
from ultrajax.io.recording_formats import dicom, images, ult, video
from ultrajax.io.recording_formats.format import RecordingFormat
from ultrajax.io.settings.values import Settings

# The first that recognises a file reads it.
FORMATS: tuple[RecordingFormat, ...] = (
    ult.FORMAT,
    video.FORMAT,
    dicom.FORMAT,
    images.FORMAT,
)


def format_of(file: Path) -> RecordingFormat | None:
    """Returns the format that recognises the file, if one does."""
    return next((each for each in FORMATS if each.recognises(file)), None)


def claims_stem(file: Path) -> bool:
    """Returns whether other files with this one's stem are its companions, and not recordings."""
    return any(each.claims_stem and each.recognises(file) for each in FORMATS)


def read_file(file: Path, settings: Settings) -> Recording:
    """Reads a file in its format. One of no known format is tried as a video, since FFmpeg knows hundreds."""
    return (format_of(file) or video.FORMAT).read(file, settings)


def format_names() -> str:
    """Returns the formats' names for a message, as in ".ult, video or image"."""
    *others, last = (each.name for each in FORMATS)
    return f"{', '.join(others)} or {last}"
