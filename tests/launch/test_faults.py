"""Failed writes, limits and sockets, across the commands."""

import contextlib
import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pandas
import pytest
from scipy.io import wavfile

from ultrajax import trace
from ultrajax.datasets import phantom
from ultrajax.io.audio import RATE
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.output.folder import OutputFolder
from ultrajax.review.sound import Sound

resource = pytest.importorskip("resource")


@contextlib.contextmanager
def files_limited_to(size):
    assert signal.getsignal(signal.SIGXFSZ) == signal.SIG_IGN
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(scope="module")
def traced(run_command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("舌 é")
    phantom.write_recordings(folder / "in", speakers=2, utterances=1)
    assert run_command("trace", folder / "in", f"--out={folder / 'traced'}", "--to_label=10") == 0
    return folder


@pytest.mark.parametrize(("name", "flag"), [("measure", "--times=3"), ("convert", "--to=table")])
def test_a_failed_write_leaves_no_table_and_a_rerun_completes(
    run_command, traced, name, flag, tmp_path, capsys
):
    arguments = name, traced / "traced", flag, f"--out={tmp_path}"
    with files_limited_to(20_000):
        assert run_command(*arguments) == 1
    last_line = capsys.readouterr().err.splitlines()[-1]
    assert "File too large" in last_line
    assert last_line.startswith(f"ultrajax: {tmp_path}")
    assert not list(tmp_path.glob("*.csv"))
    assert run_command(*arguments) == 0
    assert max(path.stat().st_size for path in tmp_path.glob("*.csv")) > 20_000


@pytest.mark.parametrize("flag", ["--therapy", "--practice"])
def test_a_study_that_fails_to_be_written_is_named_and_leaves_nothing(refusal, flag, tmp_path):
    with files_limited_to(20_000):
        assert f"{tmp_path / 'study'}: " in refusal("demo", f"{flag}={tmp_path / 'study'}")
    assert not list(tmp_path.iterdir())


def test_a_sound_with_no_room_to_wait_in_is_one_line(tmp_path, capsys):
    wavfile.write(tmp_path / "a.wav", RATE, np.full(2 * RATE, 1000, np.int16))
    with files_limited_to(20_000), contextlib.closing(Sound(tmp_path / "a.wav", 2)) as sound:
        assert not sound.samples(1.5, 2).any()
    assert "The sound is cut short" in capsys.readouterr().err


def test_a_failed_checkpoint_is_one_line_and_the_run_goes_on(run_command, children, tmp_path, capsys):
    arguments = "--config=age_cnn", "--set=canvas=16,52", "--set=sampling.at_least=0", f"--data={children}"
    assert run_command("prepare", *arguments) == 0
    with files_limited_to(40_000):
        assert run_command("train", *arguments, "--epochs=1", f"--workdir={tmp_path}") == 1
    assert "checkpoints: Writing failed" in capsys.readouterr().err.splitlines()[-1]
    assert not (tmp_path / "model").exists()
    assert run_command("train", *arguments, "--epochs=1", f"--workdir={tmp_path}") == 0


def test_corrections_are_learnt_and_never_overwritten(run_command, traced, tmp_path, capsys, monkeypatch):

    for use in ("bind", "connect", "sendto"):
        monkeypatch.setattr(socket.socket, use, lambda *_: pytest.fail("The network was used."))
    tables = sorted(traced.glob("traced/labeled-data/**/CollectedData_ultrajax.csv"))
    assert sum(len(deeplabcut.read_labels(table).images) for table in tables) == 10
    for table in tables:
        labels = deeplabcut.read_labels(table)
        stored = pandas.read_hdf(table.with_suffix(".h5"))
        np.testing.assert_allclose(stored, labels.points.reshape(len(stored), -1), atol=1e-3)
        deeplabcut.write_labels(
            table, deeplabcut.Labels(labels.images, labels.points + np.array([0, 6])), "me"
        )
    corrected = [table.read_bytes() for table in tables]
    assert run_command("trace", traced / "in", f"--out={traced / 'traced'}", "--to_label=12") == 0
    assert [table.read_bytes() for table in tables] == corrected
    assert "holds your corrections" in capsys.readouterr().err

    data = f"--data={traced / 'traced/labeled-data'}"
    assert (
        run_command(
            "train", "--config=tracer", "--init=pretrained", data, "--epochs=30", f"--workdir={tmp_path}"
        )
        == 0
    )
    before, after = (
        trace(traced / "in/speaker00/000.ult", model=model, end=0.25) for model in (None, tmp_path)
    )
    assert 1.5 < np.mean(after.points[..., 1] - before.points[..., 1]) < 6


def test_a_name_from_a_table_cannot_leave_the_output_folder(refusal, tmp_path):
    rows = "".join(f"../escaped,0,{point},{point},1\n" for point in range(3))
    (tmp_path / "contours.csv").write_text("recording,frame,point,x_px,y_px\n" + rows)
    assert "outside" in refusal(
        "convert", tmp_path / "contours.csv", "--to=deeplabcut", f"--out={tmp_path / 'out'}"
    )
    assert not (tmp_path / "escaped.csv").exists()


def test_too_many_points_are_refused(refusal, tmp_path):
    np.savetxt(tmp_path / "a.con", np.arange(2001.0).repeat(2).reshape(-1, 2), "%g", "\t")
    assert "2 to 2000" in refusal("measure", tmp_path / "a.con", f"--out={tmp_path / 'out'}")


def test_a_folder_in_use_is_refused(refusal, traced, tmp_path):
    with OutputFolder(tmp_path).claim():
        assert "Another ultrajax command" in refusal("measure", traced / "traced", f"--out={tmp_path}")


def test_a_fresh_process_binds_and_connects_no_socket(children, tmp_path):
    script = (
        "import os, sys; from ultrajax.launch.main import main;"
        "sys.addaudithook(lambda event, _: event in ('socket.bind', 'socket.connect') and os._exit(9));"
        "main()"
    )
    flags = (
        "--config=age_cnn",
        "--set=canvas=16,52",
        "--epochs=1",
        f"--data={children}",
        f"--workdir={tmp_path}",
    )
    assert subprocess.run([sys.executable, "-c", script, "train", *flags]).returncode == 0


def test_a_librarys_errors_are_shown_briefly_and_its_chatter_only_if_asked():
    script = """if True:
        import sys
        from absl import logging
        from ultrajax import InputError
        from ultrajax.launch.command import Command

        command = Command("")

        @command.main
        def main():
            logging.info("chatter")
            for _ in range(3):
                try:
                    1 / 0
                except ZeroDivisionError:
                    logging.exception("broken\\nat length")
            raise InputError("Ours.")

        command.run(sys.argv[1:])
    """
    brief, verbose = (
        subprocess.run([sys.executable, "-c", script, *flags], capture_output=True, text=True).stderr
        for flags in ([], ["--verbose"])
    )
    assert brief.splitlines() == ["ultrajax: absl reports: broken (--verbose shows more)", "ultrajax: Ours."]
    assert all(words in verbose for words in ("chatter", "ZeroDivisionError", "InputError: Ours."))


def test_ipa_survives_a_pipe_whose_code_page_lacks_it():
    script = """if True:
        from ultrajax.launch.command import Command

        command = Command("")
        command.main(lambda: print("\\u0283"))
        command.run([])
    """
    as_on_windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, env=as_on_windows).stdout
    assert printed.decode().strip() == "ʃ"
