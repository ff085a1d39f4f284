"""Reads any file of contours, and gives our own tables the corrections that lie beside them."""

from collections.abc import Iterator

from ultrajax.corrections.folder import Corrections
from ultrajax.errors import InputError
from ultrajax.io.contour_formats.formats import OWN_TABLE, format_of
from ultrajax.io.contour_formats.reader import ContourReader
from ultrajax.io.contours import Contours
from ultrajax.io.inputs.source import Source


class CorrectingReader(ContourReader):
    """A `ContourReader` whose contours are corrected."""

    def read(self, source: Source) -> Iterator[Contours | InputError]:
        """Yields each recording in a file, or what is wrong with that recording alone.

        Raises:
            InputError: If the file as a whole is at fault, or the corrections beside it are.
        """
        found = super().read(source)
        if source.stills or format_of(source.path) is not OWN_TABLE:
            return found
        return Corrections(source.path.parent).apply_to_table(found)
