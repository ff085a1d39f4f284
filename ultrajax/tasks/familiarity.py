"""How like its training data a model's input is, so that it can refuse what it never learned.

A frame's pattern is its local contrast, as a unit vector. Its likeness is the cosine between that and the
nearest of a sample of training frames: 1 for one of them, and about 0.2 for noise.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypedDict

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt8
from scipy import ndimage

from ultrajax.io.recording import spread
from ultrajax.scan.verdict import Verdict
from ultrajax.tasks import pixels
from ultrajax.tasks.corpus import Corpus
from ultrajax.training.saved_model import Model

ARRAYS = "familiarity"  # The name under which a model stores its `Familiarity`.
STATUS = "unfamiliar"

_SAMPLE_SIZE = 12  # Frames that stand for a recording.
_SHAPE = 18, 30
_CONTRAST_WINDOW = 5
_EXEMPLARS = 256
_MOST_RECORDINGS = 24  # That set the limit.
# Input is refused below this share of the likeness that three in four training recordings have to others.
_TOLERANCE = 0.8
_STRETCH = 61  # Frames whose median likeness judges the one at their middle.

Patterns = Float[np.ndarray | Array, "exemplar pixel"]
Frames = Float[np.ndarray | Array, "frame height width"]  # In [0, 1].


class Familiarity(TypedDict):
    """What a model remembers of the look of its training data."""

    exemplars: Patterns
    limit: Float[np.ndarray, "1"]  # The least likeness that it accepts.


class Status(NamedTuple):
    """A recording's status, with the causes and remedies to tell."""

    name: str
    notes: tuple[str, ...]


class Judgement(NamedTuple):
    """Whether a recording is like a model's training data. A model without exemplars accepts anything."""

    likeness: float  # The median over its frames.
    limit: float
    is_unlike: Bool[np.ndarray, " frame"]  # All frames if it is refused, or else those of unlike stretches.

    @property
    def is_refused(self) -> bool:
        """Whether the whole recording is unlike it."""
        return self.likeness < self.limit

    def status(self, verdict: Verdict, force: bool) -> Status:
        """Joins it with the verdict on the recording's scan. With `force`, nothing is refused."""
        if not self.is_unlike.any():
            return Status(verdict.status, verdict.notes)
        if self.is_refused:
            cause = f"it is unlike the training data (likeness {self.likeness:.2f}, under {self.limit:.2f})"
        else:
            cause = f"{self.is_unlike.sum()} of its frames are unlike the training data"
        if force:
            return Status("check", (*verdict.notes, f"{cause}, so its results may mean nothing"))
        remedy = "train with recordings of this speaker and scanner, or give --force"
        return Status(STATUS if self.is_refused else "check", (*verdict.notes, f"{cause}; {remedy}"))


def judge(model: Model, likeness: Float[np.ndarray, " frame"]) -> Judgement:
    """Judges a recording by the likeness of its frames, which is NaN for any that shows no scan."""
    is_shown = np.isfinite(likeness)
    is_unlike = np.zeros(len(likeness), bool)
    if not is_shown.any():
        return Judgement(np.nan, np.nan, is_unlike)
    limit = float(model.arrays[ARRAYS]["limit"][0])
    usual = float(np.median(likeness[is_shown]))
    is_unlike[is_shown] = ndimage.median_filter(likeness[is_shown], min(_STRETCH, is_shown.sum())) < limit
    return Judgement(usual, limit, is_unlike | (usual < limit))


@jax.jit
def likeness(exemplars: Patterns, frames: Frames) -> Float[Array, " frame"]:
    """Returns each frame's likeness to the nearest exemplar."""
    return (patterns(frames) @ exemplars.T).max(1)


def likeness_in(arrays: dict[str, Any], frames: Frames) -> Float[Array, " frame"]:
    """Returns the likeness to the exemplars among a model's arrays, or NaN if it has none."""
    return (
        likeness(arrays[ARRAYS]["exemplars"], frames) if ARRAYS in arrays else jnp.full(len(frames), jnp.nan)
    )


def fit(
    canvases: UInt8[np.ndarray, "example height width"],
    corpus: Corpus,
    rows: Int[np.ndarray, " row"],
    measure: Callable[[Patterns, Frames], Float[Array, " frame"]] = likeness,
) -> Familiarity:
    """Takes exemplars from these rows, and sets the limit by how like other speakers' each recording is.

    With one speaker it goes by their other recordings. So a model of one speaker expects that speaker, and a
    model of many expects as wide a range as theirs.

    Args:
        canvases: One for each of the corpus's examples.
        corpus: Says whose they are.
        rows: Those that were trained on.
        measure: The likeness as prediction will take it.
    """
    recordings = corpus.recordings[rows]
    if len(set(recordings)) < 2:  # The two halves of a lone recording must do.
        recordings = np.arange(len(rows)) < len(rows) / 2
    groups = corpus.speakers[rows] if len(set(corpus.speakers[rows])) > 1 else recordings
    chosen = sample_of(np.arange(len(rows)), _EXEMPLARS)
    exemplars = np.asarray(patterns(canvases[rows[chosen]] / np.float32(255)))
    names = np.unique(recordings)
    usual = []
    for name in names[spread(len(names), _MOST_RECORDINGS)]:
        own = np.flatnonzero(recordings == name)
        others = np.where((groups[chosen] == groups[own[0]])[:, None], 0, exemplars)
        usual.append(np.median(measure(others, canvases[sample_of(rows[own])] / np.float32(255))))
    return Familiarity(exemplars=exemplars, limit=_TOLERANCE * np.quantile(usual, [0.25]))


def sample_of(numbers: Int[np.ndarray, " all"], size: int = _SAMPLE_SIZE) -> Int[np.ndarray, " size"]:
    """Returns so many evenly spread, with repeats if there are fewer, since one size is compiled once."""
    return numbers[np.linspace(0, len(numbers) - 1, size).round().astype(int)]


@jax.jit
def patterns(frames: Frames) -> Float[Array, "frame pixel"]:
    """Returns each frame's local contrast, at a coarse scale, as a unit vector.

    The fan's outline is left out, or any noise on the same scanner would look familiar.
    """
    is_inside = pixels.local_mean(jnp.float32(frames > 0), 3) > 0.99
    image, inside = (
        jax.image.resize(jnp.float32(each), (len(frames), *_SHAPE), "linear")
        for each in (frames * is_inside, is_inside)
    )
    surround = pixels.local_mean(image, _CONTRAST_WINDOW) / (
        pixels.local_mean(inside, _CONTRAST_WINDOW) + 1e-3
    )
    contrast = pixels.outshining(image - inside * surround, _CONTRAST_WINDOW)
    mean = contrast.sum((1, 2), keepdims=True) / (inside.sum((1, 2), keepdims=True) + 1e-3)
    centred = (contrast - inside * mean).reshape(len(frames), -1)
    return centred / jnp.sqrt(jnp.square(centred).sum(1, keepdims=True) + 1e-6)
