"""The sector that is found in video, against scans whose geometry is known."""

import numpy as np
import pandas
import pytest
from PIL import Image

import ultrajax
from ultrajax.io.recording import spread
from ultrajax.io.sector import Sector
from ultrajax.scan import fitting
from ultrajax.scan.panes import find_panes


@pytest.mark.parametrize("truth", [Sector(150, 160, 0.1, 20, 0.8, 130), Sector(160, 20, np.pi, 70, 0, 150)])
def test_the_fit_recovers_a_sector_from_its_cells(truth):
    y, x = np.indices((192, 320))
    shares = (truth.beams(x, y).inside > 0).reshape(48, 4, 80, 4).mean((1, 3)).ravel()
    points = np.c_[x[::4, ::4].ravel(), y[::4, ::4].ravel()] + 1.5
    headings = truth.heading + truth.beams(*points.T).angle
    found = fitting.fit(fitting.first_guess(points[shares > 0.5], headings[shares > 0.5]), points, shares)
    np.testing.assert_allclose(found.outline(), truth.outline(), atol=0.6)
    assert (found.apex is None) == (truth.apex is None)


def apex_errors(frames, apex, depth, rng, count):
    """As shares of the depth, with the fan at random sizes and places on screens of random greys."""
    for _ in range(count):
        zoom = np.exp(rng.uniform(np.log(0.5), np.log(2.5)))
        size = np.round(np.multiply(frames.shape[:0:-1], zoom)).astype(int)
        screen = (size * rng.uniform(1, 2.5, 2)).astype(int)
        corner = rng.integers(0, screen - size + 1)
        screens = np.full((len(frames), *screen[::-1]), rng.choice([0, 0, 60, 255]), np.uint8)
        for shown, frame in zip(screens, frames, strict=True):
            part = np.s_[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
            shown[part] = Image.fromarray(frame).resize(size.tolist(), Image.Resampling.BILINEAR)
        expected = (np.add(apex, 0.5) * size / frames.shape[:0:-1]) - 0.5 + corner
        if rng.random() < 0.5:
            screens, expected[1] = screens[:, ::-1], screen[1] - 1 - expected[1]
        [pane] = find_panes(screens, (0, 0, *screen))
        yield np.linalg.norm(pane.sector.apex - expected) / (depth * zoom)


def test_the_apex_of_the_phantom(phantom_frames):
    errors = apex_errors(phantom_frames[0][::3], (222, 240), 214, np.random.default_rng(0), 8)
    assert max(errors) < 0.02


@pytest.mark.parametrize("name", ["aaa/File009.ult", "micro/sample_01.ult"])
def test_the_apex_of_real_scanlines(name, shared):
    raw = ultrajax.read_recording(shared / "samples" / name)
    frames = raw.read(spread(len(raw), 8))
    assert max(apex_errors(frames, raw.apex, raw.sector.depth, np.random.default_rng(0), 8)) < 0.02


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_session_has_one_sector_however_it_is_traced(shared, run_command, tmp_path):
    assert run_command("trace", shared / "speech/adult", "--end=0.5", f"--out={tmp_path}") == 0
    table = pandas.read_csv(tmp_path / "recordings.csv")
    [[apex, _, edges, _]] = table[["apex", "crop", "edges_deg", "radii_px"]].drop_duplicates().to_numpy()
    left, right = map(float, edges.split())
    assert (right - left) % 360 == pytest.approx(np.degrees(63 * 0.025), abs=2)  # TaL's 64 scanlines.
    alone = ultrajax.trace(shared / "speech/adult/day4_seem_180.avi", end=0.5)
    assert alone.apex == tuple(map(float, apex.split()))


def test_black_bars_round_a_lit_picture_are_no_part_of_its_scan(phantom_frames):
    screens = np.maximum(phantom_frames[0][::3], 30)
    screens[:, :20] = 0
    [pane] = find_panes(screens, (0, 0, 444, 240))
    assert pane.bounds == (0, 20, 444, 240)
