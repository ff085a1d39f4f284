"""Against enumeration in NumPy, and against a centred RBM written in its own parameters."""

import functools
import itertools

import jax
import numpy as np
import optax
import pytest
from scipy import integrate, special

from ultrajax import rbm

KEY = rbm.fast_key(0)


def draw_params(visible, hidden, scale=1.0):
    rng = np.random.default_rng(0)
    shapes = {"weights": (visible, hidden), "visible_bias": visible, "hidden_bias": hidden}
    return {name: np.float32(rng.normal(0, scale, shape)) for name, shape in shapes.items()}


def states(count):
    return np.array(list(itertools.product([0, 1], repeat=count)), np.float32)


def log_joint(params):
    v, h = map(states, params["weights"].shape)
    return v @ params["weights"] @ h.T + (v @ params["visible_bias"])[:, None] + h @ params["hidden_bias"]


def marginal(params):
    return special.softmax(log_joint(params)).sum(1)


def frequencies(samples):
    numbers = np.asarray(samples) @ 2 ** np.arange(samples.shape[1])[::-1]
    return np.bincount(numbers.astype(int), minlength=2 ** samples.shape[1]) / len(samples)


@pytest.mark.parametrize("shape", [(3, 5), (11, 11)])
def test_exact_log_z(shape):
    params = draw_params(*shape)
    assert jax.jit(rbm.exact_log_z)(params) == pytest.approx(special.logsumexp(log_joint(params)), abs=1e-4)


def test_a_gaussian_density_integrates_to_one():
    params = draw_params(1, 3)
    line = np.linspace(-15, 15, 3001)
    log_p = -rbm.free_energy(params, line[:, None], gaussian=True) - rbm.exact_log_z(params, gaussian=True)
    assert integrate.trapezoid(np.exp(log_p), line) == pytest.approx(1, abs=1e-4)


def test_enumeration_refuses_a_large_model():
    with pytest.raises(ValueError, match="ais_log_z"):
        rbm.exact_log_z(draw_params(30, 30))


@pytest.mark.parametrize(("gaussian", "scale"), [(False, 1.0), (True, 0.2)])
def test_ais_finds_log_z(gaussian, scale):
    params = draw_params(30, 12, scale)
    value, error = rbm.ais_log_z(KEY, params, gaussian=gaussian, steps=2000)
    assert abs(value - rbm.exact_log_z(params, gaussian=gaussian)) < min(0.1, 4 * error)
    assert error < 0.05


def test_pseudo_likelihood():
    params = draw_params(3, 4)
    p = marginal(params)
    exact = sum(np.log(p[5] / (p[5] + p[5 ^ bit])) for bit in (1, 2, 4))
    estimates = rbm.pseudo_likelihood(KEY, params, np.tile(states(3)[5], (20_000, 1)))
    assert estimates.mean() == pytest.approx(exact, rel=0.03)


def test_samples_and_completions_follow_the_model():
    params = draw_params(3, 4)
    gibbs = rbm.Gibbs(30)
    p = marginal(params)
    np.testing.assert_allclose(frequencies(rbm.sample(KEY, params, 20_000, gibbs).visible), p, atol=0.01)
    given = np.tile(np.float32([1, np.nan, np.nan]), (20_000, 1))
    completed = rbm.complete(KEY, params, given, np.array([True, False, False]), gibbs).visible
    np.testing.assert_allclose(frequencies(completed), np.r_[0, 0, 0, 0, p[4:] / p[4:].sum()], atol=0.01)


def test_persistent_chains_give_the_true_gradient_for_a_batch_of_any_size():
    params = draw_params(3, 4)
    data = states(3)[[1, 6, 7]]
    frozen = optax.chain(optax.trace(0), optax.scale(0))  # It keeps the last gradient, and moves nothing.
    step = functools.partial(rbm.pcd_step, visible=data, optimizer=frozen)
    start = rbm.pcd_init(params, frozen, 20_000)
    state, _ = jax.lax.scan(lambda state, key: step(key, state), start, jax.random.split(KEY, 30))
    exact = jax.grad(lambda params: rbm.free_energy(params, data).mean() + rbm.exact_log_z(params))(params)
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=0.01), state.opt_state[0].trace, exact)


