"""Labels in time: Praat's TextGrids and HTK's .lab files."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from praatio import textgrid

from ultrajax.errors import InputError
from ultrajax.io.labels.tiers import choose_tier
from ultrajax.io.tables.reading import LARGEST
from ultrajax.io.text import read_text

# A quoted string, or a number that stands alone: Praat ignores all else, in both its text forms.
_TOKEN = re.compile(r'"((?:[^"]|"")*)"|(?<!\S)([-+]?\d[\d.]*(?:[eE][-+]?\d+)?)(?!\S)|![^\n]*')
_HTK_SECONDS = 1e-7
_SLACK_SECONDS = 1e-3  # Aligners leave slivers that end before they start.


class Mark(NamedTuple):
    """A labelled interval, or a point if `start` equals `end`."""

    start: float
    end: float
    label: str


def read_marks(path: Path, tier: str = "", tell: Callable[[str], None] | None = None) -> list[Mark]:
    """The labels of one tier, without the empty ones.

    Args:
        path: A TextGrid or a `.lab` file.
        tier: As `choose_tier` takes it.
        tell: Is told if one of several tiers was taken unasked.
    """
    if path.suffix.lower() == ".lab":
        return _read_lab(path)
    tiers = _read_tiers(path)
    name, marks = tiers[choose_tier(path, [name for name, _ in tiers], tier)]
    if tell and len(tiers) > 1 and not tier:
        tell(f"of the TextGrid's tiers, '{name}' was taken; --tier picks another")
    return [mark for mark in marks if mark.label]


def _read_tiers(path: Path) -> list[tuple[str, list[Mark]]]:
    """praatio's reader refuses overlaps and times such as 1e-07, and drops a last line with no line end."""
    tokens = _tokens(read_text(path))
    try:
        _, kind, _, _, count = (next(tokens) for _ in range(5))
        if kind != "TextGrid":
            raise ValueError(kind)
        tiers = []
        for _ in range(int(count)):
            kind, name, _, _, size = (next(tokens) for _ in range(5))
            marks = []
            for _ in range(int(size)):
                start = float(next(tokens))
                end = float(next(tokens)) if kind == "IntervalTier" else start
                if not -LARGEST < start <= end + _SLACK_SECONDS < LARGEST:
                    raise ValueError(start, end)
                marks.append(Mark(start, end, unicodedata.normalize("NFC", next(tokens).strip())))
            tiers.append((name, marks))
    except (ValueError, RuntimeError, StopIteration):
        raise InputError(
            f"{path} is not a whole TextGrid. In Praat, save it again as a UTF-8 text file."
        ) from None
    return tiers


def _tokens(text: str) -> Iterator[str]:
    for match in _TOKEN.finditer(text):
        if match.lastindex:
            yield match[match.lastindex].replace('""', '"')


def _read_lab(path: Path) -> list[Mark]:
    rows = [line.split() for line in read_text(path).splitlines() if line.strip()]
    try:
        return [
            Mark(int(start) * _HTK_SECONDS, int(end) * _HTK_SECONDS, label) for start, end, label, *_ in rows
        ]
    except (ValueError, OverflowError):
        raise InputError(
            f"{path} is not an HTK label file. Write lines of 'start end label', in 100 ns."
        ) from None


def write_textgrid(
    path: Path, intervals: Mapping[str, Sequence[Mark]], points: Mapping[str, Sequence[Mark]], end: float
) -> None:
    """Tiers by name, from 0 to `end` seconds."""
    grid = textgrid.Textgrid(0, end)
    for name, marks in intervals.items():
        grid.addTier(textgrid.IntervalTier(name, list(marks), 0, end))
    for name, marks in points.items():
        grid.addTier(textgrid.PointTier(name, [(mark.start, mark.label) for mark in marks], 0, end))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
