"""Where the recordings that were traced into a folder are, for `measure`, `review` and `train` to find."""

import contextlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.atomic import replacing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.trails import follow, trail_of


def content_of(out: OutputFolder, source: Source) -> str:
    """Returns a name for the file that holds a recording's frames, or for its folder's stills."""
    if source.path.is_file():
        return out.fingerprints(source.path)
    return digest(out.fingerprints.each(source.stills))


class Originals:
    """The recordings whose contours are in `folder`. Any other folder has none.

    A place is kept both from the folder and from the root, so that it can be moved alone or with them.
    """

    def __init__(self, folder: Path) -> None:
        self._out = OutputFolder(folder)
        self._file = self._out.private / "originals.json"
        self._record = json.loads(self._file.read_text()) if self._file.is_file() else {}

    def content(self, name: str) -> str | None:
        """Returns the `content_of` the recording when it was last traced, if that is known."""
        return self._record.get(name, {}).get("content")

    def find(self, name: str) -> Path | None:
        """Returns the path of the recording with this name, if it is still where it was.

        Raises:
            InputError: If another recording has taken its place.
        """
        path = self.place(name)
        if path and path.is_file() and self.content(name) not in (None, self._out.fingerprints(path)):
            raise InputError(f"{path} has changed since it was traced into {self._out.path}. Trace it again.")
        return path

    def place(self, name: str) -> Path | None:
        """Returns the path that `find` does, whatever it now holds."""
        places = (follow(trail, self._out.path) for trail in self._record.get(name, {}).get("trails", ()))
        return next((place for place in places if place), None)

    def record(self, sources: Iterable[Source]) -> None:
        """Notes where these recordings are and what they hold, as they have just been traced."""
        self._save(
            {source.name: self._entry(source.path, content_of(self._out, source)) for source in sources}
        )

    def move(self, paths: Mapping[str, Path]) -> None:
        """Notes new places for the recordings of these names."""
        self._save({name: self._entry(path, self.content(name)) for name, path in paths.items()})

    def _entry(self, path: Path, content: str | None) -> dict[str, object]:
        absolute = Path(os.path.abspath(path))
        places = [absolute]
        with contextlib.suppress(ValueError):  # Windows has no path from one drive to another.
            places.insert(0, Path(os.path.relpath(absolute, self._out.path.resolve())))
        return {"trails": [trail_of(place) for place in places], "content": content}

    def _save(self, entries: Mapping[str, object]) -> None:
        self._record.update(entries)
        with replacing(self._file) as path:
            path.write_text(json.dumps(self._record))
