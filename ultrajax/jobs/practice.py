"""Simulated studies to practise on: a few speakers, or one child before and after therapy."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from ultrajax.datasets import phantom
from ultrajax.errors import InputError
from ultrajax.io.labels.marks import Mark, write_textgrid
from ultrajax.io.output.atomic import writing
from ultrajax.jobs.paths import Location, as_path

_HALF_INTERVAL = 0.045  # Seconds.
_SURFACE_PLACES = np.linspace(-1.3, 1.3, 105)
_PALATE_PLACES = np.linspace(-0.5, 1.05, 30)

Places = Float[np.ndarray, " place"]


@dataclasses.dataclass(frozen=True)
class Session:
    """Describes how the probe sits under a speaker on one day.

    Attributes:
        speaker: As the probe first saw them.
        turn_deg: How far the head has since turned in the picture, with the tip going down.
        shift_mm: How far it has moved forward.
    """

    speaker: phantom.Speaker
    turn_deg: float = 0.0
    shift_mm: float = 0.0

    def seen(self, places: Places, radii: Places) -> tuple[Places, Places]:
        """Returns the angles and radii at which the probe sees these points of the speaker's mouth."""
        angles = self.speaker.tilt + np.radians(self.turn_deg) + self.speaker.reach * places
        forward = radii * np.sin(angles) + self.shift_mm * phantom.SAMPLES_PER_MM
        up = radii * np.cos(angles)
        return np.arctan2(forward, up), np.hypot(forward, up)

    def palate(self, places: Places = _PALATE_PLACES) -> Float[np.ndarray, "place 2"]:
        """Returns a vault with an alveolar ridge, in the drawn fan's pixels."""
        ridge = 0.05 * np.exp(-0.5 * ((places - 0.8) / 0.15) ** 2)
        radii = self.speaker.radius * (1.34 - 0.06 * places**2 - ridge)
        return phantom.PROBE.to_pixels(*self.seen(places, radii))

    def write(
        self,
        stem: Path,
        rng: np.random.Generator,
        utterance: phantom.Utterance,
        labels: tuple[str, ...],
        rate: float = phantom.FRAME_RATE,
    ) -> None:
        """Writes an utterance of the speaker's as a `.ult` file, with a TextGrid that has these labels."""
        [tilt], _ = self.seen(np.zeros(1), np.array([self.speaker.radius]))
        seen_speaker = dataclasses.replace(self.speaker, tilt=tilt)
        seen = _SeenUtterance(
            seen_speaker, utterance.labels, utterance.peaks, utterance.vowels, self, utterance
        )
        end = float(utterance.times[-1])
        phantom.write_ult(stem, rng, seen, np.arange(0, end, 1 / rate), rate)
        peaks = zip(utterance.peaks.tolist(), labels, strict=True)
        marks = [Mark(peak - _HALF_INTERVAL, peak + _HALF_INTERVAL, label) for peak, label in peaks]
        write_textgrid(stem.with_suffix(".TextGrid"), intervals={"phones": marks}, points={}, end=end)


@dataclasses.dataclass(frozen=True)
class _SeenUtterance(phantom.Utterance):
    """What is `said`, as the probe of a `session` sees it."""

    session: Session
    said: phantom.Utterance

    def radius(self, time: float, places: Places) -> Places:
        angles, radii = self.session.seen(_SURFACE_PLACES, self.said.radius(time, _SURFACE_PLACES))
        return np.interp(self.speaker.tilt + self.speaker.reach * places, angles, radii)


def write_practice_study(folder: Location, *, speakers: int = 2, utterances: int = 4) -> None:
    """Writes simulated `.ult` recordings with TextGrids, as `ultrajax demo --practice` does.

    Args:
        folder: A folder that does not exist yet.
        speakers: How many to simulate. Each gets a folder.
        utterances: How many each of them says.

    Raises:
        InputError: If the folder exists.

    Example:
        >>> import os, ultrajax
        >>> ultrajax.write_practice_study("study", utterances=1)
        >>> sorted(os.listdir("study"))
        ['speaker00', 'speaker01']
    """
    with _new_folder(folder) as path:
        phantom.write_recordings(path, speakers=speakers, utterances=utterances)


def write_therapy_study(folder: Location, *, utterances: int = 6) -> None:
    """Writes a simulated child's recordings before and after therapy, as `ultrajax demo --therapy` does.

    Before therapy the child says /k/ as [t]. Afterward the probe is turned by 8 degrees and moved by 4 mm.
    Each session's folder has `.ult` files, TextGrids and a `palate.csv`.

    Args:
        folder: A folder that does not exist yet.
        utterances: How many each session has. Each holds a /k/, a /t/ and a /p/.

    Raises:
        InputError: If the folder exists.

    Example:
        >>> import os, ultrajax
        >>> ultrajax.write_therapy_study("study", utterances=1)
        >>> sorted(os.listdir("study/child/after"))
        ['000.TextGrid', '000.param', '000.ult', 'palate.csv']
    """
    with _new_folder(folder) as path:
        _write_child(path / "child", utterances)


def _write_child(folder: Path, utterances: int) -> None:
    rng = np.random.default_rng(0)
    speaker = phantom.Speaker.draw(rng)
    for name, session in {"before": Session(speaker), "after": Session(speaker, 8, 4)}.items():
        home = folder / name
        for number in range(utterances):
            drawn = phantom.Utterance.draw(rng, speaker)
            labels = tuple(label for label in drawn.labels if label in "ktp")
            said = tuple("t" if (name, label) == ("before", "k") else label for label in labels)
            utterance = phantom.Utterance(speaker, said, drawn.peaks[: len(said)], drawn.vowels[: len(said)])
            session.write(home / f"{number:03}", rng, utterance, labels)
        np.savetxt(home / "palate.csv", session.palate(), fmt="%.1f", delimiter=",")


@contextlib.contextmanager
def _new_folder(folder: Location) -> Iterator[Path]:
    """Yields a hidden path, which becomes `folder` once the block has succeeded, and else goes."""
    path = as_path(folder)
    if path.exists():
        raise InputError(f"{path} exists already. Name a new folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path), tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as scratch:
        partial = Path(scratch, path.name)
        partial.mkdir()
        yield partial
        partial.rename(path)
