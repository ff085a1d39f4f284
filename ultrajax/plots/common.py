"""What the Matplotlib plots share: their axes, their labels, their tables and their saving."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ultrajax.io.output.folder import OutputFolder

if TYPE_CHECKING:
    import pandas

type Panels = Axes | Sequence[Axes] | np.ndarray
type Rows = Sequence[Mapping[str, Any]]
type Table = Rows | pandas.DataFrame

_PRINT_DPI = 200
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
# Okabe and Ito's colours, which the colour-blind tell apart, with wine for their faint yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
_DASHES = ("-", "--", "-.", ":")


def panels(
    ax: Panels | None, count: int, *, columns: int, size: tuple[float, float], title: str
) -> tuple[Figure, list[Axes]]:
    """Returns a figure and `count` axes to draw in: the caller's, or else a new grid.

    Args:
        ax: The caller's axes, if any. The keywords apply only without them.
        count: How many axes are needed.
        columns: The most panels in a row.
        size: The width and height of a panel, in inches.
        title: The title of the whole figure.
    """
    if ax is not None:
        return given_panels(ax, count)
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    width, height = size
    figure = Figure(figsize=(max(columns * width, 6), rows * height + 0.4), layout="constrained")
    figure.suptitle(title)
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def given_panels(ax: Panels, count: int) -> tuple[Figure, list[Axes]]:
    """Returns the caller's figure and the first `count` of its axes, or raises ValueError if it has fewer."""
    axes = list(np.ravel(ax))
    if len(axes) < count:
        raise ValueError(
            f"This plot needs {count} Axes, one for each panel, but ax has {len(axes)}. "
            "Give it more, or leave ax out for a new figure."
        )
    # An Axes may belong to a subfigure, whose own `figure` is the whole one.
    return axes[0].figure.figure, axes[:count]


def line_style(index: int) -> dict[str, str]:
    """Returns the colour and dashes of a plot's line with this number. Dashes tell lines apart in grey."""
    turn = index // len(_COLOURS)
    return {"color": _COLOURS[index % len(_COLOURS)], "linestyle": _DASHES[(index + turn) % len(_DASHES)]}


def label_epochs(ax: Axes) -> None:
    """Marks the x axis with whole epochs."""
    ax.set_xlabel("epoch")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def literal(label: str) -> str:
    """Escapes dollar signs, since Matplotlib would read the text between them as mathematics."""
    return label.replace("$", r"\$")


def rows_of(table: Table) -> Rows:
    """Returns a table as one mapping a row, without importing pandas, which is slow."""
    if isinstance(table, Sequence):
        return table
    return table.to_dict("records")


def save_in_formats(out: OutputFolder, stem: str, figure: Figure, formats: Sequence[str]) -> None:
    """Writes a figure for print, with nothing cut off. The files have no date, so a rerun's are the same."""
    figure.set_dpi(_PRINT_DPI)
    figure.draw_without_rendering()
    figure.set_layout_engine(None)  # Laying it out takes longer than drawing it.
    box = figure.get_tightbbox().padded(0.1)
    # Journals refuse Type 3 fonts, which are Matplotlib's default.
    with matplotlib.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "ultrajax"}):
        for suffix in formats:
            with out.write(f"{stem}.{suffix}") as path:
                figure.savefig(path, dpi=_PRINT_DPI, bbox_inches=box, metadata=_UNDATED.get(suffix))


def save_figure(out: OutputFolder, name: str, figure: Figure) -> Path:
    """Writes a figure into a folder of results, and returns its path."""
    with out.write(name) as path:
        figure.savefig(path)
    return out.path / name
