"""PyDeep's small RBM on MNIST, by its recipe: exact test log-likelihoods beside the published ones.

python benchmarks/mnist.py FOLDER    (which holds MNIST's two image files, unpacked)
"""

import functools
import sys
from pathlib import Path

import jax
import numpy as np
import optax
from timing import print_table

from ultrajax import rbm

PUBLISHED = {"centred": -142.56, "plain": -149.05}
SEEDS, HIDDEN, BATCH, EPOCHS = 5, 16, 100, 50


def read_images(folder, name):
    [path] = folder.glob(f"{name}-images*ubyte")
    return np.float32(np.fromfile(path, np.uint8, offset=16).reshape(-1, 784) >= 128)


@functools.partial(jax.jit, static_argnums=3)
def log_likelihood(key, train, test, centred):
    mean, bound = train.mean(0), 4 * np.sqrt(6 / (784 + HIDDEN))
    start_key, key = jax.random.split(key)
    weights = jax.random.uniform(start_key, (784, HIDDEN), minval=-bound, maxval=bound)
    # The recipe's biases are those of the centred form, so the offsets come off them.
    visible_bias = jax.scipy.special.logit(mean.clip(0.001, 0.999)) - centred * 0.5 * weights.sum(1)
    params = rbm.Params(weights=weights, visible_bias=visible_bias, hidden_bias=centred * -mean @ weights)
    optimizer = optax.chain(rbm.centring(mean) if centred else optax.identity(), optax.sgd(0.01))
    batches = train.reshape(-1, BATCH, 784)

    def step(index, state):
        batch = batches[index % len(batches)]
        return rbm.pcd_step(jax.random.fold_in(key, index), state, batch, optimizer=optimizer)[0]

    params = jax.lax.fori_loop(0, EPOCHS * len(batches), step, rbm.pcd_init(params, optimizer, BATCH)).params
    return -rbm.free_energy(params, test).mean() - rbm.exact_log_z(params)


def main():
    train, test = (read_images(Path(sys.argv[1]), name) for name in ("train", "t10k"))
    assert (len(train), len(test)) == (60_000, 10_000)
    rows = []
    for name, published in PUBLISHED.items():
        found = np.array(
            [log_likelihood(rbm.fast_key(seed), train, test, name == "centred") for seed in range(SEEDS)]
        )
        rows.append(
            [name, f"{found.mean():.1f}", f"{found.min():.1f} to {found.max():.1f}", f"{published:.1f}"]
        )
    print_table(["Test log-likelihood", f"Mean of {SEEDS} seeds", "Range", "PyDeep"], rows)


if __name__ == "__main__":
    main()
