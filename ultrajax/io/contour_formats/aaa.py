"""Articulate Assistant Advanced's splines. Clients and dates tell recordings apart, and go no further."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.aaa_layout import (
    Layout,
    SplineColumns,
    inferred_layout,
    is_bare_row,
    is_header,
    stated_layout,
)
from ultrajax.io.contour_formats.curve_checks import looks_like_curves
from ultrajax.io.contour_formats.interface import Preview, ReadRequest, Subject
from ultrajax.io.contours import Contours, tip_side
from ultrajax.io.tables.reading import (
    Row,
    column_key,
    fitted,
    is_number,
    parse_number,
    parse_numbers,
    separator_of_numbers,
    stream_rows,
    trimmed,
)

_TIME_TO_THE_SECOND = re.compile(r"\d:\d\d:\d\d")
# Words in the names that users give such splines.
_SPLINE_WORDS = {"tongue": ("tongue",), "palate": ("palate", "roof"), "bite_plane": ("bite", "occlusal")}
_DEEPLABCUT_TONGUE = "dlc_tongue"
# The spline and the point of the hyoid, the mandible and the short tendon, among DeepLabCut's splines.
_LANDMARKS = (("dlc_hyoidmandible", 0), ("dlc_hyoidmandible", 1), ("dlc_shorttendonmandible", 0))
_UNDATED_NOTE = (
    "with no date to the second, a recording was taken to end where time runs back; "
    "to be sure, export the date and time of recording, and do not save it from a spreadsheet"
)


class _RecordingKey(NamedTuple):
    """What tells one recording's rows from another's."""

    client: str
    date: str
    prompt: str
    restarts: int  # How often time has run back.


class _Frame(NamedTuple):
    """What is kept of one row."""

    numbers: Float[np.ndarray, " column"]  # Those in `_Export.number_columns`.
    label: str
    prompt: str


def recognises(preview: Preview) -> bool:
    """Tells whether the file has AAA's headings, or rows of text and a fan's points."""
    return any(is_header(cells) or is_bare_row(cells) for _, cells in preview.rows)


def read(request: ReadRequest) -> Iterator[Contours]:
    """Yields each recording. Several are numbered as they first appear, and so are their clients."""
    export = _Export(request.path, request.spline, request.subject)
    # An export by annotation scatters a recording's rows, so a first pass finds where each recording ends.
    last_lines = {key: line for key, (line, _) in export.keyed_rows()}
    numbers = {key: number for number, key in enumerate(last_lines, 1)}
    has_several = len(numbers) > 1
    unfinished = collections.defaultdict(list)
    for key, (line, cells) in export.keyed_rows():
        unfinished[key].append(export.frame_of(line, cells))
        if line != last_lines[key]:
            continue
        contours = export.contours_of(unfinished.pop(key))
        if has_several and not export.is_dated:
            contours = contours.with_notes(_UNDATED_NOTE)
        yield dataclasses.replace(
            contours,
            recording=f"{request.name}/{numbers[key]:03}" if has_several else request.name,
            speaker=f"client{request.client_number(key.client)}" if key.client else "",
        )


class _Export:
    """A file whose layout has been found, and one of whose splines has been chosen."""

    def __init__(self, path: Path, wanted_spline: str | None, subject: Subject) -> None:
        self.path = path
        self.layout, first_row = _find_layout(path)
        self.spline = _choose_spline(path, list(self.layout.splines), wanted_spline, subject)
        dates = [first_row[column] for column in self.layout.date if column < len(first_row)]
        self.is_dated = any(map(_TIME_TO_THE_SECOND.search, dates))

        landmark_splines = {name for name, _ in _LANDMARKS}
        self.has_landmarks = self.spline == _DEEPLABCUT_TONGUE and landmark_splines <= set(
            self.layout.splines
        )
        splines_read = {self.spline, *landmark_splines} if self.has_landmarks else {self.spline}
        blocks = [block for name in splines_read for block in self.layout.splines[name].values()]
        self.number_columns = sorted(itertools.chain(self.layout.time, *blocks))

    def keyed_rows(self) -> Iterator[tuple[_RecordingKey, Row]]:
        """Yields each row with its recording. With no date to the second, one ends where time runs back."""
        layout = self.layout
        rows = _rows(self.path)
        if layout.has_header:
            next(rows, None)
        restarts = 0
        latest = -np.inf
        for line, cells in rows:
            where = f"{self.path}, line {line}"
            cells = fitted(cells, layout.width, where)
            date = _text_in(cells, layout.date)
            if layout.date and not date:
                raise InputError(f"{where} has no date, so it is no spline of a recording. Remove that row.")
            if not self.is_dated:
                seconds = parse_number(_text_in(cells, layout.time), where)
                if seconds < latest:
                    restarts += 1
                latest = seconds
            key = _RecordingKey(
                client=_without_spaces(_text_in(cells, layout.client)),
                date=_without_spaces(date),
                prompt=_without_spaces(_text_in(cells, layout.prompt)),
                restarts=restarts,
            )
            yield key, (line, cells)

    def frame_of(self, line: int, cells: Sequence[str]) -> _Frame:
        """Parses what is needed of a row."""
        wanted = [cells[column] for column in self.number_columns]
        return _Frame(
            numbers=parse_numbers(wanted, f"{self.path}, line {line}"),
            label=_text_in(cells, self.layout.label[:1]),
            prompt=_text_in(cells, self.layout.prompt[:1]),
        )

    def contours_of(self, frames: list[_Frame]) -> Contours:
        """Puts one recording's rows together, in the order of their times."""
        layout = self.layout
        times = np.full(len(frames), np.nan)
        if layout.time:
            time_place = self.number_columns.index(layout.time[0])
            frames = sorted(frames, key=lambda frame: frame.numbers[time_place])
            times = self._numbers(frames, layout.time)[:, 0]
        columns = layout.splines[self.spline]
        points = self._points(frames, columns)
        if not (layout.has_header or np.isnan(points).all() or looks_like_curves(points)):
            raise InputError(
                f"{self.path} has no header, and its rows do not end in 42 points. Export it with a header."
            )

        known: dict[str, Any] = {"has_pixels": False, "mm_per_px": 1.0, "on_audio_clock": layout.has_header}
        if layout.label:
            known["labels"] = tuple(frame.label for frame in frames)
        if layout.prompt:
            known["carried"] = {"prompt": frames[0].prompt}
        if len(columns.get("confidence", [])) == points.shape[1]:
            known["confidence"] = self._numbers(frames, columns["confidence"]).clip(max=100) / 100
        if "r mm" in columns:
            known["apex"] = (0.0, 0.0)
        if self.spline == _DEEPLABCUT_TONGUE:  # Its points are named landmarks, from the root.
            known["tip"] = tip_side(points)
        if self.has_landmarks:
            landmarks = [self._points(frames, layout.splines[name])[:, point] for name, point in _LANDMARKS]
            known["landmarks"] = np.stack(landmarks, axis=1)
        return Contours.of(points, **known).timed(times)

    def _numbers(self, frames: Sequence[_Frame], columns: Sequence[int]) -> Float[np.ndarray, "frame column"]:
        places = np.searchsorted(self.number_columns, columns)
        row_type = np.dtype((float, (len(places),)))
        return np.fromiter((frame.numbers[places] for frame in frames), row_type, len(frames))

    def _points(self, frames: Sequence[_Frame], columns: SplineColumns) -> Float[np.ndarray, "frame point 2"]:
        """Returns a spline's points in mm, with y turned down."""
        is_polar = "r mm" in columns
        kinds = ("r mm", "angle") if is_polar else ("x", "y")
        first_places = np.searchsorted(self.number_columns, columns.get(kinds[0], []))
        second_places = np.searchsorted(self.number_columns, columns.get(kinds[1], []))
        if len(first_places) != len(second_places) or not len(first_places):
            raise InputError(
                f"{self.path} lacks the {kinds[0]} or the {kinds[1]} values of a spline. Export both."
            )
        points = np.empty((len(frames), len(first_places), 2))
        # A frame at a time, to need no further room.
        for contour, frame in zip(points, frames, strict=True):
            if is_polar:
                radius = frame.numbers[first_places]
                angle = frame.numbers[second_places]
                contour[:, 0] = radius * np.sin(angle)
                contour[:, 1] = -radius * np.cos(angle)
            else:
                contour[:, 0] = frame.numbers[first_places]
                contour[:, 1] = -frame.numbers[second_places]
        return points


