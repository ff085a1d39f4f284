"""The phantom: a seeded simulator of a tongue under a fan probe. It is no evidence of accuracy on people.

A "place" runs along the tongue's surface, from -1 at the root to 1 at the tip. A radius counts samples
from the fan's apex.
"""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image
from scipy import ndimage

from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.labels.marks import Mark, write_textgrid
from ultrajax.io.recording_formats.ult import Probe
from ultrajax.io.tables.writing import write_records

PROBE = Probe(scanlines=63, samples=412, offset=50, angle=0.038)  # UltraSuite's.
SAMPLES_PER_MM = 5.15
FRAME_RATE = 60.0


class Bump(NamedTuple):
    """Describes a bell-shaped rise of the tongue's surface, or a dip if its height is negative."""

    place: float
    width: float  # The bell's deviation, in places.
    height: float  # As a share of the resting radius.


GESTURES = {
    "p": [Bump(0.0, 0.7, -0.13)],
    "t": [Bump(0.9, 0.3, 0.26), Bump(0.0, 0.4, -0.04)],
    "k": [Bump(0.0, 0.35, 0.26), Bump(0.9, 0.3, -0.08)],
    "r": [Bump(0.45, 0.22, 0.2), Bump(-0.2, 0.25, -0.08), Bump(-0.8, 0.25, 0.16)],
    "l": [Bump(0.95, 0.2, 0.24), Bump(0.35, 0.25, -0.14), Bump(-0.45, 0.3, 0.14)],
}
_GESTURE_SECONDS = 0.045  # The deviation of a gesture's bell in time.
_SYLLABLE_SECONDS = 0.45

_TONGUE_PLACES = np.linspace(-1, 1, 11)  # Where the tongue's landmarks are.
# The hyoid, the mandible and the short tendon stay still. Their radii are shares of the resting radius.
_TENDON_PLACE = 0.9
_TENDON_RADIUS = 0.48
_FIXED_PLACES = np.array([-1.2, 1.25, _TENDON_PLACE])
_FIXED_RADII = np.array([0.42, 0.4, _TENDON_RADIUS])


@dataclasses.dataclass(frozen=True)
class Speaker:
    """Describes a child's tongue at rest, and how the probe sits under it.

    Attributes:
        age: In years. The radius grows with it.
        radius: Samples from the apex to the resting surface.
        tilt: The probe's tilt, in radians.
        reach: Radians from the middle of the tongue to each end.
        shape: The weights of three cosines along the surface.
        gain: What the echoes' brightness is multiplied by.
    """

    age: float
    radius: float
    tilt: float
    reach: float
    shape: tuple[float, ...]
    gain: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Speaker":
        """Draws a random child of 5 to 13 years."""
        age = rng.uniform(5, 13)
        radius = (190 + 8 * age) * rng.normal(1, 0.025)
        shape = tuple(rng.normal(0, 0.018, 3))
        tilt = rng.normal(0, 0.07)
        reach = rng.normal(0.72, 0.03)
        gain = rng.uniform(0.8, 1.2)
        return cls(age=age, radius=radius, tilt=tilt, reach=reach, shape=shape, gain=gain)


