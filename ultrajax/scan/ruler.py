"""Finds the marks of the scanner's ruler.

A picture shows nothing outside the scan, so the ruler is passed on as places alone, which hold no writing.
"""

import numpy as np
import scipy  # Its parts load on first use, so `review` starts sooner.
from jaxtyping import Bool, Float

from ultrajax.io.recording import Recording, spread
from ultrajax.io.sector import TO_UPRIGHT
from ultrajax.scan.verdict import Scan

Marks = Float[np.ndarray, "mark 2"]

_FRAMES = 4
_FEWEST_MARKS = 6
_LEAST_CONTRAST = 30  # Grey levels.
_MOST_SPOTS = 400  # The brightest are kept.
# These are shares of the picture's shorter side.
_LARGEST_MARK = 0.035
_CLOSEST_MARKS = 0.02
_ACROSS = 0.007  # Long and short ticks have their middles this far from one line.


def find_ruler(recording: Recording, scan: Scan) -> Marks:
    """Returns the longest straight row of small, still and evenly spaced marks along the depth, or none."""
    left, top, right, bottom = recording.bounds
    frames = recording.read(spread(len(recording), _FRAMES))[:, top:bottom, left:right]
    still = scan.light_on_dark(frames).min(0)
    side = min(still.shape)
    spots = _spots(still, side) + np.array([left, top])
    across, along = (spots @ TO_UPRIGHT[scan.probe]).T
    steps = along - along[:, None]
    is_in_line = np.abs(across - across[:, None]) < 1 + _ACROSS * side
    pairs = np.argwhere(is_in_line & (steps > _CLOSEST_MARKS * side))
    rows = (_row_through(along, is_in_line[first], first, second) for first, second in pairs)
    is_outside = scan.sector.beams(*spots.T).inside < 0  # Within the scan, speckle has rows by chance.
    long_rows = [row for row in rows if len(row) >= _FEWEST_MARKS and is_outside[row].mean() > 1 / 3]
    # Lines of writing are evenly spaced too, but reach less far than a ruler.
    return spots[max(long_rows, key=lambda row: len(row) * np.ptp(along[row]), default=[])]


def _spots(picture: np.ndarray, side: int) -> Marks:
    """Returns the centres of the small bright spots."""
    largest = round(_LARGEST_MARK * side)
    contrast = scipy.ndimage.white_tophat(picture, largest + 1)
    labels, _ = scipy.ndimage.label(contrast > _LEAST_CONTRAST, np.ones((3, 3)))
    boxes = enumerate(scipy.ndimage.find_objects(labels), start=1)
    small = [label for label, box in boxes if all(edge.stop - edge.start <= largest for edge in box)]
    if not small:
        return np.zeros((0, 2))
    brightest = np.array(small)[np.argsort(scipy.ndimage.maximum(contrast, labels, small))[-_MOST_SPOTS:]]
    return np.array(scipy.ndimage.center_of_mass(contrast, labels, brightest))[:, ::-1]


def _row_through(
    places: Float[np.ndarray, " spot"], is_in_line: Bool[np.ndarray, " spot"], first: int, second: int
) -> list[int]:
    """Follows the step between two spots for as long as it meets another."""
    row = [first, second]
    while True:
        step = (places[row[-1]] - places[first]) / (len(row) - 1)
        misses = np.where(is_in_line, np.abs(places - places[row[-1]] - step), np.inf)
        if misses.min() > min(1 + 0.03 * step, step / 3):
            return row
        row.append(int(misses.argmin()))
