"""A setting is applied or refused, once, and in the same way in one step or two."""

import re
import shutil

import numpy as np
import pandas
import pytest
import scipy.io

from ultrajax.datasets import phantom
from ultrajax.io.labels.marks import Mark, write_textgrid
from ultrajax.jobs.measure.measurer import Measurer

TABLES = ("measures.csv", "points.csv", "timing.csv", "tokens.csv", "pixel_difference.csv")


@pytest.fixture(autouse=True)
def no_figures(monkeypatch):
    """These tests are of tables, and figures would take much of their time."""
    monkeypatch.setattr(Measurer, "write_figures", lambda _: [])


@pytest.fixture(scope="module")
def original(phantom_frames, write_video, write_dicom, tmp_path_factory):
    folder, frames = tmp_path_factory.mktemp("study"), phantom_frames[0]
    phantom.write_children(folder / "raw", children=1, sessions=1, frames=10)
    shutil.move(folder / "raw/core-simulated/core/01S/BL1", folder / "A")
    shutil.rmtree(folder / "raw")
    write_video(folder / "B/clip.mkv", frames[:12])
    write_video(folder / "B/turned.mkv", frames[12:, :, ::-1])
    write_dicom(folder / "B/loop.dcm", frames[::2].copy(), FrameTime=20)
    for name in ("A/001A", "B/clip", "B/loop"):
        write_textgrid(folder / f"{name}.TextGrid", {"phones": [Mark(0.0, 0.06, "@:")]}, {}, 3)
    return folder


