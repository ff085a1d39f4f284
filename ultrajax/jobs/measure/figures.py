"""The figures in `shapes/`: the mean shape of each label, for each speaker and session."""

import collections
import re
from typing import NamedTuple

import numpy as np

from ultrajax.io.output.folder import OutputFolder
from ultrajax.jobs.measure.tokens import Tokens
from ultrajax.jobs.outcome import Outcome
from ultrajax.plots.common import save_figure
from ultrajax.plots.shapes import MeanShape, mean_shapes

FOLDER = "shapes"

# What some system refuses in a file's name or hides a file for, and what we part and escape words with.
_UNSAFE = re.compile(r'^\.|[\\/:*?"<>|%,\x00-\x1f]')


class _Group(NamedTuple):
    """The tokens that share a figure."""

    speaker: str
    session: str
    unit: str

    def title_words(self) -> list[str]:
        words = [self.speaker or "unnamed speaker"]
        if self.session:
            words.append(self.session)
        if self.unit == "px":
            words.append("in pixels")
        return words


class ShapeFigures:
    """Keeps running sums of the tokens' shapes, so it needs no more room for more of them."""

    def __init__(self) -> None:
        self._shapes: dict[_Group, dict[str, MeanShape]] = collections.defaultdict(
            lambda: collections.defaultdict(MeanShape)
        )

    def add(self, tokens: Tokens) -> None:
        """Gives a vote to each token that has a shape."""
        contours = tokens.contours
        group = _Group(contours.speaker, contours.session, contours.unit)
        for mark, curve in zip(tokens.marks, tokens.shapes(), strict=True):
            if np.isfinite(curve).all():
                self._shapes[group][mark.label].add(curve)

    def write(self, out: OutputFolder, outcome: Outcome) -> int:
        """Draws the figures, and returns how many were written. One that fails does not stop the others."""
        written = 0
        for group, shapes in self._shapes.items():
            words = group.title_words()
            stem = ", ".join(map(_escaped, words))
            with outcome.surviving():
                save_figure(out, f"{FOLDER}/{stem}.png", mean_shapes(shapes, ", ".join(words), group.unit))
                written += 1
        return written


def _escaped(word: str) -> str:
    return _UNSAFE.sub(lambda match: f"%{ord(match[0]):02X}", word)
