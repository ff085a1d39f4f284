"""Figures of gestures."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int
from matplotlib.figure import Figure

from ultrajax.io.recording import spread
from ultrajax.plots.training import literal, panels


def activations(
    times: Float[np.ndarray, " frame"],
    posteriors: Float[np.ndarray, "frame class"],
    classes: Sequence[str],
    waveform: Float[np.ndarray, "2 bin"] | None,
    end: float,
) -> Figure:
    """Berry & Fasel's Fig. 2: posteriors over time, under the waveform from the first frame to `end`."""
    figure = Figure(figsize=(10, 4))
    figure.subplots_adjust(left=0.07, right=0.88, bottom=0.12, top=0.96, hspace=0.08)
    if waveform is None:
        ax = figure.add_subplot()
    else:
        sound, ax = figure.subplots(2, sharex=True, height_ratios=[1, 3])
        sound.fill_between(
            np.linspace(times[0], end, waveform.shape[1]), *waveform, color="0.3", linewidth=0.3
        )
        sound.set_axis_off()
    shown = spread(len(times), 2000)
    lines = ax.plot(times[shown], posteriors[shown])
    if "none" in classes:
        lines[list(classes).index("none")].set(color="0.6", linestyle=":")
    ax.set(xlabel="time (s)", ylabel="posterior", xlim=(times[0], end), ylim=(-0.02, 1.02))
    ax.legend(lines, map(literal, classes), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def confusions(counts: Mapping[str, Int[np.ndarray, "true predicted"]], classes: Sequence[str]) -> Figure:
    side = 1.5 + 0.35 * len(classes)
    figure, axes = panels(
        len(counts), 4, (side, side), "Frames by true class (rows) and predicted class (columns)"
    )
    names = list(map(literal, classes))
    for ax, (method, matrix) in zip(axes, counts.items(), strict=True):
        shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
        ax.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(matrix).tolist():
            colour = "white" if shares[row, column] > 0.5 else "black"
            ax.text(column, row, str(matrix[row, column]), ha="center", va="center", size=8, color=colour)
        ax.set(
            title=method,
            xticks=range(len(names)),
            xticklabels=names,
            yticks=range(len(names)),
            yticklabels=names,
        )
    return figure
