"""What a format of recordings must say about itself."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from ultrajax.io.recording import Recording
from ultrajax.io.settings.values import Settings


@dataclasses.dataclass(frozen=True, kw_only=True)
class RecordingFormat:
    """Says how to recognise one kind of file, and how to read it.

    Attributes:
        name: What users call it. It fills the gap in "Name a folder with ... files".
        recognises: Says whether a file is of this format. It is asked of every file in the user's folders,
            so it must be quick, and as a rule looks at the suffix alone.
        read: Returns the recording as its file states it, or raises `InputError`. The user's settings,
            such as the frame rate and the crop, are applied afterwards, so few formats need to look at them.
        claims_stem: Whether files of other formats with the same stem are its companions, and so are not
            recordings of their own.
    """

    name: str
    recognises: Callable[[Path], bool]
    read: Callable[[Path, Settings], Recording]
    claims_stem: bool = False
