"""Choosing devices, and running out of their memory. A script stands in for the driver's nvidia-smi."""

import os

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ultrajax.launch import gpus
from ultrajax.launch.command import Command
from ultrajax.training.devices import first_devices, using_devices
from ultrajax.training.loop import Trainer
from ultrajax.training.predict import Predictor

VISIBLE = "CUDA_VISIBLE_DEVICES"
THREE_GPUS = "echo '60000, GPU-busy'; echo '1, GPU-a'; echo '4, GPU-b'"


@pytest.fixture
def driver(tmp_path, monkeypatch):
    ignored = (VISIBLE, "XLA_PYTHON_CLIENT_PREALLOCATE")
    own = {name: value for name, value in os.environ.items() if name not in ignored}
    monkeypatch.setattr(os, "environ", own)

    def install(script):
        monkeypatch.setattr(gpus, "_QUERY", ("sh", "-c", script))

    return install


def run(body, *arguments):
    command = Command("")
    command.count("devices", "", None, 1)
    command.main(body)
    return command.run(arguments)


def test_runs_that_start_together_take_different_gpus(driver, tmp_path):
    driver(THREE_GPUS)
    with gpus.claim(1, tmp_path):
        assert os.environ.pop(VISIBLE) == "GPU-a"
        with gpus.claim(2, tmp_path):
            assert os.environ.pop(VISIBLE) == "GPU-b,GPU-busy"
            with gpus.claim(1, tmp_path):  # None is left, so it shares.
                assert os.environ.pop(VISIBLE) == "GPU-a"
    with gpus.claim(2, tmp_path):
        assert os.environ.pop(VISIBLE) == "GPU-a,GPU-b"


@pytest.mark.parametrize("script", ["exit 9", "echo '[N/A], GPU-a'", "true"])
def test_a_driver_that_does_not_say_leaves_the_choice_to_jax(driver, tmp_path, script):
    driver(script)
    with gpus.claim(1, tmp_path):
        assert VISIBLE not in os.environ


@pytest.mark.parametrize(
    ("arguments", "own", "visible"),
    [(["--devices=1"], None, "GPU-a"), (["--devices=1"], "3", "3"), ([], None, None)],
)
def test_a_command_takes_only_the_gpus_and_memory_that_it_needs(driver, arguments, own, visible):
    driver(THREE_GPUS)
    if own:
        os.environ[VISIBLE] = own
    seen = {}
    assert run(lambda: seen.update(os.environ), *arguments) == 0
    assert seen.get(VISIBLE) == visible
    assert seen["XLA_PYTHON_CLIENT_PREALLOCATE"] == "false"


def test_the_chosen_devices_reach_prediction():
    if jax.local_device_count() < 2:
        pytest.skip("There is one device.")

    def batch_sizes():
        predict = Predictor(
            lambda config, arrays, batch: jnp.full(len(batch), len(batch)), None, {}, batch=32
        )
        return set(predict(np.zeros(3)).tolist())

    with using_devices(1):
        assert batch_sizes() == {32}
        assert Trainer().devices == first_devices(1)
    assert batch_sizes() != {32}


def test_running_out_of_memory_is_one_line(capsys):
    def ask_for_a_petabyte():
        jnp.ones((2**24, 2**24)).block_until_ready()

    assert run(ask_for_a_petabyte) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "memory ran out" in line
    assert "batch_size" in line


def test_other_faults_are_not_taken_for_it():
    with pytest.raises(ValueError, match="invalid literal"):
        run(lambda: int("x"))
