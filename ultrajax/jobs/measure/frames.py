"""What is measured of each frame: its shape, and the speed of some landmarks."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis import motion, shape
from ultrajax.analysis.curves import resample
from ultrajax.analysis.smoothing import smooth
from ultrajax.io.contours import TONGUE_PARTS, Contours
from ultrajax.io.tables.writing import Columns, whole

_FEWEST_POINTS = 4
_FRAMES_PER_BLOCK = 256  # They stay in cache.
_FOURIER = [f"fourier{term}_{part}" for part in ("re", "im", "mod") for term in (1, 2, 3)]


@dataclasses.dataclass(frozen=True)
class Options:
    min_confidence: float
    partial: bool  # Whether a contour with missing or unsure ends is measured between its sure ones.
    landmarks: tuple[str, ...]  # Of `TONGUE_PARTS`.
    smooth_ms: float
    times: int  # In each interval.
    tier: str

    @property
    def columns(self) -> list[str]:
        about = ["points", "confidence", "repeat", "speaker", "session", "label", "unit"]
        speeds = [f"speed_{name}" for name in self.landmarks]
        return ["recording", "frame", "time_s", "mci", "ninfl", "dei", *about, *_FOURIER, *speeds, "status"]


class Trajectory(NamedTuple):
    """A landmark's smoothed course over the frames that are no repeats. It is NaN where unsure."""

    rows: Int[np.ndarray, " scan"]
    times: Float[np.ndarray, " scan"]
    places: Float[np.ndarray, "scan 2"]
    velocity: Float[np.ndarray, "scan 2"]


def trajectories_of(contours: Contours, options: Options) -> dict[str, Trajectory]:
    """The points of a dense trace are not fixed to the tongue, so only the 11 landmarks have a course."""
    if contours.points.shape[1] != len(TONGUE_PARTS) or not contours.tip or np.isnan(contours.times).any():
        return {}
    rows = np.flatnonzero(~contours.repeats & (np.diff(contours.times, prepend=-np.inf) > 0))
    trajectories = {}
    for name in options.landmarks:
        point, times = TONGUE_PARTS.index(name), contours.times[rows]
        places = contours.upright(contours.points[rows, point])
        places[contours.confidence[rows, point] < options.min_confidence] = np.nan
        if options.smooth_ms:
            places = smooth(places, times, np.zeros(len(rows), bool), options.smooth_ms / 1000)
        trajectories[name] = Trajectory(rows, times, places, motion.velocity(times, places))
    return trajectories


def measurable(contours: Contours, rows: np.ndarray, options: Options) -> Float[np.ndarray, "row point 2"]:
    """Upright points, which are NaN beyond a contour's sure ends, and all NaN if it is not to be measured."""
    points = contours.upright(contours.points[rows])
    sure = ~(np.isnan(points[..., 0]) | (contours.confidence[rows] < options.min_confidence))
    kept = np.maximum.accumulate(sure, axis=1) & np.maximum.accumulate(sure[:, ::-1], axis=1)[:, ::-1]
    is_enough = (kept & ~np.isnan(points[..., 0])).sum(1) >= _FEWEST_POINTS
    kept &= (is_enough & (options.partial | kept.all(1)))[:, None]
    return np.where(kept[..., None], points, np.nan)


def measures(
    contours: Contours, trajectories: dict[str, Trajectory], labels: np.ndarray, options: Options
) -> Iterator[Columns]:
    """The rows of `measures.csv`, a stretch of frames at a time."""
    count = len(contours.frames)
    speeds = {name: np.full(count, np.nan) for name in options.landmarks}
    for name, course in trajectories.items():
        speeds[name][course.rows] = np.linalg.norm(course.velocity, axis=1)
    about = {name: getattr(contours, name) for name in ("recording", "speaker", "session", "unit", "status")}
    for rows in np.array_split(np.arange(count), -(-count // _FRAMES_PER_BLOCK)):
        points = measurable(contours, rows, options)
        used = (~np.isnan(points[..., 0])).sum(1)
        yield {
            **{name: np.full(len(rows), text, object) for name, text in about.items()},
            **_shape_measures(points, used > 0, is_directed=bool(contours.tip)),
            **{f"speed_{name}": speed[rows].round(3) for name, speed in speeds.items()},
            "frame": contours.frames[rows],
            "time_s": contours.times[rows].round(6),
            "points": used,
            "confidence": np.fmin(*contours.confidence[rows][:, [0, -1]].T).round(3),
            "repeat": contours.repeats[rows],
            "label": labels[rows],
        }


def _shape_measures(points: np.ndarray, is_used: np.ndarray, is_directed: bool) -> dict[str, np.ndarray]:
    values = np.full((3 + len(_FOURIER), len(points)), np.nan)
    if is_used.any():
        curves = resample(points[is_used])
        with np.errstate(all="ignore"):  # Points that all coincide give NaN.
            mci, dei = shape.modified_curvature_index(curves), shape.dorsum_excursion_index(curves)
            values[:3, is_used] = (
                mci,
                np.where(np.isnan(mci), np.nan, shape.number_of_inflections(curves)),
                dei,
            )
        if is_directed:
            terms = shape.fourier_terms(curves).T
            values[3:, is_used] = *terms.real, *terms.imag, *np.abs(terms)
    columns = dict(zip(["mci", "ninfl", "dei", *_FOURIER], values.round(5), strict=True))
    return columns | {"ninfl": whole(values[1])}
