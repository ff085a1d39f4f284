"""Finds the files of contours among what users name."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.formats import format_names, format_of, unknown_format
from ultrajax.io.contour_formats.interface import TABLE_SUFFIXES
from ultrajax.io.inputs.finding import recordings_in, source_at, users_files, with_unique_names
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.tables.reading import stream_rows
from ultrajax.io.text import WORKBOOK_SUFFIXES

# DeepLabCut names these for who made the labels, and their folder for the recording.
_LABELLING_TABLE = re.compile("collecteddata|machinelabels", re.IGNORECASE)


def find_contour_files(inputs: Sequence[Path], resolver: SettingsResolver) -> list[Source]:
    """Returns every file of contours in these files and folders, once.

    Raises:
        InputError: If an input does not exist, or holds no contours.
    """
    found: list[Source] = []
    for path in inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        sources = list(contour_files_in(path))
        if not sources:
            raise InputError(f"{path} holds no contours. Give {format_names()}.")
        found += sources
    return [dataclasses.replace(source, resolver=resolver) for source in with_unique_names(found)]


def contour_files_in(path: Path) -> Iterator[Source]:
    """Yields the file itself, or those in a folder at any depth.

    A folder that ultrajax wrote stands for its results, unless it also holds the user's recordings.

    Raises:
        InputError: If `path` is a table in no format that is known.
    """
    if not path.is_dir():
        if path.suffix.lower() in TABLE_SUFFIXES and not format_of(path):
            next(stream_rows(path, ","), None)  # This raises if the encoding is at fault.
            raise unknown_format(path)
        yield from _sources_among([path], path.parent)
    elif OutputFolder(path).private.is_dir() and not any(recordings_in(path)):
        yield from _sources_among(_results_in(path), path)
    else:
        for _, files in users_files(path):
            # A workbook is as a rule a copy of a table beside it, so one is read only if it is named.
            wanted = [file for file in files if file.suffix.lower() not in WORKBOOK_SUFFIXES]
            yield from _sources_among(wanted, path)


def _results_in(folder: Path) -> list[Path]:
    """Returns our own table, or else the tables that `convert` wrote for another tool."""
    if (folder / "contours.csv").is_file():
        return [folder / "contours.csv"]
    set_aside = set(folder.glob("earlier/*/*.csv"))
    return sorted(set(folder.rglob("[!.]*.csv")) - set_aside)


def _sources_among(files: Sequence[Path], root: Path) -> Iterator[Source]:
    frame_files = []
    whole_files = []
    for file in files:
        file_format = format_of(file)
        if file_format and file_format.has_file_per_frame:
            frame_files.append(file)
        elif file_format:
            whole_files.append(file)
    if frame_files:
        place = frame_files[0] if len(frame_files) == 1 else frame_files[0].parent
        yield source_at(place, root, tuple(frame_files))
    is_alone = len(frame_files) + len(whole_files) == 1
    for file in whole_files:
        source = source_at(file, root)
        if is_alone and _LABELLING_TABLE.match(file.name):
            source = dataclasses.replace(source, name=source_at(file.parent, root).name)
        yield source
