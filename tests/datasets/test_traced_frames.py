import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from ultrajax.datasets import phantom
from ultrajax.datasets.traced_frames import TracedFrames
from ultrajax.errors import InputError
from ultrajax.io.contour_formats import deeplabcut


@pytest.fixture
def data(traced_phantom, tmp_path):
    return shutil.copytree(traced_phantom / "speaker00", tmp_path / "data" / "ann").parent


def test_examples_are_the_files(data, tmp_path, caplog):
    example = TracedFrames(data, tmp_path / "empty cache").load()[3]
    assert "dataset_info.json" not in caplog.text
    np.testing.assert_array_equal(example["frame"], Image.open(data / "ann/img003.png"))
    labels = deeplabcut.read_labels(data / "ann/CollectedData_simulated.csv")
    np.testing.assert_allclose(example["points"], labels.points[3], rtol=1e-6)
    assert example["speaker"] == "ann"
    assert example["split"] == "train"
    assert json.loads(example["scan"])["tip"] == "right"


def test_an_edit_that_keeps_size_and_time_is_noticed(data, cache_dir):
    table = data / "ann/CollectedData_simulated.csv"
    x = TracedFrames(data, cache_dir).load()[0]["points"][0, 0]
    status = table.stat()
    table.write_bytes(table.read_bytes().replace(f"{x:.3f}".encode(), f"{x + 1:.3f}".encode(), 1))
    os.utime(table, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert TracedFrames(data, cache_dir).load()[0]["points"][0, 0] == pytest.approx(x + 1)


def test_labels_do_not_choose_the_view(data, cache_dir):
    table = data / "ann/CollectedData_simulated.csv"
    scan = TracedFrames(data, cache_dir).load()[0]["scan"]
    labels = deeplabcut.read_labels(table)
    labels.points[:, :11] = np.nan
    deeplabcut.write_labels(table, labels, "simulated")
    assert TracedFrames(data, cache_dir).load()[0]["scan"] == scan


def test_a_label_without_its_image(data, cache_dir):
    (data / "ann/img003.png").unlink()
    with pytest.raises(InputError, match=r"labels img003.png, which is not in its folder"):
        TracedFrames(data, cache_dir).load()


def test_empty_data(data, cache_dir):
    table = data / "ann/CollectedData_simulated.csv"
    table.write_text("\n".join(table.read_text().splitlines()[:3]))
    with pytest.raises(InputError, match="no labelled frame"):
        TracedFrames(data, cache_dir).load()
    table.unlink()
    with pytest.raises(InputError, match="no CollectedData"):
        TracedFrames(data, cache_dir)


def test_the_phantom_is_seeded_and_its_labels_lie_under_the_echo(traced_phantom, tmp_path, phantom_frames):
    phantom.write_traced_frames(tmp_path, speakers=1, frames=12)
    image = "speaker00/img005.png"
    assert (tmp_path / image).read_bytes() == (traced_phantom / image).read_bytes()
    frames, points = phantom_frames
    x, y = points[:, 5].round().astype(int).T
    profile = [frames[np.arange(len(frames)), y - above, x].mean() for above in range(-15, 16)]
    assert 0 <= np.argmax(profile) - 15 <= 5


@pytest.mark.parametrize("name", ["P6_100mlSpark", "P13_100mlSpark"])
def test_a_bright_real_scan_is_not_taken_as_dark_on_light(shared, name, cache_dir):
    example = TracedFrames(shared / "traced/train" / name, cache_dir).load()[0]
    assert not json.loads(example["scan"])["is_inverted"]
