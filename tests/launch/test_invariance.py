"""However a study is copied, renamed, archived or run in parts, each recording's numbers are the same."""

import os
import random
import shutil
import tarfile

import numpy as np
import pandas
import pytest

from ultrajax.datasets import phantom
from ultrajax.io.labels.marks import Mark, write_textgrid

NAMING = ["recording", "speaker", "session", "token", "x_norm", "y_norm"]  # The last two are by speaker.
# By default the stretch depends on a speaker's other recordings.
FLAGS = "--stretch=1,9", "--plots=0", "--figures=svg"
SESSIONS = ("raw0", "video", "left"), ("raw1", "forth", "back")  # The videos of each share an apex.


@pytest.fixture(scope="module")
def study(phantom_frames, write_video, write_dicom, tmp_path_factory):
    """Each recording has a folder and a label of its own. Some have one size."""
    folder, frames = tmp_path_factory.mktemp("study"), phantom_frames[0]
    phantom.write_children(folder / ".raw", children=2, sessions=1, frames=8)
    for number, raw in enumerate(sorted(folder.glob(".raw/*/core/*/BL1"))):
        shutil.move(raw, folder / f"raw{number}")
    shutil.rmtree(folder / ".raw")
    write_video(folder / "video/001A.mkv", frames[:8])
    write_video(folder / "left/001A.mkv", frames[8:16, :, ::-1])
    for name, loop in (("forth", frames[:8]), ("back", frames[:8][::-1].copy())):
        (folder / name).mkdir()
        os.truncate(write_dicom(folder / name / "001A.dcm", loop, FrameTime=20), 3 << 20)
    for own in folder.iterdir():
        write_textgrid(own / "001A.TextGrid", {"phones": [Mark(0.0, 0.1, own.name)]}, {}, 3)
    return folder


def numbers(out):
    """Each table's rows without their names, by the label that tells the recording."""
    owners = pandas.read_csv(out / "points.csv", dtype=str).groupby("recording").label.first()
    return {
        (table, owners[name]): rows.drop(columns=NAMING, errors="ignore").reset_index(drop=True)
        for table in ("measures", "points", "timing", "pixel_difference")
        for name, rows in pandas.read_csv(out / f"{table}.csv", dtype={"recording": str}).groupby("recording")
    }


@pytest.fixture(scope="module")
def expected(study, run_command, tmp_path_factory):
    out = tmp_path_factory.mktemp("expected")
    home = rearranged(study, tmp_path_factory.mktemp("home"), random.Random(-9))
    assert run_command("measure", home, f"--out={out}", *FLAGS) == 0
    return numbers(out)


def rearranged(study, home, rng):
    """In sessions with other names, and through an archive that gives every file one time."""
    places = dict(zip(SESSIONS, rng.sample(["P1", "P2/day 1", "P2/day 2"], 2), strict=True))
    names = rng.sample(["001", "002", "Zoë", "b.c", "utt 7", "舌"], 6)
    with tarfile.open(home / "study.tar", "w") as archive:
        for name, folder in zip(names, sorted(study.iterdir()), strict=True):
            [place] = [place for session, place in places.items() if folder.name in session]
            for file in folder.iterdir():
                archive.add(file, f"{place}/{name}{rng.choice([str, str.upper])(file.suffix)}")
    with tarfile.open(home / "study.tar") as archive:
        archive.extractall(home / "study", filter="data")
    for file in home.glob("study/**/*"):
        os.utime(file, (1e9, 1e9))
    return home / "study"


@pytest.mark.parametrize("seed", range(3))
def test_each_recording_keeps_its_numbers(seed, study, expected, run_command, tmp_path):
    rng = random.Random(seed)
    files = [
        p
        for p in sorted(rearranged(study, tmp_path, rng).rglob("*"))
        if p.suffix.lower() in (".ult", ".mkv", ".dcm")
    ]
    rng.shuffle(files)
    cut, found = rng.randint(1, 5), {}
    for part in (files[:cut], files[cut:]):
        inputs = part
        if rng.random() < 0.6:
            assert run_command("trace", *part, f"--out={tmp_path}/traced") == 0
            inputs = [tmp_path / "traced"]
        assert run_command("measure", *inputs, f"--out={tmp_path}/out", *FLAGS) == 0
        found |= numbers(tmp_path / "out")
    assert found.keys() == expected.keys()
    for key, rows in expected.items():
        pandas.testing.assert_frame_equal(found[key], rows, check_dtype=False, check_exact=True)
    assert not np.allclose(found["points", "forth"].y_px, found["points", "back"].y_px)
