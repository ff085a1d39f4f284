"""Berry & Fasel's pretraining against their equations in NumPy.

Mean-field CD, plain SGD and one full batch a step leave nothing to chance but the starting weights.
"""

import dataclasses

import jax
import numpy as np
import pytest
from scipy.special import expit

from ultrajax import rbm
from ultrajax.configs import Pretraining, Schedule
from ultrajax.errors import DivergenceError
from ultrajax.models import Autoencoder
from ultrajax.training import translation
from ultrajax.training.loop import Trainer
from ultrajax.training.steps import Batch

PIXELS = 6
LABELS = 2
RNG = np.random.default_rng(0)
EXAMPLES = {
    "picture": np.float32(RNG.normal(3, 1, (12, PIXELS))),
    "label": np.float32(RNG.normal(size=(12, LABELS))),
}
FIXED = {"mean": EXAMPLES["picture"].mean(0)}
ROWS = np.arange(1, 10)  # Not all of the examples, and an odd number for two devices.
IMAGE = (EXAMPLES["picture"] - FIXED["mean"])[ROWS]
LABEL = EXAMPLES["label"][ROWS]
JOINT = np.hstack([IMAGE, LABEL, LABEL, LABEL])

# Each stage has its own schedule, so that one taken for another shows.
CONFIG = Pretraining(
    widths=(5, 4, 3),
    first=Schedule(epochs=4, rate=0.1, optimizer="sgd"),
    upper=Schedule(epochs=3, rate=0.7, optimizer="sgd"),
    trbm=Schedule(epochs=5, rate=0.2, optimizer="sgd"),
    fit_hidden=Schedule(epochs=2, rate=1.5, optimizer="sgd"),
    label_repeats=3,
    init_scale=0.5,
)
LEFT_OUT = Schedule(epochs=0, rate=0.0)


def features(batch, fixed):
    return batch.examples["picture"] - fixed["mean"], batch.examples["label"]


def pretrain(trainer=None, **changes):
    config = dataclasses.replace(CONFIG, **changes)
    return translation.pretrain(
        trainer or Trainer(), config, features, (PIXELS, LABELS), EXAMPLES, FIXED, ROWS
    )


@dataclasses.dataclass(frozen=True)
class Machine:
    """An RBM in NumPy, with the visible bias b and the hidden bias a."""

    w: np.ndarray
    b: np.ndarray
    a: np.ndarray

    def up(self, v):
        return expit(v @ self.w + self.a)

    def down(self, h, gaussian):
        mean = h @ self.w.T + self.b
        return mean if gaussian else expit(mean)


def start(name, visible, hidden):
    """Returns a stage's first weights. Old checkpoints resume only while these keys stay the same."""
    weights = CONFIG.init_scale * jax.random.normal(Trainer().key(f"{name} start"), (visible, hidden))
    return Machine(np.float64(weights), np.zeros(visible), np.zeros(hidden))


def train_by_cd(machine, v, schedule, gaussian, given_hidden=None, rounds=1):
    """Follows dW = v'h - v1'h1, db = v - v1 and da = h - h1. With `given_hidden` it is the tRBM rule."""
    for _ in range(schedule.epochs):
        h = machine.up(v) if given_hidden is None else given_hidden
        h1 = h
        for _ in range(rounds):
            v1 = machine.down(h1, gaussian)
            h1 = machine.up(v1)
        machine = Machine(
            w=machine.w + schedule.rate * (v.T @ h - v1.T @ h1) / len(v),
            b=machine.b + schedule.rate * (v - v1).mean(0),
            a=machine.a + schedule.rate * (h - h1).mean(0),
        )
    return machine


def train_stack(v, rounds=1):
    first = train_by_cd(start("rbm_0", v.shape[1], 5), v, CONFIG.first, gaussian=True, rounds=rounds)
    second = train_by_cd(start("rbm_1", 5, 4), first.up(v), CONFIG.upper, gaussian=False, rounds=rounds)
    below_third = second.up(first.up(v))
    third = train_by_cd(start("rbm_2", 4, 3), below_third, CONFIG.upper, gaussian=False, rounds=rounds)
    return first, second, third


