"""What a survey finds. One that was kept is read and judged without JAX."""

import dataclasses

from ultrajax.io.sector import Box, Sector

# Of `Sighting.likeness`. Real tongues gave 0.88 to 1.15, and two hearts 0.63 and 0.73.
POSSIBLE = 0.7
LIKELY = 0.8
CERTAIN = 0.85


@dataclasses.dataclass(frozen=True)
class Sighting:
    """What a few frames show of a tongue."""

    evidence: float  # Positive for a tip on the right. A clear scan gives 30 or more.
    # The best frame's agreement, and up to 0.25 for its evidence, since other organs and coronal views
    # look much the same in a mirror. None if the tracer sees nothing in any frame.
    likeness: float | None
    reach: float  # Of the tongue into the sector, as a share of the depth.


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A pane, and what the tracer makes of it."""

    sector: Sector
    bounds: Box
    is_inverted: bool
    sighting: Sighting

    @property
    def merit(self) -> float:
        """How like a midsagittal tongue it is."""
        return self.sighting.likeness or 0.0


@dataclasses.dataclass(frozen=True)
class Survey:
    """A recording's panes, from the best."""

    shape: tuple[int, int]  # Of its frames.
    candidates: tuple[Candidate, ...]
