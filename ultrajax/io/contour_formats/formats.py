"""The table of contour formats. A new format is one module, and one entry in `FORMATS`."""

import dataclasses
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.contour_formats import (
    aaa,
    autotrace,
    deeplabcut,
    edgetrak,
    getcontours,
    own_table,
    shape_csv,
)
from ultrajax.io.contour_formats.interface import TABLE_SUFFIXES, Preview, ReadRequest
from ultrajax.io.contours import Contours
from ultrajax.io.output.results import CORRECTIONS


@dataclasses.dataclass(frozen=True)
class ContourFormat:
    """How one kind of file is recognised and read.

    Attributes:
        name: What messages call it.
        suffixes: The suffixes that its files may have, in lower case.
        recognises: Tells whether a file with such a suffix is in this format. None if the suffix is enough.
        read: Yields each recording as the file has it, or what is wrong with that recording alone. It
            raises `InputError` if the whole file is at fault.
        has_file_per_frame: Whether a folder of its files is one recording.
        has_splines: Whether `--spline` chooses among its contours.
        y_may_run_up: Whether its numbers may be other than pixels, whose y runs down.
        is_ours: Whether it holds what an earlier command made, with the recordings' whole names.
    """

    name: str
    suffixes: Collection[str]
    recognises: Callable[[Preview], bool] | None
    read: Callable[[ReadRequest], Iterable[Contours | InputError]]
    has_file_per_frame: bool = False
    has_splines: bool = False
    y_may_run_up: bool = False
    is_ours: bool = False


OWN_TABLE = ContourFormat("contours.csv", TABLE_SUFFIXES, own_table.recognises, own_table.read, is_ours=True)

# The first that fits is taken, so a format with headings comes before one of bare numbers.
FORMATS = (
    OWN_TABLE,
    ContourFormat("DeepLabCut CSV", TABLE_SUFFIXES, deeplabcut.recognises, deeplabcut.read),
    ContourFormat("AAA exports", TABLE_SUFFIXES, aaa.recognises, aaa.read, has_splines=True),
    ContourFormat(".con", [".con"], None, edgetrak.read),
    ContourFormat("AutoTrace", [".txt"], autotrace.recognises, autotrace.read, has_file_per_frame=True),
    ContourFormat("GetContours .mat", [".mat"], None, getcontours.read),
    ContourFormat("shape CSV", TABLE_SUFFIXES, shape_csv.recognises, shape_csv.read, y_may_run_up=True),
)


def format_of(path: Path) -> ContourFormat | None:
    """Returns the format of a file, or None if it holds no contours."""
    if path.name.lower() == CORRECTIONS:  # It has the headings of our own table.
        return None
    suffix = path.suffix.lower()
    preview = Preview(path)
    if suffix in TABLE_SUFFIXES and own_table.is_points_csv(preview):
        return None
    for candidate in FORMATS:
        if suffix in candidate.suffixes and (candidate.recognises is None or candidate.recognises(preview)):
            return candidate
    return None


def format_names() -> str:
    """Lists the formats, for a message."""
    *others, last = (entry.name for entry in FORMATS)
    return f"{', '.join(others)} or {last}"


def unknown_format(path: Path) -> InputError:
    """Returns the error for a file that should hold contours, and is in none of the formats."""
    return InputError(f"{path} is in no format of contours that is known. Give {format_names()}.")
