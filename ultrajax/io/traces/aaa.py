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
from ultrajax.io import tables
from ultrajax.io.contours import Contours, tip_side
from ultrajax.io.traces.point_lists import looks_like_curves

_FAN_POINTS = 42
_BLOCK = re.compile(r'(number of points|r mm|angle|confidence|x,\s*y)\b.*?(?:spline\W*|")([^"]*)"?$', re.I)
_SINGLE = re.compile(r"([xy])\d+ (.+)", re.I)
_FIELDS = {
    "time": r"time_of_sample_in_recording",
    "client": r"client",
    "date": r"date",
    "prompt": r"prompt$",
    "label": r"annotation_title",
}
# Where the hyoid, the mandible and the short tendon are among DeepLabCut's splines.
_LANDMARKS = (("dlc_hyoidmandible", 0), ("dlc_hyoidmandible", 1), ("dlc_shorttendonmandible", 0))


class _Layout(NamedTuple):
    width: int
    fields: dict[str, list[int]]  # The columns of each of `_FIELDS`.
    splines: dict[
        str, dict[str, list[int]]
    ]  # The columns of each one's "x", "y", "r mm", "angle" or "confidence".
    is_stated: bool = True


def is_export(path: Path) -> bool:
    rows = [cells for _, cells in tables.first_rows(path, tables.separator_of_numbers(path))]
    return any(map(_is_header, rows)) or any(map(_is_bare_row, rows))


def _is_header(cells: Sequence[str]) -> bool:
    return any(_BLOCK.match(cell) or _SINGLE.fullmatch(cell) for cell in cells)


def _is_bare_row(cells: Sequence[str]) -> bool:
    cells = tables.trimmed(cells)
    points = cells[-2 * _FAN_POINTS :]
    return (
        len(cells) > len(points) and any(map(tables.is_text, cells)) and not any(map(tables.is_text, points))
    )


def _stated_layout(header: Sequence[str], row: Sequence[str], where: str) -> _Layout:
    """One cell of the header may stand for a block of the row."""
    counts, column = {}, 0
    fields: dict[str, list[int]] = collections.defaultdict(list)
    splines: dict = collections.defaultdict(lambda: collections.defaultdict(list))
    for cell in tables.trimmed(header):
        width, match = 1, _BLOCK.match(cell) or _SINGLE.fullmatch(cell)
        kind, spline = (match[1].lower(), match[2].strip().lower()) if match else ("", "")
        if kind == "number of points":
            counts[spline] = tables.parse_number("".join(row[column : column + 1]), where)
            if counts[spline] not in range(2, len(row)):
                raise InputError(f"{where} has no number of points under that heading. Export it again.")
        elif kind.startswith("x,"):
            width = 2 * int(counts.get(spline, _FAN_POINTS))
            splines[spline] |= {axis: range(column + i, column + width, 2) for i, axis in enumerate("xy")}
        elif kind:
            width = 1 if kind in "xy" else int(counts.get(spline, _FAN_POINTS))
            splines[spline][kind] += range(column, column + width)
        for field, pattern in _FIELDS.items():
            fields[field] += [column] * bool(re.match(pattern, tables.column_key(cell)))
        column += width
    return _Layout(column, fields, splines)


def _bare_layout(row: Sequence[str]) -> _Layout:
    """Any of the text may be a name, so it only groups rows. A lone number within it is the time."""
    first = len(row) - 2 * _FAN_POINTS
    texts = [place for place in range(first) if tables.is_text(row[place])]
    dates = [place for place in texts if re.search(r"\d:\d\d", row[place])]
    numbers = [place for place in range(max(texts)) if tables.is_number(row[place])]
    client = [place for place in texts[:1] if place not in dates]
    fields = collections.defaultdict(list, client=client, date=dates, time=numbers * (len(numbers) == 1))
    points = {axis: list(range(first + place, len(row), 2)) for place, axis in enumerate("xy")}
    return _Layout(len(row), fields, {"tongue": points}, is_stated=False)


