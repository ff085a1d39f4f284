"""The one step that says what a recording's scan is. Every command takes it."""

import contextlib
import dataclasses
import functools
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from ultrajax.errors import InputError
from ultrajax.io.identity import digest, glimpse, stamp
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.io.sector import Sector
from ultrajax.io.settings.values import Settings
from ultrajax.scan.findings import Survey
from ultrajax.scan.verdict import Scan, Verdict, judge

_POOLED = 3  # Recordings whose median is a session's sector.
_SEARCHED = 6  # Of a folder's largest files.
_SAME_SETTING = 0.04  # Of the depth: how far apart, on average, two fits of one sector may lie.


class ScanFinder:
    """Surveys each recording once, though several threads may ask.

    Args:
        out: Where to keep surveys for a later run. Without it they are kept in memory alone.
    """

    def __init__(self, out: OutputFolder | None = None) -> None:
        self._out = out
        self._surveys: dict[str, Survey] = {}
        self._locks: dict[str, threading.Lock] = {}

    def __call__(self, recording: Recording) -> Verdict:
        """Returns the recording's scan and status."""
        return judge(recording, self._survey(recording.files, recording.given, lambda: recording))

    def usable(self, recording: Recording, orient: bool = True) -> Scan:
        """Returns the recording's `Verdict.usable_scan`."""
        return self(recording).usable_scan(recording, orient)

    def is_mirrored(self, recording: Recording, orient: bool = True) -> bool:
        """Says whether its tip is on the left. It refuses as `usable` does."""
        return self.usable(recording, orient).tip == "left"

    def session_sector(self, recording: Recording, scan: Scan | None) -> Sector | None:
        """Returns the sector that recordings of one folder and scanner setting share, and so one apex.

        It is the median of those of the folder's largest such files, whether or not they are among the
        inputs. So it is the same however many of them are traced at once.
        """
        if scan is None:
            return None
        own = scan.sector
        if recording.sector or recording.images:
            return own
        alike = (sector for sector in self._sectors_beside(recording) if _is_same_setting(sector, own))
        pool = [dataclasses.astuple(sector) for sector in itertools.islice(alike, _POOLED)]
        return Sector(*np.median(pool, axis=0).tolist()) if pool else own

    def _sectors_beside(self, recording: Recording) -> Iterator[Sector]:
        folder = recording.path.absolute().parent
        settings = Settings(crop=recording.given.crop, probe_at=recording.given.probe_at)
        for path in _largest_files(folder, recording.path.suffix.lower(), folder.stat().st_mtime_ns):
            with contextlib.suppress(InputError, OSError):  # Its faults are told if it is itself an input.
                found = self._survey([path], settings, Source(path, path.stem, row=settings).open)
                if found.shape == recording.shape and found.candidates:
                    yield found.candidates[0].sector

    def _survey(self, files: Sequence[Path], given: Settings, opened: Callable[[], Recording]) -> Survey:
        identify = self._out.fingerprints if self._out else stamp
        key = digest("survey", [identify(file) for file in files], given.crop, given.probe_at)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._surveys and self._out:
                stored = self._out.kept(key, lambda: dataclasses.asdict(_surveyed(opened())))
                self._surveys[key] = msgspec.convert(stored, Survey)
            elif key not in self._surveys:
                self._surveys[key] = _surveyed(opened())
        return self._surveys[key]


def _surveyed(recording: Recording) -> Survey:
    from ultrajax.scan.survey import survey  # It imports JAX, which a kept survey does without.

    return survey(recording)


@functools.lru_cache(maxsize=8)
def _largest_files(folder: Path, suffix: str, changed_at: int) -> list[Path]:
    """Sorts by size and then by content, which unlike names and times survive copying."""
    files = [path for path in folder.glob("[!.]*") if path.suffix.lower() == suffix and path.is_file()]
    return sorted(files, key=lambda path: (-path.stat().st_size, glimpse(path)))[:_SEARCHED]


def _is_same_setting(first: Sector, second: Sector) -> bool:
    distances = np.linalg.norm(first.outline() - second.outline(), axis=1)
    return bool(distances.mean() < _SAME_SETTING * second.depth)
