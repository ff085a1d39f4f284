"""Paths that an output folder can remember without naming anyone, since each part is a digest."""

import functools
import os
from pathlib import Path

from ultrajax.io.identity import digest


def trail_of(path: Path) -> str:
    """Returns the trail of an absolute or relative path. That of a file starts with that of its folder."""
    return "".join(f"{_step(part)}/" for part in path.parts)


def _step(part: str) -> str:
    return part if part == os.pardir else digest(part)[:12]


def follow(trail: str, start: Path) -> Path | None:
    """Returns the path that a trail leads to, if it is there. A relative one counts from `start`."""
    steps = trail.split("/")[:-1]
    here = start.resolve()
    if steps and steps[0] == _step(here.anchor):
        here = Path(here.anchor)
        steps = steps[1:]
    for step in steps:
        if step == os.pardir:
            here = here.parent
            continue
        names = _names(here, here.stat().st_mtime_ns) if here.is_dir() else {}
        if step not in names:
            return None
        here = here / names[step]
    return here


@functools.lru_cache(maxsize=64)
def _names(folder: Path, changed_at: int) -> dict[str, str]:
    """Returns the names in a folder by their steps. `changed_at` keeps the cache from going stale."""
    try:
        return {_step(name): name for name in os.listdir(folder)}
    except OSError:
        return {}
