"""Articulate Assistant Advanced's splines. Clients and dates tell recordings apart, and go no further."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.point_lists import looks_like_curves
from ultrajax.io.contours import Contours, tip_side
from ultrajax.io.tables.reading import (
    Row,
    column_key,
    first_rows,
    fitted,
    is_number,
    is_text,
    parse_number,
    parse_numbers,
    separator_of_numbers,
    stream_rows,
    trimmed,
)

_FAN_POINTS = 42
_BLOCK = re.compile(r'(number of points|r mm|angle|confidence|x,\s*y)\b.*?(?:spline\W*|")([^"]*)"?$', re.I)
_SINGLE = re.compile(r"([xy])\d+ (.+)", re.I)
_SECONDS = re.compile(r"\d:\d\d:\d\d")
_FIELDS = {
    "time": r"time_of_sample_in_recording",
    "client": r"client",
    "date": r"date",
    "prompt": r"prompt$",
    "label": r"annotation_title",
}
# Where the hyoid, the mandible and the short tendon are among DeepLabCut's splines.
_LANDMARKS = (("dlc_hyoidmandible", 0), ("dlc_hyoidmandible", 1), ("dlc_shorttendonmandible", 0))
_UNDATED = (
    "with no date to the second, a recording was taken to end where time runs back; "
    "to be sure, export the date and time of recording, and do not save it from a spreadsheet"
)


class _Layout(NamedTuple):
    width: int
    fields: dict[str, list[int]]  # The columns of each of `_FIELDS`.
    splines: dict[
        str, dict[str, list[int]]
    ]  # The columns of each one's "x", "y", "r mm", "angle" or "confidence".
    is_stated: bool = True


class _Key(NamedTuple):
    """What tells one recording's rows from another's."""

    client: str
    date: str
    prompt: str
    restarts: int


class _Spline(NamedTuple):
    numbers: Float[np.ndarray, " column"]  # Of `_number_columns`.
    label: str
    prompt: str


def is_export(path: Path) -> bool:
    rows = [cells for _, cells in first_rows(path, separator_of_numbers(path))]
    return any(map(_is_header, rows)) or any(map(_is_bare_row, rows))


def _is_header(cells: Sequence[str]) -> bool:
    return any(_BLOCK.match(cell) or _SINGLE.fullmatch(cell) for cell in cells)


def _is_bare_row(cells: Sequence[str]) -> bool:
    cells = trimmed(cells)
    points = cells[-2 * _FAN_POINTS :]
    return len(cells) > len(points) and any(map(is_text, cells)) and not any(map(is_text, points))


def _stated_layout(header: Sequence[str], row: Sequence[str], where: str) -> _Layout:
    """One cell of the header may stand for a block of the row."""
    counts, column = {}, 0
    numbered = []  # The columns that hold one coordinate each, in whatever order the user put them.
    fields: dict[str, list[int]] = collections.defaultdict(list)
    splines: dict = collections.defaultdict(lambda: collections.defaultdict(list))
    for cell in trimmed(header):
        width, match = 1, _BLOCK.match(cell) or _SINGLE.fullmatch(cell)
        kind, spline = (match[1].lower(), column_key(match[2])) if match else ("", "")
        if kind == "number of points":
            counts[spline] = parse_number("".join(row[column : column + 1]), where)
            if counts[spline] not in range(2, len(row)):
                raise InputError(f"{where} has no number of points under that heading. Export it again.")
        elif kind.startswith("x,"):
            width = 2 * int(counts.get(spline, _FAN_POINTS))
            splines[spline] |= {axis: range(column + i, column + width, 2) for i, axis in enumerate("xy")}
        elif kind in ("x", "y"):
            numbered.append((int(cell[1:].split()[0]), spline, kind, column))
        elif kind:
            width = int(counts.get(spline, _FAN_POINTS))
            splines[spline][kind] += range(column, column + width)
        for field, pattern in _FIELDS.items():
            fields[field] += [column] * bool(re.match(pattern, column_key(cell)))
        column += width
    for _, spline, axis, place in sorted(numbered):
        splines[spline][axis].append(place)
    return _Layout(column, fields, splines)


def _bare_layout(row: Sequence[str]) -> _Layout:
    """Any of the text may be a name, so it only groups rows. A lone number within it is the time."""
    first = len(row) - 2 * _FAN_POINTS
    texts = [place for place in range(first) if is_text(row[place])]
    dates = [place for place in texts if re.search(r"\d:\d\d", row[place])]
    numbers = [place for place in range(max(texts)) if is_number(row[place])]
    client = [place for place in texts[:1] if place not in dates]
    fields = collections.defaultdict(list, client=client, date=dates, time=numbers * (len(numbers) == 1))
    points = {axis: list(range(first + place, len(row), 2)) for place, axis in enumerate("xy")}
    return _Layout(len(row), fields, {"tongue": points}, is_stated=False)


def read_export(
    path: Path, name: str, spline: str | None, client_number: Callable[[str], int]
) -> Iterator[Contours]:
    """Recordings are numbered as they first appear, if there are several. Speakers are `client_number`'s."""
    start = list(itertools.islice(_rows(path), 2))
    if not start or ((has_header := _is_header(start[0][1])) and len(start) < 2):
        raise InputError(f"{path} has no splines. Export it again.")
    line, first = start[has_header]
    if has_header:
        layout = _stated_layout(start[0][1], first, f"{path}, line {line}")
    else:
        layout = _bare_layout(trimmed(first))
    spline = _chosen(path, list(layout.splines), spline)
    is_dated = any(_SECONDS.search(first[column]) for column in layout.fields["date"] if column < len(first))

    def rows() -> Iterator[tuple[_Key, Row]]:
        return _keyed(path, layout, itertools.islice(_rows(path), has_header, None), is_dated)

    # An export by annotation scatters a recording's rows, so a first pass finds where each recording ends.
    last_lines = {key: line for key, (line, _) in rows()}
    numbers = {key: number for number, key in enumerate(last_lines, 1)}
    columns = _number_columns(layout, spline)
    unfinished = collections.defaultdict(list)
    for key, (line, cells) in rows():
        values = parse_numbers([cells[column] for column in columns], f"{path}, line {line}")
        label, prompt = (
            "".join(cells[column] for column in layout.fields[f][:1]) for f in ("label", "prompt")
        )
        unfinished[key].append(_Spline(values, label, prompt))
        if line == last_lines[key]:
            contours = _contours(path, layout, spline, unfinished.pop(key))
            if len(numbers) > 1 and not is_dated:
                contours = contours.noting(_UNDATED)
            yield dataclasses.replace(
                contours,
                recording=f"{name}/{numbers[key]:03}" if len(numbers) > 1 else name,
                speaker=f"client{client_number(key.client)}" if key.client else "",
            )


