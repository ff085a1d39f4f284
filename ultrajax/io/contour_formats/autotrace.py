"""AutoTrace's `.traced.txt`: a file for each image, with numbered lines of x and y. A missing point is -1."""

import re
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.contour_formats.interface import Preview, ReadRequest
from ultrajax.io.contour_formats.point_lists import read_numbers, width_of
from ultrajax.io.contours import Contours

# What follows the image's name, as in `frame1.png.TRACER.traced.txt`.
_ENDING = re.compile(r"(\.[^.]+\.traced)?\.txt$", re.IGNORECASE)


def recognises(preview: Preview) -> bool:
    """Tells whether the file is three columns of bare numbers."""
    return width_of(preview) == 3


def read(request: ReadRequest) -> Iterator[Contours]:
    """Yields one recording, with a frame for each file."""
    files = request.frame_files
    tables = [read_numbers(file) for file in files]
    count = len(tables[0])
    for file, table in zip(files, tables, strict=True):
        if table.shape != (count, 3) or not _is_numbered(table):
            raise InputError(f"{file} is not {count} numbered lines of x and y. Trace or export it again.")
    images = tuple(_ENDING.sub("", file.name) for file in files)
    if len(set(images)) < len(images):
        raise InputError(f"{files[0].parent} has two people's traces of one image. Give each a folder.")
    points = np.stack(tables)[..., 1:]
    yield Contours.of(np.where(points < 0, np.nan, points), recording=request.name, images=images)


def _is_numbered(table: Float[np.ndarray, "point 3"]) -> bool:
    numbers = table[:, 0]
    is_in_place = numbers == np.arange(1, len(table) + 1)
    return (is_in_place | (numbers < 0)).all()
