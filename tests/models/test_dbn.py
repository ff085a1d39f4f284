import jax
import numpy as np
from scipy.special import expit

from ultrajax import rbm
from ultrajax.models import DBN, RBM, Autoencoder

X = np.random.default_rng(0).random((4, 6), np.float32)


def layer(seed, visible, hidden):
    rng = np.random.default_rng(seed)
    return jax.tree.map(
        lambda a: np.float32(rng.normal(size=a.shape)), rbm.init_params(rbm.fast_key(0), visible, hidden)
    )


def up(params, x):
    return expit(x @ params["weights"] + params["hidden_bias"])


def test_the_modules_parameters_are_the_kernels():
    params = RBM(6, 5).init(jax.random.key(0), X)["params"]
    gradient, _ = rbm.cd_gradient(jax.random.key(1), params, X)
    assert jax.tree.map(np.shape, gradient) == jax.tree.map(np.shape, params)


def test_stack_and_autoencoder_unroll_the_layers():
    first, second, output = layer(0, 6, 5), layer(1, 5, 3), layer(2, 2, 5)
    code = up(second, up(first, X))
    np.testing.assert_allclose(
        DBN([5, 3]).apply({"params": DBN.params_from([first, second])}, X), code, atol=1e-6
    )
    expected = (
        expit(code @ second["weights"].T + second["visible_bias"]) @ output["weights"].T
        + output["visible_bias"]
    )
    params = Autoencoder.params_from([first, second], [output, second])
    np.testing.assert_allclose(Autoencoder([5, 3], 2).apply({"params": params}, X), expected, atol=1e-5)
