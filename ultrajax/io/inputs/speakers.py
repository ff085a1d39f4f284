"""Whose a recording is, and from which session, where `--recordings` does not say."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath


def speaker_of(below: PurePath, folder: Path | None = None) -> str:
    """Returns the first folder below the one given, unless the layout is UltraSuite's or TaL's.

    Args:
        below: The recording's folder, from the one that the user gave.
        folder: Where that is on disk, if known. The corpora keep speakers in CORPUS/core and reuse their
            IDs, so theirs are named as in `uxtd/07F`.
    """
    parts = Path(os.path.abspath(folder)).parts if folder else below.parts
    for corpus, core, speaker in zip(parts, parts[1:], parts[2:], strict=False):
        if core == "core" and corpus.startswith(("core-", "TaL")):
            if corpus == "TaL1":  # It has one speaker, and a folder for each day.
                return corpus
            return f"{corpus.removeprefix('core-')}/{speaker}"
    return below.parts[0] if below.parts else ""


def kept_apart(paths: Sequence[Path], speakers: Sequence[str]) -> list[str]:
    """Returns the speakers. Inputs with none that come from several folders take those folders' names."""
    homes = [Path(os.path.abspath(path)).parent.name for path in paths]
    homes_without_speaker = {home for home, speaker in zip(homes, speakers, strict=True) if not speaker}
    if len(homes_without_speaker) < 2:
        return list(speakers)
    return [speaker or home for home, speaker in zip(homes, speakers, strict=True)]


def session_of(name: str, speaker: str) -> str:
    """Returns the folders between the speaker's and the recording, from the recording's name."""
    folders = name.split("/")[:-1]
    speakers_folder = speaker.rpartition("/")[2]
    if speakers_folder not in folders:
        return ""
    return "/".join(folders[folders.index(speakers_folder) + 1 :])
