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
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import Recording
from ultrajax.io.recording_formats import images, table
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.settings.values import NAMES, Settings


def read_recording(path: str | os.PathLike[str], **settings: Any) -> Recording:
    """Opens a `.ult` file, a video, a DICOM file, an image or a folder of images.

    Frames are decoded only when they are asked for, so a long recording takes little memory.

    Args:
        path: The file, or a folder that holds one recording.
        **settings: What the file does not say, or what overrules it. Each is also a flag of the commands.

            - `tip`: The side of the picture that the tongue's tip is on, `"left"` or `"right"`.
            - `probe_at`: The edge that the probe is at: `"bottom"`, `"left"`, `"top"` or `"right"`.
            - `crop`: Where to look for the scan, as `(left, top, right, bottom)` in pixels.
            - `apex`: Where the fan's edges meet, as `(x, y)` in pixels.
            - `mm_per_px`: The size of a pixel in millimetres.
            - `samples_per_mm`: The scale along a scanline, for a `.ult` file.
            - `fps`: Frames a second.
            - `time_offset`: Seconds to add to every frame's time, to bring it to the audio's clock.

    Returns:
        The recording, with the settings applied.

    Raises:
        InputError: If the file or a setting is at fault, or the folder holds no recording or several.
        TypeError: If a keyword is no setting.

    Example:
        Stills have no times until they are given a frame rate.

        >>> from pathlib import Path
        >>> from PIL import Image
        >>> import ultrajax
        >>> Path("stills").mkdir(exist_ok=True)
        >>> for number in range(3):
        ...     Image.new("L", (64, 48)).save(f"stills/{number}.png")
        >>> recording = ultrajax.read_recording("stills", fps=4, tip="left")
        >>> recording.times.tolist()
        [0.0, 0.25, 0.5]
        >>> recording.read([0, 2]).shape
        (2, 48, 64)
    """
    unknown = settings.keys() - set(NAMES)
    if unknown:
        raise TypeError(f"read_recording() got an unexpected keyword argument '{unknown.pop()}'")
    resolver = SettingsResolver(Settings.from_keywords(settings, where=""))
    first, *others = find_sources([Path(path)], resolver)
    if others:
        raise InputError(f"{path} holds {len(others) + 1} recordings. Name one, such as {first.path}.")
    return first.open()


def find_sources(
    inputs: Sequence[Path], resolver: SettingsResolver | None = None, are_splits: bool = False
) -> list[Source]:
    """Returns every recording in these files and folders, once, with its name, speaker and settings.

    Args:
        inputs: What the user named.
        resolver: The flags and the table.
        are_splits: Whether `inputs` are such as train/ and test/, whose names are not speakers'.

    Raises:
        InputError: If an input holds no recording, or the table does not fit those that were found.
    """
    found: list[Source] = []
    for path in inputs:
        sources = list(recordings_in(path))
        if not sources:
            raise InputError(f"{path} holds no recordings. Name a folder with {table.format_names()} files.")
        found += sources
    resolver = resolver or SettingsResolver()
    sources = with_rows(with_unique_names(found, are_splits), resolver, has_no_other_input=True)
    resolver.check_rows()
    return sources


def with_unique_names(sources: Sequence[Source], are_splits: bool = False) -> list[Source]:
    """Returns each source once, under a name of its own, with the speaker and session of its place."""
    sources = _told_apart(_without_repeats(sources))
    owners = [source.speaker for source in sources]
    if not are_splits:
        owners = speakers.kept_apart([source.path for source in sources], owners)
    return [
        dataclasses.replace(source, speaker=speaker, session=speakers.session_of(source.name, speaker))
        for source, speaker in zip(sources, owners, strict=True)
    ]


def with_rows(
    recordings: Sequence[Source], resolver: SettingsResolver, has_no_other_input: bool
) -> list[Source]:
    """Returns the recordings with their settings. The last argument says that they are all the inputs."""
    is_only_input = has_no_other_input and len(recordings) == 1
    settled = []
    for source in recordings:
        row = resolver.row_of(source.name, source.path.suffix)
        if is_only_input:  # The flags can be meant for no other, so they count as its row.
            row = row.over(dataclasses.replace(resolver.flags, spline=None))
        speaker = row.speaker or source.speaker
        session = row.session or source.session or speakers.session_of(source.name, speaker)
        settled.append(
            dataclasses.replace(source, row=row, resolver=resolver, speaker=speaker, session=session)
        )
    return settled


