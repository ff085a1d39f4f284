"""Finds the recordings among what users name, and gives each a name and its settings."""

import collections
import dataclasses
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import natsort

from ultrajax.errors import InputError
from ultrajax.io.inputs import speakers
from ultrajax.io.inputs.names import plain
from ultrajax.io.inputs.source import Source, is_dicom
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.io.recording_formats import images
from ultrajax.io.recording_formats.video import container
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.settings.values import NAMES, Settings


def read_recording(path: str | os.PathLike[str], **settings: Any) -> Recording:
    """Opens a `.ult` file, a video, a DICOM file, an image or a folder of images.

    Keywords say what the file does not, or overrule it: `tip` ("left" or "right"), `probe_at` (an edge, such
    as "top"), `crop` (left, top, right, bottom), `apex` (x, y), `mm_per_px`, `samples_per_mm` (for `.ult`),
    `fps` and `time_offset`.
    """
    if unknown := settings.keys() - set(NAMES):
        raise TypeError(f"read_recording() got an unexpected keyword argument '{unknown.pop()}'")
    cells = {name: str(value) for name, value in settings.items() if value is not None}
    first, *others = find_sources([Path(path)], SettingsResolver(Settings.parse(cells, "")))
    if others:
        raise InputError(f"{path} holds {len(others) + 1} recordings. Name one, such as {first.path}.")
    return first.open()


def find_sources(
    inputs: Sequence[Path], given: SettingsResolver | None = None, are_splits: bool = False
) -> list[Source]:
    """Every recording in these files and folders, once, with its name, speaker and settings.

    Args:
        inputs: What the user named.
        given: The flags and the table.
        are_splits: Whether `inputs` are such as train/ and test/, whose names are not speakers'.
    """
    found: list[Source] = []
    for path in inputs:
        if not (sources := list(recordings_in(path))):
            raise InputError(
                f"{path} holds no recordings. Name a folder with .ult, video, DICOM or image files."
            )
        found += sources
    given = given or SettingsResolver()
    sources = with_rows(named(found, are_splits), given, is_all=True)
    given.check_rows()
    return sources


def named(sources: Sequence[Source], are_splits: bool = False) -> list[Source]:
    """Each source once, under a name of its own, with the speaker and session that its place tells."""
    sources = _told_apart(sources)
    owners = [source.speaker for source in sources]
    if not are_splits:
        owners = speakers.kept_apart([source.path for source in sources], owners)
    return [
        dataclasses.replace(source, speaker=speaker, session=speakers.session_of(source.name, speaker))
        for source, speaker in zip(sources, owners, strict=True)
    ]


def with_rows(recordings: Sequence[Source], given: SettingsResolver, is_all: bool) -> list[Source]:
    """The recordings with their settings. `is_all` says that the command has no other input."""
    settled = []
    for source in recordings:
        row = given.row_of(source.name, source.path.suffix)
        if is_all and len(recordings) == 1:  # The flags can be meant for no other, so they count as its row.
            row = row.over(dataclasses.replace(given.flags, spline=None))
        speaker = row.speaker or source.speaker
        session = row.session or source.session or speakers.session_of(source.name, speaker)
        settled.append(dataclasses.replace(source, row=row, given=given, speaker=speaker, session=session))
    return settled


def walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder from `root` down with its files, in natural order. Hidden ones are left out."""
    seen = set()
    for folder, folders, files in os.walk(root, onerror=_raise, followlinks=True):
        seen.add(os.path.realpath(folder))
        unseen = [name for name in folders if os.path.realpath(os.path.join(folder, name)) not in seen]
        folders[:] = _visible(unseen)
        yield Path(folder), [Path(folder, name) for name in _visible(files)]


def _raise(error: OSError) -> None:
    raise error


def _visible(names: Iterable[str]) -> list[str]:
    return natsort.natsorted(name for name in names if name[0] != "." and name != "__MACOSX")


def users_files(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Like `walk`, without the files that ultrajax wrote."""
    outputs = []
    for folder, files in walk(root):
        if OutputFolder(folder).private.is_dir():
            outputs.append(OutputFolder(folder))
        for output in (output for output in outputs if folder.is_relative_to(output.path)):
            files = [file for file in files if not output.wrote(file.relative_to(output.path).as_posix())]
        yield folder, files


def source_at(path: Path, root: Path, stills: tuple[Path, ...] = ()) -> Source:
    """A file, or a folder of `stills`, that was found under `root`."""
    folder = path if path.is_dir() else path.parent
    below = folder.relative_to(root)
    if path != folder:
        name = (below / path.stem).as_posix()
    else:
        name = below.as_posix() if below.parts else path.resolve().name
    return Source(path, name, speakers.speaker_of(below, folder), stills=stills)


def recordings_in(path: Path) -> Iterator[Source]:
    """The file itself, or those in a folder at any depth. A folder of stills is one recording."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        is_still = path.suffix.lower() in images.SUFFIXES and not images.is_stack(path)
        yield source_at(path, path.parent, (path,) if is_still else ())
        return
    for folder, files in users_files(path):
        claimed = {plain(file.stem) for file in files if file.suffix.lower() == ".ult"}
        recordings = [source_at(file, path) for file in files if _is_recording(file, claimed)]
        taken = {source.path for source in recordings}
        stills = tuple(file for file in files if file.suffix.lower() in images.SUFFIXES and file not in taken)
        if stills and recordings:  # They may be photographs or figures.
            note = (
                f"left out {len(stills)} image(s) beside it, such as {stills[0].name}; "
                "to trace stills, give them a folder of their own"
            )
            recordings[0] = dataclasses.replace(recordings[0], notes=(note,))
        elif stills:
            recordings = [source_at(folder, path, stills)]
        yield from recordings


def _is_recording(file: Path, claimed: set[str]) -> bool:
    if file.suffix.lower() == ".ult":
        return True
    if plain(file.stem) in claimed:
        return False
    return file.suffix.lower() in container.SUFFIXES or is_dicom(file) or images.is_stack(file)


def _told_apart(sources: Sequence[Source]) -> list[Source]:
    """Lengthens colliding names by a suffix or a folder at a time. Case tells nothing apart on Windows."""
    once: dict[Path, Source] = {}
    for source in sources:
        once.setdefault(source.path.resolve(), source)
    sources = list(once.values())
    while True:
        groups = collections.defaultdict(list)
        for source in sources:
            groups[source.name.casefold()].append(source)
        renamed = {s.path: _longer(s, group) for group in groups.values() if len(group) > 1 for s in group}
        if not renamed:
            return sources
        if all(renamed.get(source.path, source.name) == source.name for source in sources):
            raise InputError(f"{' and '.join(map(str, renamed))} differ only in letter case. Rename one.")
        sources = [
            dataclasses.replace(source, name=renamed.get(source.path, source.name)) for source in sources
        ]


def _longer(source: Source, group: Sequence[Source]) -> str:
    path = Path(os.path.abspath(source.path))
    kept = len(Path(source.name).parts)
    if sum(Path(os.path.abspath(other.path)).parent == path.parent for other in group) > 1:
        return Path(*path.parts[-kept:]).as_posix()
    return "/".join([*path.parts[1:-kept][-1:], source.name])
