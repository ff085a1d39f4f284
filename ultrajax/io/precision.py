"""How exactly our tables hold numbers. The writers and `Contours.rounded` both round here, so they agree."""

import numpy as np
from jaxtyping import Float

DECIMALS = 3  # Of coordinates, confidences and uncertainties.


def round_values(
    values: Float[np.ndarray, "*shape"], decimals: int = DECIMALS
) -> Float[np.ndarray, "*shape"]:
    """Rounds what is said of points, as float64, since float32 has no number that prints as short."""
    return values.astype(float).round(decimals)


def round_times(seconds: Float[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape"]:
    """Rounds times to the microsecond."""
    return seconds.round(6)


def round_scale(mm_per_px: float) -> float:
    """Rounds a scale to 12 significant digits."""
    return float(f"{mm_per_px:.12g}")


def apex_cell(apex: tuple[float, float]) -> str:
    """Returns the text that a table has for an apex: x and y, to 8 significant digits."""
    x, y = apex
    return f"{x:.8g} {y:.8g}"


def round_apex(apex: tuple[float, float]) -> tuple[float, float]:
    """Returns the apex that `apex_cell` stands for."""
    x, y = apex_cell(apex).split()
    return float(x), float(y)
