"""Finds the recordings among what users name, and gives each a name and its settings."""

import collections
import dataclasses
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import natsort

from ultrajax.errors import InputError
from ultrajax.io import images, video
from ultrajax.io.output import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.io.settings import Settings, read_settings
from ultrajax.io.source import Source, is_dicom


def read_recording(path: str | os.PathLike[str], **settings: Any) -> Recording:
    """Opens a `.ult` file, a video, a DICOM file, an image or a folder of images.

    Keywords say what the file does not: `tip` ("left" or "right"), `crop` (left, top, right, bottom),
    `apex` (x, y), `mm_per_px`, `samples_per_mm` (for `.ult`), `fps` (for images) and `time_offset`.
    """
    if unknown := settings.keys() - vars(Settings()).keys():
        raise TypeError(f"read_recording() got an unexpected keyword argument '{unknown.pop()}'")
    cells = {name: str(value) for name, value in settings.items() if value is not None}
    first, *others = find_sources([Path(path)], Settings.parse(cells, ""))
    if others:
        raise InputError(f"{path} holds {len(others) + 1} recordings. Name one, such as {first.path}.")
    return first.open()


def find_sources(
    inputs: Sequence[Path], flags: Settings | None = None, table: Path | None = None
) -> list[Source]:
    """Every recording in these files and folders, once. A row of `table` comes before `flags`."""
    found: list[Source] = []
    for given in inputs:
        if not (sources := list(recordings_in(given))):
            raise InputError(
                f"{given} holds no recordings. Name a folder with .ult, video, DICOM or image files."
            )
        found += sources
    return with_settings(told_apart(found), flags, table)


def with_settings(sources: Sequence[Source], flags: Settings | None, table: Path | None) -> list[Source]:
    rows = _match_rows(sources, read_settings(table), table) if table else {}
    settings = [rows.get(source.name, Settings()).over(flags or Settings()) for source in sources]
    return [
        dataclasses.replace(source, settings=own, speaker=own.speaker or source.speaker)
        for source, own in zip(sources, settings, strict=True)
    ]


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
        return Source(path, (below / path.stem).as_posix(), _speaker(folder, below), stills)
    return Source(
        path, below.as_posix() if below.parts else path.resolve().name, _speaker(folder, below), stills
    )


def recordings_in(given: Path) -> Iterator[Source]:
    if not given.exists():
        raise InputError(f"{given} does not exist. Check the path.")
    if not given.is_dir():
        yield source_at(given, given.parent, (given,) * (given.suffix.lower() in images.SUFFIXES))
        return
    for folder, files in users_files(given):
        claimed = {file.stem for file in files if file.suffix.lower() == ".ult"}
        recordings = [file for file in files if _is_recording(file, claimed)]
        yield from (source_at(file, given) for file in recordings)
        stills = tuple(file for file in files if file.suffix.lower() in images.SUFFIXES)
        if stills and not recordings:
            yield source_at(folder, given, stills)


def _is_recording(file: Path, claimed: set[str]) -> bool:
    suffix = file.suffix.lower()
    return suffix == ".ult" or (file.stem not in claimed and (suffix in video.SUFFIXES or is_dicom(file)))


def _speaker(folder: Path, below: Path) -> str:
    """UltraSuite and TaL keep speakers in CORPUS/core, and reuse their IDs between corpora."""
    parts = Path(os.path.abspath(folder)).parts
    for corpus, core, speaker in zip(parts, parts[1:], parts[2:], strict=False):
        if core == "core" and corpus.startswith(("core-", "TaL")):
            return corpus if corpus == "TaL1" else f"{corpus.removeprefix('core-')}/{speaker}"
    return below.parts[0] if below.parts else ""


def told_apart(sources: list[Source]) -> list[Source]:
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


def plain(name: str) -> str:
    """A name as tables are matched by."""
    return unicodedata.normalize("NFC", name).casefold()


def _match_rows(sources: Sequence[Source], rows: Mapping[str, Settings], table: Path) -> dict[str, Settings]:
    """Rows by their recording's name, which they may give in any case and with the file's suffix."""
    names = {
        plain(source.name + suffix): source.name for source in sources for suffix in (source.path.suffix, "")
    }
    matched = {names[plain(name)]: settings for name, settings in rows.items() if plain(name) in names}
    strays = [name for name in rows if plain(name) not in names]
    # A table may list more than is traced now, but a stray row beside an unlisted recording is a slip.
    if strays and (unlisted := [source.name for source in sources if source.name not in matched]):
        raise InputError(
            f"{table} lists '{strays[0]}', which was not found, and not '{unlisted[0]}', which was. "
            "Correct the name, or add a row."
        )
    return matched
