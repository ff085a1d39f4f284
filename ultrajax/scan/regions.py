"""The close-up in which the screener sees a scan, and its cells."""

import numpy as np
from jaxtyping import Float

from ultrajax.io.sector import Box, Sector
from ultrajax.models.cells import CELL, SHAPE
from ultrajax.scan.view import Window

# The centre of each cell, as x and y on the canvas.
CENTRES: Float[np.ndarray, "rows columns 2"] = (
    np.moveaxis(np.indices(np.floor_divide(SHAPE, CELL))[::-1], 0, -1) * CELL + (CELL - 1) / 2
)

_SURROUND = 0.04  # Of a sector's size: what a close-up shows of the screen round it.


def close_up(sector: Sector, within: Box) -> Window:
    """Shows a sector with a little of its surroundings, as far as they lie `within` a box."""
    box = np.array(sector.box(within))
    surround = np.ceil(_SURROUND * (box[2:] - box[:2]).max()).astype(int)
    left, top = np.maximum(box[:2] - surround, within[:2]).tolist()
    right, bottom = np.minimum(box[2:] + surround, within[2:]).tolist()
    return Window((left, top, right, bottom), SHAPE)
