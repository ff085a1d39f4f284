"""Labels frames by a teacher: its mean over several warps of each, tracked through time."""

import itertools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import tqdm
from jaxtyping import Array, Float, UInt8

from ultrajax.analysis.tracking import track
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.rbm import fast_key
from ultrajax.tasks.corpus import Corpus
from ultrajax.training import augment
from ultrajax.training.predict import Predictor

_WARP = 0.5  # The strength of the warps that the teacher is shown.


class _Opinion(NamedTuple):
    points: Float[Array, "frame landmark 2"]
    tongue_logit: Float[Array, " frame"]


def label(
    teacher: nn.Module, params: dict[str, Any], unlabelled: Corpus, views: int
) -> Float[np.ndarray, "frame landmark 2"]:
    """Returns the teacher's landmarks in each canvas. They are NaN where it sees no tongue.

    Args:
        teacher: A network that gives `Landmarks`.
        params: Its weights.
        unlabelled: Each recording's frames, together and in their order.
        views: How many warps of each frame the teacher is shown. The first changes nothing.
    """
    canvases = unlabelled.arrays["canvas"]
    times = unlabelled.arrays["time"]
    opinions = [
        Predictor(_opinion, teacher, {"params": params, "view": np.int32(view)})(canvases)
        for view in tqdm.trange(views, desc="labelling", unit="view", disable=None, leave=False)
    ]
    points = np.mean([opinion.points for opinion in opinions], axis=0)
    has_tongue = np.mean([opinion.tongue_logit for opinion in opinions], axis=0) > 0
    points[~has_tongue] = np.nan
    starts = np.flatnonzero(unlabelled.recordings[1:] != unlabelled.recordings[:-1]) + 1
    for start, stop in itertools.pairwise([0, *starts, len(points)]):
        if np.isfinite(times[start:stop]).all():
            points[start:stop] = _tracked(points[start:stop], times[start:stop])
    return points


def _opinion(
    teacher: nn.Module, arrays: dict[str, Any], canvases: UInt8[Array, "frame height width"]
) -> _Opinion:
    """Returns what the teacher finds in one warp of the canvases, in the canvases' own pixels."""
    key = fast_key(arrays["view"])
    strength = _WARP * (arrays["view"] > 0)
    no_points = jnp.zeros((0, 2))
    frames, _ = jax.vmap(lambda frame: augment.warp(key, frame, no_points, strength))(canvases / 255)
    out: Any = teacher.apply({"params": arrays["params"]}, frames)
    points = jax.vmap(lambda points: augment.unwarp(key, canvases.shape[1:], points, strength))(out.points)
    return _Opinion(points, out.tongue_logit)


def _tracked(
    points: Float[np.ndarray, "frame landmark 2"], times: Float[np.ndarray, " frame"]
) -> Float[np.ndarray, "frame landmark 2"]:
    tongue, others = np.split(points, [len(TONGUE_PARTS)], axis=1)
    tracked = track(tongue, times, landmarks=others)
    return np.concatenate([tracked.points, tracked.landmarks], axis=1)
