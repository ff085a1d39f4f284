import jax
import numpy as np
from scipy.special import expit

from ultrajax import rbm
from ultrajax.models import DBN, RBM, Autoencoder

X = np.random.default_rng(0).random((4, 6), np.float32)


def layer(seed, visible, hidden):
    rng = np.random.default_rng(seed)
    params = rbm.init_params(rbm.fast_key(0), visible, hidden)
    return jax.tree.map(lambda array: np.float32(rng.normal(size=array.shape)), params)


def up(params, x):
    return expit(x @ params["weights"] + params["hidden_bias"])


def down(params, hidden):
    return hidden @ params["weights"].T + params["visible_bias"]


def test_the_modules_parameters_are_the_kernels():
    params = RBM(6, 5).init(jax.random.key(0), X)["params"]
    gradient, _ = rbm.cd_gradient(jax.random.key(1), params, X)
    assert jax.tree.map(np.shape, gradient) == jax.tree.map(np.shape, params)


def test_stack_and_autoencoder_unroll_the_layers():
    first = layer(0, 6, 5)
    second = layer(1, 5, 3)
    output = layer(2, 2, 5)
    code = up(second, up(first, X))
    params = DBN.params_from([first, second])
    np.testing.assert_allclose(DBN([5, 3]).apply({"params": params}, X), code, atol=1e-6)

    expected = down(output, expit(down(second, code)))
    params = Autoencoder.params_from([first, second], [output, second])
    np.testing.assert_allclose(Autoencoder([5, 3], 2).apply({"params": params}, X), expected, atol=1e-5)
