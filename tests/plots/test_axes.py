"""Every plot draws in the axes that it is given, and nowhere else."""

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from ultrajax import plots

RNG = np.random.default_rng(0)
FRAMES = RNG.integers(0, 255, (3, 30, 40), np.uint8)
CURVES = np.array([[5, 20], [20, 8], [35, 18]]) + RNG.normal(size=(3, 3, 2))
TIMES = np.arange(20) / 100
POSTERIORS = RNG.dirichlet([1, 1], 20)
METRICS = [{"stage": stage, "epoch": epoch, "loss": 1 / epoch} for stage in "ab" for epoch in (1, 2)]

# Each plot's arguments, and how many panels they need.
CALLS = {
    "activations": ((TIMES, POSTERIORS, ["k", "none"], np.sin(np.arange(200))), 2),
    "age_estimates": (([{"true_age": 7, "age_years": 8, "age_sd": 1}], 9), 1),
    "age_losses": (({"a": ([3, 2], [4, 3]), "b": ([5, 1], [6, 2])},), 2),
    "confusions": (({"a": np.eye(2, dtype=int), "b": np.ones((2, 2), int)}, ["t", "k"]), 2),
    "contour_errors": ((FRAMES, CURVES, CURVES + 1), 3),
    "contours_over_frame": ((FRAMES[0], CURVES[0]), 1),
    "feature_maps": ((FRAMES[0], FRAMES[None, :2], FRAMES[1]), 4),
    "filters": ((RNG.normal(size=(3, 4, 4)),), 3),
    "loss_curves": ((METRICS,), 2),
    "mean_shapes": (({label: CURVES for label in "abcdefghi"},), 2),
    "shape_differences": (({"k": {"pre": CURVES, "post": CURVES + 1}},), 2),
    "tracer_comparison": ((FRAMES[:2], CURVES[:2], {"a": CURVES[:2], "b": CURVES[1:]}), 4),
}


def drawn_in(ax):
    lines = [line.get_xydata().tolist() for line in ax.lines]
    images = [image.get_array().tolist() for image in ax.images]
    return ax.get_title(), ax.get_xlabel(), lines, images


def pixels_without(axes, figure):
    for ax in axes:
        ax.set_visible(False)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    for ax in axes:
        ax.set_visible(True)
    return np.array(canvas.buffer_rgba())


@pytest.mark.parametrize("name", plots.__all__)
def test_given_axes_get_what_a_new_figure_gets_and_the_rest_is_untouched(name):
    plot = getattr(plots, name)
    arguments, count = CALLS[name]
    figure = Figure(figsize=(5, 2), dpi=50)
    figure.suptitle("Mine")
    grid = figure.subplots(2, 3)
    used = list(grid.flat[:count])
    before = pixels_without(used, figure)

    assert plot(*arguments, ax=grid if count > 1 else grid[0, 0]) is figure
    assert [drawn_in(ax) for ax in used] == [drawn_in(ax) for ax in plot(*arguments).axes]
    assert all(ax.has_data() for ax in used)
    np.testing.assert_array_equal(pixels_without(used, figure), before)


@pytest.mark.parametrize("name", plots.__all__)
def test_too_few_axes_are_refused_before_anything_is_drawn(name):
    arguments, count = CALLS[name]
    axes = list(Figure().subplots(count, squeeze=False).flat)[1:]
    with pytest.raises(ValueError, match=f"needs {count} Axes.* has {count - 1}"):
        getattr(plots, name)(*arguments, ax=axes)
    assert not any(ax.has_data() for ax in axes)


def test_axes_in_a_subfigure_give_the_whole_figure():
    figure = Figure()
    ax = figure.subfigures(2)[0].subplots()
    assert plots.contours_over_frame(FRAMES[0], CURVES, ax=ax) is figure


def test_the_sound_lines_up_with_the_posteriors_in_axes_that_share_nothing():
    sound, posteriors = Figure().subplots(2)
    plots.activations(TIMES, POSTERIORS, ["k", "t"], np.ones((2, 5)), 0.5, ax=[sound, posteriors])
    assert sound.get_xlim() == posteriors.get_xlim() == (0, 0.5)
