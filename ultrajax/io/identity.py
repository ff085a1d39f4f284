"""What makes two files, or two versions of this code, the same. Every cache is keyed from here."""

import contextlib
import functools
import hashlib
import time
from collections.abc import Iterable
from pathlib import Path

_LENGTH = 24  # Hexadecimal digits.
_GLIMPSE_BYTES = 16 << 10
_SMALL_BYTES = 64 << 10  # Labels and settings, whose edits often keep the size.
_CLOCK_TICK_SECONDS = 2  # FAT's, which is the coarsest.


def digest(*parts: object) -> str:
    """Returns a short name for values whose `repr` is stable and whole, unlike that of a large array."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:_LENGTH]


def fingerprint(path: Path) -> str:
    """Returns a short name for all of a file's bytes. Copies share it, and no other file does."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_LENGTH]


def stamp(path: Path) -> str:
    """Returns a short name that changes when a file is changed, moved or replaced. It reads very little."""
    status = path.stat()
    place = str(path.absolute()), status.st_ino
    # Windows and FAT keep no time of change that a copy cannot forge, so look inside as well.
    inside = fingerprint(path) if status.st_size <= _SMALL_BYTES else glimpse(path)
    return digest(place, status.st_size, status.st_mtime_ns, status.st_ctime_ns, inside)


def glimpse(path: Path) -> bytes:
    """Returns a hash of a little of the file's middle."""
    with path.open("rb") as file:
        file.seek(path.stat().st_size // 2)
        return hashlib.sha256(file.read(_GLIMPSE_BYTES)).digest()


@functools.cache
def code_version() -> str:
    """Returns a short name that changes with any line of the installed package, unlike its version."""
    package = Path(__file__).parents[1]
    sources = sorted({*package.glob("*.py"), *package.glob("*/**/*.py")})
    return digest([fingerprint(source) for source in sources])


class Fingerprints:
    """Gives each file's `fingerprint`, and reads the file again only if it was changed, moved or replaced.

    Args:
        memo: The file that remembers fingerprints between runs. It is safe to delete.
    """

    def __init__(self, memo: Path) -> None:
        self._memo = memo
        lines = memo.read_text("ascii", "replace").splitlines() if memo.is_file() else []
        # A line is a stamp and then a fingerprint, unless a kill cut it short.
        whole_lines = (line for line in lines if len(line) == 2 * _LENGTH)
        self._known = {line[:_LENGTH]: line[_LENGTH:] for line in whole_lines}

    def __call__(self, path: Path) -> str:
        """Returns the fingerprint of the file as it is now."""
        key = stamp(path)
        if key in self._known:
            return self._known[key]
        content = fingerprint(path)
        # A file that is this new could change again without its times showing it.
        if abs(time.time() - path.stat().st_ctime) > _CLOCK_TICK_SECONDS:
            self._remember(key, content)
        return content

    def each(self, paths: Iterable[Path]) -> list[str]:
        """Returns the fingerprints of these files."""
        return [self(path) for path in paths]

    def _remember(self, key: str, content: str) -> None:
        self._known[key] = content
        with contextlib.suppress(OSError):  # Without the memo, the next run is only slower.
            self._memo.parent.mkdir(parents=True, exist_ok=True)
            with self._memo.open("a") as file:
                file.write(f"{key}{content}\n")
