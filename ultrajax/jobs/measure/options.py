"""The choices that a user of `measure` makes."""

import dataclasses
import numbers
import re
import unicodedata
from collections.abc import Sequence
from typing import cast

from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.uncertainty import Limit, Unit

_MOST_TIMES = 1000
_LONGEST_SMOOTHING_MS = 1000
_VELOCITIES = ("vertical", "tangential")
_FORMATS = ("png", "pdf", "svg")
_SHORTEST_STRETCH = 4  # Points.
_LIMIT = re.compile(r"(\d*[.,]?\d+)\s*(mm|px|%)")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `measure_files`, which tells their meanings. A value out of range raises `InputError`."""

    tier: str = ""
    landmarks: tuple[str, ...]  # As `TONGUE_PARTS` spells them.
    times: int = 1
    max_uncertainty: Limit | None = None
    min_confidence: float | None = None
    partial: bool = False
    stretch: tuple[int, int] | None = None
    smooth_ms: float
    velocity: str = "vertical"
    fan_lines: bool = False
    min_amplitude: Limit | None = None
    labels: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    palate: str | None = None
    bite_plane: str | None = None
    align: bool = True
    by: str | None = None
    figures: tuple[str, ...] = ()
    plots: int = 0

    def __post_init__(self) -> None:
        if not (isinstance(self.times, numbers.Integral) and 1 <= self.times <= _MOST_TIMES):
            raise InputError(f"times is {self.times!r}. Give a whole number from 1 to {_MOST_TIMES}.")
        if self.min_confidence is not None:
            _check_number("min_confidence", self.min_confidence, most=1)
        _check_number("smooth_ms", self.smooth_ms, most=_LONGEST_SMOOTHING_MS)
        if self.velocity not in _VELOCITIES:
            raise InputError(f"velocity is {self.velocity!r}. Give {' or '.join(_VELOCITIES)}.")
        if not (isinstance(self.plots, numbers.Integral) and self.plots >= 0):
            raise InputError(f"plots is {self.plots!r}. Give a whole number, 0 or more.")

    def chooses(self, label: str) -> bool:
        """Returns whether intervals with this label are tokens."""
        return (not self.labels or label in self.labels) and label not in self.exclude


def parse_landmarks(names: str | Sequence[str]) -> tuple[str, ...]:
    """Returns the parts of the tongue that these name, each once.

    Args:
        names: In any letter case. A string may hold several, with commas or spaces between them.

    Raises:
        InputError: If a name is none of `TONGUE_PARTS`.
    """
    text = names if isinstance(names, str) else " ".join(map(str, names))
    parts_by_key = {part.lower(): part for part in TONGUE_PARTS}
    landmarks = []
    for key in text.lower().replace(",", " ").split():
        if key not in parts_by_key:
            raise InputError(f"There is no landmark '{key}'. Choose from: {', '.join(TONGUE_PARTS)}.")
        if parts_by_key[key] not in landmarks:
            landmarks.append(parts_by_key[key])
    return tuple(landmarks)


def parse_labels(labels: str | Sequence[str]) -> tuple[str, ...]:
    """Returns labels as TextGrids are read. A string may hold several, with commas between them."""
    texts = labels.split(",") if isinstance(labels, str) else map(str, labels)
    return tuple(unicodedata.normalize("NFC", text.strip()) for text in texts if text.strip())


def parse_formats(formats: str | Sequence[str]) -> tuple[str, ...]:
    """Returns the suffixes of figures' files, each once.

    Raises:
        InputError: If there is none, or one is not known.
    """
    suffixes = tuple(dict.fromkeys(name.lower().lstrip(".") for name in parse_labels(formats)))
    if not suffixes or not set(suffixes) <= set(_FORMATS):
        raise InputError(f"figures is {formats!r}. Give any of {','.join(_FORMATS)}.")
    return suffixes


def parse_stretch(stretch: str | Sequence[int]) -> tuple[int, int]:
    """Returns the first and the last point that "1,9" or a pair of numbers states.

    Raises:
        InputError: If it states no such pair, or one with too few points between.
    """
    match = re.fullmatch(r"[(\[]?(\d{1,4})\s*[,\s-]\s*(\d{1,4})[)\]]?", str(stretch).strip())
    if not match or int(match[2]) - int(match[1]) + 1 < _SHORTEST_STRETCH:
        raise InputError(
            f"stretch is {stretch!r}. Give the ends of {_SHORTEST_STRETCH} or more points, as in 1,9."
        )
    return int(match[1]), int(match[2])


def parse_limit(name: str, text: str | None) -> Limit | None:
    """Returns the limit that a number and its unit state, such as "3mm", for the option of this name.

    Raises:
        InputError: If either is missing.
    """
    if text is None:
        return None
    match = _LIMIT.fullmatch(str(text).strip().lower())
    if not match:
        raise InputError(f"{name} is {text!r}. Give a number and its unit: 3mm, 8px or 4%.")
    return Limit(float(match[1].replace(",", ".")), cast(Unit, match[2]))


def _check_number(name: str, value: float, most: float) -> None:
    if not (isinstance(value, numbers.Real) and 0 <= value <= most):
        raise InputError(f"{name} is {value!r}. Give a number from 0 to {most}.")