def fit_to_hidden(machine, v, target, schedule):
    """Descends the mean cross-entropy, whose gradient at each logit is p - H over the number of logits."""
    for _ in range(schedule.epochs):
        step = schedule.rate * (target - machine.up(v)) / target.size
        machine = Machine(w=machine.w + v.T @ step, b=machine.b, a=machine.a + step.sum(0))
    return machine


def assert_same(params, machine):
    np.testing.assert_allclose(params["weights"], machine.w, atol=1e-5)
    np.testing.assert_allclose(params["visible_bias"], machine.b, atol=1e-5)
    np.testing.assert_allclose(params["hidden_bias"], machine.a, atol=1e-5)


@dataclasses.dataclass(frozen=True)
class Reference:
    joint: Machine
    second: Machine
    third: Machine
    hidden: np.ndarray  # H.
    trbm: Machine
    fitted: Machine
    label_decoder: Machine


@pytest.fixture(scope="module")
def expected():
    joint, second, third = train_stack(JOINT)
    hidden = joint.up(JOINT)
    trbm = train_by_cd(start("trbm", PIXELS, 5), IMAGE, CONFIG.trbm, gaussian=True, given_hidden=hidden)
    label_decoder = Machine(
        w=(joint.w[6:8] + joint.w[8:10] + joint.w[10:12]) / 3,
        b=(joint.b[6:8] + joint.b[8:10] + joint.b[10:12]) / 3,
        a=joint.a,
    )
    return Reference(
        joint=joint,
        second=second,
        third=third,
        hidden=hidden,
        trbm=trbm,
        fitted=fit_to_hidden(trbm, IMAGE, hidden, CONFIG.fit_hidden),
        label_decoder=label_decoder,
    )


class RecordingTrainer:
    """Trains as `Trainer` does, and keeps each stage, its frozen arrays and its result by name."""

    def __init__(self):
        self.trainer = Trainer()
        self.key = self.trainer.key
        self.stages = {}
        self.frozen = {}
        self.results = {}

    def fit(self, stage, params, examples, frozen, rows):
        self.stages[stage.name] = stage
        self.frozen[stage.name] = jax.tree.map(np.array, frozen)
        self.results[stage.name] = self.trainer.fit(stage, params, examples, frozen, rows)
        return self.results[stage.name]

    def inputs(self, name, keys):
        """Returns the visible and hidden units that a stage of CD takes from `ROWS`."""
        examples = {field: array[ROWS] for field, array in EXAMPLES.items()}
        batch = Batch(examples=examples, keys=keys, shared_key=None, weight=None, rate=None, epoch=None)
        return self.stages[name].step.inputs(batch, self.frozen[name])


@pytest.fixture(scope="module")
def run():
    trainer = RecordingTrainer()
    pretrain(trainer)
    return trainer


@pytest.fixture(scope="module")
def stack():
    return pretrain()


def test_the_joint_rbm_learns_the_image_with_copies_of_the_label(run, expected):
    assert_same(run.results["rbm_0"], expected.joint)


def test_each_upper_rbm_learns_the_hidden_probabilities_below_it(stack, expected):
    _, second, third = stack.layers
    assert_same(second, expected.second)
    assert_same(third, expected.third)


def test_the_trbm_sees_the_image_and_the_joint_rbms_hidden_probabilities(run, expected):
    visible, hidden = run.inputs("trbm", jax.random.split(rbm.fast_key(0), len(ROWS)))
    np.testing.assert_array_equal(visible, IMAGE)
    np.testing.assert_allclose(hidden, expected.hidden, atol=1e-5)


