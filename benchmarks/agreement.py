"""Records what one model computes on this process's devices, for `gpu.py` to compare with another process's.

python benchmarks/agreement.py MODEL FILE.npz
"""

import dataclasses
import sys

import jax
import numpy as np
import workloads

from ultrajax import rbm
from ultrajax.training.loop import Trainer

BATCH = 16  # So the workloads' frames make one whole batch and one short one.


@dataclasses.dataclass(frozen=True)
class Recorder(Trainer):
    """Runs two steps of each stage and undoes them, so that one stage's rounding does not reach the next."""

    found: dict = dataclasses.field(default_factory=dict)

    def fit(self, stage, params, examples, frozen=None, rows=None):
        schedule = dataclasses.replace(stage.schedule, epochs=1, batch_size=BATCH)
        end = super().fit(dataclasses.replace(stage, schedule=schedule), params, examples, frozen, rows)
        start = jax.device_get(params)
        self.found[f"loss/{stage.name}"] = self.history[stage.name].losses
        changes = jax.tree.leaves(jax.tree.map(np.subtract, end, start))
        for index, change in enumerate(changes):
            if change.ndim > 1:
                self.found[f"update/{stage.name}/{index}"] = change
        return start


def likelihoods():
    visible = workloads.binary_vectors()
    key = rbm.fast_key(0)
    wide = rbm.init_params(key, workloads.VISIBLE, workloads.HIDDEN, scale=0.1)
    narrow = rbm.init_params(key, workloads.VISIBLE, 12, scale=0.1)
    return {
        "energy/free energy": jax.jit(rbm.free_energy)(wide, visible),
        "energy/exact log Z": jax.jit(rbm.exact_log_z)(narrow),
        "estimate/pseudo-likelihood": jax.jit(rbm.pseudo_likelihood)(key, wide, visible),
        "estimate/log Z by AIS": jax.jit(lambda params: rbm.ais_log_z(key, params, steps=500).value)(narrow),
    }


def record(model):
    """Returns arrays under names of the form kind/what, or kind/what/part."""
    if model == "likelihoods":
        return likelihoods()
    recorder = Recorder()
    predictions = workloads.WORKLOADS[model](recorder)
    return recorder.found | {f"prediction/{name}": values for name, values in predictions.items()}


if __name__ == "__main__":
    model, path = sys.argv[1:]
    np.savez(path, **record(model))
