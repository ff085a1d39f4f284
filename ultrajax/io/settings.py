"""What users tell us of a recording that its file does not: by flags, or by the `--recordings` table."""

import dataclasses
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ultrajax.errors import InputError
from ultrajax.io import tables
from ultrajax.io.fan import Box
from ultrajax.io.recording import Side


@dataclasses.dataclass(frozen=True)
class Settings:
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
    carried: Mapping[str, str] = dataclasses.field(default_factory=dict)  # The table's other columns.

    @classmethod
    def parse(cls, cells: Mapping[str, str], where: str) -> "Settings":
        """From text by name. `where` starts any message, and ends where the name goes."""
        given: dict[str, Any] = {}
        carried = {}
        for heading, text in cells.items():
            name = _ALIASES.get(tables.column_key(heading), tables.column_key(heading))
            if name not in NAMES:
                carried[heading] = text
            elif name in ("speaker", "session", "spline"):
                given[name] = text or None
            elif not tables.is_missing(text):
                given[name] = _parse(name, text, where + name)
        return cls(**given, carried=carried)

    def over(self, other: "Settings") -> "Settings":
        """These settings, with `other` filling what they leave open."""
        given: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        given["carried"] = {**other.carried, **self.carried}
        return dataclasses.replace(other, **given)


NAMES = tuple(field.name for field in dataclasses.fields(Settings) if field.name != "carried")
_ALIASES = {"speaker_id": "speaker", "scale": "mm_per_px", "tip_side": "tip", "time_offset_s": "time_offset"}


def _parse(name: str, text: str, where: str) -> Any:
    if name == "tip":
        if text.lower() not in ("left", "right"):
            raise InputError(f"{where} is '{text}'. Write left or right.")
        return text.lower()
    if name in ("crop", "apex"):
        form = "left,top,right,bottom" if name == "crop" else "x,y"
        for separator in (r"[\s;,]+", r"[\s;]+"):  # The second leaves decimal commas in place.
            if len(parts := re.split(separator, text.strip("()[] "))) == len(form.split(",")):
                numbers = [tables.parse_number(part, where) for part in parts if not tables.is_missing(part)]
                if len(numbers) == len(parts):
                    return tuple(map(round, numbers) if name == "crop" else numbers)
        raise InputError(f"{where} is '{text}'. Write {form} in pixels.")
    number = tables.parse_number(text, where)
    if number <= 0 and name != "time_offset":
        raise InputError(f"{where} is {text}. Give a number above 0.")
    return number


def read_settings(path: Path) -> dict[str, Settings]:
    """Each row of a table, by its column `recording`."""
    rows: dict[str, Settings] = {}
    for where, cells in tables.read_records(path, "recording"):
        name = cells.pop(next(key for key in cells if tables.column_key(key) == "recording")).replace(
            "\\", "/"
        )
        settings = Settings.parse(cells, f"{where}: ")
        if rows.setdefault(name, settings) != settings:
            raise InputError(f"{where} lists '{name}' again with other values. Keep one row for it.")
    return rows
