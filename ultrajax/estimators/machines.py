"""Restricted Boltzmann machines as scikit-learn transformers."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import jax
import numpy as np
from jaxtyping import Float
from scipy import special
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from ultrajax import rbm
from ultrajax.configs import Schedule
from ultrajax.estimators.shared import CONSTRAINTS, SIZE, Rows, seed_from, trainer_for
from ultrajax.rbm.energy import hidden_logits
from ultrajax.training.loop import Stage
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import CDStep, PCDStep, Step

_ROWS_AT_ONCE = 1024


class _RBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    _parameter_constraints: ClassVar[dict] = CONSTRAINTS | {"n_components": SIZE}
    _gaussian: ClassVar[bool]

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.1,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.learning_rate, self.batch_size = n_components, learning_rate, batch_size
        self.n_iter, self.verbose, self.random_state = n_iter, verbose, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Trains from new weights, for `n_iter` shuffled passes over X."""
        X = self._begin(X)
        self._train(X, Schedule(self.n_iter, self.learning_rate, self.batch_size))
        hidden = self._hidden(X[:: X.shape[0] // _ROWS_AT_ONCE + 1])
        if len(hidden) > 1 and np.all((hidden.max(0) < 0.01) | (hidden.min(0) > 0.99)):
            advice = "Lower learning_rate, or raise batch_size."
            warnings.warn(f"Every hidden unit is always on or always off. {advice}", ConvergenceWarning, 2)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Makes one update, with all of X as its batch."""
        if hasattr(self, "components_"):
            X = self._validated(X, reset=False)
            self._adapt_further_to(X)
            X = self._units(X)
        else:
            X = self._begin(X)
        self._train(X, Schedule(1, self.learning_rate, X.shape[0]))
        return self

    def transform(self, X: Any) -> Float[np.ndarray, "sample component"]:
        """p(h = 1 | v)."""
        return self._hidden(self._checked(X))

    def _begin(self, X: Any) -> Any:
        """Checks X, and sets the fitted attributes to their start."""
        self._validate_params()
        X = self._validated(X, reset=True)
        self.random_state_ = check_random_state(self.random_state)
        self.components_ = self.random_state_.normal(0, 0.01, (self.n_components, X.shape[1])).astype(X.dtype)
        self.intercept_hidden_ = np.zeros(self.n_components, X.dtype)
        self.intercept_visible_ = np.zeros(X.shape[1], X.dtype)
        self._adapt_to(X)
        return self._units(X)

    def _validated(self, X: Any, reset: bool) -> Any:
        accepted = False if self._gaussian else "csr"
        return validate_data(self, X, reset=reset, accept_sparse=accepted, dtype=(np.float64, np.float32))

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._units(self._validated(X, reset=False))

    def _adapt_to(self, X: Any) -> None:
        raise NotImplementedError

    def _adapt_further_to(self, X: Any) -> None:
        pass

    def _units(self, X: Any) -> Any:
        return X

    def _train(self, X: Any, schedule: Schedule) -> None:
        raise NotImplementedError

    def _run(self, step: Step, start: Any, X: Any, schedule: Schedule, loss_limit: float = np.inf) -> Any:
        stage = Stage(
            type(self).__name__, step, schedule, "learning_rate", many_steps=True, loss_limit=loss_limit
        )
        examples: Any = {"visible": Rows(X)}
        start = jax.tree.map(lambda array: array.astype(np.float32), start)
        return trainer_for(self.random_state_, self.verbose).fit(stage, start, examples)

    @property
    def _params(self) -> rbm.Params:
        return rbm.Params(
            weights=self.components_.T,
            visible_bias=self.intercept_visible_,
            hidden_bias=self.intercept_hidden_,
        )

    def _keep(self, params: rbm.Params) -> None:
        arrays = (params["weights"].T, params["visible_bias"], params["hidden_bias"])
        kept = [np.array(array, self.components_.dtype) for array in arrays]
        self.components_, self.intercept_visible_, self.intercept_hidden_ = kept

    def _hidden(self, X: Any) -> Float[np.ndarray, "sample component"]:
        return special.expit(hidden_logits(self._params, X))  # In NumPy, which keeps float64 and sparsity.

    def _by_blocks(self, function: Callable, rng: np.random.RandomState, X: Any) -> np.ndarray:
        """`function(key, params, rows)`, on few enough rows at a time that sparse X may be wide."""
        params, rows = jax.device_put(self._params), np.arange(X.shape[0])
        blocks = (Rows(X)[rows[block]] for block in gen_batches(len(rows), _ROWS_AT_ONCE))
        return np.concatenate([function(rbm.fast_key(seed_from(rng)), params, block) for block in blocks])

    def _gibbs(self, v: Any) -> np.ndarray:
        X = self._checked(v if np.ndim(v) > 1 else [v])
        self.random_state_ = getattr(self, "random_state_", check_random_state(self.random_state))
        drawn = self._by_blocks(lambda *given: _gibbs_step(*given, self._gaussian), self.random_state_, X)
        return drawn if np.ndim(v) > 1 else drawn[0]

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = not self._gaussian
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class BernoulliRBM(_RBM):
    """An RBM for data from 0 to 1, trained by persistent CD: a replacement for scikit-learn's.

    It has the same arguments, methods and fitted attributes (`components_`, `intercept_hidden_`,
    `intercept_visible_`, `h_samples_`). It differs in three ways: each pass is shuffled; a short batch is
    weighed fairly against the chains; and the visible bias starts at the data's log odds, without which
    sparse data drives the hidden units to saturate.
    """

    _gaussian = False

    def gibbs(self, v: Any) -> np.ndarray:
        """The visible units after one step of Gibbs sampling from v."""
        return self._gibbs(v) > 0

    def score_samples(self, X: Any) -> Float[np.ndarray, " sample"]:
        """The pseudo-likelihood, estimated from one random feature of each sample."""
        X = self._checked(X)
        return self._by_blocks(_pseudo_likelihood, check_random_state(self.random_state), X).astype(X.dtype)

    def _adapt_to(self, X: Any) -> None:
        if X.min() < -1e-6 or X.max() > 1 + 1e-6:
            warnings.warn("X has values outside 0 to 1. Scale it, or use GaussianRBM.", stacklevel=4)
        ones = np.ravel(X.sum(0)).clip(0, X.shape[0])
        self.intercept_visible_[:] = special.logit((ones + 1) / (X.shape[0] + 2))
        self.h_samples_ = np.zeros((self.batch_size, self.n_components), X.dtype)

    def _train(self, X: Any, schedule: Schedule) -> None:
        start = self._params, self.h_samples_
        params, chains = self._run(PCDStep(rbm.Gibbs(), Optimizer("sgd")), start, X, schedule)
        self._keep(params)
        self.h_samples_ = (self.random_state_.uniform(size=chains.shape) < chains).astype(X.dtype)


class GaussianRBM(_RBM):
    """An RBM for real-valued data, trained by CD-1. It has the arguments and methods of `BernoulliRBM`.

    Its units have variance 1, so it z-scores the features by `scaler_`, and `components_` is for z-scores.
    `partial_fit` keeps the scaler up to date with all the rows that it has seen.
    A `learning_rate` that makes it diverge raises a ValueError.
    """

    _gaussian = True

    def __init__(
        self,
        n_components: int = 256,
        *,
        learning_rate: float = 0.002,
        batch_size: int = 10,
        n_iter: int = 10,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        # scikit-learn reads the defaults off the signature, so another rate needs a signature of its own.
        super().__init__(
            n_components,
            learning_rate=learning_rate,
            batch_size=batch_size,
            n_iter=n_iter,
            verbose=verbose,
            random_state=random_state,
        )

    def gibbs(self, v: Any) -> np.ndarray:
        """The visible units after one step of Gibbs sampling from v, in the units of the data."""
        return self._gibbs(v) * self.scaler_.scale_ + self.scaler_.mean_

    def score_samples(self, X: Any) -> Float[np.ndarray, " sample"]:
        """The negative free energy: the log-density but for a constant, which differs between models."""
        X = self._checked(X)
        with jax.enable_x64():
            return -np.asarray(rbm.free_energy(self._params, X, gaussian=True))

    def _adapt_to(self, X: Any) -> None:
        self.scaler_ = StandardScaler().set_output(transform="default").fit(X)

    def _adapt_further_to(self, X: Any) -> None:
        self.scaler_.partial_fit(X)

    def _units(self, X: Any) -> Any:
        return self.scaler_.transform(X)

    def _train(self, X: Any, schedule: Schedule) -> None:
        # Reconstructing a row as zeros costs its mean square, so only divergence costs many times that.
        limit = 10 * (1 + np.einsum("ij,ij->i", X, X).max() / X.shape[1])
        self._keep(
            self._run(CDStep(rbm.Gibbs(gaussian=True), Optimizer("sgd")), self._params, X, schedule, limit)
        )


_pseudo_likelihood = jax.jit(rbm.pseudo_likelihood)


@jax.jit(static_argnums=3)
def _gibbs_step(key: jax.Array, params: rbm.Params, visible: jax.Array, gaussian: bool) -> jax.Array:
    return rbm.complete(key, params, visible, False, rbm.Gibbs(gaussian=gaussian)).visible
