"""What users tell us of a recording that its file does not: by flags, or by the `--recordings` table."""

import dataclasses
import difflib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from ultrajax.errors import InputError
from ultrajax.io.sector import EDGES, Box, Edge
from ultrajax.io.tables.reading import column_key, is_missing, parse_number, read_records

Side = Literal["left", "right"]


@dataclasses.dataclass(frozen=True)
class Settings:
    """None stands for what is not given."""

    speaker: str | None = None
    session: str | None = None
    tip: Side | None = None
    crop: Box | None = None
    apex: tuple[float, float] | None = None
    mm_per_px: float | None = None
    samples_per_mm: float | None = None
    fps: float | None = None
    time_offset: float | None = None
    spline: str | None = None  # Which one to read, of several in an AAA export.
    probe_at: Edge | None = None
    carried: Mapping[str, str] = dataclasses.field(default_factory=dict)  # The table's other columns.

    @classmethod
    def parse(cls, cells: Mapping[str, str], where: str) -> "Settings":
        """From text by heading. `where` starts any message, and ends where the name goes."""
        given: dict[str, Any] = {}
        carried = {}
        for heading, text in cells.items():
            name, factor = _meaning(heading, where)
            if name is None:
                carried[heading] = text
            elif name in given:
                raise InputError(f"{where}{name} is given in two columns. Remove '{heading}'.")
            elif name in ("speaker", "session", "spline"):
                given[name] = text or None
            else:
                given[name] = None if is_missing(text) else _parse(name, text, where + name, factor)
        return cls(**given, carried=carried)

    def values(self) -> dict[str, Any]:
        """Those that are given, by name."""
        return {name: getattr(self, name) for name in NAMES if getattr(self, name) is not None}

    def over(self, other: "Settings") -> "Settings":
        """These settings, with `other` filling what they leave open."""
        return dataclasses.replace(other, **self.values(), carried={**other.carried, **self.carried})


NAMES = tuple(field.name for field in dataclasses.fields(Settings) if field.name != "carried")

_CHOICES = {"tip": ("left", "right"), "probe_at": EDGES}
_SYNONYMS = {
    **{name: name for name in NAMES},
    "speaker_id": "speaker",
    "tip_side": "tip",
    **dict.fromkeys(
        ["scale", "mm_per_pixel", "mm_px", "pixel_size", "px_per_mm", "pixels_per_mm"], "mm_per_px"
    ),
    **dict.fromkeys(
        ["frame_rate", "framerate", "frames_per_s", "frames_per_sec", "frames_per_second"], "fps"
    ),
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
_INVERSE = -1.0  # As a factor: the heading gives pixels to a millimetre.


def _meaning(heading: str, where: str) -> tuple[str | None, float]:
    """The setting that a heading names, if any, and the factor of its unit.

    Raises:
        InputError: If it is so like a setting that it cannot be taken for a note.
    """
    key = column_key(heading)
    if re.fullmatch("(scale_)?(px|pixels)_per_mm", key):
        return "mm_per_px", _INVERSE
    for synonym, name in _SYNONYMS.items():
        units = {"": 1, **_UNITS.get(name, {})}
        if key.startswith(synonym) and (unit := key[len(synonym) :].strip("_").removeprefix("in_")) in units:
            return name, units[unit]
    bare = column_key(heading.partition("(")[0])
    if alike := difflib.get_close_matches(bare, _SYNONYMS, n=1, cutoff=0.88):
        raise InputError(
            f"{where}the heading '{heading}' is like the setting {_SYNONYMS[alike[0]]}. "
            "Write that, or give the column another name."
        )
    return None, 1


def _parse(name: str, text: str, where: str, factor: float) -> Any:
    if name in _CHOICES:
        if text.lower() not in _CHOICES[name]:
            raise InputError(f"{where} is '{text}'. Write {' or '.join(_CHOICES[name])}.")
        return text.lower()
    if name in ("crop", "apex"):
        form = "left,top,right,bottom" if name == "crop" else "x,y"
        for separator in (r"[\s;,]+", r"[\s;]+"):  # The second leaves decimal commas in place.
            if len(parts := re.split(separator, text.strip("()[] "))) == len(form.split(",")):
                numbers = [parse_number(part, where) for part in parts if not is_missing(part)]
                if len(numbers) == len(parts):
                    return tuple(map(round, numbers) if name == "crop" else numbers)
        raise InputError(f"{where} is '{text}'. Write {form} in pixels.")
    number = parse_number(text, where)
    if not number > 0 and name != "time_offset":
        raise InputError(f"{where} is {text}. Give a number above 0.")
    return 1 / number if factor == _INVERSE else number * factor


def read_settings(path: Path) -> dict[str, Settings]:
    """Each row of a table, by its column `recording`."""
    rows: dict[str, Settings] = {}
    for where, cells in read_records(path, "recording"):
        heading = next(heading for heading in cells if column_key(heading) == "recording")
        name = cells.pop(heading).replace("\\", "/")
        settings = Settings.parse(cells, f"{where}: ")
        if rows.setdefault(name, settings) != settings:
            raise InputError(f"{where} lists '{name}' again with other values. Keep one row for it.")
    return rows
