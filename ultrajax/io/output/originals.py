"""Where the recordings that were traced into a folder are, so that `measure` finds their TextGrids."""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.atomic import replacing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.trails import follow, trail_of

_RECORD = "originals.json"


def record_originals(out: OutputFolder, sources: Iterable[Source]) -> None:
    """Notes in `out` where each recording is, and what it holds.

    Its place is kept both from `out` and from the root, so that `out` can be moved alone or with it.
    """
    record = {}
    for source in sources:
        absolute = Path(os.path.abspath(source.path))
        places = [absolute]
        with contextlib.suppress(ValueError):  # Windows has no path from one drive to another.
            places.insert(0, Path(os.path.relpath(absolute, out.path.resolve())))
        content = out.fingerprints(source.path) if source.path.is_file() else None
        record[source.name] = {"trails": [trail_of(place) for place in places], "content": content}
    with replacing(out.private / _RECORD) as path:
        path.write_text(json.dumps(record))


class Originals:
    """The recordings whose contours are in `folder`. Any other folder has none."""

    def __init__(self, folder: Path) -> None:
        self._out = OutputFolder(folder)
        record = self._out.private / _RECORD
        self._record = json.loads(record.read_text()) if record.is_file() else {}

    def find(self, name: str) -> Path | None:
        """Returns the path of the recording with this name, if it is still where it was.

        Raises:
            InputError: If another recording has taken its place.
        """
        entry = self._record.get(name)
        if entry is None:
            return None
        places = (follow(trail, self._out.path) for trail in entry["trails"])
        path = next((place for place in places if place), None)
        if path and path.is_file() and self._out.fingerprints(path) != entry["content"]:
            raise InputError(f"{path} has changed since it was traced into {self._out.path}. Trace it again.")
        return path