def _rows(path: Path) -> Iterator[Row]:
    """From the header on, or from the first spline if there is none."""
    rows = stream_rows(path, separator_of_numbers(path))
    header = []
    for row in rows:
        if _is_header(row[1]):  # A title may look like one, so the last counts.
            header = [row]
        elif sum(map(is_number, row[1])) > 3 if header else _is_bare_row(row[1]):
            return itertools.chain(header, [row], rows)
    return iter(header)


def _chosen(path: Path, splines: list[str], wanted: str | None) -> str:
    chosen = [name for name in splines if (name == column_key(wanted) if wanted else "tongue" in name)]
    chosen = chosen or splines * (not wanted)
    if len(chosen) != 1:
        raise InputError(f"{path} has the splines {', '.join(splines)}. Name one with --spline.")
    return chosen[0]


def _keyed(path: Path, layout: _Layout, rows: Iterator[Row], is_dated: bool) -> Iterator[tuple[_Key, Row]]:
    """Each row with its recording. Without a date to the second, one also ends where time runs back."""
    restarts, latest = 0, -np.inf
    for line, cells in rows:
        cells = fitted(cells, layout.width, where := f"{path}, line {line}")
        client, date, prompt, time = (
            "".join(cells[column] for column in layout.fields[field])
            for field in ("client", "date", "prompt", "time")
        )
        if layout.fields["date"] and not date:
            raise InputError(f"{where} has no date, so it is no spline of a recording. Remove that row.")
        if not is_dated:
            seconds = parse_number(time, where)
            restarts += seconds < latest
            latest = seconds
        client, date, prompt = ("".join(text.split()) for text in (client, date, prompt))
        yield _Key(client, date, prompt, restarts), (line, cells)


