"""Corrections as files, through every command. The recordings are simulated."""

import shutil

import numpy as np
import pandas
import pytest

import ultrajax
from ultrajax.corrections.table import CorrectionsTable
from ultrajax.datasets.corrected_frames import CorrectedFrames
from ultrajax.io.contour_formats import deeplabcut

HEADER = "recording,frame,point,x_px,y_px\n"
NAME = "speaker00/000"


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine")
    ultrajax.write_practice_study(folder / "in", speakers=1, utterances=2)
    trace(folder, to_label=4)
    return folder


@pytest.fixture
def home(pristine, tmp_path):
    shutil.copytree(pristine, tmp_path, dirs_exist_ok=True)
    return tmp_path


def trace(home, **options):
    assert not ultrajax.trace_files(home / "in", home / "out", end=1, **options).faults
    return table(home / "out/contours.csv")


def measure(home, name="measured"):
    assert not ultrajax.measure_files(home / "out", home / name, plots=0, figures="png").faults
    return home / name


def table(path):
    return pandas.read_csv(path).query("recording == @NAME")


def points(rows):
    return rows[["x_px", "y_px"]].to_numpy().reshape(-1, 11, 2)


def raise_dorsum(home, frame):
    x, y = points(table(home / "out/contours.csv"))[frame, 5]
    (home / "out/corrections.csv").write_text(f"{HEADER}{NAME},{frame},5,{x},{y - 15:.3f}\n")


def test_measuring_follows_corrections_with_or_without_tracing_again(home):
    before = table(home / "out/contours.csv")
    plain = measure(home, "plain")
    frame = int(table(plain / "tokens.csv").frame.iloc[0])
    raise_dorsum(home, frame)
    written = (home / "out/corrections.csv").read_bytes()
    at_once = measure(home, "at_once")
    assert table(at_once / "measures.csv").query("corrected == 1").frame.tolist() == [frame]
    assert table(at_once / "tokens.csv").highest_y.iloc[0] > table(plain / "tokens.csv").highest_y.iloc[0] + 2
    for name in ("tokens.csv", "timing.csv", "points.csv"):
        assert set(table(at_once / name).query("corrected == 1").token) == {0}

    after = trace(home)
    rise = (points(before) - points(after))[..., 1]
    assert rise[frame] == pytest.approx(15 * (np.arange(11) == 5), abs=1e-9)
    assert rise[[frame - 1, frame + 1], 5].min() > 10
    assert not rise[np.abs(before.time_s[::11] - before.time_s.iloc[11 * frame]) > 0.2].any()
    assert table(home / "out/recordings.csv").corrected.tolist() == [1]
    assert (home / "out/corrections.csv").read_bytes() == written
    retraced = measure(home, "retraced")

    # The tables now hold the correction, and it can still be taken back.
    (home / "out/corrections.csv").unlink()
    undone = measure(home, "undone")
    for name in ("measures.csv", "timing.csv", "points.csv"):
        assert (retraced / name).read_bytes() == (at_once / name).read_bytes()
        assert (undone / name).read_bytes() == (plain / name).read_bytes()


def test_tables_that_are_copied_alone_are_not_corrected_twice(home):
    raise_dorsum(home, 20)
    traced = trace(home)
    shutil.rmtree(home / "out/.ultrajax")
    ultrajax.convert_files(home / "out/contours.csv", home / "converted", to="table")
    np.testing.assert_array_equal(points(table(home / "converted/contours.csv")), points(traced))


def test_empty_coordinates_mean_no_tongue(home, capsys):
    (home / "out/corrections.csv").write_text(f"{HEADER}{NAME},7,,,\nnobody,1,1,5,5\n")
    ultrajax.convert_files(home / "out", home / "converted", to="table")
    assert "for nobody are not applied" in capsys.readouterr().err
    for rows in (table(home / "converted/contours.csv"), trace(home)):
        assert set(rows.frame[rows.x_px.isna()]) == set(rows.frame[rows.corrected == 1]) == {7}


def test_corrections_wait_while_another_recording_has_the_name(home, capsys):
    raise_dorsum(home, 20)
    first, second = home / "in/speaker00/000.ult", home / "in/speaker00/001.ult"
    original = first.read_bytes()
    shutil.copyfile(second, first)
    for _ in range(2):
        assert not trace(home).corrected.any()
        assert "has changed since 1 frame(s) were corrected" in capsys.readouterr().err
    assert not table(measure(home) / "measures.csv").corrected.any()
    first.write_bytes(original)
    assert trace(home).corrected.sum() == 11


def test_frames_that_were_moved_in_a_labelling_folder_count_and_are_learned(home, cache_dir):
    path = home / f"out/labeled-data/{NAME}/CollectedData_ultrajax.csv"
    labels = deeplabcut.read_labels(path)
    assert len(labels.images) > 1
    labels.points[0, [4, 11]] += 9
    deeplabcut.write_labels(path, labels, "ultrajax")
    frame = int(labels.images[0][3:-4])
    (home / "out/corrections.csv").write_text(f"{HEADER}speaker00/001,3,0,150,160\nspeaker00/001,4,,,\n")
    rows = trace(home)
    assert set(rows.frame[rows.corrected == 1]) == {frame}
    assert points(rows)[frame] == pytest.approx(labels.points[0, :11])
    hyoid = table(home / "out/landmarks.csv").query("frame == @frame and landmark == 'hyoid'")
    assert hyoid.x_px.item() == pytest.approx(labels.points[0, 11, 0])

    by_labelling, by_table = CorrectedFrames(home / "out", cache_dir).load()
    assert by_labelling["points"] == pytest.approx(labels.points[0])
    assert by_table["points"][0].tolist() == [150, 160]
    original = ultrajax.read_recording(home / "in/speaker00/001.ult")
    np.testing.assert_array_equal(by_table["frame"], original.read([3])[0])


def test_training_asks_for_corrections_first(home, refusal):
    line = refusal("train", "--init=pretrained", f"--data={home}/out", f"--workdir={home}/run")
    assert "has no corrections yet" in line


def test_a_table_as_a_spreadsheet_saves_it_keeps_the_users_columns(tmp_path):
    path = tmp_path / "corrections.csv"
    path.write_text("Mine\n\nRecording;Frame;Point;X (px);Y (px);Why\n1;3,0;2;10,5;20;faint\n", "utf-16")
    CorrectionsTable(tmp_path, ["001"]).save("001", 4, np.full((11, 2), np.nan))
    by_frame = CorrectionsTable(tmp_path, ["001"]).by_recording["001"]
    assert by_frame[3][2].tolist() == [10.5, 20]
    assert np.isnan(by_frame[4]).all()
    assert pandas.read_csv(path).Why.iloc[0] == "faint"


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("a,1,11,5,5", "line 2 has the point 11"),
        ('a,"1,000",1,5,5', "frame is '1,000'"),
        ("a,1.5,1,5,5", "frame is '1.5'"),
        ("a,1,1,5,5\na,1,2,,", "line 3 lacks a coordinate"),
        ("a,1,1,5,5\na,1,1,6,5", "in a second place"),
        ("a,1,1,123456,5", "far outside"),
        (",1,1,5,5", "names no recording"),
    ],
)
def test_a_bad_row_is_refused_and_nothing_changes(rows, words, home, refusal):
    before = (home / "out/contours.csv").read_bytes()
    (home / "out/corrections.csv").write_text(HEADER + rows)
    assert words in refusal("trace", home / "in", f"--out={home}/out")
    assert words in refusal("measure", home / "out", f"--out={home}/measured")
    assert (home / "out/contours.csv").read_bytes() == before
