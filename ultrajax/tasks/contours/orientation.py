"""Where the fan is, and on which side the tongue's tip is."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ultrajax.configs import TracerConfig
from ultrajax.io.fan import Fan, View
from ultrajax.io.recording import Recording
from ultrajax.io.settings import Side
from ultrajax.tasks.contours.locate import locator
from ultrajax.training.stored import Model, load_model

_DECISIVE = 20.0  # Evidence that overrules a format.
_DOUBTFUL = 4.0


@dataclasses.dataclass(frozen=True)
class Survey:
    """What a few frames of a recording show."""

    fan: Fan | None
    evidence: float  # Positive for a tip on the right. A clear scan gives 40 or more.


@dataclasses.dataclass(frozen=True)
class Orientation:
    fan: Fan | None
    tip: Side
    tip_from: str
    notes: tuple[str, ...] = ()

    def view(self, shape: tuple[int, int]) -> View | None:
        return View(self.fan, shape, mirrored=self.tip == "left") if self.fan else None


class Surveyor:
    def __init__(self, model: Model) -> None:
        """Only a tracer can tell the sides apart, so the shipped one does it for other models."""
        model = model if isinstance(model.config, TracerConfig) else load_model()
        self._locate, self._canvas = locator(model), model.config.canvas

    def __call__(self, recording: Recording) -> Survey:
        sample = recording.sample()
        fan = recording.find_fan(sample)
        if fan is None:
            return Survey(None, 0.0)
        canvases = list(map(View(fan, self._canvas).draw, sample[::2]))
        located = self._locate([*canvases, *map(np.fliplr, canvases)])
        as_given, flipped = located.mirror_logit.reshape(2, -1)
        shows_tongue = located.found.reshape(2, -1).any(0)
        return Survey(fan, float(np.mean((flipped - as_given)[shows_tongue])) if shows_tongue.any() else 0.0)


def orient(recordings: Sequence[Recording], surveys: Sequence[Survey]) -> list[Orientation]:
    """Each recording's own evidence decides, so that its company cannot change its contours.

    Recordings of one folder and frame size come from one set-up as a rule, so one that differs is noted.
    """
    pools: dict[tuple, float] = collections.defaultdict(float)
    for recording, survey in zip(recordings, surveys, strict=True):
        pools[_set_up(recording)] += np.clip(survey.evidence, -_DECISIVE, _DECISIVE)
    return [_decide(r, survey, pools[_set_up(r)]) for r, survey in zip(recordings, surveys, strict=True)]


def _set_up(recording: Recording) -> tuple[Path, tuple[int, int]]:
    return recording.path.resolve().parent, recording.shape


def _decide(recording: Recording, survey: Survey, pool: float) -> Orientation:
    own = _side(survey.evidence)
    is_sure = abs(survey.evidence) > _DOUBTFUL
    if recording.given.tip or (recording.tip and abs(survey.evidence) <= _DECISIVE) or recording.tip == own:
        tip, source = recording.tip or own, "given" if recording.given.tip else "format"
        doubt = f"the tip was taken as {tip} ({source}), but looks {own}; check, and set --tip"
        return Orientation(survey.fan, tip, source, (doubt,) if is_sure and own != tip else ())
    doubts = []
    if survey.fan and not is_sure:
        doubts.append("the tip's side is unclear; check, and set --tip")
    elif survey.fan and own != _side(pool) and abs(pool) > _DOUBTFUL:
        doubts.append(f"the tip looks {own}, unlike in the rest of its folder; check its overlay")
    return Orientation(survey.fan, own, "model", tuple(doubts))


def _side(evidence: float) -> Side:
    return "right" if evidence >= 0 else "left"
