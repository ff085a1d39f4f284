"""Whose a recording is, and from which session, where `--recordings` does not say."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath


def speaker_of(below: PurePath, folder: Path | None = None) -> str:
    """The first folder below the one given, unless the recording is in UltraSuite's or TaL's layout.

    Args:
        below: The recording's folder, from the one that the user gave.
        folder: Where that is on disk, if known. The corpora keep speakers in CORPUS/core and reuse their
            IDs, so theirs are named as in `uxtd/07F`.
    """
    parts = Path(os.path.abspath(folder)).parts if folder else below.parts
    for corpus, core, speaker in zip(parts, parts[1:], parts[2:], strict=False):
        if core == "core" and corpus.startswith(("core-", "TaL")):
            return corpus if corpus == "TaL1" else f"{corpus.removeprefix('core-')}/{speaker}"
    return below.parts[0] if below.parts else ""


def kept_apart(paths: Sequence[Path], speakers: Sequence[str]) -> list[str]:
    """The speakers, where inputs that have none and come from several folders take those folders' names."""
    homes = [Path(os.path.abspath(path)).parent.name for path in paths]
    if len({home for home, speaker in zip(homes, speakers, strict=True) if not speaker}) < 2:
        return list(speakers)
    return [speaker or home for home, speaker in zip(homes, speakers, strict=True)]


def session_of(name: str, speaker: str) -> str:
    """The folders between the speaker's and the recording."""
    folders = name.split("/")[:-1]
    own = speaker.rpartition("/")[2]
    return "/".join(folders[folders.index(own) + 1 :]) if own in folders else ""
