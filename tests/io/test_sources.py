import subprocess
import sys

import numpy as np
import pandas
import pytest
from PIL import Image

from ultrajax import InputError, read_recording
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.settings.values import Settings


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_names_and_speakers(tmp_path):
    touch(tmp_path, "ann/a.ult", "ann/a.mp4", "ann/photo.png", "ann/._a.ult", ".hidden/b.avi", "notes.txt")
    touch(
        tmp_path,
        "bob/day 1/c.AVI",
        "bob/day 1/c.mp4",
        "bob/stills/1.png",
        "d.mov",
        "core-upx/core/07F/BL/1.ult",
    )
    assert {source.name: source.speaker for source in find_sources([tmp_path, tmp_path / "d.mov"])} == {
        "d": "",
        "ann/a": "ann",
        "bob/day 1/c.AVI": "bob",
        "bob/day 1/c.mp4": "bob",
        "bob/stills": "bob",
        "core-upx/core/07F/BL/1": "upx/07F",
    }


def test_a_folder_without_recordings_is_told_the_formats(tmp_path):
    touch(tmp_path, "notes.txt", "a.wav")
    with pytest.raises(InputError, match=r"Name a folder with \.ult, video, DICOM or image files\.$"):
        find_sources([tmp_path])


def test_a_named_file_with_an_unknown_suffix_is_tried_as_a_video(write_video, tmp_path):
    path = write_video(tmp_path / "a.mkv", np.zeros((3, 16, 16), np.uint8)).rename(tmp_path / "a.capture")
    assert len(read_recording(path)) == 3


def test_reading_stills_imports_no_other_formats_library(tmp_path):
    Image.new("L", (20, 10)).save(tmp_path / "a.png")
    script = "import sys, ultrajax; list(ultrajax.read_recording(sys.argv[1])); print(*sys.modules)"
    result = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, check=True)
    assert not {"av", "pydicom", "scipy.sparse"} & set(result.stdout.decode().split())


def test_colliding_names_keep_enough_folders(tmp_path):
    touch(tmp_path, "x/s/a.avi", "y/s/a.avi", "y/s/b.avi")
    sources = find_sources([tmp_path / "x/s", tmp_path / "y/s"])
    assert [source.name for source in sources] == ["x/s/a", "y/s/a", "b"]


@pytest.mark.parametrize(
    "table",
    [
        'recording,mm_per_px,tip,crop,Group\na,0.5,left,"1,2,30,40",x\n',
        "Our study\r\n\r\n Recording ;MM per px;Tip;Crop;Group\r\n;;;;\r\nA.avi;0,5;LEFT;1 2 30 40;x\r\n",
        "\ufeffrecording\tmm_per_px\ttip\tcrop\tGroup\tfps\na\t.5\tleft\t1, 2, 30, 40\tx\tNA",
    ],
)
def test_a_table_as_people_save_it(table, tmp_path):
    touch(tmp_path, "a.avi")
    (tmp_path / "table.csv").write_text(table, encoding="utf-8")
    [source] = find_sources(
        [tmp_path], SettingsResolver(Settings(tip="right", fps=60), tmp_path / "table.csv")
    )
    assert source.settings == Settings(
        tip="left", crop=(1, 2, 30, 40), mm_per_px=0.5, fps=60, carried={"Group": "x"}
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("recording,mm_per_px\na,0,5", "line 2 has too many cells"),
        ("recording,tip\na,up", "line 2: tip is 'up'"),
        ("recording,tip\na,left\na,right", "again with other values"),
        ("recording,tip\nb,left", "lists 'b', which was not found"),
        ("file,tip\na,left", "no heading 'recording'"),
    ],
)
def test_an_unclear_table_is_refused(table, message, tmp_path):
    touch(tmp_path, "a.avi")
    (tmp_path / "table.csv").write_text(table)
    with pytest.raises(InputError, match=message):
        find_sources([tmp_path], SettingsResolver(table=tmp_path / "table.csv"))


def test_stills_in_natural_order_with_a_gap_and_a_damaged_one(tmp_path):
    for number in (8, 9, 12, 13):
        Image.new("L", (20, 10), number).save(tmp_path / f"img{number}.png")
    (tmp_path / "img10.png").write_bytes(b"broken")
    recording = read_recording(tmp_path, fps=10)
    assert [None if frame is None else frame[0, 0] for frame in recording] == [8, 9, None, 12, 13]
    np.testing.assert_allclose(recording.times, [0, 0.1, 0.2, 0.4, 0.5])
    assert "1 gap" in recording.notes[0]
    assert np.isnan(read_recording(tmp_path).times).all()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "xlsx"])
def test_a_table_from_excel(encoding, tmp_path):
    touch(tmp_path, "001.avi")
    rows = [["Recording", "Speaker", "mm/px", "time offset (s)"], [1, "Zoë", 0.5, 0.25]]
    table = tmp_path / ("table.xlsx" if encoding == "xlsx" else "table.csv")
    if encoding == "xlsx":
        pandas.DataFrame(rows).to_excel(table, header=False, index=False)
    else:
        table.write_text("".join(";".join(map(str, row)) + "\r\n" for row in rows), encoding)
    [source] = find_sources([tmp_path], SettingsResolver(table=table))
    assert source.settings == Settings(speaker="Zoë", mm_per_px=0.5, time_offset=0.25)


def test_a_number_that_fits_two_recordings_is_refused(tmp_path):
    touch(tmp_path, "01.avi", "001.avi")
    (tmp_path / "table.csv").write_text("recording,tip\n1,left")
    with pytest.raises(InputError, match="fits both"):
        find_sources([tmp_path], SettingsResolver(table=tmp_path / "table.csv"))


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Scale (mm/px)", Settings(mm_per_px=4)),
        ("px/mm", Settings(mm_per_px=0.25)),
        ("time offset (ms)", Settings(time_offset=0.004)),
        ("Frame rate [Hz]", Settings(fps=4)),
        ("speaker age", Settings(carried={"speaker age": "4"})),
    ],
)
def test_headings_with_units(heading, expected):
    assert Settings.parse({heading: "4"}, "") == expected


@pytest.mark.parametrize("heading", ["time_ofset", "time offset (frames)", "mm_per_pix"])
def test_a_heading_that_is_nearly_a_setting_is_no_note(heading):
    with pytest.raises(InputError, match="is like the setting"):
        Settings.parse({heading: "4"}, "")
