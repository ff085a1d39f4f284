"""Plain tables with a pair of x and y columns for each shape."""

from collections.abc import Iterator

from ultrajax.io.contour_formats.interface import Preview, ReadRequest
from ultrajax.io.contour_formats.point_lists import read_column_pairs, width_of
from ultrajax.io.contours import Contours


def recognises(preview: Preview) -> bool:
    """Tells whether the file is a table of bare numbers."""
    return width_of(preview) > 0


def read(request: ReadRequest) -> Iterator[Contours]:
    """Yields the file's shapes, as the frames of one recording."""
    yield Contours.of(read_column_pairs(request), recording=request.name)
