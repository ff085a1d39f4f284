"""The kernels against an RBM small enough to write every state down."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy import special, stats

from ultrajax import rbm

VISIBLE = np.array(list(itertools.product([0, 1], repeat=4)), np.float32)
HIDDEN = np.array(list(itertools.product([0, 1], repeat=3)), np.float32)
RNG = np.random.default_rng(0)
PARAMS = {
    "weights": 1.6 * RNG.normal(size=(4, 3)).astype(np.float32),
    "visible_bias": RNG.normal(size=4).astype(np.float32),
    "hidden_bias": RNG.normal(size=3).astype(np.float32),
}
W, B, A = PARAMS.values()
WEIGHT = np.exp(VISIBLE @ W @ HIDDEN.T + (VISIBLE @ B)[:, None] + HIDDEN @ A).astype(float)  # exp(-E), [v, h]
JOINT = WEIGHT / WEIGHT.sum()
H_GIVEN_V = JOINT / JOINT.sum(1, keepdims=True)
V_GIVEN_H = (JOINT / JOINT.sum(0)).T


def test_conditionals():
    np.testing.assert_allclose(rbm.hidden_probabilities(PARAMS, VISIBLE), H_GIVEN_V @ HIDDEN, atol=1e-5)
    np.testing.assert_allclose(rbm.visible_mean(PARAMS, HIDDEN), V_GIVEN_H @ VISIBLE, atol=1e-5)


def test_free_energy():
    np.testing.assert_allclose(rbm.free_energy(PARAMS, VISIBLE), -np.log(WEIGHT.sum(1)), atol=1e-5)


def test_gaussian_free_energy():
    visible = np.random.default_rng(1).normal(size=(5, 4))
    energy = 0.5 * np.square(visible - B).sum(1, keepdims=True) - visible @ W @ HIDDEN.T - HIDDEN @ A
    found = rbm.free_energy(PARAMS, visible, gaussian=True)
    np.testing.assert_allclose(found, -special.logsumexp(-energy, 1), atol=1e-4)


def chains(key, gibbs, params=PARAMS, count=40_000):
    run = jax.vmap(lambda key: rbm.run_chain(key, params, jnp.full(3, 0.5), gibbs).visible)
    return np.asarray(jax.jit(run)(jax.random.split(key, count)))


@pytest.mark.parametrize("make_key", [jax.random.key, jax.random.PRNGKey, rbm.fast_key])
def test_samples_follow_the_exact_distribution(make_key):
    state_numbers = chains(make_key(0), rbm.Gibbs(60)) @ [8, 4, 2, 1]
    counts = np.bincount(state_numbers.astype(int), minlength=16)
    assert stats.chisquare(counts, JOINT.sum(1) * counts.sum()).pvalue > 0.001


def test_gaussian_samples_have_the_mixtures_moments():
    params = PARAMS | {"weights": W / 3}
    centres = HIDDEN @ W.T / 3 + B
    shares = special.softmax(HIDDEN @ A + 0.5 * np.square(centres).sum(1))
    samples = chains(rbm.fast_key(0), rbm.Gibbs(60, gaussian=True), params)
    np.testing.assert_allclose(samples.mean(0), shares @ centres, atol=0.03)
    covariance = np.eye(4) + np.cov(centres.T, aweights=shares, ddof=0)
    np.testing.assert_allclose(np.cov(samples.T), covariance, atol=0.06)


def test_cd_nears_the_exact_gradient_as_k_grows():
    rows = [1, 6, 8]
    exact = VISIBLE.T @ JOINT @ HIDDEN - VISIBLE[rows].T @ H_GIVEN_V[rows] @ HIDDEN / 3
    data = np.tile(VISIBLE[rows], (30_000, 1))
    errors = []
    for k in (1, 3, 40):
        gradient, _ = rbm.cd_gradient(rbm.fast_key(k), PARAMS, data, gibbs=rbm.Gibbs(k))
        errors.append(np.abs(gradient["weights"] - exact).max())
    assert errors[0] > errors[1] > errors[2]
    assert errors[2] < 0.01 < errors[0] / 3


@pytest.mark.parametrize(
    "given", [None, np.random.default_rng(2).random((16, 3), np.float32)], ids=["cd", "trbm"]
)
def test_mean_field_follows_the_published_rule(given):
    hidden = special.expit(VISIBLE @ W + A) if given is None else given
    v1 = hidden @ W.T + B
    h1 = special.expit(v1 @ W + A)
    gibbs = rbm.Gibbs(gaussian=True, sample=False)
    gradient, error = rbm.cd_gradient(jax.random.key(0), PARAMS, VISIBLE, gibbs=gibbs, hidden=given)
    np.testing.assert_allclose(-gradient["weights"], (VISIBLE.T @ hidden - v1.T @ h1) / 16, atol=1e-5)
    np.testing.assert_allclose(-gradient["hidden_bias"], (hidden - h1).mean(0), atol=1e-5)
    np.testing.assert_allclose(-gradient["visible_bias"], (VISIBLE - v1).mean(0), atol=1e-5)
    np.testing.assert_allclose(error, np.square(VISIBLE - v1).mean(), rtol=1e-5)


@pytest.mark.parametrize("optimizer", [optax.sgd(0.3), optax.adam(0.03)], ids=["sgd", "adam"])
def test_any_optimizer_raises_the_exact_likelihood(optimizer):
    data = np.tile(VISIBLE[[3, 12]], (16, 1))
    state = rbm.cd_init(rbm.init_params(jax.random.key(0), 4, 3, 0.1), optimizer)

    def step(state, key):
        return rbm.cd_step(key, state, data, optimizer=optimizer)

    state, _ = jax.lax.scan(step, state, jax.random.split(rbm.fast_key(0), 600))
    probabilities = special.softmax(-rbm.free_energy(state.params, VISIBLE))
    assert probabilities[[3, 12]].sum() > 0.85  # It starts at 2 / 16.


def test_hidden_fit_is_least_where_the_probabilities_match():
    gradient = jax.grad(lambda params, hidden: rbm.hidden_fit_loss(params, VISIBLE, hidden).mean())
    assert np.abs(gradient(PARAMS, H_GIVEN_V @ HIDDEN)["weights"]).max() < 1e-6
    assert np.abs(gradient(PARAMS, 1 - H_GIVEN_V @ HIDDEN)["weights"]).max() > 0.01
