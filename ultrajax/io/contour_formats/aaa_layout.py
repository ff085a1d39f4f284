"""Which columns of an AAA export hold what. The user chooses the columns, and whether there is a header."""

import collections
import dataclasses
import re
from collections.abc import Sequence

from ultrajax.errors import InputError
from ultrajax.io.tables.reading import column_key, is_number, is_text, parse_number, trimmed

# A spline's columns, by what they hold: "x", "y", "r mm", "angle" or "confidence".
SplineColumns = dict[str, list[int]]

_FAN_POINTS = 42
# A heading that stands for a block of columns, such as `R mm values of spline "Tongue"`.
_BLOCK = re.compile(
    r'(number of points|r mm|angle|confidence|x,\s*y)\b.*?(?:spline\W*|")([^"]*)"?$', re.IGNORECASE
)
# The heading of one coordinate, such as `X3 DLC_Tongue`.
_COORDINATE = re.compile(r"([xy])(\d+) (.+)", re.IGNORECASE)


@dataclasses.dataclass
class Layout:
    """An export's columns, counted from 0.

    Attributes:
        width: How many there are.
        has_header: Whether a header states them. If not, they are inferred from the first row.
        splines: Those of each spline, by its name.
        time: Those of the time in the recording.
        client: Those of the client's names.
        date: Those of the recording's date and time of day.
        prompt: Those of the prompt.
        label: Those of the annotation's title.
    """

    width: int
    has_header: bool
    splines: dict[str, SplineColumns]
    time: list[int] = dataclasses.field(default_factory=list)
    client: list[int] = dataclasses.field(default_factory=list)
    date: list[int] = dataclasses.field(default_factory=list)
    prompt: list[int] = dataclasses.field(default_factory=list)
    label: list[int] = dataclasses.field(default_factory=list)


def is_header(cells: Sequence[str]) -> bool:
    """Tells whether a row has a spline's heading."""
    return any(_BLOCK.match(cell) or _COORDINATE.fullmatch(cell) for cell in cells)


def is_bare_row(cells: Sequence[str]) -> bool:
    """Tells whether a row is some text and then a fan's points, as in an export with no header."""
    cells = trimmed(cells)
    points = cells[-2 * _FAN_POINTS :]
    return len(cells) > len(points) and any(map(is_text, cells)) and not any(map(is_text, points))


def stated_layout(header: Sequence[str], row: Sequence[str], where: str) -> Layout:
    """Reads a header. One of its cells may stand for a block of columns.

    Args:
        header: Its cells.
        row: The cells of the first row below it, which tell how many points each spline has.
        where: Names that row in a message.
    """
    splines: dict[str, SplineColumns] = collections.defaultdict(lambda: collections.defaultdict(list))
    point_counts: dict[str, int] = {}
    headings: dict[int, str] = {}  # By the column at which each starts.
    column = 0
    for cell in trimmed(header):
        headings[column] = cell
        block = _BLOCK.match(cell)
        if not block:
            column += 1
            continue
        kind = block[1].lower()
        spline = column_key(block[2])
        count = point_counts.get(spline, _FAN_POINTS)
        if kind == "number of points":
            point_counts[spline] = _point_count(row, column, where)
            column += 1
        elif kind.startswith("x,"):
            splines[spline].update(_alternating(column, column + 2 * count))
            column += 2 * count
        else:
            splines[spline][kind].extend(range(column, column + count))
            column += count
    _add_single_coordinates(splines, headings)
    keys = {start: column_key(cell) for start, cell in headings.items()}

    def headed(pattern: str) -> list[int]:
        return [start for start, key in keys.items() if re.match(pattern, key)]

    return Layout(
        width=column,
        has_header=True,
        splines=splines,
        time=headed("time_of_sample_in_recording"),
        client=headed("client"),
        date=headed("date"),
        prompt=headed("prompt$"),
        label=headed("annotation_title"),
    )


def inferred_layout(row: Sequence[str]) -> Layout:
    """Infers the layout of an export with no header from one of its rows.

    Any of the text may be a name, so it only groups rows. A lone number within it is the time.
    """
    first_point = len(row) - 2 * _FAN_POINTS
    texts = [column for column in range(first_point) if is_text(row[column])]
    dates = [column for column in texts if re.search(r"\d:\d\d", row[column])]
    numbers = [column for column in range(texts[-1]) if is_number(row[column])]
    return Layout(
        width=len(row),
        has_header=False,
        splines={"tongue": _alternating(first_point, len(row))},
        time=numbers if len(numbers) == 1 else [],
        client=[] if texts[0] in dates else [texts[0]],
        date=dates,
    )


def _point_count(row: Sequence[str], column: int, where: str) -> int:
    count = parse_number(row[column] if column < len(row) else "", where)
    if count not in range(2, len(row)):
        raise InputError(f"{where} has no number of points under that heading. Export it again.")
    return int(count)


def _alternating(start: int, end: int) -> SplineColumns:
    return {"x": list(range(start, end, 2)), "y": list(range(start + 1, end, 2))}


def _add_single_coordinates(splines: dict[str, SplineColumns], headings: dict[int, str]) -> None:
    """Adds the columns that hold one coordinate each. The user may have put them in any order."""
    found = []
    for column, cell in headings.items():
        if match := _COORDINATE.fullmatch(cell):
            axis, point, spline = match.groups()
            found.append((int(point), column_key(spline), axis.lower(), column))
    for _, spline, axis, column in sorted(found):
        splines[spline][axis].append(column)