def test_the_trbm_follows_the_translational_rule(expected):
    assert_same(pretrain(fit_hidden=LEFT_OUT).layers[0], expected.trbm)


def test_the_fit_to_h_goes_on_from_the_trbm_and_becomes_the_first_layer(stack, expected):
    assert_same(stack.layers[0], expected.fitted)


def test_the_label_decoder_averages_the_joint_rbms_copies(stack, expected):
    assert_same(stack.label_decoder, expected.label_decoder)


def test_the_unrolled_autoencoder_goes_from_the_image_to_the_label(stack, expected):
    params = stack.unrolled()
    found = Autoencoder(CONFIG.widths, LABELS).apply({"params": params}, IMAGE)

    top = expected.third.up(expected.second.up(expected.fitted.up(IMAGE)))
    hidden = expected.second.down(expected.third.down(top, gaussian=False), gaussian=False)
    copies = expected.joint.down(hidden, gaussian=True)[:, PIXELS:]
    np.testing.assert_allclose(found, np.mean(np.hsplit(copies, 3), axis=0), atol=1e-5)


@pytest.mark.parametrize("rounds", [1, 2])
def test_the_plain_dbn_sees_no_label_and_is_not_translated(rounds):
    trainer = RecordingTrainer()
    plain = pretrain(trainer, joint=False, cd_steps=rounds)
    assert list(trainer.stages) == ["rbm_0", "rbm_1", "rbm_2"]
    for layer, machine in zip(plain.layers, train_stack(IMAGE, rounds), strict=True):
        assert_same(layer, machine)
    assert_same(plain.label_decoder, start("label decoder", LABELS, 5))


@pytest.mark.parametrize("joint", [True, False])
def test_relative_widths_count_in_joint_inputs(joint):
    untrained = dict.fromkeys(["first", "upper", "trbm", "fit_hidden"], LEFT_OUT)
    layers = pretrain(widths=(1, 5), relative_widths=True, joint=joint, **untrained).layers
    assert [layer["weights"].shape for layer in layers] == [(6, 12), (12, 60)]


def test_stages_keep_the_names_and_frozen_arrays_that_checkpoints_resume_on(run):
    layers = [run.results[name] for name in ("rbm_0", "rbm_1", "rbm_2")]
    frozen = {
        "rbm_0": (FIXED, []),
        "rbm_1": (FIXED, layers[:1]),
        "rbm_2": (FIXED, layers[:2]),
        "trbm": (FIXED, layers),
        "fit_hidden": (FIXED, layers[:1]),
    }
    assert list(run.frozen) == list(frozen)
    jax.tree.map(np.testing.assert_array_equal, run.frozen, frozen)


def test_every_stage_has_the_preparation():
    def prepare(keys, examples):
        return examples

    trainer = RecordingTrainer()
    untrained = dict.fromkeys(["first", "upper", "trbm", "fit_hidden"], LEFT_OUT)
    arguments = trainer, dataclasses.replace(CONFIG, **untrained), features, (PIXELS, LABELS), EXAMPLES, FIXED
    translation.pretrain(*arguments, ROWS, prepare=prepare)
    translation.pretrain_unlabelled(*arguments, ROWS, prepare)
    assert [stage.prepare for stage in trainer.stages.values()] == [prepare] * 8


@pytest.mark.parametrize(("field", "stage"), [("first", "rbm_0"), ("trbm", "trbm")])
def test_divergence_names_the_rate_to_lower(field, stage):
    with pytest.raises(DivergenceError, match=rf"{stage} diverged.*pretraining\.{field}\.rate"):
        pretrain(**{field: Schedule(epochs=4, rate=100.0, optimizer="sgd")})


def test_a_second_run_compiles_nothing(caplog):
    with jax.log_compiles():
        pretrain(widths=(2,))
        assert "Compiling" in caplog.text
        caplog.clear()
        pretrain(Trainer(seed=1), widths=(2,))
        assert "Compiling" not in caplog.text
