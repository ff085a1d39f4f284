"""The choices that a user of `measure` makes."""

import dataclasses
import numbers
from collections.abc import Sequence

from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS

_MOST_TIMES = 1000
_LONGEST_SMOOTHING_MS = 1000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Those of `measure_files`, which tells their meanings. A value out of range raises `InputError`."""

    tier: str
    landmarks: tuple[str, ...]  # As `TONGUE_PARTS` spells them.
    times: int
    min_confidence: float
    partial: bool
    smooth_ms: float

    def __post_init__(self) -> None:
        if not (isinstance(self.times, numbers.Integral) and 1 <= self.times <= _MOST_TIMES):
            raise InputError(f"times is {self.times!r}. Give a whole number from 1 to {_MOST_TIMES}.")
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


def _check_number(name: str, value: float, most: float) -> None:
    if not (isinstance(value, numbers.Real) and 0 <= value <= most):
        raise InputError(f"{name} is {value!r}. Give a number from 0 to {most}.")
