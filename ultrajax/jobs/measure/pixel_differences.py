"""How much raw scanlines change from frame to frame, for `pixel_difference.csv`."""

from collections.abc import Iterator

import numpy as np

from ultrajax.analysis.motion import pixel_difference
from ultrajax.io import precision
from ultrajax.io.inputs.source import Source
from ultrajax.io.tables.writing import Columns

COLUMNS = ("recording", "frame", "time_s", "l1", "l2")


def rows_of(source: Source) -> Iterator[Columns]:
    """Yields the rows of a `.ult` file. Each is for a frame and the next, and is timed midway."""
    raw = source.open_raw()
    frames = np.arange(len(raw.times))
    l1, l2 = pixel_difference(raw.read(frames)).T
    midway = (raw.times[1:] + raw.times[:-1]) / 2
    yield {
        "recording": np.full(len(midway), source.name),
        "frame": frames[:-1],
        "time_s": precision.round_times(midway),
        "l1": l1.astype(int),
        "l2": l2.round(4),
    }
