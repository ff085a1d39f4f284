import numpy as np
import pytest

from ultrajax import InputError, read_recording
from ultrajax.io.recording_formats.ult import read_scanlines

PARAMETERS = (
    "NumVectors=63\nPixPerVector=256\nZeroOffset=32\nBitsPerPixel=8\nAngle=0.038\nKind=0\n"
    "PixelsPerMm=3.200\nFramesPerSec=100.0\nTimeInSecsOfFirstFrame=0.5\n"
)


def write(folder, parameters=PARAMETERS, name="aUS.txt"):
    scanlines = np.zeros((3, 63, 256), np.uint8)
    scanlines[:, 50, 148:153] = 255
    scanlines.tofile(folder / "a.ult")
    (folder / name).write_text(parameters)
    return folder / "a.ult"


@pytest.mark.parametrize(
    "parameters", [PARAMETERS, PARAMETERS.replace(".", ",").replace("\n", "\r\n").lower()]
)
def test_an_echo_is_drawn_where_the_geometry_puts_it(parameters, tmp_path):
    recording = read_recording(write(tmp_path, parameters))
    frame = next(iter(recording))
    y, x = (np.average(axis, weights=frame) for axis in np.indices(frame.shape))
    angle = (50 - 31) * 0.038
    radius_mm = (150 + 32) / 3.2
    found = np.array([x - recording.apex[0], recording.apex[1] - y]) * recording.mm_per_px
    np.testing.assert_allclose(found, radius_mm * np.array([np.sin(angle), np.cos(angle)]), atol=0.05)
    np.testing.assert_allclose(recording.times, [0.5, 0.51, 0.52])


def test_the_placeholder_scale_gives_no_millimetres(tmp_path):
    path = write(tmp_path, PARAMETERS.replace("3.200", "10.000"), "a.param")
    assert read_recording(path).mm_per_px is None
    assert read_recording(path, samples_per_mm=5).mm_per_px == pytest.approx(287 / 240 / 5)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("=256", "=255", "not whole frames"),
        ("=256", "=99999999", "PixPerVector"),
        ("Kind=0", "Kind=2", "fan probe"),
        ("FramesPerSec=100.0", "", "FramesPerSec"),
        ("0.038", "wide", "not a number"),
    ],
)
def test_bad_parameters(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_recording(write(tmp_path, PARAMETERS.replace(old, new)))


def test_a_real_export(shared):
    raw = read_scanlines(shared / "samples/aaa/File009.ult")
    frames = np.stack(list(raw.read(np.arange(len(raw.times)))))
    assert frames.shape == (250, 63, 256)
    assert frames.sum() == 162466245
    assert frames[100, 31, 100:104].tolist() == [26, 25, 34, 49]
    assert raw.times[-1] == pytest.approx(3.04816, abs=1e-5)


def test_a_real_export_of_the_micro_scanner(shared):
    raw = read_scanlines(shared / "samples/micro/sample_01.ult")
    assert np.sum(list(raw.read(np.arange(3))), dtype=int) == 6739814
    assert read_recording(raw.path).audio.name == "sample_01_Track0.wav"
