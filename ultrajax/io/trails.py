"""Paths that an output folder can remember without naming anyone, since each part is a digest."""

import os
from pathlib import Path

from ultrajax.io.identity import digest


def trail_of(path: Path) -> str:
    """The trail of an absolute or relative path. That of a file starts with that of its folder."""
    return "".join(f"{_step(part)}/" for part in path.parts)


def _step(part: str) -> str:
    return part if part == os.pardir else digest(part)[:12]
