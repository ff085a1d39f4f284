"""Simulated recordings whose truth is known, built on the phantom. The tests use them too."""

import dataclasses

import numpy as np

from ultrajax.datasets import phantom
from ultrajax.io.labels.marks import Mark, write_textgrid

HALF_INTERVAL = 0.045  # Seconds.


def write_utterance(stem, rng, utterance, rate, scan=None):
    """Writes an utterance as `.ult` at `rate` frames a second, with a TextGrid."""
    times = np.arange(0, utterance.times[-1], 1 / rate)
    stem.parent.mkdir(parents=True, exist_ok=True)
    np.stack([(scan or utterance.scan)(rng, time) for time in times]).tofile(f"{stem}.ult")
    probe = phantom.PROBE
    stem.with_suffix(".param").write_text(
        f"NumVectors={probe.scanlines}\nPixPerVector={probe.samples}\nZeroOffset={probe.offset}\n"
        f"Angle={probe.angle}\nPixelsPerMm={phantom.SAMPLES_PER_MM}\nFramesPerSec={rate}\n"
        "TimeInSecsOfFirstFrame=0\n"
    )
    write_grid(stem, utterance)


def write_grid(stem, utterance):
    peaks = zip(utterance.peaks.tolist(), utterance.labels, strict=True)
    marks = [Mark(peak - HALF_INTERVAL, peak + HALF_INTERVAL, label) for peak, label in peaks]
    stem.parent.mkdir(parents=True, exist_ok=True)
    write_textgrid(stem.with_suffix(".TextGrid"), {"phones": marks}, {}, float(utterance.times[-1]))
