"""The files that go with a recording. Their names match in any letter case, as they do on Windows."""

import functools
from pathlib import Path

from ultrajax.io.inputs.names import plain


def beside(path: Path, ending: str) -> Path | None:
    """Returns the file named by the stem of `path` and this ending. A folder's whole name is its stem."""
    if path.is_dir():
        wanted = path.absolute().with_name(path.absolute().name + ending)
    else:
        wanted = path.with_name(path.stem + ending)
    if wanted.is_file():
        return wanted
    folder = wanted.parent
    if not folder.is_dir():
        return None
    name = _listing(folder.absolute(), folder.stat().st_mtime_ns).get(plain(wanted.name))
    return wanted.with_name(name) if name else None


def sound_beside(path: Path) -> Path | None:
    """Returns `NAME.wav`, or `NAME_Track0.wav` as AAA names it, if either is there."""
    return beside(path, ".wav") or beside(path, "_Track0.wav")


def grid_beside(path: Path) -> Path | None:
    """Returns `NAME.TextGrid`, if it is there."""
    return beside(path, ".TextGrid")


@functools.lru_cache(maxsize=8)
def _listing(folder: Path, changed_at: int) -> dict[str, str]:
    """Returns the names in a folder by their plain forms. `changed_at` keeps the cache from going stale."""
    return {plain(path.name): path.name for path in sorted(folder.iterdir())}
