"""All that the page can ask of a traced folder, and all that it can change there."""

import collections
import contextlib
import threading
from pathlib import Path
from typing import Any

import numpy as np

from ultrajax.corrections.applying import Correction
from ultrajax.corrections.folder import Corrections, edit_lock
from ultrajax.corrections.traced_folder import TracedFolder
from ultrajax.errors import InputError
from ultrajax.io import uncertainty
from ultrajax.io.contours import TONGUE_PARTS, Contours
from ultrajax.io.identity import stamp
from ultrajax.io.output.results import CORRECTIONS
from ultrajax.io.settings.calibration import TRACES, Calibration
from ultrajax.io.tables.by_recording import RecordingRecords
from ultrajax.jobs.measure.columns import find_trace, placing_cells
from ultrajax.review import calibrating
from ultrajax.review.opened import OpenRecording

_MOST_OPEN = 3  # Recordings.
_HEIGHTS = [TONGUE_PARTS.index(name) for name in ("tongueRoot2", "tongueDorsum1", "tongueTip1")]
_SAME_PX = 2e-3


class Conflict(InputError):
    """What was to be changed is no longer as the page saw it."""


class Study:
    """Several threads may share it. The files hold all that lasts, so others may edit those meanwhile.

    Raises:
        InputError: If the folder has no tables of `trace`, or one of the user's files there is at fault.
    """

    def __init__(self, path: Path, tier: str = "") -> None:
        self._tables_stamp = _stamp_of(path / "recordings.csv")
        self.folder = TracedFolder(path)
        self.names = list(self.folder.rows)  # They keep their places, by which an open page knows them.
        self._path = path
        self._tier = tier
        self._opening = threading.Lock()
        self._open: collections.OrderedDict[str, OpenRecording] = collections.OrderedDict()
        self._editing = threading.RLock()
        self._corrections_stamp = self._stamp_now()
        self._corrections = Corrections(path)
        self._corrected: tuple[OpenRecording, Contours] | None = None

    def listing(self) -> list[dict[str, Any]]:
        """Returns each recording's entry, in the order of `recordings.csv`, which has the worst first."""
        reviewed = self._reviewed().records
        with self._editing:
            corrections = self._current_corrections()
            return [
                {
                    "name": name,
                    "status": self._row(name).get("status", ""),
                    "notes": self._row(name).get("notes", ""),
                    "isReviewed": bool(reviewed.get(name)),
                    "corrected": len(corrections.of(name)),
                }
                for name in self.names
            ]

    def first(self) -> int | None:
        """Returns the number of the worst recording that is still to be reviewed, or else of the worst."""
        reviewed = self._reviewed().records
        numbers = [number for number, name in enumerate(self.names) if self._has_scan(name)]
        return min(numbers, key=lambda number: bool(reviewed.get(self.names[number])), default=None)

    def open_first(self) -> None:
        """Opens that one ahead of the page, which is told of any fault when it asks."""
        with contextlib.suppress(InputError, OSError):
            if (number := self.first()) is not None:
                self.open(self.names[number]).picture(0)

    def open(self, name: str) -> OpenRecording:
        """Returns a recording, and closes the one that was used longest ago if too many are open."""
        with self._opening:
            self._follow_tracing()
            if name not in self._open:
                row = self._row(name)
                if not self._has_scan(name):
                    raise InputError(
                        f"It has the status '{row['status']}': {row.get('notes', '').rstrip('.')}."
                    )
                self._open[name] = OpenRecording(self.folder, name, self._tier)
            self._open.move_to_end(name)
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)[1].close()
            return self._open[name]

    def contours(self, name: str) -> Contours:
        """Returns a recording's contours, with the corrections as they are now."""
        opened = self.open(name)
        with self._editing:
            corrections = self._current_corrections()
            if self._corrected is None or self._corrected[0] is not opened:
                self._corrected = opened, corrections.apply(opened.uncorrected)
            return self._corrected[1]

    def stretch(self, name: str, start: int, stop: int) -> dict[str, Any]:
        """Returns what is drawn of these rows, and their entries in `corrections.csv`."""
        with self._editing:
            contours = self.contours(name)
            entries = dict(self._corrections.table.by_recording.get(name, {}))
            corrected_count = len(self._corrections.of(name))
        rows = np.arange(start, min(stop, len(contours.frames)))
        points = contours.points[rows].astype(float)
        return {
            "points": points.round(3),
            "uncertainty": contours.uncertainty[rows].astype(float).round(1),
            "isUnsure": uncertainty.is_unsure(contours, rows),
            "isBridged": contours.bridged[rows],
            "heights": contours.upright(points[:, _HEIGHTS])[..., 1].round(2),
            "entries": [_tongue_of(entries.get(frame)) for frame in contours.frames[rows].tolist()],
            "correctedRows": np.flatnonzero(contours.corrected),
            "correctedCount": corrected_count,
            "notes": contours.notes,
        }

    def correct(self, name: str, frame: int, before: Correction | None, after: Correction | None) -> None:
        """Saves a frame's entry in `corrections.csv`, where None stands for no entry.

        Raises:
            Conflict: If its entry is neither `before` nor, as after an answer that was lost, `after`.
        """
        with self._editing, edit_lock(self.folder.out):
            corrections = self._current_corrections()
            entry = _tongue_of(corrections.table.by_recording.get(name, {}).get(frame))
            if not (_is_same(entry, before) or _is_same(entry, after)):
                raise Conflict(
                    f"Frame {frame} was changed in another tab or program, and is shown as it is now."
                )
            corrections.save(name, frame, after)
            self._corrections_stamp = self._stamp_now()
            self._corrected = None

    def mark_reviewed(self, name: str, is_reviewed: bool) -> None:
        """Lists a recording in `reviewed.csv`, or takes it off."""
        with self._editing, edit_lock(self.folder.out):
            self._reviewed().save({name: [{"recording": name}] if is_reviewed else []})

    def calibration(self, name: str) -> dict[str, Any]:
        """Returns a recording's settings, and how many recordings share its session."""
        opened = self.open(name)
        folder = opened.recording.path.parent
        cells = placing_cells(self._row(name))
        found = {kind: find_trace(cells[kind], folder) for kind in TRACES if kind in cells}
        named = {kind: path for kind, path in found.items() if path}
        shown = calibrating.shown(Calibration(self._path), opened.uncorrected.contours, named)
        return shown | {"sessionSize": len(self._session_of(name))}

    def calibrate(
        self,
        name: str,
        version: str,
        setting: calibrating.Setting,
        clicks: calibrating.Clicks,
        mm: float | None,
        is_for_session: bool,
    ) -> None:
        """Saves what `calibrating.cell_of` makes of some clicks, for a recording or for all of its session.

        Raises:
            Conflict: If `calibration.csv` is no longer of this `version`.
        """
        with self._editing, edit_lock(self.folder.out):
            calibration = Calibration(self._path)
            if calibration.version != version:
                raise Conflict(
                    "The calibration was changed in another tab or program, and is shown as it is now."
                )
            cell = calibrating.cell_of(calibration, setting, clicks, mm)
            calibration.set(self._session_of(name) if is_for_session else [name], setting, cell)

    def _session_of(self, name: str) -> list[str]:
        """A sector's box tells scanner settings apart, and another depth has another scale."""

        def session(recording: str) -> list[str | None]:
            return [self._row(recording).get(column) for column in ("speaker", "session", "crop")]

        own = session(name)
        return [other for other in self.names if session(other) == own]

    def _reviewed(self) -> RecordingRecords:
        return RecordingRecords(self._path / "reviewed.csv", ["recording"])

    def _current_corrections(self) -> Corrections:
        now = self._stamp_now()
        if now != self._corrections_stamp:
            self._corrections = Corrections(self._path)
            self._corrections_stamp = now
            self._corrected = None
        return self._corrections

    def _stamp_now(self) -> str:
        return _stamp_of(self._path / CORRECTIONS) + _stamp_of(self._path / "recordings.csv")

    def _follow_tracing(self) -> None:
        """Lets go of all that is open, if the folder has been traced again."""
        now = _stamp_of(self._path / "recordings.csv")
        if now != self._tables_stamp:
            self.folder = TracedFolder(self._path)
            self._tables_stamp = now
            while self._open:
                self._open.popitem()[1].close()

    def _has_scan(self, name: str) -> bool:
        return self._row(name).get("status") not in ("failed", "not ultrasound")

    def _row(self, name: str) -> dict[str, str]:
        return self.folder.rows.get(name, {"status": "failed", "notes": "it is no longer in recordings.csv"})


def _stamp_of(path: Path) -> str:
    return stamp(path) if path.is_file() else ""


def _tongue_of(correction: Correction | None) -> Correction | None:
    return None if correction is None else correction[: len(TONGUE_PARTS)]


def _is_same(first: Correction | None, second: Correction | None) -> bool:
    if first is None or second is None:
        return first is second
    return bool(np.allclose(first, second, 0, _SAME_PX, equal_nan=True))
