"""The mean tongue shape of each label."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ultrajax.analysis.curves import Curve, normals
from ultrajax.plots.common import Panels, line_style, literal, panels

_LABELS_PER_PANEL = 8


@dataclasses.dataclass
class MeanShape:
    """Running sums over curves, so that a study's curves need not be kept. Each curve has one vote.

    Attributes:
        count: How many curves have been added.
        left_out: How many were not, since they have NaN.
        total: Their sum, `[point, 2]`.
        products: The sum of each point's outer product with itself, `[point, 2, 2]`.
    """

    count: int = 0
    total: Any = 0
    products: Any = 0
    left_out: int = 0

    @classmethod
    def of(cls, curves: "Float[np.ndarray, 'token point 2'] | MeanShape") -> "MeanShape":
        """Returns the sums of these curves."""
        if isinstance(curves, MeanShape):
            return curves
        shape = cls()
        for curve in np.asarray(curves, float):
            shape.add(curve)
        return shape

    def add(self, curve: Curve) -> None:
        """Adds a curve, which must have as many points as the others."""
        if not np.isfinite(curve).all():
            self.left_out += 1
            return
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
        normal = normals(self.mean)
        sum_of_squares = np.einsum("pi,pij,pj->p", normal, self.products, normal)
        sum_of_squares -= self.count * (normal * self.mean).sum(1) ** 2
        variance = sum_of_squares.clip(min=0) / max(self.count - 1, 1)
        return normal * np.sqrt(variance)[:, None]

    @property
    def band(self) -> Curve:
        """Returns the outline of what lies within one standard deviation of the mean."""
        return np.vstack([self.mean + self.spread, (self.mean - self.spread)[::-1]])


def mean_shapes(
    shapes: Mapping[str, Float[np.ndarray, "token point 2"] | MeanShape],
    title: str = "",
    unit: str = "mm",
    *,
    labels: Sequence[str] | None = None,
    palates: Sequence[Curve] = (),
    ax: Panels | None = None,
) -> Figure:
    """Draws the mean tongue shape of each label, in a band of one standard deviation across the curve.

    Args:
        shapes: The curves of each label's tokens, `[token, point, 2]`, with +x toward the tip and y up, as
            `analysis.resample(contours.to_mm(points))` gives them. A curve with NaN is left out, and the
            legend counts it. Running sums in a `plots.shapes.MeanShape` may stand for a label's
            curves.
        title: Whose shapes they are. It starts the title of a new figure, or is the title of the given axes.
        unit: The curves' unit, for the axis labels.
        labels: The labels to draw, in this order. By default all are drawn, sorted.
        palates: Traces of the palate, each `[point, 2]`, in the same axes.
        ax: One Axes for every 8 labels. By default a new figure is made, whose panels share their limits.

    Returns:
        The figure. If any height would be negative, heights count from the lowest point.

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
    summed = {label: MeanShape.of(shapes[label]) for label in labels}
    floor = floor_of(summed.values(), palates)

    heading = "mean shape and one standard deviation over tokens"
    heading = f"{literal(title)}: {heading}" if title else heading.capitalize()
    count = math.ceil(len(labels) / _LABELS_PER_PANEL)
    figure, axes = panels(ax, count, columns=2, size=(5.2, 3), title=heading)
    for panel, group in zip(axes, np.array_split(labels, count), strict=True):
        if ax is None:
            panel.sharex(axes[0])
            panel.sharey(axes[0])
        elif title:
            panel.set_title(literal(title))
        draw_shapes(panel, {label: summed[label] for label in group.tolist()}, palates, unit, floor)
    return figure


def floor_of(shapes: Iterable[MeanShape], palates: Sequence[Curve]) -> float:
    """Returns the height to count from: 0, or the lowest that is drawn if that is negative."""
    curves = [*(shape.band for shape in shapes if shape.count), *palates]
    return min([0.0, *(np.nanmin(curve[:, 1]) for curve in curves)])


def draw_shapes(
    panel: Axes, shapes: Mapping[str, MeanShape], palates: Sequence[Curve], unit: str, floor: float
) -> None:
    """Draws mean shapes and palates to scale, with a legend that names every shape, even an empty one."""
    origin = np.array([0, floor])
    lines = []
    names = []
    for index, (name, shape) in enumerate(shapes.items()):
        style = line_style(index)
        if shape.count:
            lines += panel.plot(*(shape.mean - origin).T, **style)
            panel.fill(*(shape.band - origin).T, color=style["color"], alpha=0.2, linewidth=0)
        else:
            lines += panel.plot([], [], linestyle="none")
        of_all = f" of {shape.count + shape.left_out}" if shape.left_out else ""
        names.append(f"{literal(name)} (n = {shape.count}{of_all})")
    roofs = [panel.plot(*(palate - origin).T, color="0.45", linewidth=2.5)[0] for palate in palates]
    if roofs:
        lines.append(roofs[0])
        names.append("palate")
    panel.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    height = f"height ({unit})" + ("\nabove the lowest point" if floor else "")
    panel.set(aspect="equal", xlabel=f"root to tip ({unit})", ylabel=height)
    panel.yaxis.set_major_formatter(lambda value, _: f"{value:g}" if value >= 0 else "")
    panel.spines[["top", "right"]].set_visible(False)
