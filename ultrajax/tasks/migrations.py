"""What must be known in order to read runs and models that earlier releases stored."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from ultrajax import configs
from ultrajax.io.identity import digest
from ultrajax.training.saved_model import read_versioned


def fingerprints_of_0_2(data: Path, fingerprints: Mapping[str, str]) -> dict[str, str]:
    """Returns the data's fingerprints as 0.2.0 stored them: a file over 2 MB by its size and time alone."""
    former = dict(fingerprints)
    for name in fingerprints:
        status = (data / name).stat() if (data / name).is_file() else None
        if status and status.st_size > 2 << 20:
            former[name] = digest(status.st_size, status.st_mtime_ns)
    return former


def as_begun(config: configs.Config, workdir: Path) -> configs.Config:
    """Returns the config for the run in `workdir`. A field added after it began keeps its default."""
    if not (workdir / "run.json").is_file():
        return config
    stored = read_versioned(workdir / "run.json")["config"]
    if stored["kind"] != type(config).__name__:
        return config
    added = [field for field in dataclasses.fields(config) if field.name not in stored]
    defaults = {field.name: field.default for field in added if field.default is not dataclasses.MISSING}
    return dataclasses.replace(config, **defaults)
