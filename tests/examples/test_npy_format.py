import io
import runpy
from pathlib import Path

import numpy as np
import pandas
import pytest

from ultrajax import InputError, read_recording
from ultrajax.io.recording_formats import table

NPY = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "npy_format.py"))["FORMAT"]
FRAMES = np.random.default_rng(0).integers(0, 256, (4, 16, 24), np.uint8)


@pytest.fixture(autouse=True)
def npy_in_the_table(monkeypatch):
    monkeypatch.setattr(table, "FORMATS", (*table.FORMATS, NPY))


def saved(array, save=np.save):
    file = io.BytesIO()
    save(file, array)
    return file.getvalue()


def test_read_recording_finds_it_and_applies_settings(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES)
    assert np.isnan(read_recording(tmp_path).times).all()
    recording = read_recording(tmp_path, fps=4, time_offset=1)
    assert recording.times.tolist() == [1, 1.25, 1.5, 1.75]
    np.testing.assert_array_equal(recording.read([3, 1]), FRAMES[[3, 1]])


def test_it_is_traced_as_a_lossless_video_is(phantom_frames, write_video, run_command, tmp_path):
    frames, _ = phantom_frames
    (tmp_path / "arrays/ann").mkdir(parents=True)
    np.save(tmp_path / "arrays/ann/a.npy", frames)
    write_video(tmp_path / "videos/ann/a.mkv", frames, rate=50)

    assert run_command("trace", tmp_path / "arrays", "--fps=50", f"--out={tmp_path}/from_arrays") == 0
    assert run_command("trace", tmp_path / "videos", f"--out={tmp_path}/from_videos") == 0

    from_arrays = pandas.read_csv(tmp_path / "from_arrays/contours.csv")
    from_videos = pandas.read_csv(tmp_path / "from_videos/contours.csv")
    assert from_arrays.dropna(subset="x_px")["frame"].nunique() == len(frames)
    pandas.testing.assert_frame_equal(from_arrays, from_videos, check_exact=True)


BAD_FILES = {
    "empty": (b"", "is damaged or holds no plain array. Save it again"),
    "cut short": (saved(FRAMES)[:-100], "is damaged"),
    "damaged header": (saved(FRAMES).replace(b"}", b" ", 1), "is damaged"),
    "archive": (saved(FRAMES, np.savez), "holds no plain array"),
    "pickle": (saved(np.array([{"frames": FRAMES}])), "holds no plain array"),
    "floats": (saved(FRAMES / 255), "holds float64 of shape (4, 16, 24). Save uint8"),
    "one frame": (saved(FRAMES[0]), "holds uint8 of shape (16, 24). Save uint8 [frame, height, width]."),
    "no frames": (saved(FRAMES[:0]), "has no frames"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_in_one_line(case, refusal, tmp_path):
    content, fault = BAD_FILES[case]
    path = tmp_path / "a.npy"
    path.write_bytes(content)
    line = refusal("trace", path, "--fps=50", f"--out={tmp_path}/out")
    assert str(path) in line
    assert fault in line


def test_an_empty_folder_is_told_of_the_new_format(tmp_path):
    with pytest.raises(InputError, match=r"image or \.npy files"):
        read_recording(tmp_path)
