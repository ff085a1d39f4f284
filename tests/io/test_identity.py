import os
import shutil

import pytest

from ultrajax.io import identity
from ultrajax.io.identity import Fingerprints, fingerprint
from ultrajax.io.output.folder import OutputFolder


@pytest.fixture
def large(tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "_CLOCK_TICK_SECONDS", -1)
    (tmp_path / "a.ult").write_bytes(bytes(3 << 20))
    os.utime(tmp_path / "a.ult", (1e9, 1e9))
    return tmp_path / "a.ult"


def test_one_byte_tells_files_of_one_size_and_time_apart(large, tmp_path):
    before = Fingerprints(tmp_path / "memo")(large)
    assert Fingerprints(tmp_path / "memo")(shutil.copyfile(large, tmp_path / "copy.ult")) == before
    other = shutil.copyfile(large, tmp_path / "other")
    with other.open("r+b") as file:
        file.seek(700_001)
        file.write(b"\1")
    os.utime(other, (1e9, 1e9))
    other.replace(large)
    assert before != Fingerprints(tmp_path / "memo")(large) == fingerprint(large)


def test_a_file_is_read_whole_only_once(large, tmp_path, monkeypatch):
    expected = Fingerprints(tmp_path / "memo")(large)
    with (tmp_path / "memo").open("a") as memo:
        memo.write("a line that a kill cut short")
    monkeypatch.setattr(identity, "fingerprint", lambda _: pytest.fail("It was read again."))
    assert Fingerprints(tmp_path / "memo")(large) == expected


def test_other_code_does_not_reuse_a_result(tmp_path, monkeypatch):
    out = OutputFolder(tmp_path)
    assert out.kept("key", lambda: 1) == 1
    assert out.kept("key", lambda: 2) == 1
    monkeypatch.setattr("ultrajax.io.output.folder.code_version", lambda: "later")
    assert out.kept("key", lambda: 3) == 3
