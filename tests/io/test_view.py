import dataclasses

import numpy as np
import pytest

from ultrajax.datasets import phantom
from ultrajax.io.sector import EDGES, Sector
from ultrajax.scan.verdict import Scan
from ultrajax.scan.view import View, Window

WIDE = Sector(180, 300, 0, 300, 0, 400)  # It covers every box here.


@pytest.mark.parametrize("tip", ["left", "right"])
@pytest.mark.parametrize("probe", EDGES)
def test_points_and_pixels_map_alike(probe, tip):
    view = View(WIDE, (30, 10, 330, 260), (96, 160), probe, tip)
    frame = np.zeros((300, 400), np.uint8)
    frame[96:105, 246:255] = 255
    canvas = view.draw(frame)
    y, x = (np.average(axis, weights=canvas) for axis in np.indices(canvas.shape))
    np.testing.assert_allclose(view.to_canvas(np.array([250, 100])), [x, y], atol=0.05)
    np.testing.assert_allclose(view.to_frame(np.array([x, y])), [250, 100], atol=0.15)


def test_a_window_puts_its_canvas_back():
    frame = np.zeros((300, 400), np.uint8)
    frame[96:105, 246:255] = 255
    window = Window((30, 10, 330, 260), (192, 320))
    back = window.undraw(window.draw(frame), frame.shape)
    np.testing.assert_allclose(
        [np.average(axis, weights=back) for axis in np.indices(back.shape)], [100, 250], atol=0.05
    )


def test_a_probes_sector_is_what_it_draws():
    drawn = phantom.PROBE.draw(np.full((63, 412), 255, np.uint8)) > 0
    y, x = np.indices(drawn.shape)
    assert np.mean((phantom.PROBE.sector.beams(x, y).inside > 0) != drawn) < 1e-3
    assert phantom.PROBE.sector.apex == pytest.approx(phantom.PROBE.apex)


@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_tight_view_enlarges_a_shallow_tongue_and_keeps_it_whole(quarter_turns):
    sector = Sector(300, 300, quarter_turns * np.pi / 2, 20, 1.2, 200)
    scan = Scan(sector, (0, 0, 600, 600), sector.probe)
    whole, wide = scan.view((96, 160)), scan.view((96, 160), tight=True)
    shallow = dataclasses.replace(scan, reach=0.4).view((96, 160), tight=True)
    assert wide.scale / whole.scale == pytest.approx(1.15, abs=0.02)
    assert shallow.scale > 1.4 * wide.scale
    assert shallow.holds(sector.at(np.linspace(-0.99, 0.99, 50), np.full(50, 0.5))).all()
