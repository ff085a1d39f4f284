"""Figures of age estimates, and of what the network responds to."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from ultrajax.io.recording import Frame
from ultrajax.plots.common import Panels, Table, label_epochs, panels, rows_of

_HEAT_OPACITY = 0.55


def heat_over(frame: Frame, heat: Frame) -> Image.Image:
    """Returns a frame with a heat map of the same size blended over it in colour."""
    colours = matplotlib.colormaps["inferno"](heat, bytes=True)[..., :3]
    return Image.blend(Image.fromarray(frame).convert("RGB"), Image.fromarray(colours), _HEAT_OPACITY)


def feature_maps(
    frame: Frame,
    maps: UInt8[np.ndarray, "layer channel height width"],
    heat: Frame,
    *,
    ax: Panels | None = None,
) -> Figure:
    """Draws a frame, a network's heat map over it, and the feature maps of its convolutions.

    These are Xu, Csapó & Feng's Figs. 1, 4 and 5.

    Args:
        frame: Grey levels as uint8, `[height, width]`.
        maps: Activations `[layer, channel, height, width]`, each map scaled so that its maximum is 255.
        heat: The last pooling layer's activation as uint8, scaled likewise and the size of the frame.
        ax: Two Axes for the frame and the heat map, then one for each map. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> frame = np.zeros((20, 30), np.uint8)
        >>> figure = plots.feature_maps(frame, np.zeros((1, 2, 20, 30), np.uint8), heat=frame)
        >>> [ax.get_title() for ax in figure.axes]
        ['frame', 'last pooling layer', 'convolution 1, map 1', 'convolution 1, map 2']
    """
    pictures: dict[str, Any] = {"frame": frame, "last pooling layer": heat_over(frame, heat)}
    for layer, channel in np.ndindex(maps.shape[:2]):
        pictures[f"convolution {layer + 1}, map {channel + 1}"] = maps[layer, channel]
    title = "Activations, each scaled to its own maximum"
    figure, axes = panels(ax, len(pictures), columns=6, size=(2.3, 1.5), title=title)
    for panel, (name, picture) in zip(axes, pictures.items(), strict=True):
        panel.imshow(picture, cmap="gray", vmin=0, vmax=255)
        panel.set_title(name, size=9)
        panel.set_axis_off()
    return figure


def age_estimates(sessions: Table, mean_age: float, *, ax: Axes | None = None) -> Figure:
    """Draws each session's estimated age against the child's true age.

    Args:
        sessions: A row for each child and session, with `true_age`, the mean estimate `age_years`, and its
            standard deviation over frames `age_sd`, all in years. It is a list of dictionaries, or a
            DataFrame such as `pandas.read_csv("RUN/children.csv")`.
        mean_age: The mean age in training, in years. It is drawn as the guess that a model must beat.
        ax: The axes to draw in. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> import pandas
        >>> from ultrajax import plots
        >>> sessions = pandas.DataFrame({"true_age": [6, 11], "age_years": [7, 10], "age_sd": [0.5, 0.8]})
        >>> [ax] = plots.age_estimates(sessions, mean_age=8.5).axes
        >>> ax.lines[0].get_xydata().tolist()
        [[6.0, 7.0], [11.0, 10.0]]
    """
    rows = rows_of(sessions)
    true_ages = [row["true_age"] for row in rows]
    estimates = [row["age_years"] for row in rows]
    deviations = [row["age_sd"] for row in rows]

    title = "Each child and session: mean and deviation over frames"
    figure, [panel] = panels(ax, 1, columns=1, size=(6, 4.6), title=title)
    panel.errorbar(true_ages, estimates, deviations, fmt="o", linewidth=1)
    panel.axline((mean_age, mean_age), slope=1, color="0.3", linewidth=1, label="no error")
    panel.axhline(mean_age, color="0.6", linestyle=":", label="mean age in training")
    panel.set(xlabel="true age (years)", ylabel="estimated age (years)")
    panel.legend(frameon=False)
    return figure


def age_losses(
    runs: Mapping[str, Sequence[Float[np.ndarray, " epoch"]]], *, ax: Panels | None = None
) -> Figure:
    """Draws each run's training loss (blue) and validation loss (orange) by epoch, on a logarithmic axis.

    These are Xu, Csapó & Feng's Figs. 2 and 3.

    Args:
        runs: Each run's training and validation losses by its name: a pair of arrays `[epoch]` of the mean
            squared error, in years squared.
        ax: One Axes for each run. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> from ultrajax import plots
        >>> [ax] = plots.age_losses({"age_cnn": ([9.0, 4.0, 2.0], [9.5, 5.0, 4.0])}).axes
        >>> ax.lines[1].get_xydata().tolist()
        [[1.0, 9.5], [2.0, 5.0], [3.0, 4.0]]
    """
    title = "MSE in years², in training (blue) and validation (orange)"
    figure, axes = panels(ax, len(runs), columns=3, size=(3.6, 2.4), title=title)
    for panel, (name, curves) in zip(axes, runs.items(), strict=True):
        for losses in curves:
            epochs = np.arange(len(losses)) + 1
            panel.semilogy(epochs, losses, ".-", markersize=2)
        panel.set_title(name)
        label_epochs(panel)
    return figure