def _rows(path: Path) -> Iterator[Row]:
    """Returns the rows from the header on, or from the first spline if there is no header."""
    rows = stream_rows(path, separator_of_numbers(path))
    header = []
    for row in rows:
        _, cells = row
        if is_header(cells):  # A title may look like one, so the last counts.
            header = [row]
            continue
        is_spline = sum(map(is_number, cells)) > 3 if header else is_bare_row(cells)
        if is_spline:
            return itertools.chain(header, [row], rows)
    return iter(header)


def _find_layout(path: Path) -> tuple[Layout, list[str]]:
    """Returns the layout, and the cells of the first spline's row."""
    rows = _rows(path)
    _, first = next(rows, (0, []))
    if first and not is_header(first):
        return inferred_layout(trimmed(first)), first
    line, second = next(rows, (0, []))
    if not second:
        raise InputError(f"{path} has no splines. Export it again.")
    return stated_layout(first, second, f"{path}, line {line}"), second


def _choose_spline(path: Path, splines: list[str], wanted: str | None, subject: Subject) -> str:
    if wanted:
        chosen = [name for name in splines if name == column_key(wanted)]
    else:
        chosen = [name for name in splines if any(word in name for word in _SPLINE_WORDS[subject])] or splines
    if len(chosen) != 1 and subject != "tongue":
        raise InputError(f"{path} has the splines {', '.join(splines)}. Export the {subject} alone.")
    if len(chosen) != 1:
        raise InputError(f"{path} has the splines {', '.join(splines)}. Name one with --spline.")
    return chosen[0]


def _text_in(cells: Sequence[str], columns: Sequence[int]) -> str:
    return "".join(cells[column] for column in columns)


def _without_spaces(text: str) -> str:
    return "".join(text.split())
