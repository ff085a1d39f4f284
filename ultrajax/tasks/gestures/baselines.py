"""What a classifier must beat: the majority class, and a tuned SVM on principal components."""

import numpy as np
from jaxtyping import Float, Int, UInt8
from sklearn import decomposition, model_selection, svm

from ultrajax.io.recording import spread
from ultrajax.tasks import pixels

_COMPONENTS = 100


def fit(
    stacks: UInt8[np.ndarray, "example offset height width"], labels: np.ndarray, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """Returns arrays from which the SVM is quickly fitted again, since a model stores no Python objects."""
    _, one_of_each_class = np.unique(labels[rows], return_index=True)
    sample = np.union1d(rows[spread(len(rows), pixels.SAMPLE_SIZE)], rows[one_of_each_class])
    images = _pixels(stacks[sample])
    pca = decomposition.PCA(min(_COMPONENTS, *images.shape), random_state=0).fit(images)
    return {
        "mean": pca.mean_,
        "components": np.ascontiguousarray(pca.components_),
        "features": pca.transform(images),
        "labels": labels[sample],
        "counts": np.bincount(labels[rows]),
    }


def predict(
    fitted: dict[str, np.ndarray], stacks: np.ndarray, rows: np.ndarray
) -> dict[str, Int[np.ndarray, " row"]]:
    """Returns each baseline's class numbers for these rows."""
    parts = np.array_split(rows, len(rows) // pixels.SAMPLE_SIZE + 1)
    features = np.concatenate(
        [(_pixels(stacks[part]) - fitted["mean"]) @ fitted["components"].T for part in parts]
    )
    return {
        "PCA + SVM": tuned_svm(fitted["features"], fitted["labels"]).predict(features),
        "majority class": np.full(len(rows), fitted["counts"].argmax()),
    }


def tuned_svm(features: Float[np.ndarray, "example feature"], labels: np.ndarray) -> svm.SVC:
    """Fits an SVM, choosing C and gamma in folds. Those are stretches, so that neighbours stay together."""
    if np.unique(labels, return_counts=True)[1].min() < 3:
        return svm.SVC(C=10).fit(features, labels)
    gamma = 1 / (features.var(0).sum() + 1e-9)
    grid = {"C": [1, 10, 100], "gamma": [0.1 * gamma, gamma]}
    return model_selection.GridSearchCV(svm.SVC(), grid, cv=3).fit(features, labels).best_estimator_


def _pixels(stacks: np.ndarray) -> Float[np.ndarray, "example pixel"]:
    """Takes the middle frame alone, as in the paper."""
    return pixels.reduced(stacks[:, stacks.shape[1] // 2])
