"""Which TextGrid belongs to which recording."""

import collections
from pathlib import Path, PurePosixPath

from ultrajax.errors import InputError
from ultrajax.io.inputs.finding import walk
from ultrajax.io.inputs.names import plain


class Grids:
    """The TextGrids at a path. A name matches the same path there, or else the same end of a path."""

    def __init__(self, given: Path) -> None:
        if not given.exists():
            raise InputError(f"{given} does not exist. Check --textgrids.")
        root, files = (
            (given, [f for _, fs in walk(given) for f in fs]) if given.is_dir() else (given.parent, [given])
        )
        self._by_stem: dict[str, dict[tuple[str, ...], Path]] = collections.defaultdict(dict)
        self._owners: dict[Path, str] = {}
        for file in (file for file in files if file.suffix.lower() == ".textgrid"):
            parts = _parts(file.relative_to(root).with_suffix("").as_posix())
            self._by_stem[parts[-1]][parts] = file
        if not self._by_stem:
            raise InputError(f"{given} holds no TextGrid. Check --textgrids.")

    def find(self, name: str) -> Path | None:
        wanted = _parts(name)
        alike = self._by_stem[wanted[-1]]
        ends = [
            file
            for parts, file in alike.items()
            if all(a == b for a, b in zip(parts[::-1], wanted[::-1], strict=False))
        ]
        found = [alike[wanted]] if wanted in alike else ends
        if len(found) > 1:
            raise InputError(
                f"{found[0]} and {found[1]} both fit '{name}'. Give --textgrids the folder of one."
            )
        if found and (owner := self._owners.setdefault(found[0], name)) != name:
            raise InputError(
                f"{found[0]} fits both '{owner}' and '{name}'. Keep TextGrids in folders like theirs."
            )
        return found[0] if found else None


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(plain(name)).parts or ("",)
