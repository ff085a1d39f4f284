"""A folder that `trace` has written, with a way back to each recording and its scan."""

import collections
from pathlib import Path, PurePosixPath

from ultrajax.corrections.applying import can_be_corrected
from ultrajax.corrections.uncorrected import Uncorrected
from ultrajax.errors import InputError
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.finding import recordings_in
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.originals import Originals, content_of
from ultrajax.io.recording import Recording
from ultrajax.io.recording_formats import images
from ultrajax.io.settings.values import Settings
from ultrajax.io.tables.reading import read_records
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.verdict import Scan


class MissingRecording(InputError):
    """A recording is no longer where it was traced."""


def is_traced_folder(path: Path) -> bool:
    """Tells whether a folder has the tables of `trace`."""
    return all((path / name).is_file() for name in ("contours.csv", "recordings.csv"))


class TracedFolder:
    """The tables in a folder, a recording at a time.

    Attributes:
        rows: Each recording's cells of `recordings.csv`, by its name and in that table's order.

    Raises:
        InputError: If the folder has no such tables.
    """

    def __init__(self, path: Path) -> None:
        if not is_traced_folder(path):
            raise InputError(f"{path} holds no traced recordings. Name the --out of ultrajax trace.")
        self.out = OutputFolder(path)
        records = read_records(path / "recordings.csv", "recording")
        self.rows = {cells["recording"]: cells for _, cells in records if cells.get("recording")}
        self._originals = Originals(path)
        self._finder = ScanFinder(self.out)

    def uncorrected(self, name: str) -> Uncorrected:
        """Returns a recording's contours. A table that was edited, or has nothing kept beside it, is read.

        Raises:
            InputError: If it has none that could be corrected.
        """
        kept = Uncorrected.load(self.out, name)
        if kept and can_be_corrected(kept.contours) and self.out.may_write("contours.csv"):
            return kept
        read = self._from_table(name)
        if kept is None:
            return Uncorrected.of_table(read)
        return Uncorrected(kept.restored(read), kept.is_tracked, kept.is_changed)

    def source(self, name: str) -> Source:
        """Returns a recording as it was traced, without its settings.

        Raises:
            InputError: If it has changed, or as `MissingRecording` if it has moved.
        """
        path = self._originals.place(name)
        if path is None:
            raise MissingRecording(
                f"'{name}' is no longer where it was when it was traced. "
                f"Run ultrajax review {self.out.path}, and say where it went."
            )
        stills = tuple(filter(images.is_still, [path]))
        if path.is_dir():
            stills = next((found.stills for found in recordings_in(path) if found.path == path), ())
        row = self.rows[name]
        source = Source(path, name, row.get("speaker", ""), row.get("session", ""), stills)
        if self._originals.content(name) not in (None, content_of(self.out, source)):
            raise InputError(f"{path} has changed since it was traced into {self.out.path}. Trace it again.")
        return source

    def open(self, contours: Contours) -> tuple[Recording, Scan]:
        """Returns the recording that these contours are of, and its scan.

        Raises:
            InputError: As `source` does, or if it has no scan.
        """
        source = self.source(contours.recording)
        # A probe at the bottom is left to be found again, so that the survey which `trace` kept is used.
        probe_at = None if contours.probe == "bottom" else contours.probe
        settings = Settings(tip=contours.tip, crop=contours.given.crop, probe_at=probe_at)
        recording = Source(source.path, source.name, stills=source.stills, row=settings).open()
        if contours.frames[-1] >= len(recording):
            raise InputError(f"{source.path} has fewer frames than were traced. Trace it again.")
        return recording, self._finder.usable(recording)

    def find_again(self, folder: Path) -> int:
        """Looks in a folder for the recordings that have moved, and returns how many it holds.

        Raises:
            InputError: If the folder does not exist.
        """
        by_file = collections.defaultdict(list)
        for source in recordings_in(folder):
            by_file[source.path.name].append(source)
        moved = {}
        for name in filter(lambda name: self._originals.place(name) is None, self.rows):
            if found := self._match(name, by_file[self.rows[name].get("source", "")]):
                moved[name] = found.path
        self._originals.move(moved)
        return len(moved)

    def _match(self, name: str, namesakes: list[Source]) -> Source | None:
        """Returns the one with the recording's content, or if that is unknown, with its folders."""
        in_folders = [source for source in namesakes if _is_named(source, name)]
        content = self._originals.content(name)
        if content is None:
            return in_folders[0] if len(in_folders) == 1 else None
        candidates = in_folders + namesakes
        return next((source for source in candidates if content_of(self.out, source) == content), None)

    def _from_table(self, name: str) -> Contours:
        from ultrajax.io.contour_formats.own_table import read_table  # It imports pandas, which is slow.

        table = self.out.path / "contours.csv"
        for found in read_table(table, with_landmarks=True):
            if isinstance(found, Contours) and found.recording == name:
                if can_be_corrected(found):
                    return found
                break
        raise InputError(f"{table} has no whole rows of 11 points in pixels for '{name}'. Trace it again.")


def _is_named(source: Source, name: str) -> bool:
    parts = PurePosixPath(name).parts
    return source.path.absolute().parts[-len(parts) : -1] == parts[:-1]
