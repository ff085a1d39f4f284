"""Berry & Fasel's classifier for any table of numbers."""

from typing import Any, ClassVar, Self

import numpy as np
import optax
from jaxtyping import Array, Float
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ultrajax.configs import Pretraining, Schedule
from ultrajax.estimators.shared import CONSTRAINTS, COUNT, SIZE, trainer_for
from ultrajax.models import DBN, Classifier
from ultrajax.rbm.energy import hidden_logits
from ultrajax.training import translation
from ultrajax.training.loop import Stage
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import Batch, GradientStep


class TranslationalDBNClassifier(ClassifierMixin, BaseEstimator):
    """An RBM stack trained on features and label together, translated to the features alone, then fine-tuned.

    Each stage of pretraining makes `pretrain_iter` passes and fine-tuning `n_iter`, all with Adam.
    `label_repeats` copies of the label balance it against the features; by default they are about as wide.
    Features are z-scored by `scaler_`. `layers_` holds the stack, and `coef_` and `intercept_` the head.
    """

    _parameter_constraints: ClassVar[dict] = CONSTRAINTS | {
        "hidden_layer_sizes": ["array-like", *SIZE],
        "label_repeats": [None, *SIZE],
        "pretrain_iter": COUNT,
    }

    def __init__(
        self,
        hidden_layer_sizes: Any = (256, 256),
        *,
        learning_rate: float = 0.005,
        batch_size: int = 64,
        pretrain_iter: int = 10,
        n_iter: int = 50,
        label_repeats: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes, self.learning_rate, self.batch_size = (
            hidden_layer_sizes,
            learning_rate,
            batch_size,
        )
        self.pretrain_iter, self.n_iter, self.label_repeats = pretrain_iter, n_iter, label_repeats
        self.verbose, self.random_state = verbose, random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Pretrains, translates and fine-tunes."""
        self._validate_params()
        widths = tuple(np.ravel(self.hidden_layer_sizes).tolist())
        if not widths or min(widths) < 1:
            raise ValueError(f"hidden_layer_sizes is {self.hidden_layer_sizes}. Give sizes of 1 or more.")
        X, y = validate_data(self, X, y, dtype=(np.float64, np.float32))
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        self.scaler_ = StandardScaler().set_output(transform="default").fit(X)
        label = np.float32(numbers[:, None] == np.arange(len(self.classes_)))
        scaled = (label - label.mean(0)) / (label.std(0) + 1e-3)
        examples = {"x": np.float32(self.scaler_.transform(X)), "label": label, "scaled": scaled}

        trainer = trainer_for(check_random_state(self.random_state), self.verbose)
        early, late = (
            Schedule(passes, self.learning_rate, self.batch_size, anneal=True)
            for passes in (self.pretrain_iter, self.n_iter)
        )
        repeats = self.label_repeats or max(X.shape[1] // len(self.classes_), 1)
        config = Pretraining(widths, early, early, early, early, label_repeats=repeats, init_scale=0.1)
        stack = translation.pretrain(trainer, config, _features, (X.shape[1], len(self.classes_)), examples)
        kernel = np.zeros((widths[-1], len(self.classes_)), np.float32)
        params = {"encoder": DBN.params_from(stack.layers), "head": {"kernel": kernel, "bias": kernel[0]}}
        stage = Stage(
            "finetune", GradientStep(_loss, Optimizer("adam")), late, "learning_rate", many_steps=True
        )
        params = trainer.fit(stage, params, examples)
        self.layers_ = [params["encoder"][f"rbm_{index}"] for index in range(len(widths))]
        self.coef_, self.intercept_ = params["head"]["kernel"].T, params["head"]["bias"]
        return self

    def predict_proba(self, X: Any) -> Float[np.ndarray, "sample class"]:
        """The posterior of each of `classes_`."""
        check_is_fitted(self)
        units = self.scaler_.transform(validate_data(self, X, reset=False, dtype=np.float64))
        for layer in self.layers_:
            units = special.expit(hidden_logits(layer, units))
        return special.softmax(units @ self.coef_.T + self.intercept_, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class."""
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]


def _features(batch: Batch, fixed: None) -> tuple[Array, Array]:
    return batch.examples["x"], batch.examples["scaled"]


def _loss(params: dict[str, Any], batch: Batch, frozen: None) -> Float[Array, " example"]:
    return optax.softmax_cross_entropy(
        Classifier.logits(params, batch.examples["x"]), batch.examples["label"]
    )
