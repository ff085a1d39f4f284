"""Which points and frames are in doubt: by their uncertainty where there is one, and else by confidence.

The scale in millimetres is often unknown, so uncertainty is judged as a percentage of the tongue's length.
"""

from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.io.contours import Contours

# A point is unsure above this percentage, or if it has no uncertainty, below this confidence.
UNSURE_PERCENT = 9.0  # The root, the least sure point, is usually near 6%.
UNSURE_CONFIDENCE = 0.5

Unit = Literal["mm", "px", "%"]

_FAINTEST_CONFIDENCE = 0.01


class Limit(NamedTuple):
    """The greatest uncertainty of a sure point."""

    value: float
    unit: Unit


def in_unit(
    unit: Unit, distances: Float[np.ndarray, "*shape"], contours: Contours
) -> Float[np.ndarray, "*shape"]:
    """Returns distances among these contours in this unit, or NaN if they cannot be put in it."""
    if unit == "%":
        return 100 * distances / contours.tongue_length
    return contours.distances_in(unit, distances)


def doubts(contours: Contours) -> Float[np.ndarray, " frame"]:
    """Returns what ranks the frames from sure to unsure: their mean uncertainty in percent.

    Where there is none, the inverse of confidence stands in, scaled so that the two limits agree.
    """
    percent = in_unit("%", mean_of_known(contours.uncertainty), contours)
    confidence = contours.confidence.mean(1).clip(min=_FAINTEST_CONFIDENCE)
    return np.where(np.isnan(percent), UNSURE_PERCENT * UNSURE_CONFIDENCE / confidence, percent)


def is_unsure(
    contours: Contours,
    rows: Int[np.ndarray, " row"],
    max_uncertainty: Limit | None = None,
    min_confidence: float | None = None,
) -> Bool[np.ndarray, "row point"]:
    """Tells which points are unsure. A point of which nothing is known is not.

    Args:
        contours: Any.
        rows: The frames to judge, by their places among the contours.
        max_uncertainty: Takes the place of `UNSURE_PERCENT`.
        min_confidence: Holds for every point. If it alone is given, it alone decides.
    """
    least = UNSURE_CONFIDENCE if min_confidence is None else min_confidence
    lacks_confidence = contours.confidence[rows] < least
    if max_uncertainty is None and min_confidence is not None:
        return lacks_confidence
    limit = max_uncertainty or Limit(UNSURE_PERCENT, "%")
    uncertainty = in_unit(limit.unit, contours.uncertainty[rows], contours)
    is_uncertain = uncertainty > limit.value
    if min_confidence is None:
        return np.where(np.isnan(uncertainty), lacks_confidence, is_uncertain)
    return is_uncertain | lacks_confidence


def mean_of_known(values: Float[np.ndarray, "*rest value"]) -> Float[np.ndarray, "*rest"]:
    """Returns the mean along the last axis without NaN. Unlike `np.nanmean`, it is silent if all are NaN."""
    is_known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return values.sum(-1, float, where=is_known) / is_known.sum(-1)
