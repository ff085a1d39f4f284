"""On simulated recordings in the corpus's documented layout."""

import shutil

import pytest

from ultrajax import InputError
from ultrajax.configs import Labelling
from ultrajax.datasets import phantom
from ultrajax.datasets.ultrasuite import Ultrasuite
from ultrajax.io.labels.marks import Mark, write_textgrid

OPTIONS = {"labelling": Labelling(), "canvas": (19, 34), "context_ms": (0.0,)}


def test_the_layout(tmp_path, cache_dir):
    phantom.write_recordings(tmp_path / "raw", speakers=1, utterances=1)
    root = tmp_path / "data"
    labels = root / "labels-uxtd-uxssd-upx"

    def put(path, text=None):
        path.parent.mkdir(parents=True, exist_ok=True)
        if text:
            path.write_text(text)
        return path

    for name in (
        "uxtd/core/01M/001A",
        "uxtd/core/01M/002D",
        "uxtd/core/01M/003A",
        "uxtd/core/07F/001A",
        "upx/core/07F/BL1/001A",
    ):
        for suffix in ("ult", "param"):
            shutil.copy(tmp_path / f"raw/speaker00/000.{suffix}", put(root / f"core-{name}.{suffix}"))
    (root / "core-uxtd/core/01M/003A.ult").write_bytes(b"cut")
    phones = "1050000 1550000 5\n5050000 5550000 ae\n15050000 15550000 k\n"
    for name in ("uxtd/{}/01M-001A", "uxtd/{}/01M-003A", "upx/{}/07F-BL1-001A"):
        put(labels / f"{name.format('phone_labels/lab')}.lab", phones)
    put(labels / "uxtd/speaker_labels/lab/01M-001A.lab", "0 10000000 CHILD\n10000000 30000000 SLT\n")
    grid = put(labels / "uxtd/phone_labels/TG/07F-001A.TextGrid")
    write_textgrid(grid, {"tier_1": [Mark(0.105, 0.155, "p")]}, {}, 2)
    put(root / "core-upx/doc/speakers", "speaker_id\tage\tsex\n07F\t8.5\tFemale\n")

    examples = Ultrasuite(root, cache_dir, **OPTIONS).load()
    rows = [examples[index] for index in range(len(examples))]
    labelled = {(row["speaker"], row["split"], row["label"]) for row in rows if row["label"] != "none"}
    assert labelled == {
        ("uxtd/01M", "train", "l"),
        ("upx/07F", "train", "l"),
        ("upx/07F", "train", "k"),
        ("uxtd/07F", "test", "p"),
    }
    assert max(row["time"] for row in rows if row["speaker"] == "uxtd/01M") < 1
    of_one_child = [row for row in rows if row["speaker"] == "upx/07F"]
    assert {(row["session"], float(row["age"]), row["sex"]) for row in of_one_child} == {
        ("BL1", 8.5, "female")
    }
    skipped = examples.facts["skipped"]
    assert "no labels" in skipped.pop("core-uxtd/core/01M/002D")
    assert "not whole frames" in skipped.pop("core-uxtd/core/01M/003A")
    assert not skipped


def test_without_the_corpus_it_says_how_to_get_it(tmp_path, cache_dir):
    with pytest.raises(InputError, match="rsync -av"):
        Ultrasuite(tmp_path, cache_dir, **OPTIONS)
