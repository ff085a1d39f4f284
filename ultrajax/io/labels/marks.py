"""Labels in time: Praat's TextGrids and HTK's .lab files."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Shaped
from praatio import textgrid

from ultrajax.errors import InputError
from ultrajax.io.labels.tiers import choose_tier
from ultrajax.io.tables.reading import LARGEST
from ultrajax.io.text import read_text

# Praat reads only the quoted strings and the numbers that stand alone, in both its text forms.
_TOKEN = re.compile(
    r'"((?:[^"]|"")*)"'  # A string, in which a quote is doubled.
    r"|(?<!\S)([-+]?\d[\d.]*(?:[eE][-+]?\d+)?)(?!\S)"  # A number.
    r"|![^\n]*"  # A comment, which is matched so that nothing in it is taken for either.
)
_HTK_SECONDS = 1e-7
_SLACK_SECONDS = 1e-3  # Aligners leave slivers that end before they start.


class Mark(NamedTuple):
    """Holds a labelled interval, or a point if `start` equals `end`. Times are in seconds."""

    start: float
    end: float
    label: str


class _Tier(NamedTuple):
    name: str
    marks: list[Mark]


def read_marks(path: Path, tier: str = "", tell: Callable[[str], None] | None = None) -> list[Mark]:
    """Reads the labels of one tier, without the empty ones.

    Args:
        path: A TextGrid or a `.lab` file.
        tier: The tier's name, as `choose_tier` takes it.
        tell: Is given a note for the user if one of several tiers was taken unasked.

    Raises:
        InputError: If the file is damaged, or it is unclear which tier is meant.
    """
    if path.suffix.lower() == ".lab":
        return _read_lab(path)
    tiers = _read_tiers(path)
    names = [found.name for found in tiers]
    chosen = tiers[choose_tier(path, names, tier)]
    if tell and len(tiers) > 1 and not tier:
        tell(f"of the TextGrid's tiers, '{chosen.name}' was taken; --tier picks another")
    return [mark for mark in chosen.marks if mark.label]


def labels_at(times: Float[np.ndarray, " frame"], marks: Sequence[Mark]) -> Shaped[np.ndarray, " frame"]:
    """Returns the label of the interval that each of these rising times is in, or ""."""
    labels = np.full(len(times), "", object)
    for mark in marks:
        start, end = np.searchsorted(times, [mark.start, mark.end])
        labels[start:end] = mark.label
    return labels


def _read_tiers(path: Path) -> list[_Tier]:
    # praatio's reader refuses overlaps and times such as 1e-07, and drops a last line with no line end.
    tokens = _tokens(read_text(path))
    try:
        _file_type, object_class, _start, _end, tier_count = itertools.islice(tokens, 5)
        if object_class != "TextGrid":
            raise ValueError(object_class)
        return [_next_tier(tokens) for _ in range(int(tier_count))]
    except (ValueError, StopIteration):
        raise InputError(
            f"{path} is not a whole TextGrid. In Praat, save it again as a UTF-8 text file."
        ) from None


def _tokens(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(text):
        if match.lastindex:  # A comment has no group.
            yield match[match.lastindex].replace('""', '"')


def _next_tier(tokens: Iterator[str]) -> _Tier:
    """Takes one tier's tokens. It raises `ValueError` or `StopIteration` if they are wrong or too few."""
    tier_class, name, _start, _end, mark_count = itertools.islice(tokens, 5)
    marks = []
    for _ in range(int(mark_count)):
        start = float(next(tokens))
        end = float(next(tokens)) if tier_class == "IntervalTier" else start
        if not -LARGEST < start <= end + _SLACK_SECONDS < LARGEST:
            raise ValueError(start, end)
        label = unicodedata.normalize("NFC", next(tokens).strip())
        marks.append(Mark(start, end, label))
    return _Tier(name, marks)


def _read_lab(path: Path) -> list[Mark]:
    rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
    marks = []
    try:
        for start, end, label, *_ in rows:
            marks.append(Mark(int(start) * _HTK_SECONDS, int(end) * _HTK_SECONDS, label))
    except (ValueError, OverflowError):
        raise InputError(
            f"{path} is not an HTK label file. Write lines of 'start end label', in 100 ns."
        ) from None
    return marks


def write_textgrid(
    path: Path, intervals: Mapping[str, Sequence[Mark]], points: Mapping[str, Sequence[Mark]], end: float
) -> None:
    """Writes a TextGrid in Praat's long text form.

    Args:
        path: The file to write.
        intervals: The marks of each interval tier, by its name. Gaps get empty intervals.
        points: The marks of each point tier, by its name. A point is at its mark's `start`.
        end: The TextGrid runs from 0 to so many seconds.
    """
    grid = textgrid.Textgrid(0, end)
    for name, marks in intervals.items():
        grid.addTier(textgrid.IntervalTier(name, list(marks), 0, end))
    for name, marks in points.items():
        grid.addTier(textgrid.PointTier(name, [(mark.start, mark.label) for mark in marks], 0, end))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
