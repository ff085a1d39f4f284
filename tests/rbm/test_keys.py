import jax
import numpy as np
import pytest
from scipy import stats

from ultrajax.rbm import fast_key

DERIVATIONS = {
    "seeds": lambda: jax.vmap(fast_key)(np.arange(400)),
    "split": lambda: jax.random.split(fast_key(0), 400),
    "fold_in": lambda: jax.vmap(jax.random.fold_in, (None, 0))(fast_key(0), np.arange(400)),
}


@pytest.mark.parametrize("derive", DERIVATIONS.values(), ids=DERIVATIONS)
def test_streams_are_uniform_and_independent(derive):
    draws = np.asarray(jax.vmap(lambda key: jax.random.uniform(key, (400,)))(derive()))
    assert stats.kstest(draws.ravel(), "uniform").pvalue > 0.001
    for table in (draws, draws.T):
        pairs, _, _ = np.histogram2d(table[::2].ravel(), table[1::2].ravel(), 16, [(0, 1), (0, 1)])
        assert stats.chisquare(pairs.ravel()).pvalue > 0.001
        assert np.corrcoef(table)[np.triu_indices(400, 1)].std() == pytest.approx(400**-0.5, rel=0.02)


def test_split_and_fold_in_give_different_keys():
    keys = np.concatenate([jax.random.key_data(derive()) for derive in DERIVATIONS.values()])
    assert len(np.unique(keys, axis=0)) == len(keys)
