"""The documented Python calls on a small input and on one ten times as large, after a first call.

python benchmarks/calls.py
"""

import functools
import shutil
import tempfile
import time
from pathlib import Path

import inputs
import jax
import numpy as np
import optax
from timing import describe_machine, print_table

import ultrajax
from ultrajax import estimators, rbm
from ultrajax.analysis import curves, motion, shape

KEY, SGD = rbm.fast_key(0), optax.sgd(0.01)


def calls(scale, folder):
    rng, video = np.random.default_rng(0), folder / f"{scale}.mp4"
    inputs.write_video(video, 2 * scale)
    recording = ultrajax.read_recording(video)
    contours = ultrajax.trace(recording)
    points = np.tile(contours.points, (10, 1, 1))
    dense, raw = curves.resample(points), rng.integers(0, 255, (120 * scale, 63, 412), np.uint8)
    data, labels = np.float32(rng.random((500 * scale, 300)) < 0.2), rng.integers(0, 5, 500 * scale)
    params, narrow = (rbm.init_params(KEY, 300, hidden) for hidden in (100, 14 + round(np.log2(scale))))
    machine = estimators.BernoulliRBM(100).fit(data)

    def jitted(function, *arguments, **static):
        return functools.partial(jax.jit(functools.partial(function, **static)), *arguments)

    copy = Path(shutil.copy(video, folder / f"{scale}.mov"))

    def read_afresh():
        copy.touch()  # A short clip would otherwise come from memory.
        return ultrajax.read_recording(copy).read(range(120 * scale))

    measures = shape.modified_curvature_index, shape.number_of_inflections, shape.dorsum_excursion_index
    return {
        "read_recording, and read 120 frames": read_afresh,
        "trace, 120 frames": lambda: ultrajax.trace(recording),
        "to_dataframe": contours.to_dataframe,
        "resample, 1,200 curves": lambda: curves.resample(points),
        "MCI, NINFL, DEI and Fourier terms": lambda: [f(dense) for f in (*measures, shape.fourier_terms)],
        "pixel_difference, 120 frames": lambda: motion.pixel_difference(raw),
        "cd_step, 500 x 300 x 100": jitted(rbm.cd_step, KEY, rbm.cd_init(params, SGD), data, optimizer=SGD),
        "pcd_step": jitted(rbm.pcd_step, KEY, rbm.pcd_init(params, SGD, len(data)), data, optimizer=SGD),
        "pseudo_likelihood": jitted(rbm.pseudo_likelihood, KEY, params, data),
        "exact_log_z, 14 units (17 when large)": jitted(rbm.exact_log_z, narrow),
        "ais_log_z, 500 steps": jitted(rbm.ais_log_z, KEY, params, steps=500 * scale),
        "sample, 50 chains": jitted(rbm.sample, KEY, params, count=50 * scale),
        "complete, 50 rows": jitted(rbm.complete, KEY, params, data[: 50 * scale], np.arange(300) < 150),
        "BernoulliRBM.transform, 500 x 300 x 100": lambda: machine.transform(data),
        "BernoulliRBM.score_samples": lambda: machine.score_samples(data),
        "BernoulliRBM.partial_fit": lambda: machine.partial_fit(data),
        "GaussianRBM.fit": lambda: estimators.GaussianRBM(100).fit(data),
        "TranslationalDBNClassifier.fit": lambda: estimators.TranslationalDBNClassifier(100).fit(
            data, labels
        ),
    }


def milliseconds(call):
    start = time.perf_counter()
    jax.block_until_ready(call())
    return f"{1000 * (time.perf_counter() - start):,.0f}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        small, large = (calls(scale, Path(folder)) for scale in (1, 10))
        rows = [
            [name, milliseconds(call), milliseconds(call), [milliseconds(large[name]) for _ in range(2)][1]]
            for name, call in small.items()
        ]
    print(f"Milliseconds. {describe_machine()}.")
    print_table(["Call", "First", "Again", "Ten times as large"], rows)


if __name__ == "__main__":
    main()
