"""Finds files of contours, tells their formats apart, and adds to each what the user says of it."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io import images, tables
from ultrajax.io.contours import MOST_POINTS, Contours
from ultrajax.io.output import OutputFolder
from ultrajax.io.settings import Settings, read_settings
from ultrajax.io.source import Source, session_of
from ultrajax.io.sources import plain, recordings_in, source_at, told_apart, users_files
from ultrajax.io.traces import aaa, deeplabcut, getcontours, own_table, point_lists

FORMATS = "contours.csv, DeepLabCut CSV, AAA exports, .con, AutoTrace, GetContours .mat or shape CSV"
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_NAMED_FOR_A_PERSON = re.compile("collecteddata|machinelabels", re.I)


def format_of(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix not in _TEXT_SUFFIXES:
        return {".con": "columns", ".mat": "getcontours"}.get(suffix)
    words = set(re.findall(r"\w+", re.sub(r"[ -](px|mm)\b", r"_\1", tables.head(path)[:4000].lower())))
    if "bodyparts" in words:
        return "deeplabcut"
    if "point" in words and words & {"x_px", "x_mm"}:
        return None if "token" in words else "table"
    if aaa.is_export(path):
        return "aaa"
    width = point_lists.width_of(path)
    return "autotrace" if width == 3 and suffix == ".txt" else "columns" if width else None


def find_traces(inputs: Sequence[Path]) -> list[Source]:
    found: list[Source] = []
    for given in inputs:
        if not given.exists():
            raise InputError(f"{given} does not exist. Check the path.")
        if not (sources := list(traces_in(given))):
            raise InputError(f"{given} holds no contours. Give {FORMATS}.")
        found += sources
    return told_apart(found)


def traces_in(given: Path) -> Iterator[Source]:
    """A folder that ultrajax wrote stands for its results, unless it also holds the user's recordings."""
    if not given.is_dir():
        if given.suffix.lower() in _TEXT_SUFFIXES and not format_of(given):
            next(tables.stream_rows(given, ","), None)  # The encoding may be at fault.
            raise InputError(f"{given} is in no format of contours that is known. Give {FORMATS}.")
        yield from _sources([given], given.parent)
    elif OutputFolder(given).private.is_dir() and not any(recordings_in(given)):
        own = (
            [given / "contours.csv"]
            if (given / "contours.csv").is_file()
            else sorted(given.rglob("[!.]*.csv"))
        )
        yield from _sources(own, given)
    else:
        for _, files in users_files(given):
            yield from _sources(files, given)


def _sources(files: Sequence[Path], root: Path) -> Iterator[Source]:
    formats = {file: format_of(file) for file in files}
    stills = tuple(file for file in files if formats[file] == "autotrace")
    if stills:
        yield source_at(stills[0].parent if stills[1:] else stills[0], root, stills)
    for file in (file for file in files if formats[file] not in (None, "autotrace")):
        source = source_at(file, root)
        is_labelling = _NAMED_FOR_A_PERSON.match(file.name) and sum(map(bool, formats.values())) == 1
        yield dataclasses.replace(source, name=source_at(file.parent, root).name) if is_labelling else source


class Reader:
    """Gives a file's recordings with their roots first and their scale, as far as file or user tells."""

    def __init__(
        self, flags: Settings, table: Path | None, settled: Sequence[Source] = (), with_landmarks: bool = True
    ) -> None:
        """The files `settled` were made under these settings, so an offset must not be added again."""
        self._flags, self._settled, self._with_landmarks = flags, settled, with_landmarks
        self._rows = {plain(name): row for name, row in read_settings(table).items()} if table else {}
        self._clients: dict[str, int] = collections.defaultdict(itertools.count(1).__next__)
        self._homes: dict[str, Path] = {}
        self._used_rows: set[str] = set()
        self._unlisted: list[str] = []

    def read(self, source: Source) -> Iterator[Contours]:
        own_row, found = self._row(source.name, source.name + source.path.suffix), None
        for found in self._as_stored(source, own_row.over(self._flags)):
            if (home := self._homes.setdefault(plain(found.recording), source.path)) != source.path:
                raise InputError(
                    f"{source.path} and {home} both hold '{found.recording}'. Give one at a time."
                )
            if not 2 <= found.points.shape[1] <= MOST_POINTS:
                raise InputError(f"{source.path} has too few or too many points. Export 2 to {MOST_POINTS}.")
            row = self._row(found.recording).over(own_row)
            self._unlisted += [found.recording] * (row == Settings() and source not in self._settled)
            yield found if source in self._settled else _with(row.over(self._flags), found)
        if found is None:
            raise InputError(f"{source.path} holds no contours. Export it again.")

    def check_table(self) -> None:
        """A table may list more than is read now, but a stray row beside an unlisted recording is a slip."""
        if (strays := sorted(self._rows.keys() - self._used_rows)) and self._unlisted:
            raise InputError(
                f"--recordings lists '{strays[0]}', which was not found, and not '{self._unlisted[0]}'. "
                "Correct the name, or add a row."
            )

    def _row(self, *names: str) -> Settings:
        self._used_rows |= set(map(plain, names))
        return next((self._rows[name] for name in map(plain, names) if name in self._rows), Settings())

    def _as_stored(self, source: Source, settings: Settings) -> Iterator[Contours]:
        path, name = source.path, source.name
        kind = "autotrace" if source.stills else format_of(path)
        if kind == "table":
            for found in own_table.read_table(path, self._with_landmarks):
                folder = found.recording.partition("/")[0] * ("/" in found.recording)
                yield dataclasses.replace(found, speaker=found.speaker or folder or source.speaker)
            return
        readers = {
            "deeplabcut": lambda: deeplabcut.read_contours(path, name),
            "aaa": lambda: aaa.read_export(path, name, settings.spline, self._clients.__getitem__),
            "getcontours": lambda: [getcontours.read_mat(path, name)],
            "autotrace": lambda: [point_lists.read_autotrace(source.stills, name)],
            "columns": lambda: [point_lists.read_columns(path, name)],
        }
        for found in readers[str(kind)]():
            speaker = "/".join(filter(None, [source.speaker, found.speaker]))
            yield dataclasses.replace(found, speaker=speaker, session=session_of(name, source.speaker))


def _with(settings: Settings, contours: Contours) -> Contours:
    # AAA's format puts the tip on the right.
    if contours.tip is None and (tip := settings.tip or (None if contours.has_pixels else "right")):
        contours = contours.facing(tip)
    times, speaker = contours.times, settings.speaker or contours.speaker
    if settings.fps and np.isnan(times).all():
        counts = images.frame_numbers([Path(name) for name in contours.images]) if contours.images else None
        times = (contours.frames if counts is None else counts - counts[0]) / settings.fps
    apex = settings.apex
    if apex and not contours.has_pixels:
        apex = apex[0], -apex[1]
    return dataclasses.replace(
        contours,
        times=times + (settings.time_offset or 0),
        on_audio_clock=contours.on_audio_clock or settings.time_offset is not None,
        mm_per_px=(contours.has_pixels and settings.mm_per_px) or contours.mm_per_px,
        apex=apex or contours.apex,
        speaker=speaker,
        session=settings.session or contours.session or session_of(contours.recording, contours.speaker),
        carried={**contours.carried, **settings.carried},
    )
