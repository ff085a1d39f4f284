"""The phantom: a seeded simulator of a tongue under a fan probe. It is no evidence of accuracy on people."""

import dataclasses
from pathlib import Path
from typing import Any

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

# Each gesture's bumps on the surface: place (-1 root, 1 tip), width, and height as a share of the radius.
GESTURES = {
    "p": [(0.0, 0.7, -0.13)],
    "t": [(0.9, 0.3, 0.26), (0.0, 0.4, -0.04)],
    "k": [(0.0, 0.35, 0.26), (0.9, 0.3, -0.08)],
    "r": [(0.45, 0.22, 0.2), (-0.2, 0.25, -0.08), (-0.8, 0.25, 0.16)],
    "l": [(0.95, 0.2, 0.24), (0.35, 0.25, -0.14), (-0.45, 0.3, 0.14)],
}
_PLACES = np.linspace(-1, 1, 11)  # Of the landmarks.
_GESTURE_SECONDS = 0.045  # The deviation of a gesture's bell in time.
_SYLLABLE_SECONDS = 0.45


@dataclasses.dataclass(frozen=True)
class Speaker:
    age: float
    radius: float  # Samples from the apex to the resting surface.
    tilt: float  # Of the probe, in radians.
    reach: float  # Radians from the middle of the tongue to each end.
    shape: tuple[float, ...]  # Weights of cosines along the surface.
    gain: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Speaker":
        age = rng.uniform(5, 13)
        radius = (190 + 8 * age) * rng.normal(1, 0.025)
        shape = tuple(rng.normal(0, 0.018, 3))
        return cls(age, radius, rng.normal(0, 0.07), rng.normal(0.72, 0.03), shape, rng.uniform(0.8, 1.2))


@dataclasses.dataclass(frozen=True)
class Utterance:
    """Syllables of a consonant gesture and a random vowel."""

    speaker: Speaker
    labels: tuple[str, ...]
    peaks: Float[np.ndarray, " gesture"]  # Seconds.
    vowels: Float[np.ndarray, "gesture 3"]  # Weights of cosines along the surface.

    @classmethod
    def draw(cls, rng: np.random.Generator, speaker: Speaker) -> "Utterance":
        labels = tuple(map(str, rng.permutation(list(GESTURES))))
        peaks = (np.arange(len(labels)) + 0.6 + rng.uniform(-0.1, 0.1, len(labels))) * _SYLLABLE_SECONDS
        return cls(speaker, labels, peaks, rng.normal(0, 0.025, (len(labels), 3)))

    @property
    def times(self) -> Float[np.ndarray, " frame"]:
        return np.arange(0, (len(self.labels) + 0.2) * _SYLLABLE_SECONDS, 1 / FRAME_RATE)

    def radius(self, time: float, places: Float[np.ndarray, " place"]) -> Float[np.ndarray, " place"]:
        vowel = [np.interp(time, self.peaks + _SYLLABLE_SECONDS / 2, weights) for weights in self.vowels.T]
        cosines = np.cos(np.pi / 2 * np.outer(places + 1, [1, 2, 3]))
        share = 1 - 0.1 * places**2 + cosines @ np.add(self.speaker.shape, vowel)
        for label, peak in zip(self.labels, self.peaks, strict=True):
            for place, width, height in GESTURES[label]:
                share += height * _bell(time - peak, _GESTURE_SECONDS) * _bell(places - place, width)
        return self.speaker.radius * share

    def landmarks(self, time: float) -> Float[np.ndarray, "part 2"]:
        """The tongue's points in the drawn fan, then hyoid, mandible and short tendon."""
        places = np.r_[_PLACES, -1.2, 1.25, 0.9]
        radii = np.r_[self.radius(time, _PLACES), self.speaker.radius * np.array([0.42, 0.4, 0.48])]
        return PROBE.to_pixels(self.speaker.tilt + self.speaker.reach * places, radii)

    def scan(self, rng: np.random.Generator, time: float) -> UInt8[np.ndarray, "scanline sample"]:
        angles = (np.arange(PROBE.scanlines) - (PROBE.scanlines - 1) / 2) * PROBE.angle
        places = ((angles - self.speaker.tilt) / self.speaker.reach)[:, None]
        radii = np.arange(PROBE.samples) + PROBE.offset
        above = radii - self.radius(time, places[:, 0].clip(-1, 1))[:, None]
        lit = 1 / (1 + np.exp(14 * (np.abs(places) - 1.05)))  # The hyoid and the jaw cast shadows.
        tissue = np.where(above < 0, 0.24, 0.12 + 0.16 * np.exp(-np.abs(above) / 50))
        tendon = 0.4 * _bell(places - 0.9, 0.12) * _bell(radii - 0.48 * self.speaker.radius, 7)
        echo = (
            0.07
            + lit * (tissue + 0.6 * _bell(above - 6, 6))
            + tendon
            + 0.45 * _bell(radii - PROBE.offset, 22)
        )
        speckle = np.hypot(*ndimage.gaussian_filter1d(rng.normal(size=(2, *echo.shape)), 1.5))
        return (255 * self.speaker.gain * echo * (0.45 + speckle)).clip(0, 255).astype(np.uint8)


