"""Damaged files give a result or one clear error. Set ULTRAJAX_FUZZ to try more than a few of each."""

import contextlib
import io
import os
import random
import re

import numpy as np
import pytest
import scipy.io

from ultrajax import InputError, read_recording
from ultrajax.datasets import phantom
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.contours import CONTOUR_COLUMNS, Contours
from ultrajax.io.labels import ages
from ultrajax.io.labels.marks import Mark, read_marks, write_textgrid
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.settings.values import Settings, read_settings
from ultrajax.io.tables.writing import table_writer
from ultrajax.jobs.measure.inputs import Inputs
from ultrajax.jobs.measure.measurer import Measurer
from ultrajax.jobs.measure.options import Options
from ultrajax.jobs.measure.reading import Reader
from ultrajax.jobs.measure.study import Study
from ultrajax.jobs.outcome import Outcome

ROUNDS = int(os.environ.get("ULTRAJAX_FUZZ", 40))
SCRAPS = [
    b"",
    b"nan",
    b"-1",
    b"0",
    b"1e308",
    b"9" * 30,
    b'"',
    b"\0",
    b"\xff",
    b",",
    b"\t",
    b"\n",
    b"*",
    b"x",
    b"..",
]


def damaged(data, rng):
    for _ in range(rng.randint(1, 3)):
        pieces = rng.choice([re.split(rb"([\s,;=]+)", data), data.splitlines(True) or [b""]])
        place = int(len(pieces) * rng.random() ** 2)
        scrap = rng.choice([*SCRAPS, rng.choice(pieces)])
        count = rng.choice([1, 1, 1, 3, len(pieces)])
        pieces[place : place + count] = [scrap]
        data = b"".join(pieces)
    return data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    x = np.arange(42.0)
    curve = np.c_[x, (x - 20) ** 2 / 20]
    points = curve[::4] + np.sin(np.arange(6))[:, None, None]
    contours = Contours.of(points, recording="a", times=np.arange(6) / 20, tip="right", mm_per_px=0.5)
    with table_writer(folder / "contours.csv", CONTOUR_COLUMNS) as append:
        append(next(contours.blocks()))
    deeplabcut.write_contours(folder / "dlc.csv", contours)
    np.savetxt(folder / "a.con", np.hstack(points), "%g", "\t")
    np.savetxt(folder / "a.traced.txt", np.c_[1:12, points[0]], "%g", "\t")
    scipy.io.savemat(folder / "a.mat", {"a": {"XY": curve, "FRAME": 1, "TIME": 0.1}})
    (folder / "bare.tsv").write_text(
        ("A\t0.1\t1/2/2016 10:00\t" + "\t".join(map(str, curve.ravel())) + "\n") * 2
    )
    header = (
        'Client\tTime of sample in recording\tNumber of points "T"\tR mm "T"\tAngle "T"\tConfidence "T"\n'
    )
    (folder / "polar.tsv").write_text(
        header + "A\t0.1\t4\t50\t60\t60\t50\t1\t0.3\t-0.3\t-1\t99\t99\t99\t99\n" * 2
    )
    marks = [Mark(0, 0.1, "a"), Mark(0.1, 0.2, "b")]
    write_textgrid(folder / "a.TextGrid", {"phones": marks}, {}, 1)
    (folder / "a.lab").write_text("0 100 a\n100 200 b\n")
    (folder / "ages.csv").write_text("speaker_id,age\nA,7.5\nB,8\n")
    (folder / "settings.csv").write_text("recording,tip,crop,apex,fps\na,left,1 2 30 40,3 4,60\nb,,,,\n")
    phantom.write_children(folder, children=1, sessions=1, frames=2)
    return folder


def measure(path, grid):
    """Measures with this TextGrid, whatever the damage makes of the recording's name, and draws nothing."""
    options = Options(
        tier="", landmarks=("tongueTip1",), times=2, min_confidence=0.5, partial=True, smooth_ms=30
    )
    inputs = Inputs([path], None, SettingsResolver(Settings(tip="right", fps=20, time_offset=0)))
    inputs.textgrid_of = lambda *_: grid
    outcome = Outcome()
    study = Study(io.BytesIO(), options)
    study.extend(Reader(inputs, "", outcome).contour_files())
    Measurer(study, options, None, OutputFolder(path.parent / "out"), outcome).write_tables([])
    if outcome.faults:
        raise InputError(outcome.faults[0])


READERS = {
    **dict.fromkeys(
        ["contours.csv", "dlc.csv", "a.con", "a.traced.txt", "a.mat", "bare.tsv", "polar.tsv"],
        lambda path: measure(path, path.with_name("a.TextGrid")),
    ),
    "a.TextGrid": lambda path: measure(path.with_name("contours.csv"), path),
    "a.lab": read_marks,
    "ages.csv": lambda path: ages.read_ages([path], "AB"),
    "settings.csv": read_settings,
    "001A.param": lambda path: list(read_recording(path.with_suffix(".ult"))),
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", READERS)
def test_damage_gives_no_traceback(folder, name):
    [path] = folder.rglob(name)
    rng = random.Random(0)
    original = path.read_bytes()
    READERS[name](path)
    try:
        for _ in range(ROUNDS):
            path.write_bytes(damaged(original, rng))
            with contextlib.suppress(InputError):
                READERS[name](path)
    finally:
        path.write_bytes(original)
