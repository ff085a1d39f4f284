"""EdgeTrak's `.con` files: pixels, with a pair of columns for each frame."""

from collections.abc import Iterator

from ultrajax.io.contour_formats.interface import ReadRequest
from ultrajax.io.contour_formats.point_lists import read_column_pairs
from ultrajax.io.contours import Contours


def read(request: ReadRequest) -> Iterator[Contours]:
    """Yields the file's one recording."""
    yield Contours.of(read_column_pairs(request), recording=request.name)
