"""Berry & Fasel's classifier for any table of numbers."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import optax
from jaxtyping import Array, Float
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ultrajax.configs import Pretraining, Schedule
from ultrajax.estimators.parameters import check_common_parameters, checked_widths
from ultrajax.estimators.shared import fit_scaler, trainer_for
from ultrajax.models import DBN, Classifier
from ultrajax.rbm.energy import hidden_logits
from ultrajax.training import translation
from ultrajax.training.batches import Arrays
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.steps import Batch, GradientStep


class TranslationalDBNClassifier(ClassifierMixin, BaseEstimator):
    """Classifies with Berry & Fasel's translational deep belief network (tDBN).

    A stack of RBMs is trained on the features and the label together, by mean-field CD. Its first layer is
    then translated to one that sees the features alone. Last, a softmax head is added, and all the layers are
    fine-tuned on the cross-entropy. Every stage uses Adam.

    Args:
        hidden_layer_sizes: The number of hidden units in each layer from the bottom, or one number.
        learning_rate: Adam's greatest rate. Each stage warms up to it, then lowers it to zero.
        batch_size: The number of samples in each update.
        pretrain_iter: The number of passes in each stage of pretraining. With 0, the layers start at random.
        n_iter: The number of passes of fine-tuning.
        label_repeats: The number of copies of the one-hot label, which balance it against the features. By
            default they are about as wide as the features.
        verbose: If it is not 0, a progress bar is shown for each stage.
        random_state: An int or a `numpy.random.RandomState`, for the weights and the shuffling. With None,
            NumPy's global generator is used.

    Attributes:
        classes_: The labels, sorted, `[classes]`.
        scaler_: The `StandardScaler` that z-scores the features.
        layers_: The stack from the bottom, as a list of `rbm.Params`.
        coef_: The head's weights, `[classes, hidden_layer_sizes[-1]]`.
        intercept_: The head's bias, `[classes]`.
        n_features_in_: The number of features that `fit` saw.
        feature_names_in_: Their names, if X had any.

    Example:
        >>> from sklearn import datasets
        >>> from ultrajax import estimators
        >>> X, y = datasets.make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
        >>> classifier = estimators.TranslationalDBNClassifier(16, random_state=0).fit(X, y)
        >>> classifier.score(X, y) > 0.95
        True
    """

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
        self.hidden_layer_sizes = hidden_layer_sizes
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.pretrain_iter = pretrain_iter
        self.n_iter = n_iter
        self.label_repeats = label_repeats
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Pretrains a new stack, translates it and fine-tunes it.

        Args:
            X: The features, `[samples, features]`.
            y: Each sample's label, `[samples]`.

        Returns:
            This estimator, fitted.

        Raises:
            ValueError: If a parameter is out of range, X is not finite, or training diverges.
            TypeError: If a parameter has the wrong type.

        Example:
            >>> from sklearn import datasets
            >>> from ultrajax import estimators
            >>> X, y = datasets.make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
            >>> classifier = estimators.TranslationalDBNClassifier(16, random_state=0).fit(X, y)
            >>> classifier.layers_[0]["weights"].shape  # The first layer takes the features alone.
            (2, 16)
        """
        widths = checked_widths(self.hidden_layer_sizes)
        check_common_parameters(self)
        check_scalar(self.pretrain_iter, "pretrain_iter", Integral, min_val=0)
        if self.label_repeats is not None:
            check_scalar(self.label_repeats, "label_repeats", Integral, min_val=1)
        X, y = validate_data(self, X, y, dtype=(np.float64, np.float32))
        check_classification_targets(y)

        self.classes_, class_numbers = np.unique(y, return_inverse=True)
        self.scaler_ = fit_scaler(X)
        one_hot = np.float32(class_numbers[:, None] == np.arange(len(self.classes_)))
        examples = {
            "features": np.float32(self.scaler_.transform(X)),
            "one_hot": one_hot,
            "scaled_label": (one_hot - one_hot.mean(0)) / (one_hot.std(0) + 1e-3),
        }

        trainer = trainer_for(check_random_state(self.random_state), self.verbose)
        stack = self._pretrain(trainer, widths, examples)
        params = self._finetune(trainer, stack, examples)
        self.layers_ = [params["encoder"][f"rbm_{index}"] for index in range(len(widths))]
        self.coef_ = params["head"]["kernel"].T
        self.intercept_ = params["head"]["bias"]
        return self

    def predict_proba(self, X: Any) -> Float[np.ndarray, "sample class"]:
        """Returns each class's posterior probability, from one pass up the stack.

        Args:
            X: The features, `[samples, features]`.

        Returns:
            Probabilities in the order of `classes_`, `[samples, classes]`.

        Example:
            >>> from sklearn import datasets
            >>> from ultrajax import estimators
            >>> X, y = datasets.make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
            >>> classifier = estimators.TranslationalDBNClassifier(16, random_state=0).fit(X, y)
            >>> classifier.predict_proba([[-3, 0], [3, 0]]).round().tolist()
            [[1.0, 0.0], [0.0, 1.0]]
        """
        check_is_fitted(self)
        units = self.scaler_.transform(validate_data(self, X, reset=False, dtype=np.float64))
        for layer in self.layers_:
            units = special.expit(hidden_logits(layer, units))
        return special.softmax(units @ self.coef_.T + self.intercept_, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Returns each sample's most probable class.

        Args:
            X: The features, `[samples, features]`.

        Returns:
            Labels from `classes_`, `[samples]`.

        Example:
            >>> from sklearn import datasets
            >>> from ultrajax import estimators
            >>> X, y = datasets.make_blobs(200, centers=[[-3, 0], [3, 0]], random_state=0)
            >>> classifier = estimators.TranslationalDBNClassifier(16, random_state=0).fit(X, y)
            >>> classifier.predict([[-3, 0], [3, 0]]).tolist()
            [0, 1]
        """
        best = self.predict_proba(X).argmax(1)
        return self.classes_[best]

    def _pretrain(self, trainer: Trainer, widths: tuple[int, ...], examples: Arrays) -> translation.Stack:
        features = self.n_features_in_
        classes = len(self.classes_)
        label_repeats = self.label_repeats
        if label_repeats is None:
            label_repeats = max(features // classes, 1)
        schedule = self._schedule(self.pretrain_iter)
        config = Pretraining(
            widths=widths,
            first=schedule,
            upper=schedule,
            trbm=schedule,
            fit_hidden=schedule,
            label_repeats=label_repeats,
            init_scale=0.1,
        )
        return translation.pretrain(trainer, config, _features_and_label, (features, classes), examples)

    def _finetune(self, trainer: Trainer, stack: translation.Stack, examples: Arrays) -> dict[str, Any]:
        """Returns the `params` of a `Classifier` that starts as this stack under a head of zeros."""
        top_width = len(stack.layers[-1]["hidden_bias"])
        classes = len(self.classes_)
        head = {"kernel": np.zeros((top_width, classes), np.float32), "bias": np.zeros(classes, np.float32)}
        stage = Stage(
            name="finetune",
            step=GradientStep(_cross_entropy, Optimizer("adam")),
            schedule=self._schedule(self.n_iter),
            rate_setting="learning_rate",
            many_steps=True,
        )
        return trainer.fit(stage, {"encoder": DBN.params_from(stack.layers), "head": head}, examples)

    def _schedule(self, passes: int) -> Schedule:
        return Schedule(epochs=passes, rate=self.learning_rate, batch_size=self.batch_size, anneal=True)


def _features_and_label(
    batch: Batch, fixed: None
) -> tuple[Float[Array, "example feature"], Float[Array, "example class"]]:
    return batch.examples["features"], batch.examples["scaled_label"]


def _cross_entropy(params: dict[str, Any], batch: Batch, frozen: None) -> Float[Array, " example"]:
    logits = Classifier.logits(params, batch.examples["features"])
    return optax.softmax_cross_entropy(logits, batch.examples["one_hot"])
