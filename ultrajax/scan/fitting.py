"""Fits a probe's sector to a map of where the scan is."""

import dataclasses
import math

import numpy as np
from jaxtyping import Float

from ultrajax.io.sector import Sector

_SOFTNESS = (3.0, 1.0)  # Pixels over which a border fades: first to find it from afar, then as it is.
_ROUNDS = 8
_WIDEST = 1.55  # A half-angle, in radians.
_NUDGES = np.array([0.05, 0.05, 5e-4, 0.05, 5e-4, 0.05])  # Of each of a sector's fields, for derivatives.


def first_guess(points: Float[np.ndarray, "point 2"], headings: Float[np.ndarray, " point"]) -> Sector:
    """Returns a rough sector round points of the scan, at each of which the beam has this heading."""
    middle = math.atan2(np.sin(headings).mean(), np.cos(headings).mean())
    half_angle = min(float(np.quantile(np.abs(np.angle(np.exp(1j * (headings - middle)))), 0.97)), 1.3)
    forward = np.array([math.sin(middle), -math.cos(middle)])
    sideways = np.array([math.cos(middle), math.sin(middle)])
    centre = points.mean(0)
    along = (points - centre) @ forward
    across = np.abs((points - centre) @ sideways)
    near, far = np.quantile(along, [0.002, 0.998]).tolist()
    half_width = float(np.quantile(across - (along - near) * math.tan(half_angle), 0.97))
    x, y = (centre + near * forward).tolist()
    return Sector(x, y, middle, max(half_width, 0.08 * (far - near)), half_angle, far - near)


def fit(start: Sector, points: Float[np.ndarray, "point 2"], shares: Float[np.ndarray, " point"]) -> Sector:
    """Returns the sector that best explains how far each point is scan, by Levenberg and Marquardt's method.

    Args:
        start: Where the search begins.
        points: The centres of cells of 4 x 4 pixels.
        shares: From 0 to 1. Those near a half say least, since they may be guesses in the dark.
    """
    fields = np.array(dataclasses.astuple(start))
    for softness in _SOFTNESS:
        # Points far from every border tell nothing of where it is.
        is_near = np.abs(_sector(fields).beams(*points.T).inside) < 10 * softness
        fields = _descend(fields, points[is_near], shares[is_near], softness)
    return _sector(fields)


def _descend(fields: np.ndarray, points: np.ndarray, shares: np.ndarray, softness: float) -> np.ndarray:
    x, y = np.ascontiguousarray(points.T)

    def misfit(fields: np.ndarray) -> np.ndarray:
        return 0.5 + 0.5 * np.tanh(_sector(fields).beams(x, y).inside / (2 * softness)) - shares

    errors = misfit(fields)
    damping = 1e-3
    for _ in range(_ROUNDS):
        slopes = np.stack([misfit(fields + nudge) - errors for nudge in np.diag(_NUDGES)])
        curvature = slopes @ slopes.T
        for _ in range(6):
            damped = curvature + np.diag(damping * curvature.diagonal() + 1e-6)
            trial = _allowed(fields - _NUDGES * np.linalg.solve(damped, slopes @ errors))
            trial_errors = misfit(trial)
            if trial_errors @ trial_errors < errors @ errors:
                fields = trial
                errors = trial_errors
                damping /= 5
                break
            damping *= 10
        else:
            break
    return fields


def _allowed(fields: np.ndarray) -> np.ndarray:
    return np.clip(fields, [-np.inf, -np.inf, -np.inf, 0.1, 1e-3, 4], [np.inf] * 4 + [_WIDEST, np.inf])


def _sector(fields: np.ndarray) -> Sector:
    return Sector(*fields.tolist())
