"""How the estimators reach the training loop."""

import dataclasses
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from ultrajax.training.loop import Trainer


def seed_from(rng: np.random.RandomState) -> int:
    """Draws a seed for JAX from scikit-learn's kind of generator."""
    return int(rng.randint(2**31 - 1))


def trainer_for(rng: np.random.RandomState, verbose: int) -> Trainer:
    """Returns a trainer that is seeded from `rng`, runs on the first device and writes no files."""
    first_device = jax.local_devices()[0]
    return Trainer(seed=seed_from(rng), devices=(first_device,), show_progress=bool(verbose))


def fit_scaler(X: Float[np.ndarray, "sample feature"]) -> StandardScaler:
    """Returns a scaler for X that gives arrays, even where scikit-learn is set to give data frames."""
    return StandardScaler().set_output(transform="default").fit(X)


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """Gives float32 rows of a dense or sparse matrix when asked, so that it is never copied whole."""

    matrix: Any

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Int[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape feature"]:
        taken = self.matrix[np.ravel(rows)].astype(np.float32, copy=False)
        if sparse.issparse(taken):
            taken = taken.toarray()
        return taken.reshape(*np.shape(rows), -1)