def walk(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yields each folder from `root` down with its files, in natural order. Hidden ones are left out."""
    seen = set()  # Links may lead back to a folder.
    for folder, subfolders, files in os.walk(root, onerror=_raise, followlinks=True):
        seen.add(os.path.realpath(folder))
        unseen = [name for name in subfolders if os.path.realpath(os.path.join(folder, name)) not in seen]
        subfolders[:] = _visible(unseen)
        yield Path(folder), [Path(folder, name) for name in _visible(files)]


def _raise(error: OSError) -> None:
    raise error


def _visible(names: Iterable[str]) -> list[str]:
    return natsort.natsorted(name for name in names if not name.startswith(".") and name != "__MACOSX")


def users_files(root: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yields what `walk` does, without the files that ultrajax wrote."""
    outputs = []
    for folder, files in walk(root):
        if OutputFolder(folder).private.is_dir():
            outputs.append(OutputFolder(folder))
        for output in outputs:
            if folder.is_relative_to(output.path):
                files = [file for file in files if not output.wrote(file.relative_to(output.path).as_posix())]
        yield folder, files


def source_at(path: Path, root: Path, stills: tuple[Path, ...] = ()) -> Source:
    """Returns the source for a file, or a folder of `stills`, and names it by its place under `root`."""
    folder = path if path.is_dir() else path.parent
    below = folder.relative_to(root)
    if path != folder:
        name = (below / path.stem).as_posix()
    elif below.parts:
        name = below.as_posix()
    else:
        name = path.resolve().name
    return Source(path, name, speakers.speaker_of(below, folder), stills=stills)


def recordings_in(path: Path) -> Iterator[Source]:
    """Yields the file itself, or the recordings in a folder at any depth. A folder of stills is one.

    Raises:
        InputError: If the path does not exist.
    """
    if not path.exists():
        raise InputError(f"{path} does not exist. Check the path.")
    if path.is_dir():
        for folder, files in users_files(path):
            yield from _recordings_among(files, folder, root=path)
    else:
        stills = (path,) if images.is_still(path) else ()
        yield source_at(path, path.parent, stills)


def _recordings_among(files: Sequence[Path], folder: Path, root: Path) -> list[Source]:
    """Returns the recordings that one folder's own files make."""
    claimed_stems = {plain(file.stem) for file in files if table.claims_stem(file)}
    recordings = []
    stills = []
    for file in files:
        if _is_recording(file, claimed_stems):
            recordings.append(source_at(file, root))
        elif images.is_image(file):
            stills.append(file)

    if stills and not recordings:
        return [source_at(folder, root, tuple(stills))]
    if stills:  # They may be photographs or figures.
        note = (
            f"left out {len(stills)} image(s) beside it, such as {stills[0].name}; "
            "to trace stills, give them a folder of their own"
        )
        recordings[0] = dataclasses.replace(recordings[0], notes=(note,))
    return recordings


def _is_recording(file: Path, claimed_stems: set[str]) -> bool:
    if plain(file.stem) in claimed_stems:
        return table.claims_stem(file)
    return table.format_of(file) is not None and not images.is_still(file)


def _without_repeats(sources: Sequence[Source]) -> list[Source]:
    first_by_path: dict[Path, Source] = {}
    for source in sources:
        first_by_path.setdefault(source.path.resolve(), source)
    return list(first_by_path.values())


def _told_apart(sources: list[Source]) -> list[Source]:
    """Lengthens colliding names by a suffix or a folder at a time."""
    while new_names := _longer_names(sources):
        renamed = [
            dataclasses.replace(source, name=new_names.get(source.path, source.name)) for source in sources
        ]
        if renamed == sources:
            raise InputError(f"{' and '.join(map(str, new_names))} differ only in letter case. Rename one.")
        sources = renamed
    return sources


def _longer_names(sources: Sequence[Source]) -> dict[Path, str]:
    """Returns a longer name for each source that shares its own. Case tells nothing apart on Windows."""
    by_name = collections.defaultdict(list)
    for source in sources:
        by_name[source.name.casefold()].append(source)
    collisions = [namesakes for namesakes in by_name.values() if len(namesakes) > 1]
    return {source.path: _longer_name(source, namesakes) for namesakes in collisions for source in namesakes}


def _longer_name(source: Source, namesakes: Sequence[Source]) -> str:
    """Adds the file's suffix if a namesake is in the same folder, and otherwise one more folder."""
    path = Path(os.path.abspath(source.path))
    depth = len(Path(source.name).parts)
    in_its_folder = sum(Path(os.path.abspath(other.path)).parent == path.parent for other in namesakes)
    if in_its_folder > 1:
        return Path(*path.parts[-depth:]).as_posix()
    folders_above = path.parts[1:-depth]
    return f"{folders_above[-1]}/{source.name}" if folders_above else source.name
