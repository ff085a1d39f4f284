"""Figures of age estimates, and of what the network responds to."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from ultrajax.io.recording import Frame
from ultrajax.plots.training import panels


def heat_over(frame: Frame, heat: Frame) -> Image.Image:
    colours = matplotlib.colormaps["inferno"](heat, bytes=True)[..., :3]
    return Image.blend(Image.fromarray(frame).convert("RGB"), Image.fromarray(colours), 0.55)


def feature_maps(frame: Frame, maps: UInt8[np.ndarray, "layer channel height width"], heat: Frame) -> Figure:
    """Xu, Csapó & Feng's Figs. 1, 4 and 5."""
    pictures: dict[str, Any] = {"frame": frame, "last pooling layer": heat_over(frame, heat)}
    for layer, channel in np.ndindex(maps.shape[:2]):
        pictures[f"convolution {layer + 1}, map {channel + 1}"] = maps[layer, channel]
    figure, axes = panels(len(pictures), 6, (2.3, 1.5), "Activations, each scaled to its own maximum")
    for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
        ax.imshow(picture, cmap="gray", vmin=0, vmax=255)
        ax.set_title(title, size=9)
        ax.set_axis_off()
    return figure


def age_estimates(sessions: Sequence[Mapping[str, Any]], mean_age: float) -> Figure:
    figure, [ax] = panels(1, 1, (6, 4.6), "Each child and session: mean and deviation over frames")
    true, estimated, spread = (
        [row[name] for row in sessions] for name in ("true_age", "age_years", "age_sd")
    )
    ax.errorbar(true, estimated, spread, fmt="o", linewidth=1)
    ax.axline((mean_age, mean_age), slope=1, color="0.3", linewidth=1, label="no error")
    ax.axhline(mean_age, color="0.6", linestyle=":", label="mean age in training")
    ax.set(xlabel="true age (years)", ylabel="estimated age (years)")
    ax.legend(frameon=False)
    return figure


def age_losses(runs: Mapping[str, Sequence[Float[np.ndarray, " epoch"]]]) -> Figure:
    """Xu, Csapó & Feng's Figs. 2 and 3, for each run."""
    figure, axes = panels(
        len(runs), 3, (3.6, 2.4), "MSE in years², in training (blue) and validation (orange)"
    )
    for ax, (name, curves) in zip(axes, runs.items(), strict=True):
        for curve in curves:
            ax.semilogy(np.arange(len(curve)) + 1, curve, ".-", markersize=2)
        ax.set(title=name, xlabel="epoch")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return figure
