"""Which points of a recording can be used."""

import math

import numpy as np
from jaxtyping import Bool, Int

from ultrajax.io import uncertainty
from ultrajax.io.contours import Contours
from ultrajax.jobs.measure.options import Options

_FRAMES_PER_BLOCK = 256  # They stay in cache.


def in_blocks(rows: Int[np.ndarray, " row"]) -> list[Int[np.ndarray, " some"]]:
    """Splits rows, so that work on a long recording needs little memory."""
    return np.array_split(rows, max(math.ceil(len(rows) / _FRAMES_PER_BLOCK), 1))


def is_sure(
    contours: Contours, rows: Int[np.ndarray, " row"], options: Options
) -> Bool[np.ndarray, "row point"]:
    """Tells which points are present, and not unsure by the user's limits."""
    is_unsure = uncertainty.is_unsure(contours, rows, options.max_uncertainty, options.min_confidence)
    return ~is_unsure & ~np.isnan(contours.points[rows, :, 0])
