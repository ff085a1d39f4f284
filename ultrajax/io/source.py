"""A recording that has been found, and how to open it."""

import dataclasses
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io import images, ult, video
from ultrajax.io.recording import Recording
from ultrajax.io.settings import Settings

_DICOM_SUFFIXES = {".dcm", ".dicom"}


@dataclasses.dataclass(frozen=True)
class Source:
    """A recording that has not been opened yet."""

    path: Path
    name: str
    speaker: str = ""
    stills: tuple[Path, ...] = ()
    settings: Settings = dataclasses.field(default_factory=Settings)

    @property
    def corpus(self) -> str:
        """Of UltraSuite or TaL, if it is in one."""
        return self.speaker.rpartition("/")[0]

    @property
    def session(self) -> str:
        return self.settings.session or session_of(self.name, self.speaker)

    @property
    def is_raw(self) -> bool:
        return self.path.suffix.lower() == ".ult"

    def open_raw(self) -> ult.Scanlines:
        if not self.is_raw:
            raise InputError(
                f"{self.path} is a picture of a fan, and raw scanlines are needed. Export it as .ult."
            )
        return dataclasses.replace(ult.read_scanlines(self.path), mirrored=self.settings.tip == "left")

    def open(self) -> Recording:
        recording, settings = self._read(), self.settings
        height, width = recording.shape
        if settings.crop:
            left, top, right, bottom = settings.crop
            if not (0 <= left <= right - 8 <= width - 8 and 0 <= top <= bottom - 8 <= height - 8):
                raise InputError(
                    f"{self.path}: the crop {left},{top},{right},{bottom} is no box within its "
                    f"{width} x {height} pixels. Write left,top,right,bottom."
                )
        given = {
            name: value for name in ("tip", "crop", "apex", "mm_per_px") if (value := getattr(settings, name))
        }
        times = recording.times + (settings.time_offset or 0.0)
        return dataclasses.replace(recording, name=self.name, times=times, **given)

    def _read(self) -> Recording:
        if self.stills:
            return images.read_images(self.path, self.stills, self.settings.fps)
        if self.is_raw:
            return ult.read_ult(self.path, self.settings.samples_per_mm)
        if is_dicom(self.path):
            from ultrajax.io import dicom  # pydicom is slow to import, and seldom needed.

            return dicom.read_dicom(self.path)
        return video.read_video(self.path)


def session_of(name: str, speaker: str) -> str:
    """The folders between the speaker's and the recording."""
    folders, own = name.split("/")[:-1], speaker.rpartition("/")[2]
    return "/".join(folders[folders.index(own) + 1 :]) if own in folders else ""


def is_dicom(file: Path) -> bool:
    """Scanners often write DICOM with no suffix, or with a dotted number for a name."""
    if file.suffix[1:].isdigit() or (not file.suffix and file.name != "DICOMDIR"):
        with file.open("rb") as opened:
            return opened.read(132)[128:] == b"DICM"
    return file.suffix.lower() in _DICOM_SUFFIXES
