"""Finds files of contours, and tells their formats apart."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io import text
from ultrajax.io.contour_formats import aaa, point_lists
from ultrajax.io.inputs.finding import named, recordings_in, source_at, users_files
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.tables.reading import head, stream_rows

FORMATS = "contours.csv, DeepLabCut CSV, AAA exports, .con, AutoTrace, GetContours .mat or shape CSV"
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt"}
_NAMED_FOR_A_PERSON = re.compile("collecteddata|machinelabels", re.I)


def format_of(path: Path) -> str | None:
    suffix = path.suffix.lower()
    if suffix not in _TEXT_SUFFIXES | text.WORKBOOK_SUFFIXES:
        return {".con": "edgetrak", ".mat": "getcontours"}.get(suffix)
    words = set(re.findall(r"\w+", re.sub(r"[ -](px|mm)\b", r"_\1", head(path)[:4000].lower())))
    if "bodyparts" in words:
        return "deeplabcut"
    if "point" in words and words & {"x_px", "x_mm"}:
        return None if "token" in words else "table"
    if aaa.is_export(path):
        return "aaa"
    width = point_lists.width_of(path)
    return "autotrace" if width == 3 and suffix == ".txt" else "shapes" if width else None


def find_traces(inputs: Sequence[Path], given: SettingsResolver) -> list[Source]:
    """Every file of contours in these files and folders, once."""
    found: list[Source] = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        if not (sources := list(traces_in(path))):
            raise InputError(f"{path} holds no contours. Give {FORMATS}.")
        found += sources
    return [dataclasses.replace(source, given=given) for source in named(found)]


def traces_in(given: Path) -> Iterator[Source]:
    """A folder that ultrajax wrote stands for its results, unless it also holds the user's recordings."""
    if not given.is_dir():
        if given.suffix.lower() in _TEXT_SUFFIXES | text.WORKBOOK_SUFFIXES and not format_of(given):
            next(stream_rows(given, ","), None)  # The encoding may be at fault.
            raise InputError(f"{given} is in no format of contours that is known. Give {FORMATS}.")
        yield from _sources([given], given.parent)
    elif OutputFolder(given).private.is_dir() and not any(recordings_in(given)):
        own = (
            [given / "contours.csv"]
            if (given / "contours.csv").is_file()
            else sorted(set(given.rglob("[!.]*.csv")) - set(given.glob("earlier/*/*.csv")))
        )
        yield from _sources(own, given)
    else:
        for _, files in users_files(given):
            # A workbook is as a rule a copy of a table beside it, so one is read only if it is named.
            yield from _sources([f for f in files if f.suffix.lower() not in text.WORKBOOK_SUFFIXES], given)


def _sources(files: Sequence[Path], root: Path) -> Iterator[Source]:
    formats = {file: format_of(file) for file in files}
    stills = tuple(file for file in files if formats[file] == "autotrace")
    if stills:
        yield source_at(stills[0].parent if stills[1:] else stills[0], root, stills)
    for file in (file for file in files if formats[file] not in (None, "autotrace")):
        source = source_at(file, root)
        is_labelling = _NAMED_FOR_A_PERSON.match(file.name) and sum(map(bool, formats.values())) == 1
        yield dataclasses.replace(source, name=source_at(file.parent, root).name) if is_labelling else source
