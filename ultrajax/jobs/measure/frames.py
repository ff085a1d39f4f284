"""What is measured of each frame, for `measures.csv`: its shape, and its distance from the palate."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float, Int, Shaped

from ultrajax.analysis import shape
from ultrajax.analysis.curves import resample
from ultrajax.analysis.palate import palate_distance
from ultrajax.analysis.stretch import sure_ends
from ultrajax.io import precision, uncertainty
from ultrajax.io.contours import QUALITY_COLUMNS
from ultrajax.io.tables.writing import Columns, whole
from ultrajax.jobs.measure.options import Options
from ultrajax.jobs.measure.scope import Scope
from ultrajax.jobs.measure.sureness import in_blocks, is_sure

DECIMALS = 5  # Of a measure.
STRETCH_COLUMNS = ("first_point", "last_point")

_FEWEST_POINTS = 4
_INDEX_COLUMNS = ("mci", "ninfl", "dei")
_FOURIER_COLUMNS = tuple(f"fourier{term}_{part}" for part in ("re", "im", "mod") for term in (1, 2, 3))
_PALATE_COLUMNS = ("palate_distance", "palate_place")
SHAPE_COLUMNS = (*_INDEX_COLUMNS, *_FOURIER_COLUMNS, *_PALATE_COLUMNS)


def header(options: Options) -> list[str]:
    """Returns the headings of `measures.csv`."""
    about = ["points", "confidence", "repeat", "speaker", "session", "label", "unit"]
    speeds = [f"speed_{name}" for name in options.landmarks]
    measured = [*_INDEX_COLUMNS, *about, *_FOURIER_COLUMNS, *speeds]
    context = ["status", *QUALITY_COLUMNS, "speed_unit", *STRETCH_COLUMNS]
    return ["recording", "frame", "time_s", *measured, *context, *_PALATE_COLUMNS]


def measurable(scope: Scope, rows: Int[np.ndarray, " row"]) -> Float[np.ndarray, "row point 2"]:
    """Returns the aligned points of the stretch, or all NaN if a contour is not to be measured.

    With `partial`, they are NaN beyond a contour's own sure ends.
    """
    first, last = scope.stretch
    numbers = np.arange(first, last + 1)
    points = scope.aligned(scope.contours.points[rows, first : last + 1])
    ends = sure_ends(is_sure(scope.contours, rows, scope.options))
    is_between = (numbers >= ends[:, :1]) & (numbers <= ends[:, 1:])
    is_present = is_between & ~np.isnan(points[..., 0])
    is_measured = is_present.sum(1) >= _FEWEST_POINTS
    if not scope.options.partial:
        is_measured &= is_present[:, 0] & is_present[:, -1]
    return np.where((is_between & is_measured[:, None])[..., None], points, np.nan)


def measures(scope: Scope, speeds: Mapping[str, np.ndarray], labels: Shaped[np.ndarray, " frame"]) -> Columns:
    """Returns the rows of `measures.csv`, given each landmark's speed at each frame."""
    contours = scope.contours
    blocks = [_shape_measures(scope, rows) for rows in in_blocks(np.arange(len(labels)))]
    shapes = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    less_sure_end = np.fmin(*contours.confidence[:, scope.stretch].T)
    mean_uncertainty = uncertainty.mean_of_known(contours.uncertainty)
    return {
        **shapes,
        **{f"speed_{name}": precision.round_values(speed) for name, speed in speeds.items()},
        "ninfl": whole(shapes["ninfl"]),
        "frame": contours.frames,
        "time_s": precision.round_times(contours.times),
        "confidence": precision.round_values(less_sure_end),
        "repeat": contours.repeats,
        "label": labels,
        "uncertainty_px": precision.round_values(contours.distances_in("px", mean_uncertainty)),
        "uncertainty_mm": precision.round_values(contours.distances_in("mm", mean_uncertainty)),
        "bridged": contours.bridged,
        "corrected": contours.corrected,
    }


def _shape_measures(scope: Scope, rows: Int[np.ndarray, " row"]) -> dict[str, np.ndarray]:
    points = measurable(scope, rows)
    point_counts = (~np.isnan(points[..., 0])).sum(1)
    is_measured = point_counts > 0
    columns = {name: np.full(len(points), np.nan) for name in SHAPE_COLUMNS}
    if is_measured.any():
        for name, values in _measures_of(resample(points[is_measured]), scope).items():
            columns[name][is_measured] = values.round(DECIMALS)
    return columns | {"points": point_counts}


def _measures_of(curves: Float[np.ndarray, "curve point 2"], scope: Scope) -> dict[str, np.ndarray]:
    with np.errstate(all="ignore"):  # Points that all coincide give NaN.
        mci = shape.modified_curvature_index(curves)
        found = {
            "mci": mci,
            "ninfl": np.where(np.isnan(mci), np.nan, shape.number_of_inflections(curves)),
            "dei": shape.dorsum_excursion_index(curves),
        }
    if scope.contours.tip:
        for number, term in enumerate(shape.fourier_terms(curves).T, start=1):
            found[f"fourier{number}_re"] = term.real
            found[f"fourier{number}_im"] = term.imag
            found[f"fourier{number}_mod"] = np.abs(term)
    if scope.placing.palate is not None:
        found |= zip(_PALATE_COLUMNS, palate_distance(curves, scope.placing.palate), strict=True)
    return found
