import subprocess
import sys

import numpy as np
import pandas
import pytest

from ultrajax import plots

LINE = np.linspace([0, 0], [10, 0], 5)


def test_overlays_do_not_import_matplotlib():
    script = "import sys, ultrajax.plots.overlays; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_band_is_one_standard_deviation_across_the_mean_of_whole_curves():
    # The heights have mean 3 and deviation 2. Shifts along the line must not widen the band.
    shifts = np.array([[-4, 1], [0, 3], [4, 5], [0, np.nan]])
    [ax] = plots.mean_shapes({"k": LINE + shifts[:, None]}).axes
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.linspace([0, 3], [10, 3], 5))
    np.testing.assert_allclose(ax.patches[0].get_xy()[:10, 1], [5] * 5 + [1] * 5)
    assert ax.get_legend().texts[0].get_text() == "k (n = 3 of 4)"


@pytest.mark.parametrize(("labels", "order"), [(None, ["k", "r", "t"]), (["t", "k"], ["t", "k"])])
def test_shapes_are_sorted_unless_an_order_is_given(labels, order):
    [ax] = plots.mean_shapes({label: [LINE] for label in "tkr"}, labels=labels).axes
    assert [text.get_text()[0] for text in ax.get_legend().texts] == order


def test_a_label_with_no_whole_curve_stays_in_the_legend():
    [ax] = plots.mean_shapes({"k": [LINE], "t": [LINE * np.nan]}).axes
    assert [text.get_text() for text in ax.get_legend().texts] == ["k (n = 1)", "t (n = 0 of 1)"]


def test_heights_are_never_negative_and_every_panel_holds_its_curves():
    shapes = {str(number): [LINE * (1 + number) - (5 * number, 80 + number)] for number in range(12)}
    figure = plots.mean_shapes(shapes, palates=[LINE - (0, 60)])
    figure.draw_without_rendering()
    assert figure.axes[0].lines[-1].get_ydata()[0] == 31  # The palate, above the lowest tongue.
    for ax in figure.axes:
        points = np.concatenate([line.get_xydata() for line in ax.lines])
        assert points[:, 1].min() >= 0
        assert all(ax.viewLim.contains(*point) for point in points)


def test_only_the_stages_of_a_dataframe_that_have_validation_show_it():
    metrics = [
        {"stage": "rbm", "epoch": 1, "loss": 3.0},
        {"stage": "fine", "epoch": 1, "loss": 2.0, "validation": 5.0},
    ]
    rbm, fine = plots.loss_curves(pandas.DataFrame(metrics)).axes
    assert [line.get_ydata()[0] for line in rbm.lines] == [3]
    assert [line.get_ydata()[0] for line in fine.lines] == [2, 5]
