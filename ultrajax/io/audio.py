"""The sound beside or inside a recording."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError
from ultrajax.io.recording_formats.video.container import open_media

RATE = 44_100


def read_sound(path: Path, start: float, end: float) -> Iterator[tuple[int, Float[np.ndarray, " sample"]]]:
    """Pieces of mono sound at `RATE`, each with its distance in samples from `start` seconds."""
    position, length = -round(start * RATE), round((end - start) * RATE)
    resampler = av.AudioResampler("fltp", "mono", RATE)
    try:
        with open_media(path) as container:
            for piece in (
                piece for frame in container.decode(audio=0) for piece in resampler.resample(frame)
            ):
                if position >= length:
                    return
                if (samples := piece.to_ndarray()[0, max(-position, 0) : length - position]).size:
                    yield max(position, 0), samples
                position += piece.samples
    except (av.FFmpegError, IndexError) as error:
        raise InputError(f"{path} has damaged sound. Export it again.") from error


def envelope(path: Path, start: float, end: float, bins: int = 1500) -> Float[np.ndarray, "2 bin"]:
    """The lowest and highest sample in each of `bins` equal stretches."""
    extremes = np.zeros((2, bins), np.float32)
    for position, samples in read_sound(path, start, end):
        which = ((position + np.arange(len(samples))) * bins / ((end - start) * RATE + 1)).astype(int)
        np.minimum.at(extremes[0], which, samples)
        np.maximum.at(extremes[1], which, samples)
    return extremes
