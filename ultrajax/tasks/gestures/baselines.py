"""What a classifier must beat: the majority class, and tuned SVMs on pixels and on the tracer's contours."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, Int
from sklearn import decomposition, model_selection, svm

from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.recording import spread
from ultrajax.tasks import pixels

_COMPONENTS = 100

# Each example's stack of canvases and perhaps of landmarks. As in the paper, only its middle frame is used.
Stacks = Mapping[str, np.ndarray]


def fit(stacks: Stacks, labels: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Returns arrays from which the SVMs are quickly fitted again, since a model stores no Python objects."""
    _, one_of_each_class = np.unique(labels[rows], return_index=True)
    sample = np.union1d(rows[spread(len(rows), pixels.SAMPLE_SIZE)], rows[one_of_each_class])
    images = _pixels(stacks["canvas"][sample])
    pca = decomposition.PCA(min(_COMPONENTS, *images.shape), random_state=0).fit(images)
    fitted = {
        "mean": pca.mean_,
        "components": np.ascontiguousarray(pca.components_),
        "features": pca.transform(images),
        "labels": labels[sample],
        "counts": np.bincount(labels[rows]),
    }
    if "landmarks" in stacks:
        fitted["contours"] = _contours(stacks["landmarks"][sample])
    return fitted


class Baselines:
    """The baselines of the arrays that `fit` gave, ready to run."""

    def __init__(self, fitted: dict[str, np.ndarray]) -> None:
        self._fitted = fitted
        self._on_pixels = tuned_svm(fitted["features"], fitted["labels"])
        self._on_contours = tuned_svm(fitted["contours"], fitted["labels"]) if "contours" in fitted else None

    def __call__(self, stacks: Stacks) -> dict[str, Int[np.ndarray, " example"]]:
        """Returns each one's class numbers."""
        predicted = {}
        if self._on_contours and "landmarks" in stacks:
            predicted["SVM on contours"] = self._on_contours.predict(_contours(stacks["landmarks"]))
        features = (_pixels(stacks["canvas"]) - self._fitted["mean"]) @ self._fitted["components"].T
        predicted["PCA + SVM"] = self._on_pixels.predict(features)
        predicted["majority class"] = np.full(len(features), self._fitted["counts"].argmax())
        return predicted


def tuned_svm(features: Float[np.ndarray, "example feature"], labels: np.ndarray) -> svm.SVC:
    """Fits an SVM, choosing C and gamma in folds. Those are stretches, so that neighbours stay together."""
    if np.unique(labels, return_counts=True)[1].min() < 3:
        return svm.SVC(C=10).fit(features, labels)
    gamma = 1 / (features.var(0).sum() + 1e-9)
    grid = {"C": [1, 10, 100], "gamma": [0.1 * gamma, gamma]}
    return model_selection.GridSearchCV(svm.SVC(), grid, cv=3).fit(features, labels).best_estimator_


def _pixels(canvases: np.ndarray) -> Float[np.ndarray, "example pixel"]:
    return pixels.reduced(pixels.middle(canvases))


def _contours(landmarks: np.ndarray) -> Float[np.ndarray, "example coordinate"]:
    return pixels.middle(landmarks[:, :-1])[:, : len(TONGUE_PARTS)].reshape(len(landmarks), -1)
