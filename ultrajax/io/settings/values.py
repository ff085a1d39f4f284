"""What users tell us of a recording that its file does not: by flags, or by the `--recordings` table."""

import dataclasses
import difflib
import functools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ultrajax.errors import InputError
from ultrajax.io.sector import EDGES, Box, Edge
from ultrajax.io.tables.reading import column_key, is_missing, parse_number, read_records

Side = Literal["left", "right"]


@dataclasses.dataclass(frozen=True)
class Settings:
    """What the user says of one recording, or of all. None stands for what is not given.

    Attributes:
        speaker: Whose the recording is.
        session: When it was recorded.
        tip: The side of the picture that the tongue's tip is on.
        crop: Where to look for the scan, in pixels.
        apex: The point (x, y) where the fan's edges meet, in pixels.
        mm_per_px: The size of a pixel.
        samples_per_mm: The scale along a raw scanline.
        fps: Frames a second.
        time_offset: Seconds to add to the frames' times.
        spline: Which one to read, of several in an AAA export.
        probe_at: The edge of the picture that the probe is at.
        carried: The table's other columns, by heading.
    """

    speaker: str | None = None
    session: str | None = None
    tip: Side | None = None
    crop: Box | None = None
    apex: tuple[float, float] | None = None
    mm_per_px: float | None = None
    samples_per_mm: float | None = None
    fps: float | None = None
    time_offset: float | None = None
    spline: str | None = None
    probe_at: Edge | None = None
    carried: Mapping[str, str] = dataclasses.field(default_factory=dict)

    @classmethod
    def parse(cls, cells: Mapping[str, str], where: str) -> "Settings":
        """Reads settings from text.

        Args:
            cells: Each one's text by its heading, which may be a synonym and may end in a unit.
            where: Starts any message, and ends where the setting's name goes.

        Raises:
            InputError: If a value is at fault, or a heading is repeated or unclear.
        """
        given: dict[str, Any] = {}
        carried = {}
        for heading, text in cells.items():
            meaning = _meaning(heading)
            if isinstance(meaning, str):
                raise InputError(
                    f"{where}the heading '{heading}' is like the setting {meaning}. "
                    "Write that, or give the column another name."
                )
            if meaning is None:
                carried[heading] = text
            elif meaning.name in given:
                raise InputError(f"{where}{meaning.name} is given in two columns. Remove '{heading}'.")
            else:
                given[meaning.name] = _parse(text, meaning, where + meaning.name)
        return cls(**given, carried=carried)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any], where: str) -> "Settings":
        """Reads settings from Python values, which `parse` checks as it does text."""
        cells = {name: str(value) for name, value in keywords.items() if value is not None}
        return cls.parse(cells, where)

    def values(self) -> dict[str, Any]:
        """Returns the settings that are given, by name."""
        return {name: getattr(self, name) for name in NAMES if getattr(self, name) is not None}

    def over(self, other: "Settings") -> "Settings":
        """Returns these settings, with `other` filling what they leave open."""
        return dataclasses.replace(other, **self.values(), carried={**other.carried, **self.carried})


NAMES = tuple(field.name for field in dataclasses.fields(Settings) if field.name != "carried")

_FREE_TEXT = ("speaker", "session", "spline")
_CHOICES = {"tip": ("left", "right"), "probe_at": EDGES}
# The setting that each heading stands for.
_SYNONYMS = {
    **{name: name for name in NAMES},
    "speaker_id": "speaker",
    "tip_side": "tip",
    "scale": "mm_per_px",
    "mm_per_pixel": "mm_per_px",
    "mm_px": "mm_per_px",
    "pixel_size": "mm_per_px",
    "px_per_mm": "mm_per_px",
    "pixels_per_mm": "mm_per_px",
    "frame_rate": "fps",
    "framerate": "fps",
    "frames_per_s": "fps",
    "frames_per_sec": "fps",
    "frames_per_second": "fps",
}
# The units that may end a heading, each with what its numbers are multiplied by.
_UNITS: dict[str, dict[str, float]] = {
    "time_offset": {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3},
    "mm_per_px": {"mm": 1, "mm_per_px": 1, "mm_per_pixel": 1, "cm_per_px": 10},
    "fps": {"hz": 1, "fps": 1, "frames_per_s": 1},
    "crop": {"px": 1, "pixels": 1},
    "apex": {"px": 1, "pixels": 1, "x_y": 1},
    "tip": {"left_per_right": 1},
}


class _Meaning(NamedTuple):
    """What a heading says of its column."""

    name: str  # Of the setting.
    factor: float = 1  # What its numbers are multiplied by.
    is_inverse: bool = False  # Whether it gives pixels to a millimetre.


@functools.cache  # Every row of a table asks.
def _meaning(heading: str) -> _Meaning | str | None:
    """Returns the setting that a heading names and its unit, or else the name of any that it is much like."""
    key = column_key(heading)
    if re.fullmatch("(scale_)?(px|pixels)_per_mm", key):
        return _Meaning("mm_per_px", is_inverse=True)
    for synonym, name in _SYNONYMS.items():
        if key.startswith(synonym):
            unit = key.removeprefix(synonym).strip("_").removeprefix("in_")
            factors = {"": 1, **_UNITS.get(name, {})}
            if unit in factors:
                return _Meaning(name, factors[unit])
    without_unit = column_key(heading.partition("(")[0])
    alike = difflib.get_close_matches(without_unit, _SYNONYMS, n=1, cutoff=0.88)
    return _SYNONYMS[alike[0]] if alike else None


def _parse(text: str, meaning: _Meaning, where: str) -> Any:
    name = meaning.name
    if name in _FREE_TEXT:
        return text or None
    if is_missing(text):
        return None
    if name in _CHOICES:
        if text.lower() not in _CHOICES[name]:
            raise InputError(f"{where} is '{text}'. Write {' or '.join(_CHOICES[name])}.")
        return text.lower()
    if name == "crop":
        return tuple(round(number) for number in _parse_pixels(text, "left,top,right,bottom", where))
    if name == "apex":
        return tuple(_parse_pixels(text, "x,y", where))
    number = parse_number(text, where)
    if not number > 0 and name != "time_offset":
        raise InputError(f"{where} is {text}. Give a number above 0.")
    return 1 / number if meaning.is_inverse else number * meaning.factor


def _parse_pixels(text: str, form: str, where: str) -> list[float]:
    """Returns as many numbers as `form` names."""
    count = len(form.split(","))
    for separator in (r"[\s;,]+", r"[\s;]+"):  # The second leaves decimal commas in place.
        parts = re.split(separator, text.strip("()[] "))
        if len(parts) == count:
            numbers = [parse_number(part, where) for part in parts if not is_missing(part)]
            if len(numbers) == count:
                return numbers
    raise InputError(f"{where} is '{text}'. Write {form} in pixels.")


def read_settings(path: Path) -> dict[str, Settings]:
    """Returns each row of a table, by its column `recording`.

    Raises:
        InputError: If a cell is at fault, or a recording has two rows that differ.
    """
    rows: dict[str, Settings] = {}
    for where, cells in read_records(path, "recording"):
        heading = next(heading for heading in cells if column_key(heading) == "recording")
        name = cells.pop(heading).replace("\\", "/")
        settings = Settings.parse(cells, f"{where}: ")
        if rows.setdefault(name, settings) != settings:
            raise InputError(f"{where} lists '{name}' again with other values. Keep one row for it.")
    return rows
