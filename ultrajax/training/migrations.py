"""What must be known in order to read runs and models that earlier releases stored."""

from collections.abc import Mapping
from pathlib import Path

from ultrajax.io.identity import digest


def fingerprints_of_0_2(data: Path, fingerprints: Mapping[str, str]) -> dict[str, str]:
    """The data's fingerprints as 0.2.0 stored them: a file over 2 MB by its size and time alone."""
    former = dict(fingerprints)
    for name in fingerprints:
        if (data / name).is_file() and (status := (data / name).stat()).st_size > 2 << 20:
            former[name] = digest(status.st_size, status.st_mtime_ns)
    return former
