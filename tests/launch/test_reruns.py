"""Nothing stale is reused or left looking current, and no earlier result is lost."""

import os
import shutil

import av
import numpy as np
import pandas
import pytest
from scipy.io import wavfile

import ultrajax
from ultrajax.io.labels.marks import Mark, write_textgrid


@pytest.fixture
def study(phantom_frames, write_video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for place, speaker in enumerate("AB"):
        video = write_video(tmp_path / "study" / speaker / "one.mkv", phantom_frames[0][place::4])
        write_textgrid(video.with_suffix(".TextGrid"), {"phones": [Mark(0.02, 0.06, "a")]}, {}, 1)
    return tmp_path / "study"


def recordings(table):
    return set(pandas.read_csv(table).recording)


def files(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_large_files_of_one_size_and_time_get_their_own_contours(
    phantom_frames, write_dicom, run_command, tmp_path
):
    frames = phantom_frames[0]
    for name, loop in (("a", frames), ("b", frames[::-1].copy())):
        path = write_dicom(tmp_path / f"{name}.dcm", loop, FrameTime=20)
        os.truncate(path, 3 << 20)
        os.utime(path, (1e9, 1e9))
    assert run_command("trace", tmp_path, f"--out={tmp_path}/out") == 0
    for name, rows in pandas.read_csv(tmp_path / "out/contours.csv").groupby("recording"):
        np.testing.assert_allclose(rows.y_px, ultrajax.trace(tmp_path / f"{name}.dcm").to_dataframe().y_px)


def test_a_renamed_speakers_pictures_go(study, run_command, tmp_path):
    assert run_command("measure", "study", "--out=out", "--partial", "--mm_per_px=0.4") == 0
    (tmp_path / "out/shapes/mine.png").touch()
    (study / "A").rename(study / "C")
    assert run_command("measure", "study", "--out=out", "--partial", "--mm_per_px=0.4") == 0
    assert files(tmp_path / "out/shapes") == {"B.png", "B.pdf", "C.png", "C.pdf", "mine.png"}
    assert files(tmp_path / "out/timing") == {"B/one/0 a.png", "C/one/1 a.png"}
    assert files(tmp_path / "out/overlays") == {"B/one.png", "C/one.png"}
    assert not (tmp_path / "out/earlier").exists()


def test_an_overlay_video_follows_its_sound(study, run_command, tmp_path):
    video = tmp_path / "out/overlays/one.mp4"
    assert run_command("trace", "study/A", "--out=out", "--video") == 0
    assert run_command("trace", "study/A", "--out=out") == 0
    assert video.exists()
    wavfile.write(study / "A/one.wav", 22_050, np.zeros(22_050, np.int16))
    assert run_command("trace", "study/A", "--out=out", "--video") == 0
    with av.open(video) as container:
        assert container.streams.audio
    assert run_command("trace", "study/A", "--out=out", "--end=0.05") == 0
    assert not video.exists()


def test_measuring_one_file_leaves_the_tables_of_trace(study, run_command, refusal):
    assert run_command("trace", "study", "--out=out") == 0
    assert "Name another --out" in refusal("measure", "study/A/one.mkv", "--out=out")
    assert recordings("out/contours.csv") == {"A/one", "B/one"}
    assert run_command("measure", "study", "--out=out", "--partial", "--mm_per_px=0.4") == 0


def test_results_of_other_inputs_are_set_aside(study, run_command, tmp_path, capsys):
    assert run_command("trace", "study", "--out=out") == 0
    assert run_command("measure", "out", "--out=out", "--partial", "--mm_per_px=0.4") == 0
    assert run_command("trace", "study/B", "--out=out") == 0
    assert "earlier" in capsys.readouterr().err
    assert recordings("out/contours.csv") == {"one"}
    assert recordings("out/earlier/1/contours.csv") == recordings("out/earlier/1/measures.csv")
    assert not (tmp_path / "out/measures.csv").exists()
    assert {"shapes/A.png", "recordings.csv"} <= files(tmp_path / "out/earlier/1")


def test_a_moved_study_is_neither_traced_again_nor_set_aside(study, run_command, tmp_path, capsys):
    assert run_command("trace", "study", "--out=out") == 0
    shutil.move(study, "moved")
    assert run_command("trace", "moved", "--out=out") == 0
    assert "2 had been traced before" in capsys.readouterr().out
    assert not (tmp_path / "out/earlier").exists()


def test_frames_picked_earlier_do_not_stay_to_be_labelled(study, run_command, tmp_path):
    assert run_command("trace", "study", "--out=out", "--to_label=8") == 0
    assert run_command("trace", "study", "--out=out", "--to_label=1") == 0
    assert len(files(tmp_path / "out/labeled-data")) == 3  # The image, and its table in two forms.
