"""Writes contours that were read from any format as our tables, or as DeepLabCut's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from ultrajax.corrections.reading import CorrectingReader
from ultrajax.errors import InputError
from ultrajax.io.contour_formats import deeplabcut, recordings_table
from ultrajax.io.contour_formats.finding import find_contour_files
from ultrajax.io.contour_formats.reader import ContourReader
from ultrajax.io.contours import CONTOUR_COLUMNS, LANDMARK_COLUMNS, Contours
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.results import CONTOURS, renewing
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.tables.writing import write_records
from ultrajax.jobs.outcome import Outcome
from ultrajax.jobs.paths import Location, Locations, as_path, as_paths

_DECIMALS = 12  # All that a file held, without the noise of our arithmetic.


def convert_files(
    inputs: Locations, out: Location, *, to: str, recordings: Location | None = None, **settings: Any
) -> Outcome:
    """Converts contours between tools, as `ultrajax convert` does.

    It reads our own table, DeepLabCut's CSV, AAA exports, EdgeTrak, AutoTrace, GetContours and shape CSV.

    Args:
        inputs: A file or folder of contours, or several.
        out: The folder for the results. It must not hold an input.
        to: "table" for the three tables of `trace`, or "deeplabcut" for a `NAME.csv` of each recording.
        recordings: A table of settings, with a row for each recording.
        **settings: For files that do not state them: `tip`, `probe_at`, `mm_per_px`, `samples_per_mm`,
            `apex`, `fps`, `time_offset` and `spline`. A file that does not tell which end is the tip needs
            `tip`, and one in millimetres needs `mm_per_px` to become DeepLabCut's pixels.

    Returns:
        How many recordings were converted, and the faults of the inputs that were not.

    Raises:
        InputError: If an input holds no contours, or `to`, a setting or `out` cannot be used.

    Example:
        An EdgeTrak file of one contour, whose tip is on the left, becomes a table with the root first.

        >>> import numpy as np
        >>> import pandas
        >>> import ultrajax
        >>> np.savetxt("take.con", [[10, 60], [30, 40], [50, 35], [70, 50]])
        >>> print(ultrajax.convert_files("take.con", "converted", to="table", tip="left"))
        Converted 1 recording(s) into converted
        >>> pandas.read_csv("converted/contours.csv").x_px.tolist()
        [70.0, 50.0, 30.0, 10.0]
    """
    target = str(to).lower()
    if target not in ("table", "deeplabcut"):
        raise InputError(f"There is no format '{to}'. Give --to=table or --to=deeplabcut.")
    resolver = SettingsResolver.from_keywords(recordings, settings)
    paths = as_paths(inputs)
    files = find_contour_files(paths, resolver)
    folder = OutputFolder(as_path(out))
    if any(file.path.resolve().is_relative_to(folder.path.resolve()) for file in files):
        raise InputError(f"{out} holds the input, which could be replaced. Name another --out.")

    outcome = Outcome()
    found = _read_directed(files, CorrectingReader(in_pixels=target == "deeplabcut"), resolver, outcome)
    if target == "table":
        with folder.claim(CONTOURS.tables), renewing(folder, CONTOURS, "convert", paths):
            _write_tables(found, folder, outcome)
            outcome.tell_notes(folder, "convert")
    else:
        with folder.claim():
            _write_deeplabcut(found, folder, outcome)
            outcome.tell_notes(folder, "convert")
    if outcome.done:
        outcome.summary.append(f"Converted {outcome.done} recording(s) into {folder.path}")
    return outcome


def _read_directed(
    files: Sequence[Source], reader: ContourReader, resolver: SettingsResolver, outcome: Outcome
) -> Iterator[Contours]:
    """Yields the recordings in these files. A file that does not tell which end is the tip is a fault."""

    def read(file: Source) -> Iterator[Contours | InputError]:
        for contours in reader.read(file):
            if isinstance(contours, Contours) and not contours.tip:
                remedy = "; ".join([*contours.notes[-1:], "give --tip, left or right"])
                raise InputError(f"{file.path} does not say which end is the tip: {remedy}.")
            yield contours

    for _, contours in outcome.chained(read, files):
        outcome.note(contours.recording, *contours.notes)
        yield contours
    # This raises within the caller's loop, so a refused flag leaves earlier tables as they are.
    resolver.check()


def _write_tables(recordings: Iterable[Contours], out: OutputFolder, outcome: Outcome) -> None:
    rows = []
    with (
        out.table("contours.csv", (*CONTOUR_COLUMNS, "label")) as add_contours,
        out.table("landmarks.csv", LANDMARK_COLUMNS) as add_landmarks,
    ):
        for contours in recordings:
            labels = np.array(contours.labels or [""] * len(contours.frames), object)
            for block in contours.blocks(decimals=_DECIMALS):
                block["label"] = labels[np.searchsorted(contours.frames, block["frame"])]
                add_contours(block)
            for block in contours.blocks(landmarks=True, decimals=_DECIMALS):
                add_landmarks(block)
            rows.append(recordings_table.row_of(contours))
    if rows:
        with out.write("recordings.csv") as path:
            write_records(path, rows)
    outcome.done = len(rows)


def _write_deeplabcut(recordings: Iterable[Contours], out: OutputFolder, outcome: Outcome) -> None:
    for contours in recordings:
        with outcome.surviving():
            if not contours.has_pixels:
                raise InputError(
                    f"'{contours.recording}' is in mm, and DeepLabCut holds pixels. Give --mm_per_px."
                )
            with out.write(f"{contours.recording}.csv") as path:
                deeplabcut.write_contours(path, contours)
            outcome.done += 1
