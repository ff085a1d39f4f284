"""What `measure` is given: files of contours, recordings that have none yet, and TextGrids."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.finding import contour_files_in
from ultrajax.io.contour_formats.formats import format_names
from ultrajax.io.inputs.companions import grid_beside
from ultrajax.io.inputs.finding import named, recordings_in, with_rows
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.originals import Originals
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.jobs.measure.grids import Grids


@dataclasses.dataclass(frozen=True)
class Inputs:
    """Each source has its settings."""

    traces: list[Source]
    recordings: list[Source]
    grids: Grids | None
    _originals: dict[Path, Originals] = dataclasses.field(default_factory=dict)

    @classmethod
    def find(cls, paths: Sequence[Path], textgrids: Path | None, given: SettingsResolver) -> "Inputs":
        """Searches what the user named. `textgrids` is where TextGrids are, if not beside their files."""
        traces: list[Source] = []
        recordings: list[Source] = []
        for path in paths:
            own = list(contour_files_in(path)) if path.exists() else []
            others = [] if own and not path.is_dir() else list(recordings_in(path))
            if not own + others:
                raise InputError(
                    f"{path} holds no contours and no recordings. Give recordings, or {format_names()}."
                )
            traces += own
            recordings += others
        return cls(
            [dataclasses.replace(source, given=given) for source in named(traces)],
            with_rows(named(recordings), given, is_all=not traces),
            Grids(textgrids) if textgrids else None,
        )

    def is_traced(self, recording: Source) -> bool:
        """By a file of its own stem, or for a folder of images by one within it."""
        return (recording.path if recording.path.is_dir() else recording.path.with_suffix("")) in self._traced

    def original_of(self, source: Source, name: str) -> Path | None:
        """The recording that the contours `name` in the file `source` were made from, if it is at hand."""
        folder = source.path.parent
        if folder not in self._originals:
            self._originals[folder] = Originals(folder)
        traced_here = self._originals[folder].find(name) if source.path.name == "contours.csv" else None
        return traced_here or self._paths.get(name)

    def find_grid(self, source: Source, name: str, original: Path | None) -> Path | None:
        """Under `--textgrids`, or else beside the file of contours or beside their recording."""
        if self.grids:
            return self.grids.find(name)
        here = grid_beside(source.path if name == source.name else source.path.parent / f"{name}.any")
        return here or (grid_beside(original) if original else None)

    @functools.cached_property
    def _traced(self) -> set[Path]:
        files = [source.stills[0] if source.stills else source.path for source in self.traces]
        return {place for file in files for place in (file.parent, file.with_suffix(""))}

    @functools.cached_property
    def _paths(self) -> dict[str, Path]:
        return {source.name: source.path for source in self.recordings}
