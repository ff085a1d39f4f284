"""What any tracer must beat: the mean contour, and ridge regression from pixels."""

import numpy as np
from jaxtyping import Float, UInt8
from sklearn import linear_model, model_selection

from ultrajax.tasks import pixels


def fit(
    canvases: UInt8[np.ndarray, "example height width"],
    tongues: Float[np.ndarray, "example point 2"],
    groups: np.ndarray,
) -> dict[str, np.ndarray]:
    """Fits both. The penalty is chosen on the training data, in folds of whole `groups`."""
    folds = min(5, len(set(groups)))
    splits = list(model_selection.GroupKFold(folds).split(groups, groups=groups)) if folds > 1 else None
    ridge = linear_model.RidgeCV(np.logspace(1, 4, 4), cv=splits, scoring="neg_mean_absolute_error")
    ridge.fit(pixels.reduced(canvases), tongues.reshape(len(tongues), -1))
    return {
        "mean": tongues.mean(0),
        "weights": np.float32(ridge.coef_.T),
        "bias": np.float32(ridge.intercept_),
    }


def predict(
    fitted: dict[str, np.ndarray], canvas: UInt8[np.ndarray, "height width"]
) -> dict[str, Float[np.ndarray, "point 2"]]:
    """Returns each baseline's contour for one canvas."""
    ridge = pixels.reduced(canvas[None]) @ fitted["weights"] + fitted["bias"]
    return {"ridge regression": ridge.reshape(-1, 2), "mean contour": fitted["mean"]}
