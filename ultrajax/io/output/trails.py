"""Paths that an output folder can remember without naming anyone, since each part is a digest."""

import functools
import os
from pathlib import Path

from ultrajax.io.identity import digest


def trail_of(path: Path) -> str:
    """The trail of an absolute or relative path. That of a file starts with that of its folder."""
    return "".join(f"{_step(part)}/" for part in path.parts)


def _step(part: str) -> str:
    return part if part == os.pardir else digest(part)[:12]


def follow(trail: str, start: Path) -> Path | None:
    """The path that a trail leads to, if it is there. A relative one counts from `start`."""
    steps = trail.split("/")[:-1]
    here = start.resolve()
    if steps and steps[0] == _step(here.anchor):
        here, steps = Path(here.anchor), steps[1:]
    for step in steps:
        if step == os.pardir:
            here = here.parent
        elif here.is_dir() and (name := _names(here, here.stat().st_mtime_ns).get(step)):
            here = here / name
        else:
            return None
    return here


@functools.lru_cache(maxsize=64)
def _names(folder: Path, changed_at: int) -> dict[str, str]:
    try:
        return {_step(name): name for name in os.listdir(folder)}
    except OSError:
        return {}