@dataclasses.dataclass(frozen=True)
class Utterance:
    """Describes a run of syllables, each of a consonant gesture and a random vowel.

    Attributes:
        speaker: Who says it.
        labels: Each syllable's key in `GESTURES`.
        peaks: When each gesture is at its height, in seconds.
        vowels: Each vowel's weights of three cosines along the surface.
    """

    speaker: Speaker
    labels: tuple[str, ...]
    peaks: Float[np.ndarray, " gesture"]
    vowels: Float[np.ndarray, "gesture 3"]

    @classmethod
    def draw(cls, rng: np.random.Generator, speaker: Speaker) -> "Utterance":
        """Draws an utterance that has each gesture once, in a random order."""
        labels = tuple(str(label) for label in rng.permutation(list(GESTURES)))
        jitter = rng.uniform(-0.1, 0.1, len(labels))
        peaks = (np.arange(len(labels)) + 0.6 + jitter) * _SYLLABLE_SECONDS
        vowels = rng.normal(0, 0.025, (len(labels), 3))
        return cls(speaker, labels, peaks, vowels)

    @property
    def times(self) -> Float[np.ndarray, " frame"]:
        """Returns the times of its frames at `FRAME_RATE`, in seconds."""
        return np.arange(0, (len(self.labels) + 0.2) * _SYLLABLE_SECONDS, 1 / FRAME_RATE)

    def radius(self, time: float, places: Float[np.ndarray, " place"]) -> Float[np.ndarray, " place"]:
        """Returns the samples from the apex to these places on the surface, at a time in seconds."""
        vowel_times = self.peaks + _SYLLABLE_SECONDS / 2
        vowel = [np.interp(time, vowel_times, weights) for weights in self.vowels.T]
        cosines = np.cos(np.pi / 2 * np.outer(places + 1, [1, 2, 3]))
        share = 1 - 0.1 * places**2 + cosines @ np.add(self.speaker.shape, vowel)
        for label, peak in zip(self.labels, self.peaks, strict=True):
            activation = _bell(time - peak, _GESTURE_SECONDS)
            for bump in GESTURES[label]:
                share += bump.height * activation * _bell(places - bump.place, bump.width)
        return self.speaker.radius * share

    def landmarks(self, time: float) -> Float[np.ndarray, "part 2"]:
        """Returns the tongue's points, then hyoid, mandible and short tendon, in the drawn fan's pixels."""
        places = np.r_[_TONGUE_PLACES, _FIXED_PLACES]
        radii = np.r_[self.radius(time, _TONGUE_PLACES), self.speaker.radius * _FIXED_RADII]
        return PROBE.to_pixels(self.speaker.tilt + self.speaker.reach * places, radii)

    def scan(self, rng: np.random.Generator, time: float) -> UInt8[np.ndarray, "scanline sample"]:
        """Returns the raw scanlines at a time in seconds, with fresh speckle."""
        speaker = self.speaker
        angles = (np.arange(PROBE.scanlines) - (PROBE.scanlines - 1) / 2) * PROBE.angle
        places = ((angles - speaker.tilt) / speaker.reach)[:, None]
        radii = np.arange(PROBE.samples) + PROBE.offset
        surface_radii = self.radius(time, places[:, 0].clip(-1, 1))[:, None]
        above_surface = radii - surface_radii

        lit = 1 / (1 + np.exp(14 * (np.abs(places) - 1.05)))  # The hyoid and the jaw cast shadows.
        tissue = np.where(above_surface < 0, 0.24, 0.12 + 0.16 * np.exp(-np.abs(above_surface) / 50))
        surface = 0.6 * _bell(above_surface - 6, 6)
        tendon = 0.4 * _bell(places - _TENDON_PLACE, 0.12) * _bell(radii - _TENDON_RADIUS * speaker.radius, 7)
        skin = 0.45 * _bell(radii - PROBE.offset, 22)
        echo = 0.07 + lit * (tissue + surface) + tendon + skin

        # Speckle is the magnitude of complex noise, which is smoothed along each scanline.
        real, imaginary = ndimage.gaussian_filter1d(rng.normal(size=(2, *echo.shape)), 1.5)
        speckle = np.hypot(real, imaginary)
        return (255 * speaker.gain * echo * (0.45 + speckle)).clip(0, 255).astype(np.uint8)


def _bell(distance: np.ndarray | float, width: float) -> Any:
    return np.exp(-0.5 * np.square(distance / width))


