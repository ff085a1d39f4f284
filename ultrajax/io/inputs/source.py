"""A recording that has been found, and how to open it with its settings."""

import dataclasses
from pathlib import Path

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io import frame_times
from ultrajax.io.recording import MIN_SIDE, Recording
from ultrajax.io.recording_formats import images, table, ult
from ultrajax.io.sector import Box
from ultrajax.io.settings.resolver import FileValue, SettingsResolver, stated_rate
from ultrajax.io.settings.values import Settings


@dataclasses.dataclass(frozen=True)
class Source:
    """A recording, or a file of contours, that has not been opened yet.

    Attributes:
        path: The file, or the folder of `stills`.
        name: What tables call it, such as `ann/day1/a`.
        speaker: Whose it is, or "" if that is unknown.
        session: When it was recorded, as a rule by the folders below the speaker's.
        stills: Its files, if each frame has one of its own.
        row: Its row of the `--recordings` table.
        resolver: The command's flags and table.
        notes: What the user should know of how it was found.
    """

    path: Path
    name: str
    speaker: str = ""
    session: str = ""
    stills: tuple[Path, ...] = ()
    row: Settings = dataclasses.field(default_factory=Settings)
    resolver: SettingsResolver = dataclasses.field(
        default_factory=SettingsResolver, compare=False, repr=False
    )
    notes: tuple[str, ...] = ()

    @property
    def corpus(self) -> str:
        """The corpus of UltraSuite or TaL that it is in, or "" if it is in none."""
        return self.speaker.rpartition("/")[0]

    @property
    def settings(self) -> Settings:
        """All that its row and the flags ask for. `open` applies what is for this kind of file."""
        return self.row.over(self.resolver.flags)

    @property
    def is_raw(self) -> bool:
        """Whether it holds scanlines, and not a picture of a fan."""
        return ult.is_ult(self.path)

    def require_raw(self) -> None:
        """Raises an `InputError` unless it is a `.ult` file."""
        if not self.is_raw:
            raise InputError(
                f"{self.path} is a picture of a fan, and raw scanlines are needed. Export it as .ult."
            )

    def open_raw(self) -> ult.Scanlines:
        """Returns the scanlines of a `.ult` file, with the times that its settings give.

        Raises:
            InputError: If it is no `.ult` file, or the file or a setting is at fault.
        """
        self.require_raw()
        raw = ult.read_scanlines(self.path)
        recording = self._with_settings(ult.as_recording(raw, self.settings.samples_per_mm))
        return dataclasses.replace(raw, times=recording.times)

    def open(self) -> Recording:
        """Returns the recording, with its settings applied.

        Raises:
            InputError: If the file or a setting is at fault.
        """
        if self.stills:
            recording = images.read_stills(self.path, self.stills)
        else:
            recording = table.read_file(self.path, self.settings)
        return self._with_settings(recording)

    def _with_settings(self, recording: Recording) -> Recording:
        settings, notes = self.resolver.resolve(str(self.path), self.row, _file_values(recording))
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


def _file_values(recording: Recording) -> dict[str, FileValue]:
    """Returns what the file states or has no use for, by the setting's name."""
    values = {"spline": FileValue("it is no file of contours", remedy="leave the flag out")}

    rate = frame_times.rate_of(recording.times, np.arange(len(recording)), recording.images)
    if rate:
        values["fps"] = stated_rate(rate, np.ptp(recording.times))

    region_scales = (region.mm_per_px for region in recording.regions if region.mm_per_px)
    scale = recording.mm_per_px or next(region_scales, None)
    if scale:
        values["mm_per_px"] = FileValue("it states its scale", scale)

    # Only a fan that we drew from raw scanlines comes with its sector.
    if recording.sector is None:
        values["samples_per_mm"] = FileValue("it is no .ult file", remedy="give mm_per_px", is_final=True)
        return values
    values["mm_per_px"] = FileValue(
        "it is scaled by its samples", recording.mm_per_px, remedy="give --samples_per_mm"
    )
    values["apex"] = FileValue("it states its apex", recording.apex)
    values["crop"] = FileValue("it holds the fan alone", recording.sector.box(recording.bounds))
    values["probe_at"] = FileValue(
        "it is drawn with the probe below", "bottom", remedy="leave it out", is_final=True
    )
    return values


def _check_crop(recording: Recording, crop: Box) -> None:
    height, width = recording.shape
    left, top, right, bottom = crop
    is_inside = left >= 0 and top >= 0 and right <= width and bottom <= height
    is_large_enough = min(right - left, bottom - top) >= MIN_SIDE
    if not (is_inside and is_large_enough):
        raise InputError(
            f"{recording.path}: the crop {left},{top},{right},{bottom} is no box within its "
            f"{width} x {height} pixels. Write left,top,right,bottom."
        )
