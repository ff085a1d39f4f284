import jax
import numpy as np
import pytest

from ultrajax.models import AgeCNN, ConvBlock


def test_the_published_size():
    params = jax.eval_shape(AgeCNN().init, jax.random.key(0), np.zeros((1, 63, 412), np.float32))["params"]
    assert sum(leaf.size for leaf in jax.tree.leaves(params)) == 2_898_437
    assert params["upper"]["valid"]["kernel"].shape == (3, 3, 8, 4)


@pytest.mark.parametrize("shape", [(3, 9, 12, 1), (2, 10, 7, 3), (1, 5, 5, 2), (2, 4, 8, 8)])
def test_folding_changes_neither_outputs_nor_gradients(shape):
    """Whole numbers are exact in float32, and make ties in the pooling and zeros before ReLU common."""
    rng = np.random.default_rng(0)

    def whole(like):
        return rng.integers(-1, 2, like.shape).astype(np.float32)

    x = np.float32(rng.random(shape) < 0.3)
    params = jax.tree.map(whole, jax.eval_shape(ConvBlock((4, 5)).init, jax.random.key(0), x))
    cotangent = whole(jax.eval_shape(ConvBlock((4, 5)).apply, params, x))

    def run(folded):
        y, back = jax.vjp(ConvBlock((4, 5), folded).apply, params, x)
        return y, back(cotangent)

    folded, plain = jax.jit(lambda: (run(True), run(False)))()
    assert plain[1][1].any()
    jax.tree.map(np.testing.assert_array_equal, folded, plain)


def test_the_whole_network_folded_and_plain():
    frames = np.random.default_rng(0).random((3, 63, 41), np.float32)
    frames[:, :20] = 0.5  # A flat region, where every pooling ties.
    params = jax.jit(AgeCNN().init)(jax.random.key(0), frames)

    def run(folded):
        return jax.value_and_grad(lambda params: AgeCNN(folded).apply(params, frames).sum())(params)

    folded, plain = jax.jit(lambda: (run(True), run(False)))()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5 * np.abs(b).max()), folded, plain)
