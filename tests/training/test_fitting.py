"""A user's own module, loss and optimizer in the loop."""

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest

from ultrajax import InputError, training
from ultrajax.errors import DivergenceError

RNG = np.random.default_rng(0)
EXAMPLES = {"image": RNG.random((21, 8, 8, 1), np.float32), "label": RNG.integers(3, size=21)}


class Network(nn.Module):
    dropout: float = 0.0

    @nn.compact
    def __call__(self, image):
        maps = nn.Dropout(self.dropout, deterministic=False)(nn.relu(nn.Conv(4, (3, 3))(image)))
        return nn.Dense(3)(maps.ravel())


START = Network().init(jax.random.key(0), EXAMPLES["image"][0])


def loss_of(network):
    def loss(params, example, key):
        logits = network.apply(params, example["image"], rngs={"dropout": key})
        return optax.softmax_cross_entropy_with_integer_labels(logits, example["label"])

    return loss


def fit(dropout=0.3, optimizer=None, **options):
    optimizer = optimizer or optax.adamw(optax.linear_schedule(0.01, 0, 20))
    options = {"epochs": 3, "batch_size": 8} | options
    return training.fit(loss_of(Network(dropout)), START, optimizer, EXAMPLES, **options)


def assert_close(first, second):
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), first, second)


def test_it_equals_a_plain_optax_loop():
    optimizer = optax.lion(0.001)
    each = jax.vmap(loss_of(Network()), in_axes=(None, 0, None))
    mean_loss = jax.jit(jax.value_and_grad(lambda params: each(params, EXAMPLES, jax.random.key(0)).mean()))
    params, state, losses = START, optimizer.init(START), []
    for _ in range(3):
        loss, gradient = mean_loss(params)
        updates, state = optimizer.update(gradient, state, params)
        params = optax.apply_updates(params, updates)
        losses.append(loss)
    fitted = fit(0.0, optimizer, batch_size=100)  # The odd number of examples is padded for two devices.
    assert_close(fitted.params, params)
    np.testing.assert_allclose(fitted.losses, losses, rtol=1e-5)


def test_neither_devices_nor_a_restart_change_the_result(tmp_path, monkeypatch):
    whole = fit(devices=1)
    epochs = []

    def interrupt(params):
        epochs.append(params)
        if len(epochs) == 2:
            raise KeyboardInterrupt
        return 0.0

    monkeypatch.setattr("time.monotonic", iter(range(0, 10**9, 100)).__next__)  # Each step is saved.
    with pytest.raises(KeyboardInterrupt):
        fit(workdir=tmp_path, validate=interrupt)
    resumed = fit(workdir=tmp_path, validate=interrupt, devices=1)
    assert len(epochs) == 4  # The first epoch did not run again.
    assert_close(resumed.params, whole.params)
    np.testing.assert_allclose(resumed.losses, whole.losses, rtol=1e-5)


def test_a_workdir_is_not_taken_for_another_loss_or_rate(tmp_path):
    first = fit(workdir=str(tmp_path))
    assert fit(workdir=tmp_path).losses == first.losses
    for change in ({"dropout": 0.2}, {"optimizer": optax.adamw(optax.linear_schedule(0.01, 0, 30))}):
        with pytest.raises(InputError, match="another loss or optimizer"):
            fit(workdir=tmp_path, **change)


def test_an_optimizer_may_hold_a_key(tmp_path):
    noisy = optax.chain(optax.add_noise(0.01, 0.5, key=0), optax.sgd(0.01))
    assert fit(optimizer=noisy, workdir=tmp_path).losses == fit(optimizer=noisy, workdir=tmp_path).losses


def test_a_changed_variable_reaches_the_same_loss_function():
    def loss(params, example, key):
        return (params - target) ** 2

    optimizer = optax.sgd(0.5)
    for target in (1.0, 2.0):
        assert training.fit(loss, 0.0, optimizer, EXAMPLES, epochs=1).params == pytest.approx(target)


def test_patience_keeps_the_best_epoch_and_nan_is_never_best():
    scores, seen = iter([2.0, np.nan, 1.0, 3.0, 3.0, 0.0]), []

    def validate(params):
        seen.append(params)
        return jax.numpy.float32(next(scores))

    fitted = fit(epochs=9, validate=validate, patience=2)
    assert len(fitted.validation) == 5
    assert_close(fitted.params, seen[2])


def test_divergence_is_an_error():
    with pytest.raises(DivergenceError, match=r"with a lower rate\.$"):
        training.fit(lambda x, *_: x**2, 1.0, optax.sgd(1e10), EXAMPLES, epochs=9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"examples": {"a": np.zeros(3), "b": np.zeros(4)}}, "one row for each"),
        ({"examples": {"a": np.zeros(0)}}, "one row for each"),
        ({"examples": {}}, "one row for each"),
        ({"loss": lambda params, example, key: params * example["image"]}, "Return a scalar"),
        ({"batch_size": 0}, "batch_size 0"),
        ({"patience": 3}, "Give validate"),
    ],
)
def test_slips_are_named(change, message):
    given = {"loss": lambda x, *_: x, "params": 0.0, "optimizer": optax.sgd(1), "examples": EXAMPLES}
    with pytest.raises(InputError, match=message):
        training.fit(**given | change, epochs=1)