def read_export(
    path: Path, name: str, spline: str | None, client_number: Callable[[str], int]
) -> Iterator[Contours]:
    """Recordings are numbered as they come, if there are several, and speakers are `client_number`'s."""
    rows = tables.stream_rows(path, tables.separator_of_numbers(path))
    rows = itertools.dropwhile(lambda row: not (_is_header(row[1]) or _is_bare_row(row[1])), rows)
    start = list(itertools.islice(rows, 2))
    if not start or ((has_header := _is_header(start[0][1])) and len(start) < 2):
        raise InputError(f"{path} has no splines. Export it again.")
    (line, first), body = start[has_header], itertools.chain(start[has_header:], rows)
    layout = (
        _stated_layout(start[0][1], first, f"{path}, line {line}")
        if has_header
        else _bare_layout(tables.trimmed(first))
    )
    spline, recordings = _chosen(path, list(layout.splines), spline), _recordings(path, layout, body)
    early = list(itertools.islice(recordings, 2))
    for number, table in enumerate(itertools.chain(early, recordings), 1):
        client = "".join(table[0][1][column] for column in layout.fields["client"])
        yield dataclasses.replace(
            _contours(path, layout, spline, table),
            recording=f"{name}/{number:03}" if len(early) > 1 else name,
            speaker=f"client{client_number(client)}" if client else "",
        )


def _chosen(path: Path, splines: list[str], wanted: str | None) -> str:
    chosen = [name for name in splines if (name == wanted.lower() if wanted else "tongue" in name)]
    chosen = chosen or splines * (not wanted)
    if len(chosen) != 1:
        raise InputError(f"{path} has the splines {', '.join(splines)}. Name one with --spline.")
    return chosen[0]


def _recordings(path: Path, layout: _Layout, rows: Iterator[tables.Row]) -> Iterator[list[tables.Row]]:
    """A recording ends where the client or the date changes, or where time runs back."""
    table: list[tables.Row] = []
    before, latest = None, -np.inf
    for line, cells in rows:
        cells = tables.fitted(cells, layout.width, where := f"{path}, line {line}")
        if not all(cells[column] for column in layout.fields["date"]):
            raise InputError(f"{where} has no date, so it is no spline of a recording. Remove that row.")
        key = [cells[column] for column in layout.fields["client"] + layout.fields["date"]]
        time = tables.parse_number("".join(cells[column] for column in layout.fields["time"][:1]), where)
        if table and (key != before or time < latest):
            yield table
            table = []
        table.append((line, cells))
        before, latest = key, time
    yield table


def _contours(path: Path, layout: _Layout, spline: str, table: list[tables.Row]) -> Contours:
    def numbers(columns: Sequence[int]) -> Float[np.ndarray, "row column"]:
        return np.array(
            [tables.parse_numbers([row[c] for c in columns], f"{path}, line {line}") for line, row in table]
        )

    def points_of(columns: dict[str, list[int]]) -> Float[np.ndarray, "row point 2"]:
        kinds = ("r mm", "angle") if "r mm" in columns else ("x", "y")
        first, second = (numbers(columns.get(kind, [])) for kind in kinds)
        if first.shape != second.shape or not first.size:
            raise InputError(f"{path} lacks the {' or the '.join(kinds)} values of a spline. Export both.")
        x, y = (first * np.sin(second), first * np.cos(second)) if "r mm" in columns else (first, second)
        return np.stack([x, -y], -1)

    def texts(field: str) -> tuple[str, ...]:
        return tuple(row[column] for column in layout.fields[field][:1] for _, row in table)

    columns = layout.splines[spline]
    points = points_of(columns)
    if not (layout.is_stated or np.isnan(points).all() or looks_like_curves(points)):
        raise InputError(
            f"{path} has no header, and its rows do not end in 42 points. Export it with a header."
        )
    known: dict = {"has_pixels": False, "mm_per_px": 1.0, "on_audio_clock": layout.is_stated}
    known |= {"labels": texts("label"), "carried": dict(zip(["prompt"], texts("prompt"), strict=False))}
    if layout.fields["time"]:
        known["times"] = numbers(layout.fields["time"])[:, 0]
        known["repeats"] = (
            np.diff(known["times"], prepend=np.nan) == 0
        )  # Overlapping annotations share frames.
    if len(columns.get("confidence", [])) == points.shape[1]:
        known["confidence"] = np.minimum(numbers(columns["confidence"]) / 100, 1)
    if "r mm" in columns:
        known["apex"] = 0.0, 0.0
    if spline == "dlc_tongue":  # Its points are named landmarks, from the root.
        known["tip"] = tip_side(points)
        if all(name in layout.splines for name, _ in _LANDMARKS):
            others = np.stack([points_of(layout.splines[name])[:, point] for name, point in _LANDMARKS], 1)
            known |= {"landmarks": others, "landmark_confidence": np.full(others.shape[:2], np.nan)}
    return Contours.of(points, **known)
