import numpy as np
import pytest

from ultrajax.io.fan import Fan, View, find_fan


@pytest.mark.parametrize("count", [1, 12])
def test_the_fan_is_found_on_a_screen(count, phantom_frames, on_screen):
    frames = phantom_frames[0][:count]
    rows, columns = np.nonzero(frames.max(0))
    expected = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) + np.array(
        [150, 120] * 2
    )
    np.testing.assert_allclose(find_fan(on_screen(frames, "JANE DOE")).box, expected, atol=6)


def test_blank_frames_have_no_fan():
    assert find_fan(np.full((4, 60, 80), 16, np.uint8)) is None


@pytest.mark.parametrize("mirrored", [False, True])
def test_points_and_pixels_map_alike(mirrored):
    view = View(Fan.from_box((30, 10, 330, 260)), (96, 160), mirrored)
    frame = np.zeros((300, 400), np.uint8)
    frame[96:105, 246:255] = 255
    canvas = view.draw(frame)
    y, x = (np.average(axis, weights=canvas) for axis in np.indices(canvas.shape))
    np.testing.assert_allclose(view.to_canvas(np.array([250, 100])), [x, y], atol=0.05)
    np.testing.assert_allclose(view.to_frame(np.array([x, y])), [250, 100], atol=0.15)
