import shutil
import threading

import numpy as np
import pytest

from ultrajax import InputError
from ultrajax.configs import Sampling
from ultrajax.datasets import phantom
from ultrajax.datasets.aged_scanlines import AgedScanlines
from ultrajax.io.labels import ages
from ultrajax.io.recording_formats import ult
from ultrajax.scan.finder import ScanFinder


def load(folder, cache_dir, table=None, **sampling):
    examples = AgedScanlines(folder, cache_dir, table, sampling=Sampling(**sampling), canvas=(63, 412)).load()
    return [examples[index] for index in range(len(examples))], examples.facts


def test_faults_of_a_corpus_are_reported(tmp_path, cache_dir, monkeypatch):
    phantom.write_children(tmp_path, children=3, sessions=1, frames=7)
    shutil.copytree(tmp_path / "core-simulated", tmp_path / "core-upx")
    (tmp_path / "core-simulated/doc/speakers").write_text(
        "x\tspeaker_id\tage\n0\t01S\t6\n0\t02S\t7\n0\t03S\t\n"
    )
    (tmp_path / "core-upx/doc/speakers").write_text("speaker_id\tage\n01S\t9\n02S\t10\n03S\t11\n")
    with (tmp_path / "core-upx/core/02S/BL1/001A.ult").open("r+b") as file:
        file.truncate(30_000)
    asked = []
    read = ult.Scanlines.read

    def recorded_read(self, frames):
        asked.extend(frames)
        return read(self, frames)

    monkeypatch.setattr(ult.Scanlines, "read", recorded_read)

    rows, facts = load(tmp_path, cache_dir, every=3)
    found = {row["speaker"]: float(row["age"]) for row in rows}
    assert found == {"simulated/01S": 6, "simulated/02S": 7, "upx/01S": 9, "upx/03S": 11}
    assert asked[-12:] == [0, 3, 6] * 4  # Before them, the frames that tell the side of each tip.
    raw = np.fromfile(tmp_path / "core-simulated/core/01S/BL1/001A.ult", np.uint8).reshape(7, 63, 412)
    np.testing.assert_array_equal(rows[1]["scanlines"], raw[3])
    assert facts["shared_ids"] == ["01S", "02S", "03S"]
    assert "has no age" in facts["skipped"].pop("core-simulated/core/03S/BL1/001A")
    assert "not whole frames" in facts["skipped"].pop("core-upx/core/02S/BL1/001A")
    assert not facts["skipped"]


def test_examples_keep_their_order_when_a_later_recording_is_ready_first(tmp_path, monkeypatch):
    data = tmp_path / "data"
    phantom.write_children(data, children=3, sessions=1, frames=1)
    last_is_reached = threading.Event()

    def is_mirrored(self, recording, orient):
        if "01S" in recording.name:
            assert last_is_reached.wait(60), "The recordings were not looked at side by side."
        if "03S" in recording.name:
            last_is_reached.set()
        return "02S" in recording.name

    monkeypatch.setattr(ScanFinder, "is_mirrored", is_mirrored)
    rows, _ = load(data, tmp_path / "cache")
    assert [row["speaker"] for row in rows] == ["simulated/01S", "simulated/02S", "simulated/03S"]
    first, second, _ = [np.fromfile(path, np.uint8).reshape(63, 412) for path in sorted(data.rglob("*.ult"))]
    np.testing.assert_array_equal(rows[0]["scanlines"], first)
    np.testing.assert_array_equal(rows[1]["scanlines"], second[::-1])


def test_a_users_own_tables(tmp_path, cache_dir):
    phantom.write_children(tmp_path / "raw", children=2, frames=2)
    data = shutil.move(tmp_path / "raw/core-simulated/core", tmp_path / "data")
    with pytest.raises(InputError, match="CSV of speaker_id and age in it, such as 01S"):
        load(data, cache_dir)
    (data / "Ages.CSV").write_bytes(
        b"\xef\xbb\xbfOur children;\r\n;\r\nSpeaker ID;Age\r\n1s;6,5\r\n02S;7\r\n"
    )
    (tmp_path / "visits.csv").write_text("recording,age\n02S/BL2/001A,7.5\n")
    rows, _ = load(data, cache_dir, tmp_path / "visits.csv")
    assert [(row["session"], row["age"]) for row in rows] == [
        ("BL1", 6.5),
        ("BL2", 6.5),
        ("BL1", 7),
        ("BL2", 7.5),
    ]


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        ("07F,8", "may be upx/07F or uxtd/07F"),
        ("upx/07F,8\nupx/07F,9", "a second age"),
        ("upx/07F,20\nuxtd/07F,130", "in years"),
        ("upx/07F,8;16", "not a number"),
        ("upx/07F,96", "months or in years"),
    ],
)
def test_an_ambiguous_age_is_refused(tmp_path, rows, fault):
    (tmp_path / "ages.csv").write_text(f"speaker_id,age\n{rows}\n")
    with pytest.raises(InputError, match=fault):
        ages.read_ages([tmp_path / "ages.csv"], ["upx/07F", "uxtd/07F"])


def test_the_published_ages(shared):
    table = shared / "samples/ultrasuite/uxtd_ages.csv"
    speakers = [f"uxtd/{number:02}{sex}" for number in range(1, 60) for sex in "FM"]
    found = list(ages.read_ages([table], speakers).values())
    assert len(found) == 58
    assert round(np.mean(found), 4) == 9.3641


@pytest.mark.parametrize(
    "table",
    [
        "age\nA,6;06",
        "age\nA,6y 6m",
        "Age (months)\nA,78",
        "age_years,age_months\nA,6,6",
        "age in years\nA,6.5",
    ],
)
def test_ages_as_clinicians_write_them(table, tmp_path):
    (tmp_path / "ages.csv").write_text(f"speaker_id,{table}\n")
    assert ages.read_ages([tmp_path / "ages.csv"], ["A"]) == {"A": 6.5}
