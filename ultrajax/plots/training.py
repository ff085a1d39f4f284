"""Figures of a training run: its losses, its filters, and its contours against the labels."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ultrajax.analysis.curves import Curve, mean_sum_of_distances
from ultrajax.io.recording import Frame
from ultrajax.plots.common import Panels, Table, label_epochs, panels, rows_of
from ultrajax.plots.contours import contours_over_frame

_MOST_FILTERS = 32


def contour_errors(
    canvases: UInt8[np.ndarray, "frame height width"],
    truths: Float[np.ndarray, "frame point 2"],
    traced: Float[np.ndarray, "frame point 2"],
    errors: Float[np.ndarray, " frame"] | None = None,
    *,
    ax: Panels | None = None,
) -> Figure:
    """Draws each frame with its label (blue) and a model's contour (orange), from the best to the worst.

    Args:
        canvases: A few frames, `[frame, height, width]`, in grey levels from 0 to 255.
        truths: The labelled contours, `[frame, point, 2]`: x and y in pixels from the top left.
        traced: The model's contours, `[frame, point, 2]`, in the same pixels. NaN is not drawn.
        errors: Each frame's mean sum of distances (MSD), `[frame]`, in pixels. By default it is measured
            between `truths` and `traced`.
        ax: One Axes for each frame. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> frames = np.zeros((2, 60, 80), np.uint8)
        >>> label = np.array([[10.0, 30.0], [70.0, 30.0]])
        >>> traced = np.stack([label + [0, 5], label + [0, 2]])
        >>> figure = plots.contour_errors(frames, np.stack([label, label]), traced)
        >>> [ax.get_title() for ax in figure.axes]
        ['MSD 2.0 px', 'MSD 5.0 px']
    """
    title = "Label (blue) and model (orange), from the best frame to the worst"
    figure, axes = panels(ax, len(canvases), columns=4, size=(3, 2.1), title=title)
    if errors is None:
        errors = [mean_sum_of_distances(truth, trace) for truth, trace in zip(truths, traced, strict=True)]
    for panel, frame in zip(axes, np.argsort(errors, kind="stable"), strict=True):
        _compare(panel, canvases[frame], truths[frame], traced[frame], f"MSD {errors[frame]:.1f} px")
    return figure


def tracer_comparison(
    canvases: UInt8[np.ndarray, "frame height width"],
    truths: Float[np.ndarray, "frame point 2"],
    traced: Mapping[str, Float[np.ndarray, "frame point 2"]],
    *,
    ax: Panels | None = None,
) -> Figure:
    """Draws the same frames in a row for each tracer, with the label (blue) and its contour (orange).

    This is Berry & Fasel's Fig. 3.

    Args:
        canvases: A few frames, `[frame, height, width]`, in grey levels from 0 to 255.
        truths: The labelled contours, `[frame, point, 2]`: x and y in pixels from the top left.
        traced: Each tracer's contours by its name, `[frame, point, 2]`, in the same pixels.
        ax: Axes `[tracer, frame]`, or as many in a flat sequence. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> frames = np.zeros((2, 60, 80), np.uint8)
        >>> labels = np.tile([[10, 40], [40, 20], [70, 35]], (2, 1, 1))
        >>> figure = plots.tracer_comparison(frames, labels, {"near": labels + 1, "far": labels + 6})
        >>> [ax.get_title() for ax in figure.axes]
        ['near', 'near', 'far', 'far']
    """
    columns = len(canvases)
    title = "Label (blue) and tracer (orange)"
    figure, axes = panels(ax, len(traced) * columns, columns=columns, size=(2.8, 2), title=title)
    unused = iter(axes)
    for name, traces in traced.items():
        for canvas, truth, trace in zip(canvases, truths, traces, strict=True):
            _compare(next(unused), canvas, truth, trace, name)
    return figure


def _compare(ax: Axes, canvas: Frame, truth: Curve, trace: Curve, title: str) -> None:
    contours_over_frame(canvas, [truth, trace], colours=["deepskyblue", "darkorange"], ax=ax)
    ax.set_title(title, size=9)


def filters(weights: Float[np.ndarray, "filter height width"], *, ax: Panels | None = None) -> Figure:
    """Draws a layer's 32 strongest filters, from the largest norm down. Red is positive, and blue negative.

    Args:
        weights: Each filter as a picture, `[filter, height, width]`. For an RBM estimator, this is
            `components_.reshape(-1, height, width)`. Each is scaled to its own largest magnitude.
        ax: One Axes for each filter, up to 32. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> weights = np.stack([np.eye(3), -4 * np.eye(3)])
        >>> figure = plots.filters(weights)
        >>> [float(ax.images[0].get_array()[0, 0]) for ax in figure.axes]
        [-4.0, 1.0]
    """
    norms = np.linalg.norm(weights, axis=(1, 2))
    strongest = weights[np.argsort(-norms)[:_MOST_FILTERS]]
    title = "The strongest first-layer filters (red is positive)"
    figure, axes = panels(ax, len(strongest), columns=8, size=(1.4, 1.1), title=title)
    for panel, image in zip(axes, strongest, strict=True):
        limit = np.abs(image).max()
        panel.imshow(image, cmap="RdBu_r", vmin=-limit, vmax=limit)
        panel.set_axis_off()
    return figure


def loss_curves(metrics: Table, *, ax: Panels | None = None) -> Figure:
    """Draws the loss by epoch, in a panel for each stage of a run.

    A stage with a validation loss shows that too, on a logarithmic axis.

    Args:
        metrics: A row for each epoch, with `stage`, `epoch`, `loss` and perhaps `validation`: a list of
            dictionaries, or a DataFrame such as `pandas.read_json("RUN/metrics.jsonl", lines=True)`.
        ax: One Axes for each stage. By default a new figure is made.

    Returns:
        The figure.

    Example:
        >>> from ultrajax import plots
        >>> metrics = [{"stage": "rbm", "epoch": epoch, "loss": 1 / epoch} for epoch in (1, 2, 4)]
        >>> [ax] = plots.loss_curves(metrics).axes
        >>> ax.get_title(), ax.lines[0].get_ydata().tolist()
        ('rbm', [1.0, 0.5, 0.25])
    """
    rows_by_stage: dict[str, list] = {}
    for row in rows_of(metrics):
        rows_by_stage.setdefault(row["stage"], []).append(row)

    title = "Training loss (for an RBM, the reconstruction error)"
    figure, axes = panels(ax, len(rows_by_stage), columns=3, size=(3.6, 2.6), title=title)
    for panel, (stage, rows) in zip(axes, rows_by_stage.items(), strict=True):
        epochs = [row["epoch"] for row in rows]
        losses = [row["loss"] for row in rows]
        validation = [row.get("validation", np.nan) for row in rows]
        lines = panel.plot(epochs, losses, ".-", markersize=2)
        if not np.isnan(validation).all():
            lines += panel.semilogy(epochs, validation, ".-", markersize=2)
            panel.legend(lines, ["training", "validation"], frameon=False)
        panel.set_title(stage)
        label_epochs(panel)
    return figure
