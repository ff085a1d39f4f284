"""Sampled CD-1 in float32 through the training loop, beside scikit-learn, learnergy and hand-tuned torch.

python benchmarks/cd.py
"""

import contextlib
import functools
import io
import logging
import statistics

import jax
import numpy as np
import torch
from learnergy.models.bernoulli import RBM
from sklearn.neural_network import BernoulliRBM
from timing import best_seconds, describe_machine, matrix_product_rate, print_table

from ultrajax import rbm
from ultrajax.configs import Schedule
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import CDStep

SHAPES = [(1096, 1096, 100), (646, 3230, 100), (646, 646, 10), (1096, 1096, 1000)]  # visible, hidden, batch
RATE = 0.01
ON_GPU = jax.default_backend() == "gpu"
EXAMPLES = 200_000 if ON_GPU else 6000


def ours(data, hidden, batch):
    stage = Stage("rbm", CDStep(rbm.Gibbs(), Optimizer("sgd")), Schedule(1, RATE, batch), many_steps=True)
    Trainer().fit(stage, rbm.init_params(rbm.fast_key(0), data.shape[1], hidden), {"visible": data})


def scikit_learn(data, hidden, batch):
    BernoulliRBM(hidden, learning_rate=RATE, batch_size=batch, n_iter=1).fit(data)


def learnergy(data, hidden, batch):
    dataset = torch.utils.data.TensorDataset(torch.from_numpy(data), torch.zeros(len(data)))
    with contextlib.redirect_stderr(io.StringIO()):
        RBM(data.shape[1], hidden, learning_rate=RATE, use_gpu=ON_GPU).fit(
            dataset, batch_size=batch, epochs=1
        )


@torch.no_grad()
def tuned_torch(data, hidden, batch):
    with torch.device("cuda" if ON_GPU else "cpu"):
        weights = 0.01 * torch.randn(data.shape[1], hidden)
        visible_bias, hidden_bias = torch.zeros(data.shape[1]), torch.zeros(hidden)
        for v0 in torch.as_tensor(data)[torch.randperm(len(data))].split(batch):
            h0 = torch.addmm(hidden_bias, v0, weights).sigmoid_()
            v1 = torch.addmm(visible_bias, (torch.rand_like(h0) < h0).float(), weights.T).sigmoid_()
            v1 = (torch.rand_like(v1) < v1).float()
            h1 = torch.addmm(hidden_bias, v1, weights).sigmoid_()
            weights.addmm_(torch.cat([v0, v1]).T, torch.cat([h0, -h1]), alpha=RATE / batch)
            visible_bias += RATE * (v0 - v1).mean(0)
            hidden_bias += RATE * (h0 - h1).mean(0)
    return weights.cpu()


def main():
    logging.disable(logging.INFO)
    methods = {
        "scikit-learn": scikit_learn,
        "learnergy": learnergy,
        "tuned torch": tuned_torch,
        "ultrajax": ours,
    }
    if ON_GPU:
        del methods["scikit-learn"]
    flops, rows, leads = matrix_product_rate(), [], []
    for visible, hidden, batch in SHAPES:
        data = (np.random.default_rng(0).random((EXAMPLES, visible)) < 0.3).astype(np.float32)
        jobs = {name: functools.partial(method, data, hidden, batch) for name, method in methods.items()}
        rates = {name: EXAMPLES / seconds for name, seconds in best_seconds(jobs, 2).items()}
        leads.append(rates["ultrajax"] / max(rates.get("scikit-learn", 0), rates["learnergy"]))
        share = rates["ultrajax"] * 10 * visible * hidden / flops
        cells = [f"{rate:,.0f}" for rate in rates.values()]
        rows.append([f"{visible} x {hidden}, {batch}", *cells, f"{leads[-1]:.2f}x", f"{share:.0%}"])
    print(f"Examples/s. {describe_machine()}; matrix products at {flops / 1e9:.0f} GFLOP/s.")
    print_table(["Visible x hidden, batch", *methods, "Over the faster library", "Of the limit"], rows)
    print(f"Geometric mean over the faster library: {statistics.geometric_mean(leads):.2f}x")


if __name__ == "__main__":
    main()