def test_centring_equals_a_centred_machine():
    params = draw_params(5, 3)
    rng = np.random.default_rng(1)
    batches = np.float32(rng.random((4, 6, 5)) < 0.3)
    mu = batches.mean((0, 1))
    lam = np.full(3, 0.5)
    optimizer = optax.chain(rbm.centring(mu, 0.2), optax.sgd(0.3))
    step = jax.jit(functools.partial(rbm.cd_step, optimizer=optimizer, gibbs=rbm.Gibbs(sample=False)))
    state = rbm.cd_init(params, optimizer)
    w = params["weights"]
    b = params["visible_bias"] + w @ lam
    a = params["hidden_bias"] + mu @ w
    for x in batches:
        state, _ = step(KEY, state, x)
        h = special.expit((x - mu) @ w + a)
        x1 = special.expit((h - lam) @ w.T + b)
        h1 = special.expit((x1 - mu) @ w + a)

        # The offsets move, and the biases make up for it so that the distribution is unchanged.
        d_mu = 0.2 * (x.mean(0) - mu)
        d_lam = 0.2 * (h.mean(0) - lam)
        mu = mu + d_mu
        lam = lam + d_lam
        b = b + w @ d_lam
        a = a + d_mu @ w

        w = w + 0.3 * ((x - mu).T @ (h - lam) - (x1 - mu).T @ (h1 - lam)) / len(x)
        b = b + 0.3 * (x - x1).mean(0)
        a = a + 0.3 * (h - h1).mean(0)
    plain = {"weights": w, "visible_bias": b - w @ lam, "hidden_bias": a - mu @ w}
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-5), state.params, plain)


def test_centred_pcd_is_the_same_on_two_devices():
    if jax.local_device_count() < 2:
        pytest.skip("There is one device.")
    data = np.float32(np.random.default_rng(0).random((6, 5)) < 0.3)
    optimizer = optax.chain(rbm.centring(data.mean(0)), optax.sgd(0.1))
    start = rbm.pcd_init(draw_params(5, 3), optimizer, chains=7)

    def train(data, axis_name=None):
        step = functools.partial(rbm.pcd_step, visible=data, optimizer=optimizer, axis_name=axis_name)
        return jax.lax.scan(lambda state, key: step(key, state), start, jax.random.split(KEY, 5))

    shared = jax.pmap(functools.partial(train, axis_name="d"), "d", out_axes=None)(data.reshape(2, 3, 5))
    jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-5), shared, train(data))


def test_everything_maps_and_stays_finite_at_huge_preactivations():
    params = jax.tree.map(lambda a: 1000 * np.sign(a), draw_params(4, 3))
    data = states(4)
    optimizer = optax.chain(rbm.centring(data.mean(0)), optax.sgd(0.1))

    def everything(key):
        return (
            rbm.cd_step(key, rbm.cd_init(params, optimizer), data, optimizer=optimizer),
            rbm.pcd_step(key, rbm.pcd_init(params, optimizer, 5), data, optimizer=optimizer),
            jax.grad(lambda params: rbm.free_energy(params, data).sum() + rbm.exact_log_z(params))(params),
            rbm.pseudo_likelihood(key, params, data),
            rbm.ais_log_z(key, params, runs=4, steps=3),
            rbm.sample(key, params, 2, rbm.Gibbs(2)),
            rbm.complete(key, params, data, data > 0, rbm.Gibbs(2)),
        )

    results = jax.pmap(jax.vmap(everything))(jax.random.split(KEY, (jax.local_device_count(), 3)))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(results))


def test_the_error_does_not_grow_with_the_batch():
    params = draw_params(4, 3)
    gibbs = rbm.Gibbs(sample=False)
    _, small = rbm.cd_gradient(KEY, params, states(4), gibbs=gibbs)
    _, large = rbm.cd_gradient(KEY, params, np.tile(states(4), (9, 1)), gibbs=gibbs)
    np.testing.assert_allclose(small, large, rtol=1e-5)