def _bell(distance: np.ndarray | float, width: float) -> Any:
    return np.exp(-0.5 * np.square(distance / width))


def write_traced_frames(folder: Path, speakers: int = 12, frames: int = 20, seed: int = 0) -> None:
    """One DeepLabCut folder per speaker, and `scale.csv`."""
    names = [f"speaker{index:02}" for index in range(speakers)]
    for index, name in enumerate(names):
        rng = np.random.default_rng([seed, index])
        utterance = Utterance.draw(rng, Speaker.draw(rng))
        times = np.linspace(0, utterance.times[-1], frames)
        images = [f"img{frame:03}.png" for frame in range(frames)]
        (folder / name).mkdir(parents=True, exist_ok=True)
        for image, time in zip(images, times, strict=True):
            Image.fromarray(PROBE.draw(utterance.scan(rng, time))).save(
                folder / name / image, compress_level=1
            )
        labels = deeplabcut.Labels(images, np.stack([utterance.landmarks(time) for time in times]))
        deeplabcut.write_labels(folder / name / "CollectedData_simulated.csv", labels, "simulated")
    scale = PROBE.samples_per_px / SAMPLES_PER_MM
    write_records(folder / "scale.csv", [{"recording": name, "mm_per_px": scale} for name in names])


def write_recordings(folder: Path, speakers: int = 6, utterances: int = 2, seed: int = 0) -> None:
    """One folder per speaker, of .ult files with TextGrids whose intervals are centred on the true peaks."""
    for index in range(speakers):
        rng = np.random.default_rng([seed, index])
        speaker = Speaker.draw(rng)
        for number in range(utterances):
            utterance, stem = Utterance.draw(rng, speaker), folder / f"speaker{index:02}" / f"{number:03}"
            _write_ult(stem, rng, utterance, utterance.times, FRAME_RATE)
            marks = [
                Mark(peak - _GESTURE_SECONDS, peak + _GESTURE_SECONDS, label)
                for label, peak in zip(utterance.labels, utterance.peaks.tolist(), strict=True)
            ]
            write_textgrid(stem.with_suffix(".TextGrid"), {"phones": marks}, {}, float(utterance.times[-1]))


def write_children(
    folder: Path,
    children: int = 40,
    sessions: int = 2,
    frames: int = 12,
    seed: int = 0,
    age_shows: bool = True,
) -> None:
    """A corpus in UltraSuite's layout, as `core-simulated`. Without `age_shows`, no image depends on age."""
    rows = ["speaker_id\tage"]
    for index in range(children):
        rng, name = np.random.default_rng([seed, index]), f"{index + 1:02}S"
        speaker = Speaker.draw(rng)
        rows.append(f"{name}\t{speaker.age if age_shows else rng.uniform(5, 13):.2f}")
        for session in range(sessions):
            utterance, stem = (
                Utterance.draw(rng, speaker),
                folder / f"core-simulated/core/{name}/BL{session + 1}/001A",
            )
            rate = frames / utterance.times[-1]
            _write_ult(stem, rng, utterance, np.arange(frames) / rate, rate)
    (folder / "core-simulated/doc").mkdir(exist_ok=True)
    (folder / "core-simulated/doc/speakers").write_text("\n".join(rows) + "\n")


def _write_ult(
    stem: Path, rng: np.random.Generator, utterance: Utterance, times: np.ndarray, rate: float
) -> None:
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
