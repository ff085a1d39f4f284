"""Any video that FFmpeg reads, as a player shows it."""

from pathlib import Path

from ultrajax.io.recording import Recording
from ultrajax.io.recording_formats.format import RecordingFormat
from ultrajax.io.settings.values import Settings

_SUFFIXES = {
    *(".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wmv", ".asf", ".mpg", ".mpeg", ".vob", ".ts"),
    *(".mts", ".m2ts", ".flv", ".ogv", ".dv", ".mxf", ".3gp", ".y4m", ".h264", ".mjpeg", ".mjpg", ".nut"),
}


def _is_video(file: Path) -> bool:
    return file.suffix.lower() in _SUFFIXES


def _read(path: Path, settings: Settings) -> Recording:
    from ultrajax.io.recording_formats.video.reader import read_video  # PyAV is slow to import.

    return read_video(path)


FORMAT = RecordingFormat(name="video", recognises=_is_video, read=_read)
