"""Ultrasound DICOM. Only pixels, times and the scale are read: the header also describes the patient."""

from pathlib import Path

from ultrajax.io.recording import Recording
from ultrajax.io.recording_formats.format import RecordingFormat
from ultrajax.io.settings.values import Settings

_SUFFIXES = {".dcm", ".dicom"}
_PREAMBLE_BYTES = 128
_MAGIC = b"DICM"


def _is_dicom(file: Path) -> bool:
    # Scanners often write DICOM with no suffix, or with a dotted number for a name.
    is_numbered = file.suffix[1:].isdigit()
    is_bare = not file.suffix and file.name != "DICOMDIR"
    if is_numbered or is_bare:
        with file.open("rb") as opened:
            return opened.read(_PREAMBLE_BYTES + len(_MAGIC))[_PREAMBLE_BYTES:] == _MAGIC
    return file.suffix.lower() in _SUFFIXES


def _read(path: Path, settings: Settings) -> Recording:
    from ultrajax.io.recording_formats.dicom.reader import read_dicom  # pydicom is slow to import.

    return read_dicom(path)


FORMAT = RecordingFormat(name="DICOM", recognises=_is_dicom, read=_read)
