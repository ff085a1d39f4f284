"""Sampled CD-1 in float32 through the training loop, beside scikit-learn, learnergy and hand-tuned torch.

python benchmarks/cd.py
"""

import contextlib
import functools
import io
import logging
import statistics

import numpy as np
import torch
import tuned
from sklearn.neural_network import BernoulliRBM
from timing import best_seconds, describe_machine, matrix_product_rate, on_gpu, print_table

from ultrajax import rbm
from ultrajax.configs import Schedule
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import CDStep

SHAPES = [(1096, 1096, 100), (646, 3230, 100), (646, 646, 10), (1096, 1096, 1000)]  # visible, hidden, batch
RATE = 0.01
EXAMPLES = 20_000 if on_gpu() else 6000
EPOCHS = 20 if on_gpu() else 1
GRAPH_STEPS = 20 if on_gpu() else 1  # torch replays this many in one launch. It divides every epoch.


def random_data(visible):
    return (np.random.default_rng(0).random((EXAMPLES, visible)) < 0.3).astype(np.float32)


def ours(data, hidden, batch):
    stage = Stage(
        "rbm", CDStep(rbm.Gibbs(), Optimizer("sgd")), Schedule(EPOCHS, RATE, batch), many_steps=True
    )
    Trainer().fit(stage, rbm.init_params(rbm.fast_key(0), data.shape[1], hidden), {"visible": data})


def scikit_learn(data, hidden, batch):
    BernoulliRBM(hidden, learning_rate=RATE, batch_size=batch, n_iter=EPOCHS).fit(data)


def learnergy(data, hidden, batch):
    from learnergy.models.bernoulli import RBM

    dataset = torch.utils.data.TensorDataset(torch.from_numpy(data), torch.zeros(len(data)))
    with contextlib.redirect_stderr(io.StringIO()):
        RBM(data.shape[1], hidden, learning_rate=RATE, use_gpu=on_gpu()).fit(
            dataset, batch_size=batch, epochs=EPOCHS
        )


def tuned_torch(data, hidden, batch):
    """Returns the job. Moving the data to the device and making the graph are not part of it."""
    with torch.device(tuned.device()):
        data = torch.as_tensor(data)
        weights = 0.01 * torch.randn(data.shape[1], hidden)
        visible_bias = torch.zeros(data.shape[1])
        hidden_bias = torch.zeros(hidden)
        rows = torch.zeros((GRAPH_STEPS, batch), dtype=torch.long)
        ones = torch.ones(batch)

    def draw(probabilities):
        if on_gpu():
            return torch.bernoulli(probabilities)  # One kernel, and slow on a CPU.
        return torch.rand_like(probabilities).lt_(probabilities)

    def steps():
        for v0 in data[rows]:
            h0 = torch.addmm(hidden_bias, v0, weights).sigmoid_()
            v1 = draw(torch.addmm(visible_bias, draw(h0), weights.T).sigmoid_())
            h1 = torch.addmm(hidden_bias, v1, weights).sigmoid_()
            weights.addmm_(torch.cat([v0, v1]).T, torch.cat([h0, -h1]), alpha=RATE / batch)
            visible_bias.addmv_((v0 - v1).T, ones, alpha=RATE / batch)
            hidden_bias.addmv_((h0 - h1).T, ones, alpha=RATE / batch)

    replay = tuned.graphed(steps)

    def job():
        for _ in range(EPOCHS):
            for part in torch.randperm(len(data), device=data.device).view(-1, *rows.shape):
                rows.copy_(part)
                replay()
        return weights.cpu()

    return job


def rates_of(jobs):
    return {name: EPOCHS * EXAMPLES / seconds for name, seconds in best_seconds(jobs, 2).items()}


def beside_tuned_torch():
    """The part of `gpu.py`. We start from the host's arrays each time, and torch from the device's."""

    def row(visible, hidden, batch):
        data = random_data(visible)
        jobs = {
            "ours": functools.partial(ours, data, hidden, batch),
            "torch": tuned_torch(data, hidden, batch),
        }
        rates = rates_of(jobs)
        cells = [f"{rate:,.0f}" for rate in rates.values()]
        return [f"{visible} x {hidden}, {batch}", *cells, f"{rates['ours'] / rates['torch']:.2f}x"]

    print(f"Examples/s of sampled CD-1, over {EPOCHS} epoch(s) of {EXAMPLES:,}.")
    header = ["Visible x hidden, batch", "ultrajax", "tuned torch", "Over torch"]
    print_table(header, (row(*shape) for shape in SHAPES))


def main():
    logging.disable(logging.INFO)
    libraries = {"scikit-learn": scikit_learn, "learnergy": learnergy}
    if on_gpu():
        del libraries["scikit-learn"]
    flops, rows, leads = matrix_product_rate(), [], []
    for visible, hidden, batch in SHAPES:
        data = random_data(visible)
        jobs = {name: functools.partial(method, data, hidden, batch) for name, method in libraries.items()}
        jobs["tuned torch"] = tuned_torch(data, hidden, batch)
        jobs["ultrajax"] = functools.partial(ours, data, hidden, batch)
        rates = rates_of(jobs)
        leads.append(rates["ultrajax"] / max(rates.get("scikit-learn", 0), rates["learnergy"]))
        share = rates["ultrajax"] * 10 * visible * hidden / flops
        cells = [f"{rate:,.0f}" for rate in rates.values()]
        rows.append([f"{visible} x {hidden}, {batch}", *cells, f"{leads[-1]:.2f}x", f"{share:.0%}"])
    print(f"Examples/s. {describe_machine()}; matrix products at {flops / 1e9:.0f} GFLOP/s.")
    print_table(["Visible x hidden, batch", *jobs, "Over the faster library", "Of the limit"], rows)
    print(f"Geometric mean over the faster library: {statistics.geometric_mean(leads):.2f}x")


if __name__ == "__main__":
    main()
