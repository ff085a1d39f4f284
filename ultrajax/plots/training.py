"""Figures of a training run."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator


def panels(count: int, columns: int, size: tuple[float, float], title: str = "") -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(columns * size[0], 6), rows * size[1] + 0.4), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def literal(label: str) -> str:
    """Matplotlib would read text between dollar signs as mathematics."""
    return label.replace("$", r"\$")


def contour_errors(
    canvases: UInt8[np.ndarray, "frame height width"],
    truths: Float[np.ndarray, "frame point 2"],
    traced: Float[np.ndarray, "frame point 2"],
    errors: Float[np.ndarray, " frame"],
) -> Figure:
    figure, axes = panels(
        len(canvases), 4, (3, 2.1), "Label (blue) and model (orange), from the best frame to the worst"
    )
    for ax, canvas, truth, trace, error in zip(axes, canvases, truths, traced, errors, strict=True):
        _overlay(ax, canvas, truth, trace, f"MSD {error:.1f} px")
    return figure


def tracer_comparison(
    canvases: UInt8[np.ndarray, "frame height width"],
    truths: Float[np.ndarray, "frame point 2"],
    traced: Mapping[str, Float[np.ndarray, "frame point 2"]],
) -> Figure:
    """Berry & Fasel's Fig. 3, with a row for each tracer."""
    figure, axes = panels(
        len(traced) * len(canvases), len(canvases), (2.8, 2), "Label (blue) and tracer (orange)"
    )
    unused = iter(axes)
    for name, traces in traced.items():
        for canvas, truth, trace in zip(canvases, truths, traces, strict=True):
            _overlay(next(unused), canvas, truth, trace, name)
    return figure


def _overlay(ax: Axes, canvas: np.ndarray, truth: np.ndarray, trace: np.ndarray, title: str) -> None:
    ax.imshow(canvas, cmap="gray", vmin=0, vmax=255, interpolation="bilinear")
    ax.autoscale(False)
    ax.plot(*truth.T, ".-", color="deepskyblue", linewidth=1, markersize=3)
    ax.plot(*trace.T, ".-", color="darkorange", linewidth=1, markersize=3)
    ax.set_title(title, size=9)
    ax.set_axis_off()


def filters(weights: Float[np.ndarray, "filter height width"]) -> Figure:
    strongest = weights[np.argsort(-np.linalg.norm(weights, axis=(1, 2)))[:32]]
    figure, axes = panels(
        len(strongest), 8, (1.4, 1.1), "The strongest first-layer filters (red is positive)"
    )
    for ax, image in zip(axes, strongest, strict=True):
        ax.imshow(image, cmap="RdBu_r", vmin=-np.abs(image).max(), vmax=np.abs(image).max())
        ax.set_axis_off()
    return figure


def loss_curves(metrics: Sequence[Mapping[str, Any]]) -> Figure:
    stages = list(dict.fromkeys(row["stage"] for row in metrics))
    figure, axes = panels(len(stages), 3, (3.6, 2.6), "Training loss (for an RBM, the reconstruction error)")
    for ax, stage in zip(axes, stages, strict=True):
        rows = [row for row in metrics if row["stage"] == stage]
        ax.plot([row["epoch"] for row in rows], [row["loss"] for row in rows], ".-", markersize=2)
        if "validation" in rows[0]:
            ax.semilogy(
                [row["epoch"] for row in rows], [row["validation"] for row in rows], ".-", markersize=2
            )
            ax.legend(["training", "validation"], frameon=False)
        ax.set(title=stage, xlabel="epoch")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure
