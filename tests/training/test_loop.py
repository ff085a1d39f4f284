import dataclasses
import json

import jax
import numpy as np
import optax
import pytest

from ultrajax import rbm
from ultrajax.configs import Schedule
from ultrajax.errors import DivergenceError, InputError
from ultrajax.training import batches, loop
from ultrajax.training.checkpoints import read_metrics
from ultrajax.training.devices import first_devices
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import CDStep, GradientStep

DATA = {"visible": (np.random.default_rng(0).random((53, 12)) < 0.4).astype(np.float32)}
STAGE = Stage(
    "rbm", CDStep(rbm.Gibbs(), Optimizer("momentum")), Schedule(8, 0.05, batch_size=7), many_steps=True
)


def fit(stage=STAGE, devices=None, **options):
    return Trainer(devices=first_devices(devices), **options).fit(
        stage, rbm.init_params(rbm.fast_key(0), 12, 5), DATA
    )["weights"]


def squared_distance(params, batch, frozen):
    return 0.5 * ((batch.examples["visible"] - params) ** 2).sum(1)


def test_two_devices_equal_one():
    assert jax.local_device_count() >= 2 or pytest.skip("There is one device.")
    np.testing.assert_allclose(fit(devices=2), fit(devices=1), atol=1e-5)
    assert np.abs(fit(seed=1) - fit()).max() > 0.01


def test_chunks_do_not_change_the_result(monkeypatch):
    whole = fit()
    monkeypatch.setattr(batches, "_CHUNK_BYTES", 1100)
    np.testing.assert_allclose(fit(), whole, atol=1e-6)
    np.testing.assert_allclose(fit(dataclasses.replace(STAGE, many_steps=False)), whole, atol=1e-5)


def noise_of(keys):
    return jax.vmap(lambda key: jax.random.normal(key, (12,)))(keys)


def jittered(keys, examples):
    return {"visible": examples["visible"] + noise_of(keys), "noise": noise_of(keys)}


def test_a_step_sees_prepared_examples_on_any_devices_and_in_any_chunks(monkeypatch):
    stage = dataclasses.replace(STAGE, prepare=jittered)
    whole = fit(stage)
    assert np.abs(whole - fit()).max() > 0.01
    monkeypatch.setattr(batches, "_CHUNK_BYTES", 1100)
    np.testing.assert_allclose(fit(stage, devices=1), whole, atol=1e-5)


def test_preparation_does_not_draw_from_the_steps_keys():
    def product(params, batch, frozen):
        return (batch.examples["noise"] * noise_of(batch.keys)).mean(1) + 0 * params

    trainer = Trainer()
    trainer.fit(
        Stage("noise", GradientStep(product, Optimizer("sgd")), Schedule(1, 0.0), prepare=jittered), 0.0, DATA
    )
    assert abs(trainer.history["noise"].losses[0]) < 0.2  # It would be 1 if the two were the same.


def test_a_short_batch_is_weighted_exactly():
    stage = Stage("mean", GradientStep(squared_distance, Optimizer("sgd")), Schedule(1, 1.0, batch_size=100))
    np.testing.assert_allclose(
        Trainer().fit(stage, np.zeros(12, np.float32), DATA), DATA["visible"].mean(0), atol=1e-6
    )


@pytest.mark.parametrize(("count", "batch_size", "devices"), [(53, 7, 2), (5, 100, 3), (12, 4, 8), (1, 1, 1)])
def test_an_epoch_visits_each_example_once(count, batch_size, devices):
    feed = batches.Feed(
        {"id": np.arange(count)}, np.arange(count), Schedule(1, 1, batch_size), 0, devices, True
    )
    [chunk] = feed.chunks(0)
    assert sorted(chunk.examples["id"][chunk.weight > 0]) == list(range(count))
    np.testing.assert_allclose(chunk.weight.sum((0, 2))[: chunk.steps], 1, rtol=1e-6)


def test_resuming_mid_epoch_on_other_devices(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_CHUNK_BYTES", 1100)
    stage = dataclasses.replace(STAGE, schedule=Schedule(2, 0.05, batch_size=7))
    advance = loop._Running.advance

    def interrupt(running, losses):
        if running.progress.step > 9:
            raise KeyboardInterrupt
        advance(running, losses)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop._Running, "advance", interrupt)
        fit(stage, workdir=tmp_path, checkpoint_seconds=0)
    assert [path.name for path in (tmp_path / "checkpoints/rbm").iterdir()] == ["11"]
    np.testing.assert_allclose(fit(stage, workdir=tmp_path, devices=1), fit(stage), atol=1e-5)
    assert [json.loads(line)["step"] for line in (tmp_path / "metrics.jsonl").read_text().splitlines()] == [
        8,
        16,
    ]
    assert list((tmp_path / "tensorboard/rbm").glob("events*"))


def test_divergence_names_the_cause_and_keeps_a_good_checkpoint(tmp_path):
    step = CDStep(rbm.Gibbs(gaussian=True), Optimizer("sgd"))
    stage = Stage("wild", step, Schedule(50, 3.0, batch_size=53), "first.rate", loss_limit=1000)
    with pytest.raises(DivergenceError, match=r"wild diverged at step (\d+).*first.rate=0.3") as caught:
        fit(stage, workdir=tmp_path, checkpoint_seconds=0)
    [kept] = (tmp_path / "checkpoints/wild").iterdir()
    assert f"step {int(kept.name) + 1}." in str(caught.value)


def test_early_stopping_gives_the_best_epoch_also_after_a_restart(tmp_path):
    losses, seen = [3.0, 1.0, 2.0, 1.5, 0.0], []

    def validate(params):
        if len(seen) == 3 and not (tmp_path / "stopped").exists():
            (tmp_path / "stopped").touch()
            raise KeyboardInterrupt
        seen.append(params["weights"])
        return losses[len(seen) - 1]

    stage = dataclasses.replace(STAGE, validate=validate, patience=2)
    with pytest.raises(KeyboardInterrupt):
        fit(stage, workdir=tmp_path, checkpoint_seconds=0)
    np.testing.assert_array_equal(fit(stage, workdir=tmp_path), seen[1])
    assert [row["validation"] for row in read_metrics(tmp_path)] == losses[:4]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"examples": {"visible": DATA["visible"][::-1]}}, "other data"),
        ({"rows": np.arange(50)}, "other data"),
        ({"params": rbm.init_params(rbm.fast_key(1), 12, 5)}, "other starting weights"),
        ({"params": rbm.init_params(rbm.fast_key(0), 12, 6)}, "other shapes"),
        ({"stage": dataclasses.replace(STAGE, schedule=Schedule(9, 0.05, 7))}, "schedule.epochs 8, not 9"),
        ({"stage": dataclasses.replace(STAGE, step=CDStep(rbm.Gibbs(3), STAGE.step.optimizer))}, "steps 1"),
    ],
)
def test_a_workdir_is_not_taken_for_another_fit(change, message, tmp_path):
    start = rbm.init_params(rbm.fast_key(0), 12, 5)
    given = {"stage": STAGE, "params": start, "examples": DATA}
    first = Trainer(workdir=tmp_path).fit(**given)
    with pytest.raises(InputError, match=message):
        Trainer(workdir=tmp_path).fit(**given | change)
    rounded = jax.tree.map(lambda array: array * (1 + 1e-4), start)
    again = Trainer(workdir=tmp_path).fit(**given | {"params": rounded})
    np.testing.assert_array_equal(again["weights"], first["weights"])


def test_a_workdir_may_be_told_not_to_compare_examples(tmp_path):
    first = fit(workdir=tmp_path)
    rounded = {"visible": DATA["visible"] + 1e-6}
    trainer = Trainer(workdir=tmp_path, compares_examples=False)
    again = trainer.fit(STAGE, rbm.init_params(rbm.fast_key(0), 12, 5), rounded)
    np.testing.assert_array_equal(again["weights"], first)


def test_plateau_rule():
    assert loop.has_plateaued([1.0] * 251)
    assert not loop.has_plateaued([1.0] * 250)
    assert not loop.has_plateaued(list(0.99 ** np.arange(300)))


def test_an_optimizer_is_what_its_name_says():
    ours, theirs = Optimizer("adamw", 0.1)(0.01), optax.adamw(0.01, weight_decay=0.1)
    params, gradient = np.ones((2, 2)), np.float32([[1, -2], [3, 0.5]])
    updates = [each.update(gradient, each.init(params), params)[0] for each in (ours, theirs)]
    np.testing.assert_allclose(*updates)
    with pytest.raises(InputError, match="no optimizer 'lion'"):
        Optimizer("lion")
