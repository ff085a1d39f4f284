"""Which TextGrid under `--textgrids` belongs to which recording."""

import collections
from pathlib import Path, PurePosixPath

from ultrajax.errors import InputError
from ultrajax.io.inputs.finding import walk
from ultrajax.io.inputs.names import plain

_Parts = tuple[str, ...]  # A name's folders and its stem, without letter case.


class TextGridIndex:
    """The TextGrids in a folder, or a single one.

    Raises:
        InputError: If there is none at `path`.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check --textgrids.")
        if path.is_dir():
            root = path
            files = [file for _, listed in walk(path) for file in listed]
        else:
            root = path.parent
            files = [path]
        self._by_stem: dict[str, dict[_Parts, Path]] = collections.defaultdict(dict)
        self._owners: dict[Path, str] = {}
        for file in files:
            if file.suffix.lower() == ".textgrid":
                parts = _parts_of(file.relative_to(root).with_suffix("").as_posix())
                self._by_stem[parts[-1]][parts] = file
        if not self._by_stem:
            raise InputError(f"{path} holds no TextGrid. Check --textgrids.")

    def find(self, name: str) -> Path | None:
        """Returns the TextGrid whose path is the recording's name, or else ends as that name does.

        Raises:
            InputError: If several fit, or the one that fits was another recording's.
        """
        wanted = _parts_of(name)
        same_stem = self._by_stem[wanted[-1]]
        if wanted in same_stem:
            found = [same_stem[wanted]]
        else:
            found = [file for parts, file in same_stem.items() if _end_alike(parts, wanted)]
        if not found:
            return None
        if len(found) > 1:
            raise InputError(
                f"{found[0]} and {found[1]} both fit '{name}'. Give --textgrids the folder of one."
            )
        [file] = found
        owner = self._owners.setdefault(file, name)
        if owner != name:
            raise InputError(
                f"{file} fits both '{owner}' and '{name}'. Keep TextGrids in folders like theirs."
            )
        return file


def _parts_of(name: str) -> _Parts:
    return PurePosixPath(plain(name)).parts or ("",)


def _end_alike(first: _Parts, second: _Parts) -> bool:
    shorter = min(len(first), len(second))
    return first[-shorter:] == second[-shorter:]
