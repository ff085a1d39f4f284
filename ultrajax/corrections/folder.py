"""All the corrections in a folder of contours, and which of them still fit their recordings."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

import filelock

from ultrajax.corrections import labelling
from ultrajax.corrections.applying import Correction, can_be_corrected, with_corrections
from ultrajax.corrections.table import CorrectionsTable
from ultrajax.corrections.uncorrected import Uncorrected, changed_frames
from ultrajax.errors import InputError
from ultrajax.io.contours import Contours
from ultrajax.io.identity import digest
from ultrajax.io.output.atomic import replacing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.originals import Originals
from ultrajax.messages import a_few, tell


class Corrections:
    """Those of `corrections.csv`, and for other frames those of edited labelling folders.

    A correction is for the recording as it was last traced. When another takes its name, the correction is
    noted as outdated, with the content that it was made for. The user's files are left as they are.

    Args:
        folder: Holds the tables of contours.
        names: Recordings that are about to be traced into it.

    Raises:
        InputError: If a file of corrections is at fault.
    """

    def __init__(self, folder: Path, names: Sequence[str] = ()) -> None:
        self.table = CorrectionsTable(folder, names)
        self._out = OutputFolder(folder)
        self._labelled = labelling.read_edited(self._out)
        self._originals = Originals(folder)
        self._outdated_file = self._out.private / "outdated.json"
        self._outdated = self._read_outdated()

    @property
    def recordings(self) -> list[str]:
        """The names of those that have any."""
        return [name for name in self._labelled | self.table.by_recording if self.of(name)]

    def of(self, recording: str) -> dict[int, Correction]:
        """Returns those of a recording by frame, with any that are outdated."""
        return self._labelled.get(recording, {}) | self.table.by_recording.get(recording, {})

    def apply(self, uncorrected: Uncorrected) -> Contours:
        """Returns a recording's contours with its corrections."""
        name = uncorrected.contours.recording
        return self._applied(uncorrected.contours, uncorrected.is_tracked, self._originals.content(name))

    def apply_to_traced(self, contours: Contours, is_tracked: bool, content: str) -> Contours:
        """Does so for contours that were just traced from this `content`, and keeps them as they were."""
        name = contours.recording
        earlier = self._originals.content(name)
        if earlier not in (None, content) and self.of(name):
            with edit_lock(self._out):
                keys = (_key(name, *correction) for correction in self.of(name).items())
                self._write_outdated(dict.fromkeys(keys, earlier) | self._read_outdated())
        corrected = self._applied(contours, is_tracked, content)
        Uncorrected(contours, is_tracked, changed_frames(contours, corrected)).save(self._out)
        return corrected

    def apply_to_table(self, found: Iterable[Contours | InputError]) -> Iterator[Contours | InputError]:
        """Yields what was read from the folder's table, with the corrections as they are now."""
        seen = set()
        for contours in found:
            if isinstance(contours, Contours):
                seen.add(contours.recording)
                if contours.corrected.any() or self.of(contours.recording):
                    contours = self._renewed(contours)
            yield contours
        self.tell_of_strays(seen)

    def tell_of_strays(self, recordings: Collection[str]) -> None:
        """Tells of corrections that are for none of these recordings."""
        if strays := [name for name in self.recordings if name not in recordings]:
            tell(
                f"The corrections in {self._out.path} for {a_few(strays)} are not applied, since no "
                "recording here has that name. They are kept."
            )

    def save(self, recording: str, frame: int, correction: Correction | None) -> None:
        """Does as `CorrectionsTable.save`, for the recording as it is now. The caller holds `edit_lock`."""
        self.table.save(recording, frame, correction)
        saved = self.table.by_recording[recording].get(frame)
        if saved is not None and (key := _key(recording, frame, saved)) in self._outdated:
            self._write_outdated(
                {other: mark for other, mark in self._read_outdated().items() if other != key}
            )

    def _renewed(self, read: Contours) -> Contours:
        kept = Uncorrected.load(self._out, read.recording)
        if kept is None or not can_be_corrected(read):
            return self.apply(Uncorrected.of_table(read))
        return self._applied(kept.restored(read), kept.is_tracked, self._originals.content(read.recording))

    def _applied(self, contours: Contours, is_tracked: bool, content: str | None) -> Contours:
        name = contours.recording
        corrections = self.of(name)
        current = {
            frame: correction
            for frame, correction in corrections.items()
            if self._outdated.get(_key(name, frame, correction), content) == content
        }
        if len(current) < len(corrections):
            contours = contours.with_notes(
                f"it has changed since {len(corrections) - len(current)} frame(s) were corrected, so those "
                "corrections are not applied; correct them again, or delete their rows"
            )
        return with_corrections(contours, current, is_tracked)

    def _read_outdated(self) -> dict[str, str]:
        return json.loads(self._outdated_file.read_text()) if self._outdated_file.is_file() else {}

    def _write_outdated(self, outdated: dict[str, str]) -> None:
        with replacing(self._outdated_file, is_precious=True) as path:
            path.write_text(json.dumps(outdated))
        self._outdated = outdated


def edit_lock(out: OutputFolder) -> filelock.BaseFileLock:
    """Returns the lock under which the user's files in a folder are read, changed and saved."""
    return filelock.FileLock(out.private / "edit-lock")


def _key(recording: str, frame: int, correction: Correction) -> str:
    return digest(recording, frame, correction.tolist())
