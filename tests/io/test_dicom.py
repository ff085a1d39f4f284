import numpy as np
import pydicom.examples
import pytest

from ultrajax import InputError, read_recording

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 40, 60), np.uint8)


def test_times_scale_and_pixels(write_dicom, tmp_path):
    recording = read_recording(write_dicom(tmp_path / "IM0001", FRAMES, FrameTimeVector=[0, 10, 30]))
    np.testing.assert_array_equal(list(recording), FRAMES)
    np.testing.assert_allclose(recording.times, [0, 0.01, 0.04])
    assert (recording.mm_per_px, recording.crop) == (pytest.approx(0.4), (0, 0, 60, 40))


def test_a_cut_file(write_dicom, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", FRAMES, FrameTime=20)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match="cut short"):
        list(read_recording(path))


def test_a_real_file_with_a_stale_scale():
    recording = read_recording(pydicom.examples.get_path("ybr_color"))
    assert np.array(list(recording)).shape == (30, 240, 320)
    assert recording.times[1] == pytest.approx(0.033333)
    assert recording.mm_per_px is None


def test_a_real_palette():
    [frame] = read_recording(pydicom.examples.get_path("palette_color"))
    assert frame.min() < 10 < 240 < frame.max()
