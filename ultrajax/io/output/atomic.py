"""Writes a file whole or not at all."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.identity import digest


@contextlib.contextmanager
def writing(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Raises any failed write in its block as an `OSError` that names `path`, as a full disk does not.

    Args:
        path: The file that is being written.
        *also: Other errors by which a library reports a failed write.
    """
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), error.filename or str(path)) from error
    except also as error:
        if isinstance(error, InputError):
            raise
        first_line = str(error).strip().splitlines()[0]
        raise OSError(None, f"Writing failed ({first_line[:100]})", str(path)) from error


@contextlib.contextmanager
def replacing(path: Path, is_precious: bool = False) -> Iterator[Path]:
    """Yields a hidden path to write, which takes the place of `path` once the block has succeeded.

    What `is_precious` cannot be made again, so it is on the disk first, and outlasts a loss of power.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{digest(path.name)}{path.suffix}")
    try:
        with writing(path):
            yield partial
            if is_precious:
                with partial.open("r+b") as file:
                    os.fsync(file.fileno())
        os.replace(partial, path)
    except OSError as error:
        if str(error.filename) == str(partial):  # Users know nothing of that file.
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
