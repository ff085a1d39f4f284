import numpy as np
import pytest
from PIL import ExifTags, Image

from ultrajax import read_recording
from ultrajax.io.inputs.finding import find_sources

FRAMES = np.random.default_rng(0).integers(0, 256, (5, 16, 24), np.uint8)


def write(folder, names, frames=FRAMES):
    for name, frame in zip(names, frames, strict=False):
        Image.fromarray(frame).save(folder / name)
    return folder


@pytest.mark.parametrize(
    ("suffix", "deepen"),
    [
        ("png", lambda frames: np.uint16(frames) * 4),
        ("png", lambda frames: np.uint16(frames) * 16),
        ("png", lambda frames: np.uint16(frames) * 257),
        ("tif", lambda frames: np.int32(frames)),
        ("tif", lambda frames: np.float32(frames)),
        ("tif", lambda frames: np.float32(frames) / 255),
    ],
)
def test_deep_and_float_images(suffix, deepen, tmp_path):
    frames = FRAMES.copy()
    frames[0] //= 8  # A dark frame must not get levels of its own.
    write(tmp_path, [f"{number}.{suffix}" for number in range(5)], deepen(frames))
    np.testing.assert_array_equal(list(read_recording(tmp_path)), frames)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_exif_orientation(suffix, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # To be turned clockwise.
    Image.fromarray(np.rot90(FRAMES[0])).save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    recording = read_recording(tmp_path)
    assert recording.shape == (16, 24)
    np.testing.assert_array_equal(list(recording), FRAMES[:1])


def test_each_tiff_stack_is_a_recording(tmp_path):
    for name, frames in (("a", FRAMES), ("b", FRAMES[::-1])):
        first, *rest = map(Image.fromarray, frames)
        first.save(tmp_path / f"{name}.tif", save_all=True, append_images=rest)
    assert [source.name for source in find_sources([tmp_path])] == ["a", "b"]
    recording = read_recording(tmp_path / "b.tif", fps=10)
    np.testing.assert_array_equal(recording.read([0, 3]), FRAMES[[4, 1]])
    assert recording.times[3] == pytest.approx(0.3)


def test_an_odd_size_is_left_out_and_named(tmp_path):
    write(tmp_path, ["s1.png", "s2.png", "s4.png"])
    Image.new("L", (50, 50)).save(tmp_path / "a logo.png")
    recording = read_recording(tmp_path, fps=10)
    np.testing.assert_allclose(recording.times, [0, 0.1, 0.3])
    assert "left out a logo.png" in recording.notes[0]


def test_stills_beside_a_video_are_named(write_video, tmp_path):
    write_video(write(tmp_path, ["s1.png", "s2.png"]) / "clip.mkv", FRAMES)
    assert "left out 2 image(s) beside it, such as s1.png" in read_recording(tmp_path).notes[0]


@pytest.mark.parametrize(
    ("pattern", "numbers", "fps", "expected"),
    [
        ("scan_{:05}ms.png", [0, 33, 67, 133, 167], 30, np.array([0, 1, 2, 4, 5]) / 30),
        ("scan_{:05}ms.png", [0, 33, 67, 133, 167], None, [0, 0.033, 0.067, 0.133, 0.167]),
        ("scan_{:05}.png", [100, 133, 167, 200, 267], 30, np.array([0, 1, 2, 3, 5]) / 30),
        ("t {}s.png", [0.0, 0.05, 0.1, 0.15, 0.2], None, [0, 0.05, 0.1, 0.15, 0.2]),
        ("img{}.png", [10, 12, 14, 16, 18], 30, np.array([0, 2, 4, 6, 8]) / 30),
    ],
)
def test_numbers_in_names_may_be_times(pattern, numbers, fps, expected, tmp_path):
    recording = read_recording(write(tmp_path, map(pattern.format, numbers)), fps=fps)
    np.testing.assert_allclose(recording.times, expected)
    np.testing.assert_array_equal(list(recording), FRAMES)
