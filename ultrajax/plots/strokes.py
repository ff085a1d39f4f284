"""Shapes with smooth edges, which Pillow lacks: they are drawn enlarged, and then reduced."""

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageDraw

from ultrajax.analysis.curves import normals

Colour = tuple[int, ...]  # Red, green and blue.
Points = Float[np.ndarray, "point 2"]

_ENLARGEMENT = 3


class Stencil:
    """Marks in one colour over part of an image. Places and sizes are in the image's pixels.

    Args:
        image: What `paint` paints on.
        points: The marks lie near these. Only that part of the image is enlarged.
        reach: How near.
    """

    def __init__(self, image: Image.Image, points: Points, reach: float) -> None:
        self._image = image
        self._corner = np.floor(points.min(0) - reach).clip(0, image.size).astype(int)
        far_corner = np.ceil(points.max(0) + reach + 1).clip(0, image.size).astype(int)
        size = np.maximum(far_corner - self._corner, 1) * _ENLARGEMENT
        self._mask = Image.new("L", size.tolist())
        self._pen = ImageDraw.Draw(self._mask)

    def line(self, points: Points, width: float) -> None:
        """Marks a line through these points."""
        self._pen.line(self._enlarged(points).ravel().tolist(), 255, round(width * _ENLARGEMENT))

    def band(self, curve: Points, radii: Float[np.ndarray, " point"], opacity: float) -> None:
        """Marks what lies within `radii` to either side of a curve, in place of any earlier mark."""
        offsets = radii[:, None] * normals(curve)
        outline = np.vstack([curve + offsets, (curve - offsets)[::-1]])
        self._pen.polygon(self._enlarged(outline).ravel().tolist(), round(255 * opacity))

    def discs(self, centres: Points, radii: Float[np.ndarray, " point"] | float, opacity: float = 1) -> None:
        """Marks a disc round each centre, in place of any earlier mark."""
        for box in self._boxes(centres, radii):
            self._pen.ellipse(box, round(255 * opacity))

    def rings(self, centres: Points, radius: float) -> None:
        """Marks a circle, one pixel wide, round each centre."""
        for box in self._boxes(centres, radius):
            self._pen.ellipse(box, outline=255, width=_ENLARGEMENT)

    def paint(self, colour: Colour) -> None:
        """Paints the marks on the image."""
        self._image.paste(colour, tuple(self._corner.tolist()), self._mask.reduce(_ENLARGEMENT))

    def _enlarged(self, points: Points) -> Points:
        """Pillow rounds places down, so this takes a pixel's centre to the middle of its enlargement."""
        return (points - self._corner + 0.5) * _ENLARGEMENT

    def _boxes(self, centres: Points, radii: Float[np.ndarray, " point"] | float) -> list[list[float]]:
        middles = self._enlarged(centres)
        reach = np.reshape(radii, (-1, 1)) * _ENLARGEMENT
        return np.hstack([middles - reach, middles + reach]).tolist()
