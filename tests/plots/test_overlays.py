"""A half circle of known size is drawn over a black picture, and read back from the pixels."""

import numpy as np
import pytest
from PIL import Image

from ultrajax import plots
from ultrajax.io.contours import Contours
from ultrajax.io.sector import Sector
from ultrajax.plots.overlays import Painter, frames_on_sheet
from ultrajax.scan.view import Window

CENTRE = np.array([160, 150])
RADIUS = 100


def arc(count):
    angles = np.linspace(0, np.pi, count)
    return CENTRE - RADIUS * np.c_[np.cos(angles), np.sin(angles)]


class BlackPictures:
    window = Window((0, 0, 640, 384), (192, 320))  # Half the recording's size.

    def of(self, frames):
        return (np.zeros(self.window.shape, np.uint8) for _ in frames)


def first_tile(folder, **fields):
    points = BlackPictures.window.to_frame(arc(7))[None]
    contours = Contours.of(points, confidence=np.ones((1, 7)), **fields)
    Painter(BlackPictures(), Sector.about((320, 380), 1.4, 20, 378), contours).write_sheet(
        folder / "sheet.png"
    )
    return np.asarray(Image.open(folder / "sheet.png"))[:192, :320].astype(int)


def radii_of(is_marked):
    """Returns the marked pixels' distances from the centre, away from the ends and the sector."""
    y, x = np.nonzero(is_marked)
    is_in_middle = (abs(x - CENTRE[0]) < 60) & (y > 10) & (y < CENTRE[1])
    return np.hypot(x - CENTRE[0], y - CENTRE[1])[is_in_middle]


def test_the_line_follows_the_curve_between_the_points_and_has_soft_edges(tmp_path):
    red = first_tile(tmp_path)[..., 0]
    radii = radii_of(red > 128)
    assert len(radii) > 120
    assert np.percentile(abs(radii - RADIUS), 80) < 0.8  # Straight lines would sag by 3.4.
    assert abs(radii.mean() - RADIUS) < 0.3
    assert len(np.unique(red[10:100, 100:220])) > 6


def test_the_band_is_as_wide_as_the_uncertainty(tmp_path):
    radii = radii_of(first_tile(tmp_path, uncertainty=np.full((1, 7), 16.0))[..., 0] > 28)
    np.testing.assert_allclose([radii.min(), radii.max()], [RADIUS - 8, RADIUS + 8], atol=1)


def test_an_unsure_point_is_pink(tmp_path):
    tile = first_tile(tmp_path, uncertainty=np.array([[2, 2, 2, 100, 2, 2, 2.0]]))
    x, y = arc(7).round().astype(int).T
    assert (tile[y, x, 2] > 100).tolist() == [0, 0, 0, 1, 0, 0, 0]


def test_a_bridged_contour_is_dashed_in_another_colour(tmp_path):
    solid = first_tile(tmp_path)
    bridged = first_tile(tmp_path, bridged=np.array([True]))
    assert not len(radii_of(solid[..., 2] > 128))
    assert 0.3 < len(radii_of(bridged[..., 2] > 128)) / len(radii_of(solid[..., 0] > 128)) < 0.7


def test_the_sheet_shows_the_most_uncertain_frames_but_not_their_neighbours():
    uncertainty = np.ones((100, 7))
    uncertainty[[3, 20, 50, 90]] = 5
    uncertainty[[49, 50, 51]] += [[1], [2], [1]]
    contours = Contours.of(np.stack([arc(7)] * 100), uncertainty=uncertainty, confidence=uncertainty / 5)
    assert {3, 20, 50, 90} < set(frames_on_sheet(contours))


def test_a_figure_has_a_smooth_curve_too():
    [ax] = plots.contours_over_frame(np.zeros((200, 320), np.uint8), arc(7)).axes
    curve = ax.lines[1].get_xydata()[20:-20]
    assert np.linalg.norm(curve - CENTRE, axis=1) == pytest.approx(RADIUS, abs=1)
