"""What `measure` is given: files of contours, recordings that may have none yet, and TextGrids."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.finding import contour_files_in
from ultrajax.io.contour_formats.formats import format_names
from ultrajax.io.inputs.companions import grid_beside
from ultrajax.io.inputs.finding import recordings_in, with_rows, with_unique_names
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.originals import Originals
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.jobs.measure.columns import placing_cells, trace_path
from ultrajax.jobs.measure.textgrids import TextGridIndex


class Inputs:
    """What is found among the paths that the user named.

    Args:
        paths: Files, and folders to search.
        textgrids: Where the TextGrids are, if not beside their files.
        resolver: The flags and the table, which each source gets.
        fixed_traces: The files that flags name as a palate or a bite plane. Such files are no input.

    Attributes:
        contour_files: The files of contours.
        recordings: All recordings.
        untraced: Those recordings that have no file of contours.

    Raises:
        InputError: If a path holds neither contours nor recordings.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        textgrids: Path | None,
        resolver: SettingsResolver,
        fixed_traces: Sequence[str] = (),
    ) -> None:
        contour_files: list[Source] = []
        recordings: list[Source] = []
        for path in paths:
            files_here = list(contour_files_in(path)) if path.exists() else []
            is_contour_file = files_here and not path.is_dir()
            recordings_here = [] if is_contour_file else list(recordings_in(path))
            if not files_here and not recordings_here:
                raise InputError(
                    f"{path} holds no contours and no recordings. Give recordings, or {format_names()}."
                )
            contour_files += files_here
            recordings += recordings_here
        cells = [placing_cells(row.carried) for row in resolver.rows]
        named = {row[kind] for row in cells for kind in ("palate", "bite_plane") if kind in row}
        tails = {_tail_of(name) for name in (*named, *fixed_traces)}
        contour_files = [source for source in contour_files if not _ends_in(source.path, tails)]
        self.paths = paths
        self.contour_files = [
            dataclasses.replace(source, resolver=resolver) for source in with_unique_names(contour_files)
        ]
        self.recordings = with_rows(
            with_unique_names(recordings), resolver, has_no_other_input=not contour_files
        )
        self.untraced = _untraced(self.recordings, self.contour_files)
        self._textgrids = TextGridIndex(textgrids) if textgrids else None
        self._recording_paths = {source.name: source.path for source in self.recordings}
        self._originals: dict[Path, Originals] = {}  # By the folder of the table.

    def original_of(self, file: Source, name: str) -> Path | None:
        """Returns the recording that the contours `name` in `file` were made from, if it is at hand.

        Raises:
            InputError: If that recording has changed since we traced it.
        """
        traced_from = None
        if file.path.name == "contours.csv":
            folder = file.path.parent
            if folder not in self._originals:
                self._originals[folder] = Originals(folder)
            traced_from = self._originals[folder].find(name)
        return traced_from or self._recording_paths.get(name)

    def textgrid_of(self, file: Source, name: str, original: Path | None) -> Path | None:
        """Returns the TextGrid of the contours `name` in `file`.

        It is under any `--textgrids`, or else beside the file or beside the `original` recording.
        """
        if self._textgrids:
            return self._textgrids.find(name)
        textgrid = grid_beside(namesake_of(file, name))
        if original and not textgrid:
            textgrid = grid_beside(original)
        return textgrid


def namesake_of(file: Source, name: str) -> Path:
    """Returns a path beside which the files would be that go with the contours `name` in `file`."""
    # The made-up suffix keeps a dot in the name from being taken for one.
    return file.path if name == file.name else file.path.parent / f"{name}.any"


def _tail_of(name: str) -> tuple[str, ...]:
    """Returns how a path ends, whichever folder it counts from."""
    return tuple(part for part in trace_path(name).parts if part != os.pardir)


def _ends_in(path: Path, tails: set[tuple[str, ...]]) -> bool:
    parts = Path(os.path.abspath(path)).parts
    return any(parts[start:] in tails for start in range(len(parts)))


def _untraced(recordings: Sequence[Source], contour_files: Sequence[Source]) -> list[Source]:
    """A recording is traced by a file of its own stem, and a folder of images by a file within it."""
    traced = set()
    for source in contour_files:
        file = source.stills[0] if source.stills else source.path
        traced.add(file.parent)
        traced.add(file.with_suffix(""))

    def stem_of(recording: Source) -> Path:
        return recording.path if recording.path.is_dir() else recording.path.with_suffix("")

    return [recording for recording in recordings if stem_of(recording) not in traced]
