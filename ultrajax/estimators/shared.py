"""What the estimators have in common."""

import dataclasses
from numbers import Integral, Real
from typing import Any

import jax
import numpy as np
from jaxtyping import Float, Int
from scipy import sparse
from sklearn.utils._param_validation import Interval

from ultrajax.training.loop import Trainer

COUNT, SIZE = ([Interval(Integral, least, None, closed="left")] for least in (0, 1))
CONSTRAINTS = {
    "learning_rate": [Interval(Real, 0, None, closed="neither")],
    "batch_size": SIZE,
    "n_iter": COUNT,
    "verbose": ["verbose"],
    "random_state": ["random_state"],
}


def seed_from(rng: np.random.RandomState) -> int:
    return int(rng.randint(2**31 - 1))


def trainer_for(rng: np.random.RandomState, verbose: int) -> Trainer:
    return Trainer(seed_from(rng), devices=tuple(jax.local_devices()[:1]), show_progress=bool(verbose))


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """A dense or sparse matrix that gives float32 rows when asked, so that it is never copied whole."""

    matrix: Any

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: Int[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape feature"]:
        taken = self.matrix[np.ravel(rows)].astype(np.float32, copy=False)
        return (taken.toarray() if sparse.issparse(taken) else taken).reshape(*np.shape(rows), -1)
