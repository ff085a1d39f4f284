"""Restricted Boltzmann machines as scikit-learn transformers."""

import warnings
from typing import Any

import jax
import numpy as np
from jaxtyping import Float
from scipy import special
from sklearn.utils import check_random_state

from ultrajax import rbm
from ultrajax.configs import Schedule
from ultrajax.estimators.base import BaseRBM
from ultrajax.estimators.shared import fit_scaler
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import CDStep, PCDStep

_pseudo_likelihood = jax.jit(rbm.pseudo_likelihood)


class BernoulliRBM(BaseRBM):
    """Learns features of data from 0 to 1 with an RBM, as a replacement for scikit-learn's `BernoulliRBM`.

    Its energy is E(v, h) = -vWh' - vb' - ha', and it is trained by persistent CD (Tieleman, 2008) with SGD.

    It has the same arguments, methods and fitted attributes as scikit-learn's. It differs in three ways: each
    pass is shuffled; a short batch is weighed fairly against the chains; and the visible bias starts at the
    data's log odds, without which sparse data drives the hidden units to saturate.

    Args:
        n_components: The number of hidden units.
        learning_rate: The rate of SGD, on the mean gradient of a batch.
        batch_size: The number of samples in each update, and also the number of persistent chains.
        n_iter: The number of passes that `fit` makes over the data.
        verbose: If it is not 0, a progress bar is shown.
        random_state: An int or a `numpy.random.RandomState`, for the weights, the shuffling and the sampling.
            With None, NumPy's global generator is used.

    Attributes:
        components_: The weights W', `[n_components, features]`.
        intercept_hidden_: The hidden bias a, `[n_components]`.
        intercept_visible_: The visible bias b, `[features]`.
        h_samples_: The hidden states of the persistent chains, `[batch_size, n_components]`.
        n_features_in_: The number of features that `fit` saw.
        feature_names_in_: Their names, if X had any.

    Example:
        >>> import numpy as np
        >>> from ultrajax import estimators
        >>> X = np.array([[1, 1, 0, 0], [0, 0, 1, 1]]).repeat(50, axis=0)
        >>> machine = estimators.BernoulliRBM(n_components=3, n_iter=100, random_state=0).fit(X)
        >>> hidden = machine.transform([[1, 1, 0, 0], [0, 0, 1, 1]])
        >>> bool(np.abs(hidden[0] - hidden[1]).max() > 0.9)  # A hidden unit tells the two patterns apart.
        True
    """

    _gaussian = False

    def gibbs(self, v: Any) -> np.ndarray:
        """Makes one step of Gibbs sampling: it draws h from p(h | v), then new visible units from p(v | h).

        Args:
            v: The visible units to start from, `[features]` or `[samples, features]`.

        Returns:
            Booleans, in the shape of `v`.

        Example:
            >>> import numpy as np
            >>> from ultrajax import estimators
            >>> drawn = estimators.BernoulliRBM(2, random_state=0).fit(np.eye(4)).gibbs([1, 0, 0, 0])
            >>> drawn.shape, drawn.dtype
            ((4,), dtype('bool'))
        """
        return self._sample_visible(v) > 0

    def score_samples(self, X: Any) -> Float[np.ndarray, " sample"]:
        """Estimates each sample's log pseudo-likelihood, as `rbm.pseudo_likelihood` does.

        The estimate flips one random feature of each sample, so it is noisy.

        Args:
            X: The data, `[samples, features]`, which may be sparse.

        Returns:
            Scores in nats, `[samples]`. Higher is more probable.

        Example:
            >>> import numpy as np
            >>> from ultrajax import estimators
            >>> X = np.array([[1, 1, 0, 0], [0, 0, 1, 1]]).repeat(50, axis=0)
            >>> machine = estimators.BernoulliRBM(n_components=3, n_iter=100, random_state=0).fit(X)
            >>> unseen = X[:, [0, 2, 1, 3]]
            >>> bool(machine.score_samples(X).mean() > machine.score_samples(unseen).mean())
            True
        """
        visible = self._checked_visible(X)
        rng = check_random_state(self.random_state)
        return self._apply_by_blocks(_pseudo_likelihood, rng, visible).astype(visible.dtype)

    def _start_from_data(self, X: Any) -> None:
        if X.min() < -1e-6 or X.max() > 1 + 1e-6:
            warnings.warn("X has values outside 0 to 1. Scale it, or use GaussianRBM.", stacklevel=4)
        samples = X.shape[0]
        ones = np.ravel(X.sum(0)).clip(0, samples)
        share_on = (ones + 1) / (samples + 2)  # Smoothed, so that a constant feature has finite log odds.
        self.intercept_visible_[:] = special.logit(share_on)
        self.h_samples_ = np.zeros((self.batch_size, self.n_components), X.dtype)

    def _train(self, visible: Any, schedule: Schedule) -> None:
        step = PCDStep(rbm.Gibbs(), Optimizer("sgd"))
        params, chains = self._run_stage(step, (self._rbm_params(), self.h_samples_), visible, schedule)
        self._keep_rbm_params(params)
        # The kernel's chains are probabilities, and scikit-learn's attribute holds states.
        is_on = self.random_state_.uniform(size=chains.shape) < chains
        self.h_samples_ = is_on.astype(visible.dtype)


