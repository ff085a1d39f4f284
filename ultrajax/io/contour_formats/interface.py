"""What a format's module is given: a `Preview` to recognise a file by, and a `ReadRequest` to read it."""

import dataclasses
import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from ultrajax.io.tables.reading import Row, first_rows, head, separator_of_numbers
from ultrajax.io.text import WORKBOOK_SUFFIXES

Subject = Literal["tongue", "palate", "bite_plane"]

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES})

_HEADING_CHARACTERS = 4000


@dataclasses.dataclass(frozen=True)
class Preview:
    """The start of a file. Each view of it is worked out once, however many formats ask."""

    path: Path

    @functools.cached_property
    def words(self) -> set[str]:
        """The words among which any headings are, in lower case. `X px` counts as `x_px`."""
        start = head(self.path)[:_HEADING_CHARACTERS].lower()
        start = re.sub(r"[ -](px|mm)\b", r"_\1", start)
        return set(re.findall(r"\w+", start))

    @functools.cached_property
    def separator(self) -> str:
        """The separator that gives the most numbers."""
        return separator_of_numbers(self.path)

    @functools.cached_property
    def rows(self) -> list[Row]:
        """The first rows, split at `separator`."""
        return first_rows(self.path, self.separator)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReadRequest:
    """A file to read, with the choices that some formats need.

    Attributes:
        path: The file, or the folder of `frame_files`.
        name: What to call its recording. If it holds several, their names start with this.
        frame_files: The files, in a format that has one for each frame.
        spline: Which spline to read, in a format that has several. None stands for the `subject`'s.
        subject: What the file is expected to show.
        with_landmarks: Whether landmarks are wanted, where they cost another file's reading.
        client_number: Gives the number that stands for a client's name, which is the same in every file.
    """

    path: Path
    name: str
    frame_files: tuple[Path, ...]
    spline: str | None
    subject: Subject = "tongue"
    with_landmarks: bool
    client_number: Callable[[str], int]
