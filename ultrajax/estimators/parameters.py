"""Checks of the estimators' parameters. By scikit-learn's convention they run in `fit`, not in `__init__`.

Each raises a TypeError or a ValueError that names the parameter.
"""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar


def check_common_parameters(estimator: Any) -> None:
    """Checks `learning_rate`, `batch_size`, `n_iter`, `verbose` and `random_state`."""
    check_scalar(estimator.learning_rate, "learning_rate", Real, min_val=0, include_boundaries="neither")
    if not math.isfinite(estimator.learning_rate):
        raise ValueError(f"learning_rate == {estimator.learning_rate}, must be finite.")
    check_scalar(estimator.batch_size, "batch_size", Integral, min_val=1)
    check_scalar(estimator.n_iter, "n_iter", Integral, min_val=0)
    check_scalar(estimator.verbose, "verbose", (Integral, np.bool_), min_val=0)
    _check_random_state(estimator.random_state)


def checked_widths(hidden_layer_sizes: Any) -> tuple[int, ...]:
    """Returns one size, or a sequence of them, as a tuple."""
    sizes = np.array(hidden_layer_sizes, dtype=object).ravel().tolist()
    if not all(isinstance(size, Integral) for size in sizes):
        raise TypeError(f"hidden_layer_sizes is {hidden_layer_sizes!r}. Give whole numbers.")
    if not sizes or min(sizes) < 1:
        raise ValueError(f"hidden_layer_sizes is {hidden_layer_sizes}. Give sizes of 1 or more.")
    return tuple(int(size) for size in sizes)


def _check_random_state(random_state: Any) -> None:
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return
    if not isinstance(random_state, Integral):
        raise TypeError(f"random_state is {random_state!r}. Give an int, a numpy.random.RandomState or None.")
    check_scalar(random_state, "random_state", Integral, min_val=0, max_val=2**32 - 1)
