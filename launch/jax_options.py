"""How the commands set JAX up. Python callers keep their own settings."""

import contextlib
import os
import sys
from pathlib import Path

_MOST_CPU_DEVICES = 8  # Each holds a copy of the model and its optimizer.


def keep_compiled_code(cache: Path) -> None:
    """Keeps all that JAX compiles, for the next command."""
    _set("jax_compilation_cache_dir", str(cache / "compiled"))
    _set("jax_persistent_cache_min_compile_time_secs", 0)


def share_gpus(verbose: bool) -> None:
    """Takes a GPU's memory as it is needed. JAX would take three quarters at once, and starve another run."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if not verbose:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # XLA warns at length before memory runs out.


def split_cpu() -> None:
    """Makes each core a device: our convolutions are too small for cores to share well.

    It yields to a user's own setting, and to a JAX that is already running.
    """
    import joblib  # It knows the limits of a container or a job, and is slow to import.

    if "JAX_NUM_CPU_DEVICES" not in os.environ and "XLA_FLAGS" not in os.environ:
        with contextlib.suppress(RuntimeError):
            _set("jax_num_cpu_devices", min(joblib.cpu_count(), _MOST_CPU_DEVICES))


def _set(option: str, value: str | int) -> None:
    """Sets an option without importing JAX, which some commands need only for some inputs."""
    if "jax" in sys.modules:
        sys.modules["jax"].config.update(option, value)
    else:
        os.environ[option.upper()] = str(value)
