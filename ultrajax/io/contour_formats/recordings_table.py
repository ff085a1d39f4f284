"""`recordings.csv`: how each recording's contours were made, so that a later command can go on from them."""

import dataclasses
import math
from pathlib import Path
from typing import Any

from ultrajax.io import precision
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.names import loose
from ultrajax.io.settings.values import Settings, read_settings
from ultrajax.io.tables.reading import column_key, parse_number

COLUMNS = (
    "recording",
    "source",
    "speaker",
    "status",
    "confidence",
    "frames",
    "traced",
    "repeats",
    "damaged",
    "mm_per_px",
    "mm_per_px_from",
    "apex",
    "apex_from",
    "crop",
    "crop_from",
    "tip",
    "tip_from",
    "notes",
    "session",
    "clock",
    "time_offset",
    "fps",
    "px_per_sample",
    "probe_at",
    "edges_deg",
    "radii_px",
    "not_ultrasound",
    "uncertainty_px",
    "uncertainty_mm",
    "uncertainty_percent",
    "bridged",
    "corrected",
)


def row_of(contours: Contours) -> dict[str, Any]:
    """Returns the cells that the contours themselves tell, and the user's own columns."""
    given = contours.given
    row = {
        "recording": contours.recording,
        "speaker": contours.speaker,
        "session": contours.session,
        "status": contours.status,
        "tip": contours.tip,
        "probe_at": contours.probe or "",
        "clock": "audio" if contours.on_audio_clock else "frames",
        "time_offset": given.time_offset or 0.0,
        "fps": given.fps or "",
        "px_per_sample": contours.px_per_sample or "",
    }
    if contours.mm_per_px and contours.has_pixels:
        row["mm_per_px"] = precision.round_scale(contours.mm_per_px)
        row["mm_per_px_from"] = "given" if given.mm_per_px or given.samples_per_mm else "file"
    if contours.apex:
        row["apex"] = precision.apex_cell(contours.apex)
        row["apex_from"] = "given" if given.apex else "file"
    users_cells = {heading: cell for heading, cell in contours.carried.items() if heading not in COLUMNS}
    return row | users_cells


class RecordingsTable:
    """The rows of the file at `path`, if there is one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rows = read_settings(path) if path.is_file() else {}
        self._by_loose = {loose(name): name for name in self._rows}

    def name_of(self, name: str) -> str:
        """Returns a recording's name as it was, if a spreadsheet has since turned 001 into 1."""
        if name in self._rows:
            return name
        listed = self._by_loose.get(loose(name), name)
        return listed if len(listed) > len(name) else name

    def settings_of(self, name: str) -> Settings | None:
        """Returns a recording's row, with the columns that are no settings as `carried`."""
        if name not in self._rows:
            name = self._by_loose.get(loose(name), "")
        return self._rows.get(name)

    def described(self, contours: Contours) -> Contours:
        """Returns the contours with what their row says. They already have its scale and apex."""
        row = self.settings_of(contours.recording)
        if row is None:
            return contours
        cells = {column_key(heading): cell for heading, cell in row.carried.items()}
        time_offset = row.time_offset
        if time_offset is None and "tip_from" in cells:
            # The trace of 0.2.0 did not record the offset that it had added.
            time_offset = math.nan
        given = Settings(
            mm_per_px=None if cells.get("mm_per_px_from") == "file" else contours.given.mm_per_px,
            apex=None if cells.get("apex_from") == "file" else contours.given.apex,
            crop=row.crop if cells.get("crop_from") == "given" else None,
            fps=row.fps,
            time_offset=time_offset,
        )
        px_per_sample = parse_number(cells.get("px_per_sample", ""), f"{self._path}, px_per_sample")
        return dataclasses.replace(
            contours,
            given=given,
            px_per_sample=px_per_sample if px_per_sample > 0 else None,
            on_audio_clock=cells["clock"] == "audio" if "clock" in cells else contours.on_audio_clock,
            status=cells.get("status", ""),
            speaker=row.speaker or "",
            session=row.session or "",
            carried={name: cell for name, cell in row.carried.items() if column_key(name) not in COLUMNS},
        )
