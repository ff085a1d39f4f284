"""The mean tongue shape of each label."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ultrajax.analysis.curves import Curve
from ultrajax.plots.training import literal, panels

_LABELS_PER_PANEL = 8


@dataclasses.dataclass
class MeanShape:
    """Running sums over curves, each of which has one vote."""

    count: int = 0
    total: Any = 0
    products: Any = 0

    def add(self, curve: Curve) -> None:
        self.count += 1
        self.total += curve
        self.products += curve[:, :, None] * curve[:, None]

    @property
    def mean(self) -> Curve:
        return self.total / self.count

    @property
    def spread(self) -> Float[np.ndarray, "point 2"]:
        """One standard deviation, across the mean curve."""
        normal = np.gradient(self.mean, axis=0)[:, ::-1] * (-1, 1)
        normal /= np.linalg.norm(normal, axis=1, keepdims=True) + 1e-12
        squares = np.einsum("pi,pij,pj->p", normal, self.products, normal)
        squares -= self.count * (normal * self.mean).sum(1) ** 2
        return normal * np.sqrt(squares.clip(min=0) / max(self.count - 1, 1))[:, None]


def draw_shapes(ax: Axes, shapes: Mapping[str, MeanShape]) -> None:
    lines = []
    for shape in shapes.values():
        lines += ax.plot(*shape.mean.T)
        band = np.vstack([shape.mean + shape.spread, (shape.mean - shape.spread)[::-1]])
        ax.fill(*band.T, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    names = [f"{literal(label)} (n = {shape.count})" for label, shape in shapes.items()]
    ax.legend(lines, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.set_aspect("equal")


def mean_shapes(shapes: Mapping[str, MeanShape], title: str, unit: str) -> Figure:
    count = math.ceil(len(shapes) / _LABELS_PER_PANEL)
    figure, axes = panels(
        count, 2, (7.5, 3.8), f"{literal(title)}: mean shape and one standard deviation over tokens"
    )
    for ax, labels in zip(axes, np.array_split(sorted(shapes), count), strict=True):
        ax.sharex(axes[0])
        ax.sharey(axes[0])
        draw_shapes(ax, {label: shapes[label] for label in labels.tolist()})
        ax.set(xlabel=f"root to tip ({unit})", ylabel=f"height ({unit})")
    return figure
