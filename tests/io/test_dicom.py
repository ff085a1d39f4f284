import copy

import av
import numpy as np
import pydicom.examples
import pytest

from ultrajax import InputError, read_recording, trace

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 40, 60), np.uint8)


def test_times_scale_and_pixels(write_dicom, tmp_path):
    recording = read_recording(write_dicom(tmp_path / "IM0001", FRAMES, FrameTimeVector=[0, 10, 30]))
    np.testing.assert_array_equal(list(recording), FRAMES)
    np.testing.assert_allclose(recording.times, [0, 0.01, 0.04])
    assert recording.mm_per_px == pytest.approx(0.4)
    assert recording.crop == (0, 0, 60, 40)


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


@pytest.mark.parametrize("tags", [{}, {"FrameTime": -20}, {"FrameTimeVector": [0, 10, -30]}])
def test_without_usable_times_a_rate_gives_them(tags, write_dicom, tmp_path):
    path = write_dicom(tmp_path / "a.dcm", FRAMES, **tags)
    assert np.isnan(read_recording(path).times).all()
    np.testing.assert_allclose(read_recording(path, fps=20).times, [0, 0.05, 0.1])


def changed(path, change):
    dataset = pydicom.dcmread(path)
    change(dataset)
    dataset.save_as(path)
    return path


def test_deflate(write_dicom, tmp_path):
    def deflate(dataset):
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian

    path = changed(write_dicom(tmp_path / "a.dcm", FRAMES), deflate)
    np.testing.assert_array_equal(list(read_recording(path)), FRAMES)


def test_jpeg_ls(write_dicom, tmp_path):
    def compress(dataset):
        encoder = av.CodecContext.create("jpegls", "w")
        encoder.height, encoder.width = 40, 60
        encoder.pix_fmt = "gray"
        packets = [bytes(*encoder.encode(av.VideoFrame.from_ndarray(frame, "gray"))) for frame in FRAMES]
        dataset.PixelData = pydicom.encaps.encapsulate(packets)
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEGLSLossless

    path = changed(write_dicom(tmp_path / "a.dcm", FRAMES), compress)
    np.testing.assert_array_equal(read_recording(path).read([2, 0]), FRAMES[[2, 0]])


def test_real_lossless_jpeg(shared):
    [frame] = read_recording(shared / "samples/dicom")
    assert frame.shape == (768, 1024)
    assert frame.sum() == 13572107


def test_twelve_bits_that_are_stored_as_sixteen(write_dicom, tmp_path):
    def deepen(dataset):
        dataset.set_pixel_data(np.uint16(FRAMES) * 16, "MONOCHROME2", 16)

    path = changed(write_dicom(tmp_path / "a.dcm", FRAMES), deepen)
    np.testing.assert_array_equal(list(read_recording(path)), FRAMES)


def test_pixels_that_are_not_square(write_dicom, tmp_path):
    def widen(dataset):
        dataset.SequenceOfUltrasoundRegions[0].PhysicalDeltaX = 0.06

    recording = read_recording(changed(write_dicom(tmp_path / "a.dcm", FRAMES), widen))
    assert recording.read([0]).shape == (1, 40, 90)
    assert recording.mm_per_px == pytest.approx(0.4)
    assert recording.crop == (0, 0, 90, 40)


def test_of_two_regions_the_scans_gives_the_scale(phantom_frames, write_dicom, tmp_path):
    def split(dataset):
        [first] = dataset.SequenceOfUltrasoundRegions
        second = copy.deepcopy(first)
        first.RegionLocationMaxX1 = 199
        second.RegionLocationMinX0 = 200
        second.PhysicalDeltaX = second.PhysicalDeltaY = 0.025
        dataset.SequenceOfUltrasoundRegions.append(second)

    screen = np.pad(phantom_frames[0][:6], ((0, 0), (0, 0), (200, 0)))
    path = changed(write_dicom(tmp_path / "a.dcm", screen), split)
    assert trace(path).mm_per_px == pytest.approx(0.25)
