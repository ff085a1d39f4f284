"""What is taken for the scan, and what is traced of it."""

import numpy as np
import pandas
import pydicom.examples
import pytest
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_image

import ultrajax
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.labels.marks import Mark, write_textgrid
from ultrajax.scan.canvases import Canvases
from ultrajax.scan.finder import ScanFinder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module", params=["simulated", "real"])
def frames(request, phantom_frames):
    if request.param == "simulated":
        return phantom_frames[0]
    return ultrajax.read_recording(request.getfixturevalue("shared") / "video/05TD1M001.avi").read(
        np.arange(300, 540, 10)
    )


@pytest.fixture
def traced(write_video, tmp_path):
    names = iter(range(99))
    return lambda frames, **settings: ultrajax.trace(
        write_video(tmp_path / f"{next(names)}/a.mkv", frames), **settings
    )


def photograph(count, shape):
    picture = Image.fromarray(load_sample_image("china.jpg")).convert("L")
    return np.array([picture.crop((2 * n, 0, 480 + 2 * n, 400)).resize(shape[::-1]) for n in range(count)])


def distance(first, second):
    return np.linalg.norm(first - second, axis=-1).mean()


@pytest.mark.parametrize("probe", ["top", "left", "right"])
def test_any_way_up(probe, frames, traced):
    height, width = frames.shape[1:]
    plain = traced(frames)
    x, y = np.moveaxis(plain.points, -1, 0)
    turned, expected = {
        "top": (frames[:, ::-1], (x, height - 1 - y)),
        "left": (np.rot90(frames, -1, (1, 2)), (height - 1 - y, x)),
        "right": (np.rot90(frames, 1, (1, 2)), (y, width - 1 - x)),
    }[probe]
    contours = traced(turned)
    assert (contours.probe, contours.tip, contours.status) == (probe, "right", "ok")
    assert distance(contours.points, np.stack(expected, -1)) < 1
    assert distance(contours.upright(contours.points), plain.upright(plain.points)) < 3


def test_measures_are_the_same_with_the_probe_at_the_top(frames, write_video, run_command, tmp_path):
    for name, shown in (("plain", frames), ("top", frames[:, ::-1])):
        write_video(tmp_path / "in" / name / "a.mkv", shown)
        write_textgrid(tmp_path / "in" / name / "a.TextGrid", {"phones": [Mark(0.1, 0.2, "a")]}, {}, 1)
    assert (
        run_command("measure", tmp_path / "in", "--partial", "--mm_per_px=0.4", f"--out={tmp_path}/out") == 0
    )
    plain, top = (rows for _, rows in pandas.read_csv(tmp_path / "out/points.csv").groupby("speaker"))
    np.testing.assert_allclose(top[["x_mm", "y_mm"]], plain[["x_mm", "y_mm"]], atol=1.5)
    np.testing.assert_allclose(top.angle_rad, plain.angle_rad, atol=0.04)


def test_a_wrong_probe_is_obeyed_and_doubted(frames, traced):
    contours = traced(frames, probe_at="top", tip="right")
    assert contours.probe == "top" and contours.status != "ok" and contours.apex is None


def test_black_on_white(frames, traced):
    assert distance(traced(255 - frames).points, traced(frames).points) < 1


def test_a_camera_beside_the_scan(frames, traced):
    both = np.concatenate([photograph(len(frames), frames.shape[1:]), frames], axis=2)
    assert distance(traced(both).points - (frames.shape[2], 0), traced(frames).points) < 1


def test_of_two_planes_the_midsagittal_one_is_taken(frames, traced):
    half = frames[:, :, : frames.shape[2] // 2]
    contours = traced(np.concatenate([half, half[..., ::-1], frames], axis=2))  # A coronal view is symmetric.
    assert distance(contours.points - (frames.shape[2], 0), traced(frames).points) < 1
    assert "of its 2 panes" in contours.notes[0]


def test_frames_that_are_not_ultrasound_get_no_contour(frames, traced):
    long = np.concatenate([frames, frames[::-1]] * 2)
    form = Image.new("L", frames.shape[:0:-1], 60)
    ImageDraw.Draw(form).text((60, 60), "SURNAME, GIVEN", 255, font_size=14)
    long[:2], long[30], long[70:73] = form, form, photograph(3, frames.shape[1:])
    contours = traced(long)
    assert np.flatnonzero(np.isnan(contours.points[:, 0, 0])).tolist() == [0, 1, 30, 70, 71, 72]
    assert "6 frame(s) are not ultrasound" in contours.notes[0]


def test_writing_is_kept_from_the_network_whenever_it_comes(frames, write_video, tmp_path):
    images = [Image.fromarray(frame // 2) for frame in np.concatenate([frames, frames[::-1]])]
    for image in images[17:]:
        ImageDraw.Draw(image).text((frames.shape[2] / 2 - 50, 65), "SURNAME, GIVEN", 255, font_size=14)
    recording = ultrajax.read_recording(write_video(tmp_path / "a.mkv", np.array(images)))
    canvases = Canvases(ScanFinder().usable(recording), (192, 320)).of(recording, np.arange(len(images)))
    assert np.max(list(canvases)) < 140


def test_a_photograph_has_a_status_and_no_picture(write_video, run_command, tmp_path, capsys):
    path = write_video(tmp_path / "a.mkv", photograph(12, (240, 320)))
    assert run_command("measure", path, f"--out={tmp_path}/out") == 0
    assert "a.mkv has the status 'not ultrasound': no ultrasound scan" in capsys.readouterr().err
    assert pandas.read_csv(tmp_path / "out/contours.csv").x_px.isna().all()
    assert set(pandas.read_csv(tmp_path / "out/measures.csv").status) == {"not ultrasound"}
    assert not list(tmp_path.rglob("*.png"))


def test_a_heart_gets_no_contour(shared):
    contours = ultrajax.trace(shared / "samples/dicom")
    assert np.isnan(contours.points).all() and contours.status == "no tongue"


@pytest.mark.parametrize("name", ["ybr_color", "rgb_color", "palette_color"])
def test_other_organs_are_never_ok(name):
    assert ultrajax.trace(pydicom.examples.get_path(name)).status != "ok"


def test_a_point_outside_the_scan_is_not_sure(frames, traced):
    left = int(traced(frames).points[:, 2, 0].mean())
    contours = traced(frames, crop=(left, 0, frames.shape[2], frames.shape[1]), tip="right")
    outside = contours.points[..., 0] < left - 0.5
    assert outside.any() and not contours.confidence[outside].any()


def test_no_real_tongue_is_refused(shared):
    folders = [
        "video",
        "speech",
        "vowels/take1",
        "connected",
        "samples/video",
        "samples/micro",
        "other_scanner",
    ]
    for source in find_sources([shared / folder for folder in folders]):
        assert ScanFinder()(source.open()).status == "ok", source.path
    assert ScanFinder()(ultrajax.read_recording(shared / "traced/train/P38_100ml")).scan  # The least clear.
