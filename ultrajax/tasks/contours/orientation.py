"""Where the fan is, and on which side the tongue's tip is."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ultrajax.configs import TracerConfig
from ultrajax.io.fan import Fan, View
from ultrajax.io.recording import Recording, Side
from ultrajax.tasks.contours.locate import locator
from ultrajax.training.stored import Model, load_model

_DECISIVE = 20.0  # Evidence that no pool outvotes.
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
    """Recordings of one folder and frame size come from one set-up as a rule, so they pool their evidence."""
    pools = collections.defaultdict(list)
    for recording, survey in zip(recordings, surveys, strict=True):
        if not recording.tip:
            pools[_set_up(recording)].append(np.clip(survey.evidence, -_DECISIVE, _DECISIVE))
    return [_decide(r, survey, pools[_set_up(r)]) for r, survey in zip(recordings, surveys, strict=True)]


def _set_up(recording: Recording) -> tuple[Path, tuple[int, int]]:
    return recording.path.resolve().parent, recording.shape


def _decide(recording: Recording, survey: Survey, pool: Sequence[float]) -> Orientation:
    own, pooled = _side(survey.evidence), _side(sum(pool))
    is_sure = abs(survey.evidence) > _DOUBTFUL
    if recording.tip:
        source = "format" if recording.kind == "ult" and recording.tip == "right" else "given"
        doubt = f"the tip was taken as {recording.tip} ({source}), but looks {own}; check, and set --tip"
        return Orientation(survey.fan, recording.tip, source, (doubt,) * (is_sure and own != recording.tip))
    if own != pooled and is_sure:
        tip, source = (own, "model") if abs(survey.evidence) > _DECISIVE else (pooled, "pooled")
        doubt = f"the tip looks {own}, and its folder disagrees; {tip} was chosen, so check its overlay"
        return Orientation(survey.fan, tip, source, (doubt,))
    source = "pooled" if len(pool) > 1 else "model"
    if survey.fan and not is_sure and abs(sum(pool)) <= _DOUBTFUL:
        return Orientation(survey.fan, pooled, source, ("the tip's side is unclear; check, and set --tip",))
    return Orientation(survey.fan, pooled, source)


def _side(evidence: float) -> Side:
    return "right" if evidence >= 0 else "left"
