import itertools

import numpy as np

from ultrajax.analysis.hmm import decode_hmm, fit_hmm


def test_decoding_equals_a_sum_over_all_paths():
    seconds = np.array([0.02, 0.05, 0.03])
    followers = np.array([[0, 0.3, 0.7], [0.5, 0, 0.5], [0.9, 0.1, 0]])
    posteriors = np.random.default_rng(0).dirichlet(np.ones(3), 5)
    stay = np.exp(-0.01 / seconds)
    moves = np.diag(stay) + (1 - stay[:, None]) * followers
    expected = np.zeros((5, 3))
    for path in map(list, itertools.product(range(3), repeat=5)):
        expected[range(5), path] += posteriors[range(5), path].prod() * moves[path[:-1], path[1:]].prod()
    found = decode_hmm({"seconds": seconds, "followers": followers}, np.arange(5) / 100, posteriors)
    np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True), atol=1e-6)


def test_lengths_and_transitions_are_counted():
    frames = np.array([0, 10, 11, 12, 13, 14, 15, 30])
    labels = np.array([2, 0, 0, 1, 1, 1, 1, 2])
    found = fit_hmm(np.zeros(8), frames, frames / 100, labels, none=2)
    np.testing.assert_allclose(found["seconds"], [0.02, 0.04, 0.03])
    apart = np.r_[frames[:3], frames[3:] + 10]
    assert np.isclose(fit_hmm(np.zeros(8), apart, apart / 100, labels, none=2)["seconds"][2], 0.1)
    np.testing.assert_allclose(found["followers"], [[0, 1, 0], [0, 0, 1], [1, 0, 0]], atol=0.01)
