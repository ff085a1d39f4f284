"""What the commands show of the logs of Orbax, TFDS and other libraries."""

import logging
import sys
import textwrap
import warnings
from typing import Any

import absl.logging

from ultrajax.messages import tell

# JAX compiles afresh, Matplotlib draws a box for a letter that it lacks, and we refuse huge images ourselves.
_NOT_FOR_USERS = "Error .* persistent compilation cache|Glyph .* missing from font|Image size .* exceeds"


class _Brief(logging.Handler):
    """Tells a message in one line, and once: a failed save repeats its error for each array."""

    def __init__(self) -> None:
        super().__init__()
        self._places: set[tuple[str, int]] = set()

    def emit(self, record: logging.LogRecord) -> None:
        place = record.pathname, record.lineno
        if place not in self._places:
            self._places.add(place)
            first_line = record.getMessage().strip().partition("\n")[0]
            tell(f"{record.name} reports: {textwrap.shorten(first_line, 200)} (--verbose shows more)")


def set_up(verbose: bool) -> None:
    """Shows the libraries' errors briefly, or with `verbose` all that they say of their work."""
    logging.basicConfig(handlers=[logging.StreamHandler() if verbose else _Brief()], force=True)
    absl.logging.set_verbosity(absl.logging.INFO if verbose else absl.logging.ERROR)
    if not verbose:
        warnings.filterwarnings("ignore", _NOT_FOR_USERS)
        sys.unraisablehook = _report_unraisable


def _report_unraisable(fault: Any) -> None:
    """After a failed save, each of Orbax's other writes would print this."""
    if str(fault.exc_value) != "Event loop is closed":
        sys.__unraisablehook__(fault)