def _has_landmarks(layout: _Layout, spline: str) -> bool:
    return spline == "dlc_tongue" and all(name in layout.splines for name, _ in _LANDMARKS)


def _number_columns(layout: _Layout, spline: str) -> list[int]:
    """Those that are read, in rising order."""
    names = {spline, *(name for name, _ in _LANDMARKS if _has_landmarks(layout, spline))}
    blocks = [columns for name in names for columns in layout.splines[name].values()]
    return sorted(itertools.chain(layout.fields["time"], *blocks))


def _contours(path: Path, layout: _Layout, spline: str, rows: list[_Spline]) -> Contours:
    read = _number_columns(layout, spline)
    if layout.fields["time"]:
        place = read.index(layout.fields["time"][0])
        rows = sorted(rows, key=lambda row: row.numbers[place])

    def numbers(columns: Sequence[int]) -> Float[np.ndarray, "row column"]:
        places = np.searchsorted(read, columns)
        return np.fromiter((row.numbers[places] for row in rows), (float, (len(places),)), len(rows))

    def points_of(columns: dict[str, list[int]]) -> Float[np.ndarray, "row point 2"]:
        kinds = ("r mm", "angle") if "r mm" in columns else ("x", "y")
        first, second = (np.searchsorted(read, columns.get(kind, [])) for kind in kinds)
        if len(first) != len(second) or not len(first):
            raise InputError(f"{path} lacks the {' or the '.join(kinds)} values of a spline. Export both.")
        points = np.empty((len(rows), len(first), 2))
        for place, (values, *_) in zip(points, rows, strict=True):  # By row, to need no further room.
            a, b = values[first], values[second]
            place.T[:] = (a * np.sin(b), -a * np.cos(b)) if "r mm" in columns else (a, -b)
        return points

    columns = layout.splines[spline]
    points = points_of(columns)
    if not (layout.is_stated or np.isnan(points).all() or looks_like_curves(points)):
        raise InputError(
            f"{path} has no header, and its rows do not end in 42 points. Export it with a header."
        )
    known: dict = {"has_pixels": False, "mm_per_px": 1.0, "on_audio_clock": layout.is_stated}
    if layout.fields["label"]:
        known["labels"] = tuple(row.label for row in rows)
    if layout.fields["prompt"]:
        known["carried"] = {"prompt": rows[0].prompt}
    if len(columns.get("confidence", [])) == points.shape[1]:
        known["confidence"] = numbers(columns["confidence"]).clip(max=100) / 100
    if "r mm" in columns:
        known["apex"] = 0.0, 0.0
    if spline == "dlc_tongue":  # Its points are named landmarks, from the root.
        known["tip"] = tip_side(points)
    if _has_landmarks(layout, spline):
        others = np.stack([points_of(layout.splines[name])[:, point] for name, point in _LANDMARKS], 1)
        known |= {"landmarks": others, "landmark_confidence": np.full(others.shape[:2], np.nan)}
    times = numbers(layout.fields["time"])[:, 0] if layout.fields["time"] else np.full(len(rows), np.nan)
    return Contours.of(points, **known).timed(times)
