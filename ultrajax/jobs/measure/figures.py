"""The figures in `shapes/`: the mean shape of each label, for each speaker and session."""

import collections
import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from ultrajax.analysis.curves import Curve
from ultrajax.jobs.measure.scope import Scope
from ultrajax.plots.shapes import MeanShape, mean_shapes

FOLDER = "shapes"

# What some system refuses in a file's name or hides a file for, and what we part and escape words with.
_UNSAFE = re.compile(r'^\.|[\\/:*?"<>|%,\x00-\x1f]')


class Group(NamedTuple):
    """The tokens that share a figure."""

    speaker: str
    session: str
    unit: str

    def title(self) -> str:
        """Returns what the figure is of."""
        return ", ".join(self._words())

    def stem(self) -> str:
        """Returns its file's name, with no suffix."""
        return ", ".join(map(file_name, self._words()))

    def _words(self) -> list[str]:
        words = [self.speaker or "unnamed speaker"]
        if self.session:
            words.append(self.session)
        if self.unit == "px":
            words.append("in pixels")
        return words


@dataclasses.dataclass
class Palates:
    """The distinct palates of a figure."""

    _by_bytes: dict[bytes, Curve] = dataclasses.field(default_factory=dict)

    def add(self, palate: Curve | None) -> None:
        """Adds a recording's, if it has one."""
        if palate is not None:
            self._by_bytes[palate.tobytes()] = palate

    def curves(self) -> list[Curve]:
        """Returns each once."""
        return list(self._by_bytes.values())


class ShapeFigures:
    """Keeps running sums of the tokens' shapes, so it needs no more room for more of them."""

    def __init__(self) -> None:
        self._shapes: dict[Group, dict[str, MeanShape]] = collections.defaultdict(
            lambda: collections.defaultdict(MeanShape)
        )
        self._palates: dict[Group, Palates] = collections.defaultdict(Palates)

    def add(self, scope: Scope, labels: Sequence[str], curves: Float[np.ndarray, "token point 2"]) -> None:
        """Gives a vote to each curve. One that is NaN is counted as left out."""
        contours = scope.contours
        group = Group(contours.speaker, contours.session, contours.unit)
        self._palates[group].add(scope.placing.palate)
        for label, curve in zip(labels, curves, strict=True):
            self._shapes[group][label].add(curve)

    def figures(self) -> Iterator[tuple[str, Figure]]:
        """Yields each figure after its path, with no suffix."""
        for group, shapes in self._shapes.items():
            figure = mean_shapes(shapes, group.title(), group.unit, palates=self._palates[group].curves())
            yield f"{FOLDER}/{group.stem()}", figure


def file_name(word: str) -> str:
    """Returns a word as part of a file's name that any system takes."""
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", word)
