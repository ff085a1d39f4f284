import av
import numpy as np
import pytest
from PIL import Image

from ultrajax import InputError, read_recording

# Each frame's grey level tells its number.
NUMBERED = [np.full((32, 48), 5 + 3 * number, np.uint8) for number in range(80)]
REORDERED = {"codec": "libx264", "g": "20", "bf": "3", "qp": "1", "b_strategy": "0", "sc_threshold": "0"}


def numbers(frames):
    return [None if frame is None else round((frame.mean() - 5) / 3) for frame in frames]


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv", "h264"])
def test_reordered_frames_keep_their_numbers_and_times(suffix, write_video, tmp_path):
    recording = read_recording(write_video(tmp_path / f"clip.{suffix}", NUMBERED, **REORDERED))
    assert numbers(recording) == list(range(80))
    assert numbers(recording.read(np.array([79, 3, 71, 72, 3]))) == [79, 3, 71, 72, 3]
    np.testing.assert_allclose(recording.times, np.arange(80) / 50, atol=1e-6)


def test_variable_rate_and_a_late_start(write_video, tmp_path):
    recording = read_recording(write_video(tmp_path / "clip.mkv", NUMBERED[:5], [200, 217, 250, 251, 400]))
    np.testing.assert_allclose(recording.times, [0.2, 0.217, 0.25, 0.251, 0.4])
    assert recording.between(0.25, 0.3).tolist() == [2, 3]
    with pytest.raises(InputError, match=r"within 0.200 to 0.400"):
        recording.between(1, None)


def test_a_damaged_frame_keeps_its_place(write_video, tmp_path):
    path = write_video(tmp_path / "clip.avi", NUMBERED[:30], codec="mjpeg", qmax="1", qmin="1")
    with av.open(path) as container:
        packet = bytes(list(container.demux(video=0))[7])
    path.write_bytes(path.read_bytes().replace(packet, b"\1" * len(packet)))
    assert numbers(read_recording(path)) == [*range(7), None, *range(8, 30)]


def test_a_header_with_the_wrong_count(write_video, tmp_path):
    path = write_video(tmp_path / "clip.avi", NUMBERED[:30])
    data = bytearray(path.read_bytes())
    data[data.index(b"strh") + 40] = 20
    path.write_bytes(data)
    recording = read_recording(path)
    assert numbers(recording) == list(range(30))
    assert "counts 20 frames, but 30" in recording.notes[0]


@pytest.mark.parametrize("content", [b"", b"not a video" * 100])
def test_what_is_no_video_is_refused(content, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"clip.mp4 is empty, damaged or not a video"):
        read_recording(tmp_path / "clip.mp4")


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("video/Ultrax_TD_001.avi", 674, 0),
        ("video/video10.avi", 41, 0),
        ("samples/video/test_Ultrasonix-SonixTouch_C9_5_10.avi", 41, 0),
        ("samples/video/test_PhilipsEpiq7_X6_1.mp4", 140, 0.2 - 0.013),  # Its sound starts at 0.013 s.
    ],
)
def test_real_videos(name, count, first, shared):
    recording = read_recording(shared / name)
    assert sum(frame is not None for frame in recording) == len(recording) == count
    assert recording.times[0] == pytest.approx(first)
    assert (np.diff(recording.times) > 0).all()


def test_frame_numbers_are_those_of_the_published_stills(shared):
    recording = read_recording(shared / "video/Ultrax_TD_002.avi")
    for still in sorted((shared / "traced/train/Ultrax_TD_002").glob("*.png"))[5::6]:
        frames = recording.read(int(still.stem[3:]) + np.arange(-2, 3)).astype(int)
        assert np.abs(frames - Image.open(still).convert("L")).mean((1, 2)).argmin() == 2
