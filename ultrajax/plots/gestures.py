"""Figures of gestures: posteriors over time, and confusions."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ultrajax.io.recording import spread
from ultrajax.plots.common import Panels, given_panels, literal, panels

_MOST_FRAMES = 2000


def activations(
    times: Float[np.ndarray, " frame"],
    posteriors: Float[np.ndarray, "frame class"],
    classes: Sequence[str],
    waveform: Float[np.ndarray, " sample"] | Float[np.ndarray, "2 bin"] | None = None,
    end: float | None = None,
    *,
    ax: Panels | None = None,
) -> Figure:
    """Draws each class's posterior over time, under the waveform if there is one.

    This is Berry & Fasel's Fig. 2. Of a long recording, 2,000 evenly spaced frames are drawn.

    Args:
        times: Rising times `[frame]`, in seconds.
        posteriors: Probabilities `[frame, class]`.
        classes: The name of each column. The class `"none"` is drawn grey and dotted.
        waveform: The sound from `times[0]` to `end`. It is either samples `[sample]`, or the lowest and the
            highest sample in each of many equal stretches, `[2, bin]`.
        end: Where the time axis ends, in seconds. By default it is the last frame's time.
        ax: One Axes, or with a waveform two, of which the first is for the sound. By default a new figure
            is made.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> times = np.linspace(0, 1, 101)
        >>> k = np.sin(np.pi * times) ** 2
        >>> [ax] = plots.activations(times, np.c_[k, 1 - k], ["k", "none"]).axes
        >>> [line.get_linestyle() for line in ax.lines]
        ['-', ':']
    """
    if end is None:
        end = times[-1]
    count = 1 if waveform is None else 2
    figure, axes = _panels_over_time(count) if ax is None else given_panels(ax, count)
    if waveform is not None:
        _draw_waveform(axes[0], waveform, times[0], end)

    panel = axes[-1]
    shown = spread(len(times), _MOST_FRAMES)
    lines = panel.plot(times[shown], posteriors[shown])
    if "none" in classes:
        lines[list(classes).index("none")].set(color="0.6", linestyle=":")
    panel.set(xlabel="time (s)", ylabel="posterior", xlim=(times[0], end), ylim=(-0.02, 1.02))
    panel.legend(lines, map(literal, classes), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _panels_over_time(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 4))
    figure.subplots_adjust(left=0.07, right=0.88, bottom=0.12, top=0.96, hspace=0.08)
    if count == 1:
        return figure, [figure.add_subplot()]
    return figure, list(figure.subplots(2, sharex=True, height_ratios=[1, 3]))


def _draw_waveform(ax: Axes, waveform: np.ndarray, start: float, end: float) -> None:
    times = np.linspace(start, end, waveform.shape[-1])
    if waveform.ndim == 1:
        ax.plot(times, waveform, color="0.3", linewidth=0.3)
    else:
        lowest, highest = waveform
        ax.fill_between(times, lowest, highest, color="0.3", linewidth=0.3)
    ax.set_xlim(start, end)
    ax.set_axis_off()


def confusions(
    counts: Mapping[str, Int[np.ndarray, "true predicted"]],
    classes: Sequence[str],
    *,
    ax: Panels | None = None,
) -> Figure:
    """Draws a confusion matrix for each method. A cell shows its count, shaded by its share of the row.

    Args:
        counts: Each method's matrix by its name, `[true, predicted]`, as
            `sklearn.metrics.confusion_matrix` gives it.
        classes: The name of each row and column.
        ax: One Axes for each method. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> [ax] = plots.confusions({"tDBN": np.array([[3, 1], [0, 8]])}, ["t", "k"]).axes
        >>> ax.images[0].get_array().tolist()
        [[0.75, 0.25], [0.0, 1.0]]
    """
    side = 1.5 + 0.35 * len(classes)
    title = "Frames by true class (rows) and predicted class (columns)"
    figure, axes = panels(ax, len(counts), columns=4, size=(side, side), title=title)
    names = [literal(name) for name in classes]
    for panel, (method, matrix) in zip(axes, counts.items(), strict=True):
        shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
        panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(matrix).tolist():
            colour = "white" if shares[row, column] > 0.5 else "black"
            panel.text(column, row, str(matrix[row, column]), ha="center", va="center", size=8, color=colour)
        panel.set_title(method)
        panel.set_xticks(range(len(names)), names)
        panel.set_yticks(range(len(names)), names)
    return figure
