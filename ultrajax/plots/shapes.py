"""The mean tongue shape of each label."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from ultrajax.analysis.curves import Curve
from ultrajax.plots.common import Panels, literal, panels

_LABELS_PER_PANEL = 8


@dataclasses.dataclass
class MeanShape:
    """Running sums over curves, so that a study's curves need not be kept. Each curve has one vote.

    Attributes:
        count: How many curves have been added.
        total: Their sum, `[point, 2]`.
        products: The sum of each point's outer product with itself, `[point, 2, 2]`.
    """

    count: int = 0
    total: Any = 0
    products: Any = 0

    def add(self, curve: Curve) -> None:
        """Adds a curve, which must have as many points as the others."""
        self.count += 1
        self.total += curve
        self.products += curve[:, :, None] * curve[:, None]

    @property
    def mean(self) -> Curve:
        """Returns the mean curve."""
        return self.total / self.count

    @property
    def spread(self) -> Float[np.ndarray, "point 2"]:
        """Returns a vector at each point that is normal to the mean curve and one standard deviation long."""
        tangent = np.gradient(self.mean, axis=0)
        normal = tangent[:, ::-1] * (-1, 1)
        normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-12
        sum_of_squares = np.einsum("pi,pij,pj->p", normal, self.products, normal)
        sum_of_squares -= self.count * (normal * self.mean).sum(1) ** 2
        variance = sum_of_squares.clip(min=0) / max(self.count - 1, 1)
        return normal * np.sqrt(variance)[:, None]


def mean_shapes(
    shapes: Mapping[str, Float[np.ndarray, "token point 2"] | MeanShape],
    title: str = "",
    unit: str = "mm",
    *,
    labels: Sequence[str] | None = None,
    ax: Panels | None = None,
) -> Figure:
    """Draws the mean tongue shape of each label, in a band of one standard deviation across the curve.

    Args:
        shapes: The curves of each label's tokens, `[token, point, 2]`, with +x toward the tip and y up, as
            `analysis.resample(contours.to_mm(points))` gives them. A curve with NaN is left out. Running
            sums in a `plots.shapes.MeanShape` may stand for a label's curves.
        title: Whose shapes they are. It starts the title of a new figure, or is the title of the given axes.
        unit: The curves' unit, for the axis labels.
        labels: The labels to draw, in this order. By default all are drawn, sorted.
        ax: One Axes for every 8 labels. By default a new figure is made, whose panels share their limits.

    Returns:
        The figure.

    Raises:
        ValueError: If a label has no curve without NaN.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> x = np.linspace(-30, 30, 50)
        >>> arches = np.stack([np.c_[x, height - x**2 / 60] for height in (50, 52, 60, 61, 62)])
        >>> [ax] = plots.mean_shapes({"a": arches[:2], "k": arches[2:]}, "Speaker 1").axes
        >>> [text.get_text() for text in ax.get_legend().texts]
        ['a (n = 2)', 'k (n = 3)']
    """
    labels = sorted(shapes) if labels is None else list(labels)
    summed = {label: _sum_curves(label, shapes[label]) for label in labels}

    heading = "mean shape and one standard deviation over tokens"
    heading = f"{literal(title)}: {heading}" if title else heading.capitalize()
    count = math.ceil(len(labels) / _LABELS_PER_PANEL)
    figure, axes = panels(ax, count, columns=2, size=(7.5, 3.8), title=heading)
    for panel, group in zip(axes, np.array_split(labels, count), strict=True):
        if ax is None:
            panel.sharex(axes[0])
            panel.sharey(axes[0])
        elif title:
            panel.set_title(literal(title))

        lines = []
        names = []
        for label in group.tolist():
            shape = summed[label]
            [line] = panel.plot(*shape.mean.T)
            band = np.vstack([shape.mean + shape.spread, (shape.mean - shape.spread)[::-1]])
            panel.fill(*band.T, color=line.get_color(), alpha=0.2, linewidth=0)
            lines.append(line)
            names.append(f"{literal(label)} (n = {shape.count})")
        panel.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        panel.set(aspect="equal", xlabel=f"root to tip ({unit})", ylabel=f"height ({unit})")
    return figure


def _sum_curves(label: str, curves: Float[np.ndarray, "token point 2"] | MeanShape) -> MeanShape:
    if isinstance(curves, MeanShape):
        return curves
    shape = MeanShape()
    for curve in np.asarray(curves, float):
        if np.isfinite(curve).all():
            shape.add(curve)
    if not shape.count:
        raise ValueError(f"The label {label!r} has no curve without NaN. Leave it out.")
    return shape
