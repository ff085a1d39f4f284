import shutil
import wave

import numpy as np
import pytest

import ultrajax
from ultrajax.io.labels.marks import Mark, write_textgrid

MARKUP = "<script>alert(1)</script><b>"


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    """Two simulated recordings of one session, traced with a time offset. The first has a click at 0.5 s."""
    folder = tmp_path_factory.mktemp("study")
    ultrajax.write_practice_study(folder / "in", speakers=1, utterances=2)
    first = folder / "in/speaker00/000"
    with wave.open(f"{first}.wav", "wb") as file:
        file.setparams((1, 2, 22050, 0, "NONE", ""))
        file.writeframes(np.where(np.arange(40000) == 11025, 30000, 0).astype(np.int16))
    marks = [Mark(0.3, 0.5, "k"), Mark(0.7, 0.9, MARKUP)]
    write_textgrid(first.with_suffix(".TextGrid"), {"phones": marks}, {}, end=2)
    (folder / "in/speaker00/001.TextGrid").unlink()
    ultrajax.trace_files(folder / "in", folder / "out", end=1.3, time_offset=0.1)
    return folder


@pytest.fixture
def home(pristine, tmp_path):
    """A copy, whose recordings are found beside it."""
    shutil.copytree(pristine, tmp_path / "home")
    return tmp_path / "home"


@pytest.fixture
def address(home):
    with ultrajax.reviewing(home / "out") as address:
        yield address
