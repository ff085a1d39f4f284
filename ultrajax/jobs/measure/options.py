"""The choices that a user of `measure` makes."""

import dataclasses
import numbers
import re
from collections.abc import Sequence
from typing import cast

from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.uncertainty import Limit, Unit

_MOST_TIMES = 1000
_LONGEST_SMOOTHING_MS = 1000
_LIMIT = re.compile(r"(\d*[.,]?\d+)\s*(mm|px|%)")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `measure_files`, which tells their meanings. A value out of range raises `InputError`."""

    tier: str
    landmarks: tuple[str, ...]  # As `TONGUE_PARTS` spells them.
    times: int
    max_uncertainty: Limit | None = None
    min_confidence: float | None = None
    partial: bool
    smooth_ms: float

    def __post_init__(self) -> None:
        if not (isinstance(self.times, numbers.Integral) and 1 <= self.times <= _MOST_TIMES):
            raise InputError(f"times is {self.times!r}. Give a whole number from 1 to {_MOST_TIMES}.")
        if self.min_confidence is not None:
            _check_number("min_confidence", self.min_confidence, most=1)
        _check_number("smooth_ms", self.smooth_ms, most=_LONGEST_SMOOTHING_MS)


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


def parse_limit(text: str) -> Limit:
    """Returns the limit that a number and its unit state, such as "3mm".

    Raises:
        InputError: If either is missing.
    """
    match = _LIMIT.fullmatch(str(text).strip().lower())
    if not match:
        raise InputError(f"max_uncertainty is {text!r}. Give a number and its unit: 3mm, 8px or 4%.")
    return Limit(float(match[1].replace(",", ".")), cast(Unit, match[2]))


def _check_number(name: str, value: float, most: float) -> None:
    if not (isinstance(value, numbers.Real) and 0 <= value <= most):
        raise InputError(f"{name} is {value!r}. Give a number from 0 to {most}.")
