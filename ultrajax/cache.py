"""Where prepared data and compiled code are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder(given: str | os.PathLike[str] | None = None) -> Path:
    """Returns the folder that is given, or else `ULTRAJAX_CACHE_DIR`, or else the user's cache folder."""
    chosen = given or os.environ.get("ULTRAJAX_CACHE_DIR") or platformdirs.user_cache_dir("ultrajax")
    return Path(chosen).expanduser()
