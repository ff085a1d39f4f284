"""Errors in years, with bootstrap intervals. Children are resampled whole, since their frames are alike."""

import numpy as np
from jaxtyping import Float

_RESAMPLES = 2000


def scores(
    truth: Float[np.ndarray, " frame"],
    estimate: Float[np.ndarray, " frame"],
    mean_age: float,
    children: np.ndarray,
) -> dict[str, dict[str, float]]:
    """The model and the mean age, per frame and per child. `gain` is the mean age's MSE less the method's."""
    names, child = np.unique(children, return_inverse=True)
    truth, estimate, frames = truth.astype(float), estimate.astype(float), np.bincount(child)
    units = {
        "frame": (truth, estimate, child),
        "child": (
            np.bincount(child, truth) / frames,
            np.bincount(child, estimate) / frames,
            np.arange(len(names)),
        ),
    }
    draws = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), _RESAMPLES)
    weights = np.vstack([np.ones(len(names)), draws])
    table = {}
    for unit, (true, estimated, owner) in units.items():
        for method, guess in (("model", estimated), ("mean age", np.full(len(true), mean_age))):
            row: dict[str, float] = {"n": len(true)}
            for name, (value, *resampled) in _measures(
                true - mean_age, guess - mean_age, owner, weights
            ).items():
                has_interval = len(names) > 1 and np.isfinite(resampled).any()
                low, high = np.nanquantile(resampled, [0.025, 0.975]) if has_interval else (np.nan, np.nan)
                row |= {name: float(value), f"{name}_low": float(low), f"{name}_high": float(high)}
            table[f"{method}, per {unit}"] = row
    return table


def _measures(
    truth: np.ndarray, guess: np.ndarray, child: np.ndarray, weights: Float[np.ndarray, "draw child"]
) -> dict[str, Float[np.ndarray, " draw"]]:
    """Both ages are counted from the mean age."""

    def mean(values: np.ndarray) -> np.ndarray:
        return weights @ np.bincount(child, values) / (weights @ np.bincount(child))

    mse = mean((guess - truth) ** 2)
    variances = np.stack([mean(values**2) - mean(values) ** 2 for values in (truth, guess)])
    spread = np.sqrt(np.where(variances > 1e-9, variances, np.nan).prod(0))
    r = (mean(truth * guess) - mean(truth) * mean(guess)) / spread
    return {"mse": mse, "mae": mean(np.abs(guess - truth)), "r": r, "gain": mean(truth**2) - mse}
