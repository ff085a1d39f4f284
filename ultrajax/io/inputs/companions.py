"""The files that go with a recording. Their names match in any letter case, as they do on Windows."""

import functools
from pathlib import Path

from ultrajax.io.inputs.names import plain


def beside(path: Path, ending: str) -> Path | None:
    """The file named by the stem of `path` and this ending. A folder's whole name is its stem."""
    if path.is_dir():
        path = path.absolute()
    wanted = path.with_name((path.name if path.is_dir() else path.stem) + ending)
    if wanted.is_file():
        return wanted
    if not wanted.parent.is_dir():
        return None
    found = _listing(wanted.parent.absolute(), wanted.parent.stat().st_mtime_ns).get(plain(wanted.name))
    return wanted.with_name(found) if found else None


def sound_beside(path: Path) -> Path | None:
    """`NAME.wav`, or `NAME_Track0.wav` as AAA names it."""
    return beside(path, ".wav") or beside(path, "_Track0.wav")


def grid_beside(path: Path) -> Path | None:
    """`NAME.TextGrid`."""
    return beside(path, ".TextGrid")


@functools.lru_cache(maxsize=8)
def _listing(folder: Path, changed_at: int) -> dict[str, str]:
    return {plain(path.name): path.name for path in sorted(folder.iterdir())}