@pytest.fixture
def study(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(original, tmp_path / "study")


def read(path):
    return pandas.read_csv(path, dtype={"recording": str})


def assert_same_tables(first, second):
    for name in TABLES:
        pandas.testing.assert_frame_equal(read(f"{first}/{name}"), read(f"{second}/{name}"))


def test_one_table_for_both_steps_adds_its_offset_once(study, run_command, tmp_path):
    (tmp_path / "t.csv").write_text("recording,time offset (s),mm/px\nB/clip,0.05,0.3\nA/001A,0.1,\n")
    assert run_command("trace", "study", "--recordings=t.csv", "--out=traced") == 0
    assert run_command("measure", "traced", "--recordings=t.csv", "--out=two") == 0
    assert run_command("measure", "study", "--recordings=t.csv", "--out=one") == 0
    assert_same_tables("one", "two")
    starts = read("two/measures.csv").groupby("recording").time_s.min()
    assert starts.to_dict() == {"A/001A": 0.1, "B/clip": 0.05, "B/loop": 0, "B/turned": 0}
    assert set(read("two/points.csv").label) == {"@:"}
    assert len(read("two/pixel_difference.csv")) == 9


def test_settings_may_wait_until_measuring(study, run_command):
    flags = "--mm_per_px=0.3", "--samples_per_mm=4", "--time_offset=0.02", "--apex=200,250"
    assert run_command("trace", "study", "--time_offset=5", "--out=traced") == 0
    assert run_command("measure", "traced", *flags, "--out=two") == 0
    assert run_command("measure", "study", *flags, "--out=one") == 0
    assert_same_tables("one", "two")


def test_a_flag_leaves_a_files_own_scale(study, run_command, refusal, capsys):
    assert run_command("trace", "study", "--mm_per_px=0.9", "--out=traced") == 0
    assert "001A.ult: --mm_per_px is not applied" in capsys.readouterr().err
    scales = read("traced/recordings.csv").set_index("recording").mm_per_px.to_dict()
    own = phantom.PROBE.samples_per_px / phantom.SAMPLES_PER_MM
    assert scales == pytest.approx({"A/001A": own, "B/clip": 0.9, "B/turned": 0.9, "B/loop": 0.4})


def test_a_missing_scale_is_asked_for_by_the_flag_that_the_file_takes(study, run_command, capsys):
    parameters = study / "A/001A.param"
    parameters.write_text(re.sub("PixelsPerMm=.*", "PixelsPerMm=10", parameters.read_text()))
    assert run_command("measure", "study/A", "study/B/clip.mkv", "--out=out") == 0
    notes = capsys.readouterr().err
    assert "001A: points.csv needs --samples_per_mm" in notes
    assert "clip: points.csv needs --mm_per_px" in notes


def test_a_flag_that_nothing_takes_is_refused(study, run_command, refusal, tmp_path):
    assert "--fps applies to none" in refusal("trace", "study", "--fps=33", "--out=no")
    assert "is no .ult file" in refusal("measure", "study/B", "--samples_per_mm=5", "--out=no")
    assert run_command("trace", "study/A", "--out=traced") == 0
    assert "trace it again with --tip" in refusal("measure", "traced", "--tip=left", "--out=no")
    assert "--crop to trace" in refusal("measure", "traced", "--crop=0,0,99,99", "--out=no")
    assert "--model is for recordings" in refusal("measure", "traced", "--model=pretrained", "--out=no")
    assert not list(tmp_path.glob("no/*.csv"))


def test_an_offset_that_0_2_may_have_added_is_not_added_again(study, run_command, refusal, tmp_path):
    assert run_command("trace", "study/A", "--out=traced") == 0
    read("traced/recordings.csv").loc[:, :"clock"].to_csv("traced/recordings.csv", index=False)
    (tmp_path / "t.csv").write_text("recording,time_offset\n001A,0.1\n")
    assert "Trace it again" in refusal("measure", "traced", "--recordings=t.csv", "--out=out")
    assert run_command("measure", "traced", "--out=out") == 0


@pytest.mark.parametrize("is_alone", [False, True])
def test_an_edit_of_the_pixels_counts(is_alone, study, run_command, tmp_path, capsys):
    assert run_command("measure", "study/A", "--out=traced") == 0
    table, before = read("traced/contours.csv"), read("traced/points.csv")
    table.loc[(table.frame == before.frame[0]) & (table.point == 5), "y_px"] -= 10
    table.to_csv("traced/contours.csv", index=False)
    if is_alone:
        (tmp_path / "traced/recordings.csv").unlink()
    assert run_command("measure", "traced", "--out=out") == 0
    assert "so the pixels were taken" in capsys.readouterr().err
    risen = 10 * phantom.PROBE.samples_per_px / phantom.SAMPLES_PER_MM * (np.arange(11) == 5)
    np.testing.assert_allclose(read("out/points.csv").y_mm - before.y_mm, risen, atol=2e-3)


def test_a_recording_that_was_replaced_lends_no_textgrid(study, run_command, capsys):
    assert run_command("trace", "study/B", "--out=traced") == 0
    shutil.copy(study / "B/turned.mkv", study / "B/clip.mkv")
    assert run_command("measure", "traced", "--out=out") == 1
    assert "clip.mkv has changed since it was traced" in capsys.readouterr().err
    assert set(read("out/points.csv").recording) == {"loop"}


def test_a_bad_file_or_recording_stops_no_other(study, run_command, capfd):
    assert run_command("trace", "study/B", "--out=traced") == 0
    table = read("traced/contours.csv")
    table.loc[table.recording == "clip", "time_s"] *= -1
    table.to_csv(study / "A/contours.csv", index=False)
    curve = np.c_[np.arange(100.0), np.arange(100.0) ** 2 / 100]
    entries = np.array(
        [(curve, frame, frame / 50) for frame in (1, 2)], [(n, "O") for n in ("XY", "FRAME", "TIME")]
    )
    scipy.io.savemat(study / "A/good.mat", {"clip": entries})
    whole = (study / "A/good.mat").read_bytes()
    (study / "A/bad.mat").write_bytes(whole[:320].ljust(len(whole), b"\0"))
    capfd.readouterr()
    assert run_command("measure", *sorted(study.glob("A/*.[cm]*")), "--tip=right", "--out=out") == 1
    bad, backward, *_ = capfd.readouterr().err.splitlines()
    assert "bad.mat has no contours" in bad and "run back in 'clip'" in backward
    assert set(read("out/measures.csv").recording) == {"good", "loop", "turned"}


def test_labelling_folders_index_images_by_their_last_three_parts(study, run_command, tmp_path):
    assert run_command("trace", "study", "--to_label=8", "--out=out") == 0
    tables = list(tmp_path.glob("out/labeled-data/*/*/*.h5"))
    assert tables
    for table in tables:
        images = {image.parts[-3:] for image in table.parent.glob("*.png")}
        assert set(pandas.read_hdf(table).index) == images


def test_real_speech_in_one_step_or_two(shared, run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = shared / "speech", shared / "samples/micro"
    assert run_command("measure", *inputs, "--out=one", "--plots=2") == 0
    assert run_command("trace", *inputs, "--out=traced") == 0
    assert run_command("measure", "traced", "--out=two", "--plots=2") == 0
    assert_same_tables("one", "two")
    assert {"K", "G"} <= set(read("two/points.csv").label)
    velars = read("two/timing.csv").query("label in ('K', 'G') and landmark == 'tongueDorsum1'")
    assert len(velars) == 5 and (velars.offset_s - velars.onset_s).between(0.15, 0.5).all()
    assert read("traced/recordings.csv").set_index("recording").tip["sample_01"] == "left"
