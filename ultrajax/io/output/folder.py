"""A folder of results, in which a file that is the user's is never written over."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from ultrajax.errors import InputError
from ultrajax.io.identity import Fingerprints, code_version, digest, fingerprint
from ultrajax.io.output.atomic import replacing, writing
from ultrajax.io.tables.writing import Columns, table_writer

_LEDGER = ".ultrajax"


class OutputFolder:
    """A folder with a hidden ledger of the files that we wrote there, and of what they held.

    Its methods name a file by its path within the folder, with forward slashes.

    Attributes:
        path: The folder.
        private: The hidden folder in it, for the ledger and for results that are kept for a rerun.
        current: The files that this job has written, or found to be up to date.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.private = path / _LEDGER
        self.current: set[str] = set()

    @functools.cached_property
    def fingerprints(self) -> Fingerprints:
        """The remembered fingerprints of the files that this folder's results come from."""
        return Fingerprints(self.private / "fingerprints")

    @contextlib.contextmanager
    def claim(self, names: Iterable[str] = ()) -> Iterator["OutputFolder"]:
        """Keeps other commands out, having first made sure that `names` may be written.

        Raises:
            InputError: If the path is a file, a name is taken by the user's file, or the folder is in use.
            PermissionError: If another program holds one of the files.
        """
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Name a folder for the results.")
        for name in names:
            self._check(name)
            self.check_not_held(name)
        self.private.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.private / "lock", blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"Another ultrajax command is using {self.path}. Wait, or name another folder."
            ) from None
        try:
            with writing(self.path):
                yield self
        finally:
            lock.release()

    @contextlib.contextmanager
    def write(self, name: str, recipe: str = "") -> Iterator[Path]:
        """Yields a hidden path to write, which becomes the file `name` once the block has succeeded.

        Args:
            name: The file.
            recipe: Names what the file was made from, for `is_current`.

        Raises:
            InputError: If the file there is the user's, or the name leads out of the folder.
        """
        entry = self._check(name)
        with replacing(self.path / name) as partial:
            yield partial
            # The old entry stays listed, so a kill before the swap leaves a file that we still know.
            with replacing(self._entries(name)) as ledger:
                ledger.write_text(f"{entry}\n{fingerprint(partial)} {recipe}")
        self.current.add(name)

    @contextlib.contextmanager
    def table(self, name: str, header: Sequence[str]) -> Iterator[Callable[[Columns], None]]:
        """Yields a function that appends rows. If it is never called, an earlier table stays as it is."""
        with contextlib.ExitStack() as stack:

            @functools.cache
            def begin() -> Callable[[Columns], None]:
                path = stack.enter_context(self.write(name))
                return stack.enter_context(table_writer(path, header))

            yield lambda columns: begin()(columns)

    def result_file(self, key: str, suffix: str) -> Path:
        """Returns where to keep a result that spares a rerun its work. Other code has other results."""
        return self.private / "results" / f"{digest(code_version(), key)}{suffix}"

    def kept(self, key: str, compute: Callable[[], Any]) -> Any:
        """Returns `compute()` as JSON gives it back, computed only if no earlier run has."""
        file = self.result_file(key, ".json")
        if not file.exists():
            text = json.dumps(compute())
            with replacing(file) as path:
                path.write_text(text)
        return json.loads(file.read_text())

    def kept_arrays(self, key: str, compute: Callable[[], Mapping[str, Any]]) -> dict[str, np.ndarray]:
        """Returns the arrays of `compute()` by name, computed only if no earlier run has."""
        file = self.result_file(key, ".npz")
        if not file.exists():
            arrays = compute()
            with replacing(file) as path:
                np.savez(path, **arrays)
        with np.load(file) as stored:
            return dict(stored)

    def is_current(self, name: str, recipe: str) -> bool:
        """Returns whether the file is as we wrote it from `recipe`. If so, it counts as `current`."""
        is_current = self._entry(name).endswith(f" {recipe}")
        if is_current:
            self.current.add(name)
        return is_current

    def stale(self, pattern: str) -> list[str]:
        """Returns our own unchanged files that match `pattern` and are not `current`."""
        names = (path.relative_to(self.path).as_posix() for path in sorted(self.path.glob(pattern)))
        return [name for name in names if name not in self.current and self._entry(name)]

    def remove(self, name: str) -> None:
        """Removes a file that we wrote, and the folders that it leaves empty."""
        (self.path / name).unlink()
        self._entries(name).unlink()
        with contextlib.suppress(OSError):
            for folder in Path(name).parents[:-1]:
                (self.path / folder).rmdir()

    def check_not_held(self, name: str) -> None:
        """Raises `PermissionError` if the file is there and locked, as Excel locks a table on Windows."""
        with contextlib.suppress(FileNotFoundError):
            (self.path / name).open("r+b").close()

    def may_write(self, name: str) -> bool:
        """Returns whether the file is absent, or is as we wrote it."""
        return bool(self._entry(name)) or not (self.path / name).exists()

    def wrote(self, name: str) -> bool:
        """Returns whether we wrote a file of this name, though it may have changed since."""
        return self._entries(name).exists()

    def _entries(self, name: str) -> Path:
        """Returns the ledger's file for this name, each of whose lines is a fingerprint and a recipe."""
        return self.private / "written" / digest(name)

    def _entry(self, name: str) -> str:
        """Returns the ledger's line for the file as it is now, if any."""
        if not (self.wrote(name) and (self.path / name).is_file()):
            return ""
        content = self.fingerprints(self.path / name)
        lines = self._entries(name).read_text().splitlines()
        return next((line for line in reversed(lines) if line.startswith(content)), "")

    def _check(self, name: str) -> str:
        """Returns `_entry(name)`, or raises `InputError` if the file may not be written."""
        if ".." in Path(name).parts or Path(name).anchor:  # Names may come from a table's cells.
            raise InputError(f"'{name}' would lie outside {self.path}. Rename that recording.")
        entry = self._entry(name)
        if entry or not (self.path / name).exists():
            return entry
        fault = "has changed since ultrajax wrote it" if self.wrote(name) else "was not written by ultrajax"
        raise InputError(f"{self.path / name} {fault}, so it is kept. Move it, or name another folder.")
