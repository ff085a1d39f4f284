"""A recording that has been found, and how to open it with its settings."""

import dataclasses
from pathlib import Path

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io import frame_times
from ultrajax.io.recording import Recording
from ultrajax.io.recording_formats import images, ult
from ultrajax.io.recording_formats.video.reader import read_video
from ultrajax.io.settings.resolver import FileValue, SettingsResolver, own_rate
from ultrajax.io.settings.values import Settings

_DICOM_SUFFIXES = {".dcm", ".dicom"}


@dataclasses.dataclass(frozen=True)
class Source:
    """A recording, or a file of contours, that has not been opened yet."""

    path: Path
    name: str
    speaker: str = ""
    session: str = ""
    stills: tuple[Path, ...] = ()
    row: Settings = dataclasses.field(default_factory=Settings)
    given: SettingsResolver = dataclasses.field(default_factory=SettingsResolver, compare=False, repr=False)
    notes: tuple[str, ...] = ()

    @property
    def corpus(self) -> str:
        """Of UltraSuite or TaL, if it is in one."""
        return self.speaker.rpartition("/")[0]

    @property
    def settings(self) -> Settings:
        """All that is asked for. `open` applies what is for this kind of file."""
        return self.row.over(self.given.flags)

    @property
    def is_raw(self) -> bool:
        """Whether it holds scanlines, and not a picture of a fan."""
        return self.path.suffix.lower() == ".ult"

    def open_raw(self) -> ult.Scanlines:
        """The scanlines of a `.ult` file."""
        if not self.is_raw:
            raise InputError(
                f"{self.path} is a picture of a fan, and raw scanlines are needed. Export it as .ult."
            )
        raw = ult.read_scanlines(self.path)
        times = self._applied(ult.as_recording(raw, self.settings.samples_per_mm)).times
        return dataclasses.replace(raw, times=times)

    def open(self) -> Recording:
        """The recording, with its settings applied."""
        return self._applied(self._read())

    def _read(self) -> Recording:
        if self.stills:
            return images.read_images(self.path, self.stills)
        if self.is_raw:
            return ult.as_recording(ult.read_scanlines(self.path), self.settings.samples_per_mm)
        if self.path.suffix.lower() in images.SUFFIXES:
            return images.read_stack(self.path)
        if is_dicom(self.path):
            from ultrajax.io.recording_formats import dicom

            return dicom.read_dicom(self.path)
        return read_video(self.path)

    def _applied(self, recording: Recording) -> Recording:
        settings, notes = self.given.resolve(str(self.path), self.row, _own_values(recording))
        if settings.crop:
            _check_crop(recording, settings.crop)
        times = recording.times
        if settings.fps:
            times = frame_times.at_rate(times, np.arange(len(times)), recording.images, settings.fps)
        return dataclasses.replace(
            recording,
            name=self.name,
            given=settings,
            times=times + (settings.time_offset or 0.0),
            on_audio_clock=recording.on_audio_clock or settings.time_offset is not None,
            tip=settings.tip or recording.tip,
            crop=settings.crop or recording.crop,
            apex=settings.apex or recording.apex,
            mm_per_px=settings.mm_per_px or recording.mm_per_px,
            notes=(*self.notes, *recording.notes, *notes),
        )


def _own_values(recording: Recording) -> dict[str, FileValue]:
    own = {"spline": FileValue("it is no file of contours", remedy="leave the flag out")}
    if rate := frame_times.rate_of(recording.times, np.arange(len(recording)), recording.images):
        own["fps"] = own_rate(rate, np.ptp(recording.times))
    if scale := recording.mm_per_px or next(filter(None, (r.mm_per_px for r in recording.regions)), None):
        own["mm_per_px"] = FileValue("it states its scale", scale)
    if recording.sector is None:
        own["samples_per_mm"] = FileValue("it is no .ult file", remedy="give mm_per_px", is_final=True)
    else:
        own["mm_per_px"] = FileValue(
            "it is scaled by its samples", recording.mm_per_px, "give --samples_per_mm"
        )
        own["apex"] = FileValue("it states its apex", recording.apex)
        own["crop"] = FileValue("it holds the fan alone", recording.sector.box(recording.bounds))
        own["probe_at"] = FileValue(
            "it is drawn with the probe below", "bottom", "leave it out", is_final=True
        )
    return own


def _check_crop(recording: Recording, crop: tuple[int, int, int, int]) -> None:
    height, width = recording.shape
    left, top, right, bottom = crop
    if not (0 <= left <= right - 8 <= width - 8 and 0 <= top <= bottom - 8 <= height - 8):
        raise InputError(
            f"{recording.path}: the crop {left},{top},{right},{bottom} is no box within its "
            f"{width} x {height} pixels. Write left,top,right,bottom."
        )


def is_dicom(file: Path) -> bool:
    """Scanners often write DICOM with no suffix, or with a dotted number for a name."""
    if file.suffix[1:].isdigit() or (not file.suffix and file.name != "DICOMDIR"):
        with file.open("rb") as opened:
            return opened.read(132)[128:] == b"DICM"
    return file.suffix.lower() in _DICOM_SUFFIXES
