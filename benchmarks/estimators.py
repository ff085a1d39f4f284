"""`BernoulliRBM.fit` in float32 beside scikit-learn's, once each, with compiling included.

python benchmarks/estimators.py
"""

import time

import numpy as np
from sklearn import neural_network
from timing import describe_machine, print_table

from ultrajax import estimators

JOBS = [  # examples, visible, hidden, batch, passes
    (10_000, 784, 256, 10, 10),
    (10_000, 200, 100, 10, 75),
    (4_000, 1500, 1000, 10, 3),
    (20_000, 784, 500, 64, 10),
    (20_000, 1024, 1024, 256, 5),
]


def main():
    rows = []
    for examples, visible, hidden, batch, passes in JOBS:
        rng = np.random.default_rng(0)
        prototypes = rng.random((20, visible)) ** 3
        data = np.float32(rng.random((examples, visible)) < prototypes[rng.integers(0, 20, examples)])
        seconds, scores = [], []
        for library in (neural_network, estimators):
            machine = library.BernoulliRBM(hidden, learning_rate=0.02, batch_size=batch, n_iter=passes)
            start = time.perf_counter()
            machine.fit(data)
            seconds.append(time.perf_counter() - start)
            scores.append(machine.set_params(random_state=0).score_samples(data).mean())
        times = [f"{time:.1f} ({score:.0f})" for time, score in zip(seconds, scores, strict=True)]
        job = f"{examples:,} x {visible} x {hidden}, {batch}, {passes}"
        rows.append([job, *times, f"{seconds[0] / seconds[1]:.2f}x"])
    print(f"Seconds (and pseudo-likelihood). {describe_machine()}.")
    print_table(["Examples x visible x hidden, batch, passes", "scikit-learn", "ultrajax", "Ratio"], rows)


if __name__ == "__main__":
    main()
