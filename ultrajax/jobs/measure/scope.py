"""What a recording is measured by, once the whole study is known."""

import dataclasses

import numpy as np
from jaxtyping import Float

from ultrajax.io.contours import Contours
from ultrajax.jobs.measure.options import Options
from ultrajax.jobs.measure.placing import Placing


@dataclasses.dataclass(frozen=True, eq=False)
class Scope:
    """One recording's contours, with the user's options and what follows from its speaker's others.

    Attributes:
        stretch: The first and the last point that shapes are measured over.
    """

    contours: Contours
    options: Options
    stretch: tuple[int, int]
    placing: Placing

    def aligned(self, pixels: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        """Returns places of the picture in the speaker's axes, in the contours' unit."""
        return self.placing.alignment.apply(self.contours.upright(pixels))
