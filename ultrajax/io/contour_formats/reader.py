"""Reads any file of contours, and gives each recording in it its speaker and its settings."""

import dataclasses
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ultrajax.errors import InputError
from ultrajax.io.contour_formats import own_table
from ultrajax.io.contour_formats.apply_settings import apply_settings
from ultrajax.io.contour_formats.formats import OWN_TABLE, format_of, unknown_format
from ultrajax.io.contour_formats.interface import ReadRequest
from ultrajax.io.contours import MOST_POINTS, Contours
from ultrajax.io.inputs import speakers
from ultrajax.io.inputs.names import plain
from ultrajax.io.inputs.source import Source
from ultrajax.io.settings.values import Settings


class ContourReader:
    """Reads one job's files, with roots first and a scale, as far as the file or the user tells.

    Args:
        with_landmarks: Whether to read `landmarks.csv` too.
        in_pixels: Whether a file of millimetres is to be turned into pixels of the size `mm_per_px`.
    """

    def __init__(self, with_landmarks: bool = True, in_pixels: bool = False) -> None:
        self._with_landmarks = with_landmarks
        self._in_pixels = in_pixels
        self._client_numbers: dict[str, int] = {}
        self._files_by_recording: dict[str, Path] = {}

    def read(self, source: Source) -> Iterator[Contours | InputError]:
        """Yields each recording in a file, or what is wrong with that recording alone.

        Raises:
            InputError: If the file as a whole is at fault.
        """
        file_format = format_of(source.stills[0] if source.stills else source.path)
        if file_format is None:
            raise unknown_format(source.path)
        if file_format.is_ours:
            source.resolver.add_calibration(source.path.parent)
        file_row = source.resolver.look_up(source.name, source.path.suffix)
        request = ReadRequest(
            path=source.path,
            name=source.name,
            frame_files=source.stills,
            spline=(file_row or Settings()).over(source.resolver.flags).spline,
            with_landmarks=self._with_landmarks,
            client_number=self._client_number,
        )
        is_empty = True
        for found in file_format.read(request):
            is_empty = False
            if isinstance(found, InputError):
                yield found
                continue
            self._claim_name(found.recording, source.path)
            if not 2 <= found.points.shape[1] <= MOST_POINTS:
                raise InputError(f"{source.path} has too few or too many points. Export 2 to {MOST_POINTS}.")
            if file_format.is_ours:
                contours = _with_speaker_from_name(found, source.speaker)
            else:
                contours = _with_speaker_from_file(found, source)
            try:
                yield apply_settings(contours, source, file_format, file_row, in_pixels=self._in_pixels)
            except InputError as fault:
                yield fault
        if is_empty:
            raise InputError(f"{source.path} holds no contours. Export it again.")

    def take_traced(self, contours: Contours, recording: Source, table: Source) -> Contours:
        """Returns what `read` would give for contours that `trace` is writing, without reading them.

        Args:
            contours: As they were traced.
            recording: What they were traced from.
            table: The `contours.csv` that they go into.

        Raises:
            InputError: If another file holds a recording of that name.
        """
        contours = own_table.as_read_back(contours, recording.speaker, recording.session)
        self._claim_name(contours.recording, table.path)
        contours = _with_speaker_from_name(contours, table.speaker)
        return apply_settings(contours, table, OWN_TABLE, file_row=None, in_pixels=self._in_pixels)

    def _claim_name(self, recording: str, path: Path) -> None:
        holder = self._files_by_recording.setdefault(plain(recording), path)
        if holder != path:
            raise InputError(f"{path} and {holder} both hold '{recording}'. Give one at a time.")

    def _client_number(self, client: str) -> int:
        return self._client_numbers.setdefault(client, len(self._client_numbers) + 1)


def _with_speaker_from_name(contours: Contours, default_speaker: str) -> Contours:
    """Fills in the speaker and the session from the folders in a name that one of our commands gave."""
    folder = PurePosixPath(contours.recording).parent
    speaker = contours.speaker or speakers.speaker_of(folder) or default_speaker
    session = contours.session or speakers.session_of(contours.recording, speaker)
    return dataclasses.replace(contours, speaker=speaker, session=session)


def _with_speaker_from_file(contours: Contours, source: Source) -> Contours:
    """The file's place tells the speaker and the session. A speaker that the file names comes below it."""
    speaker = "/".join(name for name in (source.speaker, contours.speaker) if name)
    return dataclasses.replace(contours, speaker=speaker, session=source.session)