def write_traced_frames(folder: Path, speakers: int = 12, frames: int = 20, seed: int = 0) -> None:
    """Writes one DeepLabCut folder of `frames` labelled images for each speaker, and `scale.csv`."""
    names = [f"speaker{index:02}" for index in range(speakers)]
    for index, name in enumerate(names):
        rng = np.random.default_rng([seed, index])
        utterance = Utterance.draw(rng, Speaker.draw(rng))
        times = np.linspace(0, utterance.times[-1], frames)
        images = [f"img{frame:03}.png" for frame in range(frames)]
        (folder / name).mkdir(parents=True, exist_ok=True)
        for image, time in zip(images, times, strict=True):
            fan = PROBE.draw(utterance.scan(rng, time))
            Image.fromarray(fan).save(folder / name / image, compress_level=1)
        labels = deeplabcut.Labels(images, np.stack([utterance.landmarks(time) for time in times]))
        deeplabcut.write_labels(folder / name / "CollectedData_simulated.csv", labels, "simulated")
    mm_per_px = PROBE.samples_per_px / SAMPLES_PER_MM
    write_records(folder / "scale.csv", [{"recording": name, "mm_per_px": mm_per_px} for name in names])


def write_recordings(folder: Path, speakers: int = 6, utterances: int = 2, seed: int = 0) -> None:
    """Writes a folder of `.ult` files and TextGrids for each speaker.

    Each TextGrid has a tier `phones`, whose intervals are centred on the true peaks.
    """
    for index in range(speakers):
        rng = np.random.default_rng([seed, index])
        speaker = Speaker.draw(rng)
        for number in range(utterances):
            utterance = Utterance.draw(rng, speaker)
            stem = folder / f"speaker{index:02}" / f"{number:03}"
            write_ult(stem, rng, utterance, utterance.times, FRAME_RATE)
            marks = [
                Mark(peak - _GESTURE_SECONDS, peak + _GESTURE_SECONDS, label)
                for label, peak in zip(utterance.labels, utterance.peaks.tolist(), strict=True)
            ]
            end = float(utterance.times[-1])
            write_textgrid(stem.with_suffix(".TextGrid"), intervals={"phones": marks}, points={}, end=end)


def write_children(
    folder: Path,
    children: int = 40,
    sessions: int = 2,
    frames: int = 12,
    seed: int = 0,
    age_shows: bool = True,
) -> None:
    """Writes a corpus in UltraSuite's layout, with its table of ages.

    Args:
        folder: Gets the corpus as `core-simulated`.
        children: How many speakers it has.
        sessions: How many sessions each has, of one `.ult` file each.
        frames: How many frames each file has. They are spread over a whole utterance.
        seed: The same seed gives the same files.
        age_shows: If false, the table's ages are drawn afresh, so that no image depends on them.
    """
    corpus = folder / "core-simulated"
    rows = ["speaker_id\tage"]
    for index in range(children):
        rng = np.random.default_rng([seed, index])
        name = f"{index + 1:02}S"
        speaker = Speaker.draw(rng)
        age = speaker.age if age_shows else rng.uniform(5, 13)
        rows.append(f"{name}\t{age:.2f}")
        for session in range(sessions):
            utterance = Utterance.draw(rng, speaker)
            stem = corpus / "core" / name / f"BL{session + 1}" / "001A"
            rate = frames / utterance.times[-1]
            write_ult(stem, rng, utterance, np.arange(frames) / rate, rate)
    (corpus / "doc").mkdir(exist_ok=True)
    (corpus / "doc" / "speakers").write_text("\n".join(rows) + "\n")


def write_ult(
    stem: Path,
    rng: np.random.Generator,
    utterance: Utterance,
    times: Float[np.ndarray, " frame"],
    rate: float,
) -> None:
    """Writes the frames at these times as `stem`.ult, and `stem`.param with `rate` frames a second."""
    parameters = {
        "NumVectors": PROBE.scanlines,
        "PixPerVector": PROBE.samples,
        "ZeroOffset": PROBE.offset,
        "Angle": PROBE.angle,
        "PixelsPerMm": SAMPLES_PER_MM,
        "FramesPerSec": rate,
        "TimeInSecsOfFirstFrame": 0,
    }
    stem.parent.mkdir(parents=True, exist_ok=True)
    np.stack([utterance.scan(rng, time) for time in times]).tofile(f"{stem}.ult")
    stem.with_suffix(".param").write_text("".join(f"{key}={value}\n" for key, value in parameters.items()))
