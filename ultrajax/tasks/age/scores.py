"""Errors in years, with bootstrap intervals. Children are resampled whole, since their frames are alike."""

import numpy as np
from jaxtyping import Float, Int

_RESAMPLES = 2000

Years = Float[np.ndarray, " unit"]  # Of each frame, or of each child.
Weights = Float[np.ndarray, "draw child"]  # How often each child is drawn. The first row is the data itself.


def scores(
    truth: Float[np.ndarray, " frame"],
    estimate: Float[np.ndarray, " frame"],
    mean_age: float,
    children: np.ndarray,
) -> dict[str, dict[str, float]]:
    """Scores the model and the mean age, per frame and per child.

    `gain` is the mean age's MSE less the method's. Each measure has the `_low` and `_high` ends of its 95%
    interval beside it.
    """
    names, child = np.unique(children, return_inverse=True)
    count = len(names)
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    weights = np.vstack([np.ones(count), draws])

    def by_child(years: np.ndarray) -> np.ndarray:
        return np.bincount(child, years) / np.bincount(child)

    truth = truth.astype(float)
    estimate = estimate.astype(float)
    units = {
        "frame": (truth, estimate, child),
        "child": (by_child(truth), by_child(estimate), np.arange(count)),
    }
    table = {}
    for unit, (true, estimated, owner) in units.items():
        table[f"model, per {unit}"] = _row(true - mean_age, estimated - mean_age, owner, weights)
        table[f"mean age, per {unit}"] = _row(true - mean_age, np.zeros(len(true)), owner, weights)
    return table


def _row(truth: Years, guess: Years, child: Int[np.ndarray, " unit"], weights: Weights) -> dict[str, float]:
    row: dict[str, float] = {"n": len(truth)}
    has_several_children = weights.shape[1] > 1
    for name, values in _measures(truth, guess, child, weights).items():
        resampled = values[1:]
        low = high = np.nan
        if has_several_children and np.isfinite(resampled).any():
            low, high = np.nanquantile(resampled, [0.025, 0.975])
        row |= {name: float(values[0]), f"{name}_low": float(low), f"{name}_high": float(high)}
    return row


def _measures(
    truth: Years, guess: Years, child: Int[np.ndarray, " unit"], weights: Weights
) -> dict[str, Float[np.ndarray, " draw"]]:
    """Both ages are counted from the mean age."""

    def mean(values: np.ndarray) -> np.ndarray:
        return weights @ np.bincount(child, values) / (weights @ np.bincount(child))

    mse = mean((guess - truth) ** 2)
    variances = np.stack([mean(values**2) - mean(values) ** 2 for values in (truth, guess)])
    deviations = np.sqrt(np.where(variances > 1e-9, variances, np.nan).prod(0))
    correlation = (mean(truth * guess) - mean(truth) * mean(guess)) / deviations
    return {"mse": mse, "mae": mean(np.abs(guess - truth)), "r": correlation, "gain": mean(truth**2) - mse}
