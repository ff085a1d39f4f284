"""What a tracer is shown in training, and what it is judged by."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.models.tracer import Landmarks, Tracer
from ultrajax.training import augment, degrade
from ultrajax.training.steps import Batch

Points = Float[Array, "example landmark 2"]

COVERAGE = 0.9  # The share of a person's traces that pass within a point's uncertainty.

# A contour's ends decide its length, and the three landmarks off the tongue matter least.
_LANDMARK_WEIGHTS = np.float32([1.5, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1.5, 0.3, 0.3, 0.3])
_HEAT_WIDTH = 2.5  # Canvas pixels.
# These shares of the examples teach the two flags, and no landmark.
_EMPTY_SHARE = 0.03
_MIRRORED_SHARE = 0.06
_TONGUE = slice(len(TONGUE_PARTS))


class Shown(NamedTuple):
    """An example as the network is shown it."""

    frame: Float[Array, "... height width"]
    points: Float[Array, "... landmark 2"]
    is_empty: Bool[Array, "..."]
    is_mirrored: Bool[Array, "..."]


@dataclasses.dataclass(frozen=True)
class TracerLoss:
    """The tracer's loss on examples with a "canvas" and its "points".

    Attributes:
        network: The tracer.
        strength: That of the warps and the changes of light.
        faults: Scales how often each of the faults of `degrade` is added.
    """

    network: Tracer
    strength: float
    faults: float

    def __call__(self, params: dict[str, Any], batch: Batch, frozen: None) -> Float[Array, " example"]:
        """Returns each example's loss."""
        shown = jax.vmap(self.show)(batch.keys, batch.examples["canvas"] / 255, batch.examples["points"])
        out: Any = self.network.apply({"params": params}, shown.frame)
        tongue_loss = optax.sigmoid_binary_cross_entropy(out.tongue_logit, ~shown.is_empty)
        mirror_loss = optax.sigmoid_binary_cross_entropy(out.mirror_logit, shown.is_mirrored)
        flag_loss = tongue_loss + jnp.where(shown.is_empty, 0, mirror_loss)
        teaches_flags_alone = shown.is_empty | shown.is_mirrored
        return jnp.where(teaches_flags_alone, 0, _landmark_loss(out, shown.points)) + flag_loss

    def show(self, key: PRNGKeyArray, frame: Array, points: Array) -> Shown:
        """Returns one example as another probe and scanner might have given it."""
        kind_key, empty_key, warp_key, fault_key = jax.random.split(key, 4)
        kind = jax.random.uniform(kind_key)
        is_empty = kind < _EMPTY_SHARE
        is_mirrored = kind > 1 - _MIRRORED_SHARE
        frame = jnp.where(is_empty, augment.remove_tongue(empty_key, frame), frame)
        frame, points = augment.warp(warp_key, frame, points, self.strength * jnp.where(is_empty, 0.3, 1.0))
        frame = self._degraded(fault_key, frame, points)
        return Shown(jnp.where(is_mirrored, frame[:, ::-1], frame), points, is_empty, is_mirrored)

    def _degraded(self, key: PRNGKeyArray, frame: Array, points: Array) -> Array:
        keys = iter(jax.random.split(key, 13))

        def sometimes(share: float, fault: Callable, frame: Array, *more: Array) -> Array:
            if not self.faults:
                return frame
            is_chosen = jax.random.bernoulli(next(keys), self.faults * share)
            return jnp.where(is_chosen, fault(next(keys), frame, *more), frame)

        frame = sometimes(0.3, degrade.widen, frame)
        frame = sometimes(0.3, degrade.hide_surface, frame, points[_TONGUE])
        frame = sometimes(0.2, degrade.smear, frame)
        frame = sometimes(0.15, degrade.darken, frame)
        frame = augment.relight(next(keys), frame, self.strength)
        frame = sometimes(0.2, degrade.compress, frame)
        return sometimes(0.2, degrade.add_rim, frame)


def misses(points: Points, labels: Points) -> Float[Array, "example landmark"]:
    """Returns how far each point of the tongue is from the labelled trace, and each other from its label.

    It is NaN where the label is missing.
    """
    is_labelled = jnp.isfinite(labels[..., 0])
    labels = jnp.nan_to_num(labels)
    to_trace = _to_polyline(points[:, _TONGUE], labels[:, _TONGUE], is_labelled[:, _TONGUE])
    to_label = _length(points - labels)
    distances = to_label.at[:, _TONGUE].min(to_trace)
    return jnp.where(is_labelled, distances, jnp.nan)


def _landmark_loss(out: Landmarks, labels: Points) -> Float[Array, " example"]:
    is_labelled = jnp.isfinite(labels[..., 0])
    # People agree on where the surface is far better than on where along it a landmark is.
    missed_by = jnp.nan_to_num(misses(out.points, labels))
    labels = jnp.nan_to_num(labels)
    to_contour = _to_polyline(
        labels[:, _TONGUE], out.points[:, _TONGUE], jnp.ones_like(is_labelled[:, _TONGUE])
    )
    curve_loss = jnp.where(is_labelled[:, _TONGUE], missed_by[:, _TONGUE] + to_contour, 0).mean(1)

    heat = jax.nn.softmax(-jnp.square(labels[..., None] - out.cells.T).sum(2) / (2 * _HEAT_WIDTH**2))
    by_landmark = -(heat * out.log_heat).sum(-1) + 0.25 * _length(out.points - labels)
    if out.log_spread is not None:
        by_landmark += _quantile_loss(jnp.log(jax.lax.stop_gradient(missed_by) + 0.1) - out.log_spread)
    return jnp.where(is_labelled, _LANDMARK_WEIGHTS * by_landmark, 0).mean(1) + 0.4 * curve_loss


def _quantile_loss(excess: Array) -> Array:
    """Returns the pinball loss, which is least where the excess is negative for `COVERAGE` of examples."""
    return jnp.maximum(COVERAGE * excess, (COVERAGE - 1) * excess)


def _to_polyline(
    points: Points, corners: Points, is_present: Bool[Array, "example landmark"]
) -> Float[Array, "example landmark"]:
    """Returns each point's distance from the nearest segment between two corners that are present."""
    starts = corners[:, None, :-1]
    segments = jnp.diff(corners, axis=1)[:, None]
    offsets = points[:, :, None] - starts
    along = (offsets * segments).sum(-1) / (jnp.square(segments).sum(-1) + 1e-3)
    distances = _length(offsets - along.clip(0, 1)[..., None] * segments)
    is_whole = is_present[:, None, :-1] & is_present[:, None, 1:]
    return jnp.where(is_whole, distances, 1e6).min(-1)


def _length(vectors: Float[Array, "... 2"]) -> Float[Array, "..."]:
    """Returns lengths whose gradient is finite at zero."""
    return jnp.sqrt(jnp.square(vectors).sum(-1) + 0.01)
