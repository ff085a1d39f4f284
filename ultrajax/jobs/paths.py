"""Files and folders as a Python caller names them."""

import os
from collections.abc import Iterable
from pathlib import Path

from ultrajax.errors import InputError

Location = str | os.PathLike[str]
Locations = Location | Iterable[Location]


def as_paths(inputs: Locations) -> list[Path]:
    """Returns one location or several as a list of paths.

    Raises:
        InputError: If there are none.
    """
    locations = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not locations:
        raise InputError("There are no inputs. Name at least one file or folder.")
    return [as_path(location) for location in locations]


def as_path(location: Location) -> Path:
    """Returns a location as a path, with any `~` for the user's home."""
    return Path(location).expanduser()
