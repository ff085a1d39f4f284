"""The pictures in `timing/`: each token's landmarks, under the waveform and the labels."""

import contextlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from ultrajax.analysis.timing import Raising
from ultrajax.errors import InputError
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.io.recording_formats import table
from ultrajax.io.settings.values import Settings
from ultrajax.jobs.measure.figures import file_name
from ultrajax.jobs.measure.reading import Labelled
from ultrajax.jobs.measure.tokens import Tokens
from ultrajax.jobs.measure.trajectories import Trajectory
from ultrajax.plots.charts import Waveform
from ultrajax.plots.timing import Track, shown_times, token_picture

FOLDER = "timing"

_BINS_PER_SECOND = 1500
_MOST_BINS = 5_000_000
_LONGEST_LABEL = 20  # Characters, in a file's name.


class TokenPlots:
    """Draws every token of a study, or if they are more than `most`, so many from all through it.

    Attributes:
        written: How many have been drawn.
    """

    def __init__(self, out: OutputFolder, token_count: int, most: int) -> None:
        self.written = 0
        self._out = out
        self._numbers = set(spread(token_count, most).tolist())

    def draw(
        self,
        labelled: Labelled,
        tokens: Tokens,
        trajectories: Mapping[str, Trajectory],
        findings: Mapping[str, Sequence[Raising | str]],
    ) -> None:
        """Draws a recording's tokens. `findings` has each landmark's for each token."""
        shown = {}
        for place, mark in enumerate(tokens.marks):
            if (number := tokens.first_number + place) in self._numbers:
                tracks = [_track(name, path, findings[name][place]) for name, path in trajectories.items()]
                shown[number] = mark, tracks
        if not shown:
            return
        starts, ends = zip(*(shown_times(mark, tracks) for mark, tracks in shown.values()), strict=True)
        bins = min(int((max(ends) - min(starts)) * _BINS_PER_SECOND), _MOST_BINS)
        waveform = Waveform.read(_sound_of(labelled), min(starts), max(ends), bins)

        contours = labelled.contours
        folder = "/".join(file_name(part) for part in contours.recording.split("/") if part)
        for number, (mark, tracks) in shown.items():
            title = f"{contours.recording}, token {number}: {mark.label}"
            picture = token_picture(title, mark, tracks, contours.unit, labelled.marks, waveform)
            name = f"{FOLDER}/{folder}/{number} {file_name(mark.label[:_LONGEST_LABEL])}.png"
            with self._out.write(name) as path:
                picture.save(path, compress_level=1)
            self.written += 1


def _track(landmark: str, path: Trajectory, found: Raising | str) -> Track:
    return Track(landmark, path.times, path.traced[:, 1], path.smoothed[:, 1], path.least_amplitude, found)


def _sound_of(labelled: Labelled) -> Path | None:
    """The sound is the recording's own, or else beside the TextGrid."""
    sound = None
    original = labelled.original
    if original and original.is_file():
        with contextlib.suppress(InputError):
            sound = table.read_file(original, Settings()).audio
    elif original:
        sound = sound_beside(original)
    return sound or (labelled.textgrid and sound_beside(labelled.textgrid))
