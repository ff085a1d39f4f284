"""Checks each model on a GPU against the CPU, and then times three of them beside tuned torch.

python benchmarks/gpu.py [PART ...]

The checks are rbm, tdbn, gestures, age, tracer, screener, optimizers and likelihoods, or all as `checks`.
The timings are cd-speed, age-speed and tracer-speed, or all of them as `speed`. Each part is a process of its
own, so a failure loses no other. With no GPU it compares two CPU devices with one, and times small jobs.
"""

import collections
import importlib
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np

CHECKS = ["tracer", "screener", "tdbn", "gestures", "age", "rbm", "optimizers", "likelihoods"]
TIMINGS = {"cd-speed": "cd", "age-speed": "age", "tracer-speed": "tracing"}  # With their modules.
GROUPS = {"checks": CHECKS, "speed": list(TIMINGS)}

# The most that each kind of result may differ, as a share: in full float32, and as JAX computes by default.
TOLERANCES = {
    "loss": (1e-4, 0.02),
    "gradient": (0.02, 0.3),
    "update": (1e-3, 0.05),
    "prediction": (2e-3, 0.1),
    "energy": (1e-5, 1e-5),
    "difference of energies": (1e-3, 1e-3),
}
# The settings of the reference, and then of a process for each tolerance.
SIDES = [
    {"JAX_NUM_CPU_DEVICES": "1", "JAX_PLATFORMS": "cpu"},
    {"JAX_NUM_CPU_DEVICES": "2", "JAX_DEFAULT_MATMUL_PRECISION": "highest"},
    {"JAX_NUM_CPU_DEVICES": "2"},
]
PART_SECONDS = 600
HERE = Path(__file__).parent


def difference(kind, found, expected):
    """Returns the norm of the difference over that of `expected`, or for predictions of their spread."""
    scale = expected - expected.mean(0) if kind == "prediction" else expected
    error = np.linalg.norm(np.float64(found) - expected)
    return error / np.linalg.norm(scale) if error else 0.0


def compare(expected, *sides):
    """Yields the cells of a row for each result. A gradient is as bad as its worst layer."""
    results = collections.defaultdict(list)
    for name in expected:
        kind, what, *_ = name.split("/")
        results[kind, what].append(name)
    for (kind, what), names in results.items():
        # NumPy's maximum keeps a NaN, which is within no tolerance.
        worst = [np.max([difference(kind, side[name], expected[name]) for name in names]) for side in sides]
        cells = [f"{found:.1e} ({most:g})" for found, most in zip(worst, TOLERANCES[kind], strict=True)]
        yield [f"{what}, {kind}", *cells, "ok" if np.less_equal(worst, TOLERANCES[kind]).all() else "FAILED"]


def record(model, settings):
    """Returns what a model computes in a process with these settings."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "found.npz")
        command = [sys.executable, HERE / "agreement.py", model, path]
        subprocess.run(command, env=os.environ | settings, check=True, timeout=PART_SECONDS)
        with np.load(path) as stored:
            return dict(stored)


def check(model):
    """Prints how far the default device is from one CPU device, and says whether that is near enough."""
    try:
        with ThreadPool(len(SIDES)) as pool:
            rows = list(compare(*pool.starmap(record, [(model, settings) for settings in SIDES])))
    except subprocess.SubprocessError as error:
        rows = [[type(error).__name__, "", "", "FAILED"]]
    print("".join(f"| {model} | {' | '.join(row)} |\n" for row in rows), end="")
    return all(row[-1] == "ok" for row in rows)


def run_checks(models):
    """Returns those that failed. They run side by side, since nearly all their time is compiling."""
    if not models:
        return []
    print("\nDifferences from one CPU device, with their tolerances.")
    print("| Model | Result | In full float32 | By default | |\n|---|---|---|---|---|")
    with ThreadPool(max(os.cpu_count() // 2, 1)) as pool:
        verdicts = pool.map(check, models, chunksize=1)
    return [model for model, agrees in zip(models, verdicts, strict=True) if not agrees]


def start_timing(part):
    """Starts a process that makes its imports at once, and times nothing until its input is closed."""
    return subprocess.Popen([sys.executable, "-u", __file__, "--on-cue", part], stdin=subprocess.PIPE)


def time_on_cue(part):
    module = importlib.import_module(TIMINGS[part])
    if sys.stdin.read():  # It is empty if the parent was stopped.
        module.beside_tuned_torch()


def finish_timing(process):
    """Gives the cue, and says whether the process ended well."""
    try:
        process.communicate(b"go", timeout=PART_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
    return process.wait() == 0


def main(words):
    parts = [part for word in words or GROUPS for part in GROUPS.get(word, [word])]
    choices = [*GROUPS, *CHECKS, *TIMINGS]
    for part in parts:
        if part not in choices:
            sys.exit(f"There is no part '{part}'. Choose from: {', '.join(choices)}.")
    sys.stdout.reconfigure(line_buffering=True)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # The parts and torch share the GPU's memory.
    start = time.monotonic()
    timings = {part: start_timing(part) for part in TIMINGS if part in parts}

    from timing import describe_machine, on_gpu

    print(describe_machine() + ("." if on_gpu() else ". JAX FINDS NO GPU, so this is only a rehearsal."))
    failed = run_checks([model for model in CHECKS if model in parts])
    for part, process in timings.items():
        print(f"\n{part}, from {time.monotonic() - start:.0f} s:")
        if not finish_timing(process):
            failed.append(part)
    print(f"\nIt took {time.monotonic() - start:.0f} s. Failed: {', '.join(failed) or 'nothing'}.")
    return 1 if failed else 0


if __name__ == "__main__":
    if sys.argv[1:2] == ["--on-cue"]:
        time_on_cue(sys.argv[2])
    else:
        sys.exit(main(sys.argv[1:]))
