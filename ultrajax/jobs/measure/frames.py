"""What is measured of each frame, for `measures.csv`: its shape, and the speed of some landmarks."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int, Shaped

from ultrajax.analysis import motion, shape
from ultrajax.analysis.curves import resample
from ultrajax.analysis.smoothing import smooth
from ultrajax.io import precision, uncertainty
from ultrajax.io.contours import TONGUE_PARTS, UNCERTAINTY_COLUMNS, Contours
from ultrajax.io.tables.writing import Columns, whole
from ultrajax.jobs.measure.options import Options

# The columns that tell which recording a row is of. Each is an attribute of `Contours`.
RECORDING_COLUMNS = ("recording", "speaker", "session", "unit", "status")
DECIMALS = 5  # Of a measure.

_FEWEST_POINTS = 4
_FRAMES_PER_BLOCK = 256  # They stay in cache.
_INDEX_COLUMNS = ("mci", "ninfl", "dei")
_FOURIER_COLUMNS = tuple(f"fourier{term}_{part}" for part in ("re", "im", "mod") for term in (1, 2, 3))


class Trajectory(NamedTuple):
    """A landmark's smoothed path over the scans, which are the frames that are no repeats.

    Attributes:
        rows: Each scan's place among the contours.
        times: Seconds.
        places: Upright, in the contours' unit. They are NaN where the landmark is unsure.
        velocity: In that unit a second.
    """

    rows: Int[np.ndarray, " scan"]
    times: Float[np.ndarray, " scan"]
    places: Float[np.ndarray, "scan 2"]
    velocity: Float[np.ndarray, "scan 2"]


def header(options: Options) -> list[str]:
    """Returns the headings of `measures.csv`."""
    about = ["points", "confidence", "repeat", "speaker", "session", "label", "unit"]
    speeds = [f"speed_{name}" for name in options.landmarks]
    measured = [*_INDEX_COLUMNS, *about, *_FOURIER_COLUMNS, *speeds]
    return ["recording", "frame", "time_s", *measured, "status", *UNCERTAINTY_COLUMNS]


def trajectories_of(contours: Contours, options: Options) -> dict[str, Trajectory]:
    """Returns the trajectory of each landmark that is asked for, or none if they cannot be followed.

    The points of a dense trace are not fixed to the tongue, so only the 11 landmarks have a trajectory.
    """
    if contours.points.shape[1] != len(TONGUE_PARTS) or not contours.tip or np.isnan(contours.times).any():
        return {}
    is_later = np.diff(contours.times, prepend=-np.inf) > 0
    rows = np.flatnonzero(is_later & ~contours.repeats)
    times = contours.times[rows]
    no_repeats = np.zeros(len(rows), bool)
    is_unsure = np.concatenate([_is_unsure(contours, block, options) for block in _in_blocks(rows)])
    trajectories = {}
    for name in options.landmarks:
        point = TONGUE_PARTS.index(name)
        places = contours.upright(contours.points[rows, point])
        places[is_unsure[:, point]] = np.nan
        if options.smooth_ms:
            places = smooth(places, times, no_repeats, options.smooth_ms / 1000)
        trajectories[name] = Trajectory(rows, times, places, motion.velocity(times, places))
    return trajectories


def measurable(
    contours: Contours, rows: Int[np.ndarray, " row"], options: Options
) -> Float[np.ndarray, "row point 2"]:
    """Returns upright points: NaN beyond a contour's sure ends, and all NaN if it is not to be measured."""
    points = contours.upright(contours.points[rows])
    is_present = ~np.isnan(points[..., 0])
    is_sure = is_present & ~_is_unsure(contours, rows, options)
    from_first_sure = np.maximum.accumulate(is_sure, axis=1)
    up_to_last_sure = np.maximum.accumulate(is_sure[:, ::-1], axis=1)[:, ::-1]
    is_between = from_first_sure & up_to_last_sure
    is_measured = (is_between & is_present).sum(1) >= _FEWEST_POINTS
    if not options.partial:
        is_measured = is_measured & is_between.all(1)
    is_kept = is_between & is_measured[:, None]
    return np.where(is_kept[..., None], points, np.nan)


def _in_blocks(rows: Int[np.ndarray, " row"]) -> list[np.ndarray]:
    return np.array_split(rows, max(math.ceil(len(rows) / _FRAMES_PER_BLOCK), 1))


def _is_unsure(
    contours: Contours, rows: Int[np.ndarray, " row"], options: Options
) -> Bool[np.ndarray, "row point"]:
    return uncertainty.is_unsure(contours, rows, options.max_uncertainty, options.min_confidence)


def measures(
    contours: Contours,
    trajectories: Mapping[str, Trajectory],
    labels: Shaped[np.ndarray, " frame"],
    options: Options,
) -> Iterator[Columns]:
    """Yields the rows of `measures.csv`, a stretch of frames at a time."""
    count = len(contours.frames)
    speeds = {name: np.full(count, np.nan) for name in options.landmarks}
    for name, trajectory in trajectories.items():
        speeds[name][trajectory.rows] = np.linalg.norm(trajectory.velocity, axis=1)
    for rows in _in_blocks(np.arange(count)):
        points = measurable(contours, rows, options)
        point_counts = (~np.isnan(points[..., 0])).sum(1)
        less_sure_end = np.fmin(contours.confidence[rows, 0], contours.confidence[rows, -1])
        mean_uncertainty = uncertainty.mean_of_known(contours.uncertainty[rows])
        yield {
            **{name: np.full(len(rows), getattr(contours, name), object) for name in RECORDING_COLUMNS},
            **_shape_measures(points, point_counts > 0, is_directed=bool(contours.tip)),
            **{f"speed_{name}": precision.round_values(speed[rows]) for name, speed in speeds.items()},
            "frame": contours.frames[rows],
            "time_s": precision.round_times(contours.times[rows]),
            "points": point_counts,
            "confidence": precision.round_values(less_sure_end),
            "repeat": contours.repeats[rows],
            "label": labels[rows],
            "uncertainty_px": precision.round_values(contours.distances_in("px", mean_uncertainty)),
            "uncertainty_mm": precision.round_values(contours.distances_in("mm", mean_uncertainty)),
            "bridged": contours.bridged[rows],
        }


def _shape_measures(
    points: Float[np.ndarray, "row point 2"], is_measured: Bool[np.ndarray, " row"], is_directed: bool
) -> dict[str, np.ndarray]:
    columns = {name: np.full(len(points), np.nan) for name in (*_INDEX_COLUMNS, *_FOURIER_COLUMNS)}
    if is_measured.any():
        for name, values in _measures_of(resample(points[is_measured]), is_directed).items():
            columns[name][is_measured] = values.round(DECIMALS)
    columns["ninfl"] = whole(columns["ninfl"])
    return columns


def _measures_of(curves: Float[np.ndarray, "curve point 2"], is_directed: bool) -> dict[str, np.ndarray]:
    with np.errstate(all="ignore"):  # Points that all coincide give NaN.
        mci = shape.modified_curvature_index(curves)
        found = {
            "mci": mci,
            "ninfl": np.where(np.isnan(mci), np.nan, shape.number_of_inflections(curves)),
            "dei": shape.dorsum_excursion_index(curves),
        }
    if is_directed:
        for number, term in enumerate(shape.fourier_terms(curves).T, start=1):
            found[f"fourier{number}_re"] = term.real
            found[f"fourier{number}_im"] = term.imag
            found[f"fourier{number}_mod"] = np.abs(term)
    return found
