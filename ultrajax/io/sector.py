"""The part of a picture that a probe scans."""

import dataclasses
import math
from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float

Box = tuple[int, int, int, int]  # left, top, right, bottom; right and bottom are exclusive.
Edge = Literal["bottom", "left", "top", "right"]  # Of a picture: where the probe is.

EDGES: tuple[Edge, ...] = ("bottom", "left", "top", "right")  # In the order of rising `Sector.heading`.
# Each takes a step (x, y) in the picture, as a row, to one in the picture with its probe at the bottom.
# A probe at the top is mirrored down and not turned, so that left stays left.
TO_UPRIGHT: dict[Edge, np.ndarray] = {
    "bottom": np.array([[1, 0], [0, 1]]),
    "top": np.array([[1, 0], [0, -1]]),
    "left": np.array([[0, -1], [1, 0]]),
    "right": np.array([[0, 1], [-1, 0]]),
}

_STRAIGHT = 1e-3  # Radians. A linear probe's rectangle is taken as a sector of so small a half-angle.
_LEAST_FAN = math.radians(5)  # Edges that part by less meet too far away to tell where.
_ARC_POINTS = 33


class Beams(NamedTuple):
    """Where points lie in a sector."""

    along: Float[np.ndarray, "..."]  # Pixels from the apex, along the middle beam.
    across: Float[np.ndarray, "..."]  # Pixels to the right of that beam.
    depth: Float[np.ndarray, "..."]  # Pixels from the probe's face, along the beam.
    inside: Float[np.ndarray, "..."]  # Pixels from the nearest border; negative outside.

    @property
    def angle(self) -> Float[np.ndarray, "..."]:
        """Radians clockwise from the middle beam. It costs more than all the rest, and is seldom needed."""
        return np.arctan2(self.across, self.along)


@dataclasses.dataclass(frozen=True)
class Sector:
    """Two edges and two arcs about one apex, in pixels from the centre of the picture's top left one.

    It is described from the probe's face, which stays in the picture when the apex goes far away.
    """

    x: float  # Of the point midway between the ends of the face.
    y: float
    heading: float  # Of the middle beam, in radians clockwise from straight up.
    half_width: float  # From that point to an end of the face.
    half_angle: float  # Radians from the middle beam to an edge; 0 for a linear probe.
    depth: float  # The length of a beam.

    @classmethod
    def about(cls, apex: tuple[float, float], half_angle: float, inner: float, outer: float) -> "Sector":
        """Returns an upright sector between two radii from its apex."""
        x, y = apex
        return cls(
            x=x,
            y=y - inner * math.cos(half_angle),
            heading=0.0,
            half_width=inner * math.sin(half_angle),
            half_angle=half_angle,
            depth=outer - inner,
        )

    @property
    def apex(self) -> tuple[float, float] | None:
        """The point (x, y) where the edges meet. A linear probe has none."""
        return tuple(self._apex.tolist()) if self.half_angle > _LEAST_FAN else None

    @property
    def radii(self) -> tuple[float, float]:
        """The distances from the apex to the probe's face, and to the far arc."""
        inner = self.half_width / math.sin(self.spread)
        return inner, inner + self.depth

    @property
    def spread(self) -> float:
        """The half-angle, but never 0, so that the edges always meet."""
        return max(self.half_angle, _STRAIGHT)

    @property
    def middle(self) -> Float[np.ndarray, "2"]:
        """The point halfway along the middle beam."""
        return self.at(np.zeros(()), np.full((), 0.5))

    @property
    def probe(self) -> Edge:
        """The edge of the picture that the probe is nearest to."""
        return EDGES[round(self.heading / (math.pi / 2)) % 4]

    def beams(self, x: Float[np.ndarray, "..."], y: Float[np.ndarray, "..."]) -> Beams:
        """Returns where points lie in the sector. Their coordinates broadcast together."""
        apex_x, apex_y = self._apex.tolist()
        sin, cos = math.sin(self.heading), math.cos(self.heading)
        along = (x - apex_x) * sin - (y - apex_y) * cos
        across = (x - apex_x) * cos + (y - apex_y) * sin
        depth = np.sqrt(along * along + across * across) - self.radii[0]
        from_edge = along * math.sin(self.spread) - np.abs(across) * math.cos(self.spread)
        inside = np.minimum(from_edge, np.minimum(depth, self.depth - depth))
        return Beams(along=along, across=across, depth=depth, inside=inside)

    def reach(self, points: Float[np.ndarray, "... 2"]) -> float:
        """Returns the share of its depth that the deepest of these points lies at."""
        return float(self.beams(*points.T).depth.max()) / self.depth

    def at(
        self, across: Float[np.ndarray, "..."], deep: Float[np.ndarray, "..."]
    ) -> Float[np.ndarray, "... 2"]:
        """Returns the points at `across` (-1 to 1, from edge to edge) and `deep` (0 to 1, from the face)."""
        angle = self.heading + self.spread * across
        radius = self.radii[0] + self.depth * deep
        return self._apex + np.stack([radius * np.sin(angle), -radius * np.cos(angle)], -1)

    def outline(self) -> Float[np.ndarray, "corner 2"]:
        """Returns a polygon along the far arc, and back along the face."""
        left_to_right = np.linspace(-1, 1, _ARC_POINTS)
        across = np.concatenate([left_to_right, left_to_right[::-1]])
        deep = np.repeat([1.0, 0.0], _ARC_POINTS)
        return self.at(across, deep)

    def box(self, within: Box) -> Box:
        """Returns the box round the pixels that it reaches, of those `within` a box. It is never empty."""
        outline = self.outline()
        low = np.clip(np.round(outline.min(0)), within[:2], np.subtract(within[2:], 1))
        high = np.clip(np.round(outline.max(0)) + 1, low + 1, within[2:])
        return int(low[0]), int(low[1]), int(high[0]), int(high[1])

    def scaled(self, factor: float, origin: Float[np.ndarray, "2"]) -> "Sector":
        """Returns the sector in a picture `factor` times as large, with this one's (0, 0) at `origin`."""
        x, y = (origin + factor * np.array([self.x, self.y])).tolist()
        return dataclasses.replace(
            self, x=x, y=y, half_width=factor * self.half_width, depth=factor * self.depth
        )

    @property
    def _apex(self) -> Float[np.ndarray, "2"]:
        behind = self.half_width / math.tan(self.spread)
        return np.array([self.x - behind * math.sin(self.heading), self.y + behind * math.cos(self.heading)])
