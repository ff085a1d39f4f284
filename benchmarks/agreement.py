"""Records what one model computes on this process's devices, for `gpu.py` to compare with another process's.

python benchmarks/agreement.py MODEL FILE.npz
"""

import dataclasses
import sys
import typing

import jax
import numpy as np
import workloads

from ultrajax import rbm
from ultrajax.configs import OptimizerName, Schedule
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import GradientStep


@dataclasses.dataclass(frozen=True)
class Recorder(Trainer):
    """Runs one step of each stage and undoes it, so that one stage's rounding does not reach the next.

    The step is plain descent at a rate of 1, which shows the gradient. Adam and Muon would magnify its
    smallest parts, which are all rounding, so `optimizers` checks them apart.
    """

    found: dict = dataclasses.field(default_factory=dict)

    def fit(self, stage, params, examples, frozen=None, rows=None):
        step = dataclasses.replace(stage.step, optimizer=Optimizer("sgd"))
        one_step = dataclasses.replace(stage, step=step, schedule=Schedule(1, 1.0, workloads.FRAMES))
        end = super().fit(one_step, params, examples, frozen, np.arange(workloads.FRAMES))
        start = jax.device_get(params)
        self.found[f"loss/{stage.name}"] = self.history[stage.name].losses
        for index, gradient in enumerate(jax.tree.leaves(jax.tree.map(np.subtract, start, end))):
            if gradient.ndim > 1:
                self.found[f"gradient/{stage.name}/{index}"] = gradient
        return start


def optimizers():
    """Moves a convolution's kernel toward random ones, in two epochs that end with short batches."""

    def squared_distance(kernel, batch, frozen):
        return ((kernel - batch.examples["target"]) ** 2).sum((1, 2, 3, 4))

    targets = np.random.default_rng(0).standard_normal((25, 3, 3, 32, 32), np.float32)
    found = {}
    for name in typing.get_args(OptimizerName):
        step = GradientStep(squared_distance, Optimizer(name, weight_decay=0.05))
        stage = Stage(name, step, Schedule(2, 0.01, batch_size=7), many_steps=True)
        found[f"update/{name}"] = Trainer().fit(stage, np.zeros_like(targets[0]), {"target": targets})
    return found


def likelihoods():
    visible = workloads.binary_vectors()
    key = rbm.fast_key(0)
    wide = rbm.init_params(key, workloads.VISIBLE, workloads.HIDDEN, scale=0.1)
    narrow = rbm.init_params(key, workloads.VISIBLE, 12, scale=0.1)
    return {
        "energy/free energy": jax.jit(rbm.free_energy)(wide, visible),
        "energy/exact log Z": jax.jit(rbm.exact_log_z)(narrow),
        "difference of energies/pseudo-likelihood": jax.jit(rbm.pseudo_likelihood)(key, wide, visible),
        "energy/log Z by AIS": jax.jit(lambda params: rbm.ais_log_z(key, params, steps=500).value)(narrow),
    }


def record(model):
    """Returns arrays under names of the form kind/what, or kind/what/part."""
    if model == "likelihoods":
        return likelihoods()
    if model == "optimizers":
        return optimizers()
    recorder = Recorder()
    predictions = workloads.WORKLOADS[model](recorder)
    return recorder.found | {f"prediction/{name}": values for name, values in predictions.items()}


if __name__ == "__main__":
    model, path = sys.argv[1:]
    np.savez(path, **record(model))
