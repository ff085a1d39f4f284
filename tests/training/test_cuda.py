"""What a GPU would be given, checked without one."""

import dataclasses
import functools
import importlib
import re
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy import sparse

from ultrajax import rbm
from ultrajax.configs import Schedule
from ultrajax.scan import screening
from ultrajax.tasks import dbn
from ultrajax.training import compiled, loop, predict
from ultrajax.training.devices import first_devices
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import CDStep

PRETRAINING = ["rbm_0", "rbm_1", "trbm", "fit_hidden"]


def for_cuda(function, *arguments):
    """Returns the function's StableHLO, and zeros in the shapes of its results."""
    exported = jax.export.export(jax.jit(function), platforms=["cuda"])(*arguments)
    zeros = [np.zeros(aval.shape, aval.dtype) for aval in exported.out_avals]
    return exported.mlir_module(), jax.tree.unflatten(exported.out_tree, zeros)


@pytest.fixture(scope="module")
def workloads():
    jax.clear_caches()  # What other tests traced for a CPU must not stand in for a GPU's.
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
        return importlib.import_module("workloads")


@pytest.fixture
def lowered(monkeypatch):
    """Makes the loop and the predictors lower their programs and run none. It lists those programs."""
    programs = []

    def lowering(compile_function):
        def compile_only(*static):
            results = []

            def call(*arguments):
                if not results:
                    program, zeros = for_cuda(compile_function.__wrapped__(*static), *arguments)
                    programs.append(program)
                    results.append(zeros)
                return results[0]

            return call

        return compile_only

    def sampled(features, *arguments):
        _, zeros = for_cuda(features, *arguments)
        return zeros

    monkeypatch.setattr(loop, "compile_chunk", lowering(compiled.compile_chunk))
    monkeypatch.setattr(loop, "compile_preparation", functools.cache(lowering(compiled.compile_preparation)))
    monkeypatch.setattr(predict, "_compile", lowering(predict._compile))
    monkeypatch.setattr(compiled, "_room_for_examples", lambda devices: np.inf)
    monkeypatch.setattr(dbn, "_compiled", sampled)
    monkeypatch.setattr(screening, "_predictor", screening._predictor.__wrapped__)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    return programs


class ManySteps(Trainer):
    """Runs an epoch of each stage, with many steps in a call as on a GPU."""

    def fit(self, stage, params, examples, frozen=None, rows=None):
        schedule = dataclasses.replace(stage.schedule, epochs=1)
        stage = dataclasses.replace(stage, schedule=schedule, many_steps=True)
        return super().fit(stage, params, examples, frozen, rows)


@pytest.mark.parametrize(
    ("workload", "options", "stages", "others"),
    [
        ("rbm", [], ["cd", "pcd"], 0),
        ("tdbn", [], [*PRETRAINING, "finetune"], 2),
        ("tdbn", ["tdbn_contours_paper"], [*PRETRAINING, "rbm_2", "finetune"], 2),
        ("gestures", [], [*PRETRAINING, "head", "finetune"], 2),
        ("age", [], ["finetune"], 1),
        ("age", ["age_cnn_paper"], ["finetune"], 1),
        ("tracer", [], ["finetune", "polish"], 1),
        ("screener", [], ["screener"], 1),
    ],
)
def test_every_stage_and_predictor_lowers_for_cuda(workloads, lowered, workload, options, stages, others):
    trainer = ManySteps()
    workloads.WORKLOADS[workload](trainer, *options)
    assert set(trainer.history) == set(stages)
    assert len(lowered) == len(stages) + others  # Those are the predictor and any preparation.


@pytest.mark.parametrize(
    "likelihood",
    [
        lambda key, params, visible: rbm.free_energy(params, visible),
        lambda key, params, visible: rbm.exact_log_z(params),
        lambda key, params, visible: rbm.ais_log_z(key, params),
        rbm.pseudo_likelihood,
    ],
)
def test_likelihoods_refuse_tf32(likelihood):
    params = rbm.init_params(rbm.fast_key(0), 6, 4)
    with jax.default_matmul_precision("tensorfloat32"):
        program, _ = for_cuda(likelihood, rbm.fast_key(1), params, np.ones((3, 6), np.float32))
    products = re.findall(r"stablehlo\.dot_general.*", program)
    assert products
    assert all("[HIGHEST, HIGHEST]" in product for product in products)


def halved(keys, examples):
    return {"visible": examples["visible"] / 2}


@pytest.mark.parametrize("prepare", [None, halved])
def test_examples_on_the_devices_give_the_same_result(monkeypatch, prepare):
    examples = {"visible": np.float32(np.random.default_rng(0).random((53, 12)) < 0.4)}
    rows = np.r_[5:53, 5:9]
    stage = Stage(
        "rbm", CDStep(rbm.Gibbs(), Optimizer("sgd")), Schedule(3, 0.1, 7), many_steps=True, prepare=prepare
    )
    start = rbm.init_params(rbm.fast_key(0), 12, 5)
    feed = loop.Feed(examples, rows, stage.schedule, seed=0, devices=len(first_devices()), many_steps=True)
    size = examples["visible"].nbytes

    monkeypatch.setattr(compiled, "_room_for_examples", lambda devices: size)
    numbered, resident = compiled.keep_on_devices(feed, first_devices())
    assert (list(numbered.examples), list(resident)) == (["row"], ["visible"])
    gathered = Trainer().fit(stage, start, examples, rows=rows)

    lazy = dataclasses.replace(feed, examples={"visible": sparse.csr_array(examples["visible"])})
    assert compiled.keep_on_devices(lazy, first_devices()) == (lazy, {})

    monkeypatch.setattr(compiled, "_room_for_examples", lambda devices: size - 1)
    assert compiled.keep_on_devices(feed, first_devices()) == (feed, {})
    fed = Trainer().fit(stage, start, examples, rows=rows)
    np.testing.assert_allclose(gathered["weights"], fed["weights"], atol=1e-6)