class GaussianRBM(BaseRBM):
    """Learns features of real-valued data with an RBM. It has the arguments and methods of `BernoulliRBM`.

    Its energy is E(v, h) = |v - b|^2 / 2 - vWh' - ha', and it is trained by CD-1 (Hinton, 2002) with SGD.
    The visible units v have variance 1, so it z-scores the features.

    Args:
        n_components: The number of hidden units.
        learning_rate: The rate of SGD, on the mean gradient of a batch. If it makes training diverge, `fit`
            raises a ValueError.
        batch_size: The number of samples in each update.
        n_iter: The number of passes that `fit` makes over the data.
        verbose: If it is not 0, a progress bar is shown.
        random_state: An int or a `numpy.random.RandomState`, for the weights, the shuffling and the sampling.
            With None, NumPy's global generator is used.

    Attributes:
        scaler_: The `StandardScaler` that z-scores the features. `partial_fit` keeps it up to date with all
            the rows that it has seen.
        components_: The weights W' for z-scores, `[n_components, features]`.
        intercept_hidden_: The hidden bias a, `[n_components]`.
        intercept_visible_: The visible bias b for z-scores, `[features]`.
        n_features_in_: The number of features that `fit` saw.
        feature_names_in_: Their names, if X had any.

    Example:
        >>> import numpy as np
        >>> from ultrajax import estimators
        >>> X = np.random.default_rng(0).normal(100, 10, size=(50, 4))
        >>> estimators.GaussianRBM(n_components=2, random_state=0).fit_transform(X).shape
        (50, 2)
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
        """Makes one step of Gibbs sampling: it draws h from p(h | v), then new visible units from p(v | h).

        Args:
            v: The data to start from, `[features]` or `[samples, features]`.

        Returns:
            Values in the units of the data, in the shape of `v`.

        Example:
            >>> import numpy as np
            >>> from ultrajax import estimators
            >>> X = np.random.default_rng(0).normal(100, 10, size=(50, 4))
            >>> machine = estimators.GaussianRBM(n_components=2, random_state=0).fit(X)
            >>> float(machine.gibbs(X).mean().round(-1))
            100.0
        """
        return self._sample_visible(v) * self.scaler_.scale_ + self.scaler_.mean_

    def score_samples(self, X: Any) -> Float[np.ndarray, " sample"]:
        """Returns the negative free energy of each sample's z-scores, as `rbm.free_energy` defines it.

        That is the log-density but for a constant, which differs between models.

        Args:
            X: The data, `[samples, features]`.

        Returns:
            Scores in nats, `[samples]`. Higher is more probable.

        Example:
            >>> import numpy as np
            >>> from ultrajax import estimators
            >>> X = np.random.default_rng(0).normal(100, 10, size=(50, 4))
            >>> machine = estimators.GaussianRBM(n_components=2, random_state=0).fit(X)
            >>> typical, outlier = machine.score_samples([[100, 100, 100, 100], [100, 100, 100, 150]])
            >>> bool(typical > outlier)
            True
        """
        visible = self._checked_visible(X)
        with jax.enable_x64():
            return -np.asarray(rbm.free_energy(self._rbm_params(), visible, gaussian=True))

    def _start_from_data(self, X: Any) -> None:
        self.scaler_ = fit_scaler(X)

    def _update_scaling(self, X: Any) -> None:
        self.scaler_.partial_fit(X)

    def _to_visible(self, X: Any) -> Any:
        return self.scaler_.transform(X)

    def _train(self, visible: Any, schedule: Schedule) -> None:
        # Reconstructing a row as zeros costs its mean square, so only divergence costs many times that.
        greatest_mean_square = np.einsum("ij,ij->i", visible, visible).max() / visible.shape[1]
        loss_limit = 10 * (1 + greatest_mean_square)
        step = CDStep(rbm.Gibbs(gaussian=True), Optimizer("sgd"))
        params = self._run_stage(step, self._rbm_params(), visible, schedule, loss_limit)
        self._keep_rbm_params(params)
