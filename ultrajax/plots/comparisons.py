"""Sessions or conditions over one another, and their difference along the tongue."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ultrajax.analysis.comparison import FEWEST_TOKENS, Difference, Errors, compare_with_first
from ultrajax.analysis.curves import Curve, arc_lengths
from ultrajax.plots.common import Panels, line_style, literal, panels
from ultrajax.plots.shapes import MeanShape, draw_shapes, floor_of


def shape_differences(
    shapes: Mapping[str, Mapping[str, Float[np.ndarray, "token point 2"]]],
    title: str = "",
    unit: str = "mm",
    *,
    palates: Sequence[Curve] = (),
    errors: Mapping[str, Mapping[str, Errors]] | None = None,
    ax: Panels | None = None,
) -> Figure:
    """Draws each label's mean shape in each condition, and beside it their difference along the tongue.

    Each later condition is compared with the first, by `analysis.compare_shapes`. Its line is thick where
    the simultaneous 95% band leaves zero.

    Args:
        shapes: By label and then by condition, the tokens' curves `[token, point, 2]`, with +x toward the tip
            and y up. A curve with NaN is left out, and the legend counts it.
        title: Whose shapes they are. It is the title of a new figure.
        unit: The curves' unit, for the axis labels.
        palates: Traces of the palate, each `[point, 2]`, in the same axes.
        errors: By label and then by condition, those of the `analysis.PalateFit` that it was aligned by.
        ax: Two Axes for each label. By default a new figure is made, with a row for each.

    Returns:
        The figure.

    Example:
        >>> import numpy as np
        >>> from ultrajax import plots
        >>> x = np.linspace(-30, 30, 50)
        >>> arches = np.stack([np.c_[x, height - x**2 / 60] for height in (50, 51, 49, 50, 54, 55, 53, 54)])
        >>> shapes, differences = plots.shape_differences({"k": {"pre": arches[:4], "post": arches[4:]}}).axes
        >>> [text.get_text() for text in shapes.get_legend().texts]
        ['pre (n = 4)', 'post (n = 4)']
    """
    figure, axes = panels(ax, 2 * len(shapes), columns=2, size=(5.2, 2.9), title=literal(title))
    summed = [{name: MeanShape.of(curves) for name, curves in each.items()} for each in shapes.values()]
    floor = floor_of([shape for each in summed for shape in each.values()], palates)
    for row, (label, conditions) in enumerate(shapes.items()):
        left, right = axes[2 * row : 2 * row + 2]
        if ax is None:
            left.sharex(axes[0])
            left.sharey(axes[0])
            right.sharey(axes[1])
        draw_shapes(left, summed[row], palates, unit, floor)
        left.set_title(literal(label), loc="left", fontweight="bold")
        differences = compare_with_first(conditions, errors[label] if errors else None)
        _draw_differences(right, list(conditions), differences, unit)
    return figure


def _draw_differences(
    panel: Axes, conditions: Sequence[str], differences: Mapping[str, Difference], unit: str
) -> None:
    panel.axhline(0, color="0.3", linewidth=0.8)
    for name, found in differences.items():
        style = line_style(conditions.index(name))
        along = arc_lengths(found.curve)
        panel.plot(along, found.difference, **style)
        if found.is_clear.any():
            clear_parts = np.where(found.is_clear, found.difference, np.nan)
            panel.plot(along, clear_parts, color=style["color"], linewidth=3.5)
        panel.fill_between(along, found.low, found.high, color=style["color"], alpha=0.2, linewidth=0)
    others = conditions[1] if len(conditions) == 2 else "each"
    if not differences:
        remark = "nothing to compare"
    elif all(np.isnan(found.low).all() for found in differences.values()):
        remark = f"a band needs n = {FEWEST_TOKENS} on each side"
    else:
        remark = "simultaneous 95% band"
    panel.set_title(literal(f"{others} \N{MINUS SIGN} {conditions[0]}: {remark}"), fontsize="medium")
    panel.set(xlabel=f"along the tongue, root to tip ({unit})", ylabel=f"further out ({unit})")
    panel.spines[["top", "right"]].set_visible(False)
