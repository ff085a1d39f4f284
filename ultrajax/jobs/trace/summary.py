"""What `trace` says of each recording in `recordings.csv`."""

import math
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
from jaxtyping import Float

from ultrajax.io import precision, uncertainty
from ultrajax.io.contour_formats import recordings_table
from ultrajax.io.contours import Contours, Status
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.io.sector import Sector
from ultrajax.io.tables.writing import write_records
from ultrajax.jobs.runner import Scanned
from ultrajax.tasks.contours.predict import Traced

Row = dict[str, Any]


def write(out: OutputFolder, rows: Sequence[Row]) -> None:
    """Writes the table, with the worst recording first."""
    with out.write("recordings.csv") as path:
        write_records(path, sorted(rows, key=_worst_first))


def failed_row(source: Source, fault: str) -> Row:
    """Returns the row of a recording that could not be traced."""
    return _whole_row(source, {"status": "failed", "notes": fault})


def traced_row(scanned: Scanned, sector: Sector | None, traced: Traced, contours: Contours) -> Row:
    """Returns the row of a recording that was traced. `sector` is that of its session."""
    is_traced = ~np.isnan(contours.points[:, 0, 0])
    has_no_scan = contours.status == "not ultrasound"
    by_frame = uncertainty.mean_of_known(contours.uncertainty)
    cells = recordings_table.row_of(contours) | {
        "confidence": _mean(contours.confidence.mean(1)[is_traced]),
        "uncertainty_px": _mean(uncertainty.in_unit("px", by_frame, contours)),
        "uncertainty_mm": _mean(uncertainty.in_unit("mm", by_frame, contours)),
        "uncertainty_percent": _mean(uncertainty.in_unit("%", by_frame, contours)),
        "frames": len(is_traced),
        "traced": is_traced.sum(),
        "repeats": contours.repeats.sum(),
        "bridged": contours.bridged.sum(),
        "corrected": contours.corrected.sum(),
        "damaged": traced.damaged.sum(),
        "not_ultrasound": len(is_traced) if has_no_scan else traced.not_ultrasound.sum(),
        "tip_from": scanned.verdict.tip_from,
        "notes": "; ".join(contours.notes),
    }
    if sector is None:
        cells |= {"tip": "", "probe_at": ""}
    else:
        cells |= _geometry(scanned.recording, sector, contours)
    return _whole_row(scanned.source, cells)


def _mean(values: Float[np.ndarray, " frame"]) -> float:
    return round(float(uncertainty.mean_of_known(values)), precision.DECIMALS)


def _geometry(recording: Recording, sector: Sector, contours: Contours) -> Row:
    cells = {"crop": " ".join(map(str, recording.given.crop or sector.box(recording.bounds)))}
    if recording.given.crop:
        cells["crop_from"] = "given"
    else:
        cells["crop_from"] = "file" if recording.sector else "found"
    if contours.apex and not recording.apex:
        cells["apex_from"] = "found"
    if sector.apex:
        edges = np.degrees(sector.heading + np.array([-1, 1]) * sector.half_angle)
        cells["edges_deg"] = "{:.1f} {:.1f}".format(*edges % 360)
        cells["radii_px"] = "{:.1f} {:.1f}".format(*sector.radii)
    return cells


def _whole_row(source: Source, cells: Row) -> Row:
    names = {
        "recording": source.name,
        "source": source.path.name,
        "speaker": source.speaker,
        "session": source.session,
    }
    row = dict.fromkeys(recordings_table.COLUMNS, "") | cells | names
    users_columns = {name: text for name, text in source.row.carried.items() if name not in row}
    return row | users_columns


def _worst_first(row: Row) -> tuple[int, float, float]:
    """Recordings of any size compare by percent. Confidence ranks those of a model that gives none."""
    percent = np.nan_to_num(row["uncertainty_percent"] or math.nan, nan=math.inf)
    confidence = np.nan_to_num(row["confidence"] or 0.0)
    return get_args(Status).index(row["status"]), -percent, confidence
