"""Contours drawn over a frame."""

import itertools
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ultrajax.analysis.curves import Curve, Curves, resample
from ultrajax.io.recording import Frame
from ultrajax.plots.common import panels

_CURVE_POINTS = 100


def contours_over_frame(
    frame: Frame,
    points: Curves | Sequence[Curve],
    *,
    colours: Sequence[str] = ("darkorange", "deepskyblue"),
    ax: Axes | None = None,
) -> Figure:
    """Draws one or more contours over a frame, each as its points and a smooth curve through them.

    Args:
        frame: Grey levels from 0 to 255, `[height, width]`, as `Recording.read` gives each frame.
        points: A contour `[point, 2]`, such as one of `Contours.points`, or a sequence of them. They are x
            and y in pixels from the top left. A point that is NaN is passed over.
        colours: Matplotlib colours, which the contours take in turn.
        ax: The axes to draw in. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> frame = np.zeros((60, 80), np.uint8)
        >>> figure = plots.contours_over_frame(frame, np.array([[10, 40], [40, 20], [70, 35]]))
        >>> figure.axes[0].lines[0].get_xdata().tolist()
        [10, 40, 70]
    """
    figure, [panel] = panels(ax, 1, columns=1, size=(6, 4), title="")
    panel.imshow(frame, cmap="gray", vmin=0, vmax=255, interpolation="bilinear")
    panel.autoscale(False)  # A point outside the frame must not shrink it.
    is_one_contour = np.ndim(points[0]) == 1
    contours = [points] if is_one_contour else points
    for contour, colour in zip(contours, itertools.cycle(colours)):
        given = np.asarray(contour)
        panel.plot(*given.T, ".", color=colour, markersize=3)
        panel.plot(*resample(given, max(len(given), _CURVE_POINTS)).T, color=colour, linewidth=1)
    panel.set_axis_off()
    return figure
