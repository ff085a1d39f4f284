"""What `measure` is given: files of contours, recordings that have none yet, and TextGrids."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.annotations import grid_beside
from ultrajax.io.source import Source
from ultrajax.io.sources import recordings_in, told_apart
from ultrajax.io.traces.files import FORMATS, traces_in
from ultrajax.tasks.measure.grids import Grids


@dataclasses.dataclass(frozen=True)
class Inputs:
    traces: list[Source]
    recordings: list[Source]
    grids: Grids | None

    @classmethod
    def find(cls, paths: Sequence[Path], textgrids: Path | None) -> "Inputs":
        traces: list[Source] = []
        recordings: list[Source] = []
        for given in paths:
            own = list(traces_in(given)) if given.exists() else []
            others = [] if own and not given.is_dir() else list(recordings_in(given))
            if not own + others:
                raise InputError(
                    f"{given} holds no contours and no recordings. Give recordings, or {FORMATS}."
                )
            traces, recordings = traces + own, recordings + others
        traces, recordings = (_unpooled(told_apart(sources)) for sources in (traces, recordings))
        return cls(traces, recordings, Grids(textgrids) if textgrids else None)

    def is_traced(self, recording: Source) -> bool:
        """By a file of its own stem, or for a folder of images by one within it."""
        return (recording.path if recording.path.is_dir() else recording.path.with_suffix("")) in self._traced

    def find_grid(self, source: Source, name: str) -> Path | None:
        if self.grids:
            return self.grids.find(name)
        if name == source.name:
            return grid_beside(source.path)
        return grid_beside(self._paths.get(name) or source.path.parent / f"{name}.any")

    @functools.cached_property
    def _traced(self) -> set[Path]:
        files = [source.stills[0] if source.stills else source.path for source in self.traces]
        return {place for file in files for place in (file.parent, file.with_suffix(""))}

    @functools.cached_property
    def _paths(self) -> dict[str, Path]:
        return {source.name: source.path for source in self.recordings}


def _unpooled(sources: list[Source]) -> list[Source]:
    """Inputs that name no speaker and come from several folders are taken as those folders' speakers."""
    homes = {source.path: source.path.absolute().parent.name for source in sources if not source.speaker}
    if len(set(homes.values())) < 2:
        return sources
    return [dataclasses.replace(source, speaker=source.speaker or homes[source.path]) for source in sources]
