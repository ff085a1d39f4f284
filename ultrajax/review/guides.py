"""What leads a person's eye: the frames worth a look, and how high the tongue reaches."""

import numpy as np
from jaxtyping import Float, Int

from ultrajax.analysis.anchoring import REACH
from ultrajax.io import uncertainty
from ultrajax.io.contours import Contours
from ultrajax.io.recording import spread
from ultrajax.io.sector import Sector

_BEAMS = 40
_MOST_FRAMES = 5000  # That are searched for the highest reach.
_STEPS = np.linspace(0, 1, 8)[:, None, None, None]  # From one point of a contour to the next.


def unsure_rows(contours: Contours, times: Float[np.ndarray, " frame"]) -> Int[np.ndarray, " row"]:
    """Returns the places of the frames to visit: the least sure in each stretch that one correction reaches.

    A frame is unsure if any point is, if it is bridged, or if it is the first to lose the tongue.
    """
    is_empty = np.isnan(contours.points[:, 0, 0])
    loses_tongue = is_empty & np.r_[True, ~is_empty[:-1]]
    has_unsure_point = uncertainty.is_unsure(contours, np.arange(len(times))).any(1)
    rows = np.flatnonzero((has_unsure_point | contours.bridged | loses_tongue) & ~contours.repeats)
    doubts = np.nan_to_num(uncertainty.doubts(contours)[rows], nan=np.inf)
    worst_first = rows[np.argsort(-doubts, kind="stable")]
    _, firsts = np.unique(times[worst_first] // (2 * REACH), return_index=True)
    return worst_first[firsts]


def highest_reach(contours: Contours, sector: Sector) -> Float[np.ndarray, "point 2"]:
    """Returns the furthest from the probe that the tongue surely comes, along each of its beams.

    In a swallow the tongue presses on the palate, so the palate lies on this line or beyond it.
    """
    rows = spread(len(contours.frames), _MOST_FRAMES)
    is_unsure = uncertainty.is_unsure(contours, rows)
    points = np.where(is_unsure[..., None], np.nan, contours.points[rows])
    places = (points[:, :-1] + _STEPS * np.diff(points, axis=1)).reshape(-1, 2)
    places = places[~np.isnan(places[:, 0])]
    beams = sector.beams(*places.T)
    deepest_first = np.argsort(-beams.depth)
    beam_numbers = np.floor(beams.angle / sector.spread * _BEAMS / 2)
    _, firsts = np.unique(beam_numbers[deepest_first], return_index=True)
    return places[deepest_first[firsts]]
