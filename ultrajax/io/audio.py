"""The sound beside or inside a recording."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from ultrajax.errors import InputError

RATE = 44_100  # Samples a second.


def read_sound(path: Path, start: float, end: float) -> Iterator[tuple[int, Float[np.ndarray, " sample"]]]:
    """Yields the sound from `start` to `end` seconds in pieces, as mono at `RATE`.

    Each piece comes after its distance from `start`, in samples.

    Raises:
        InputError: If the file has no sound that can be decoded.
    """
    import av  # Slow to import, and most work needs no sound.

    from ultrajax.io.recording_formats.video.container import open_media

    position = -round(start * RATE)
    length = round((end - start) * RATE)
    resampler = av.AudioResampler("fltp", "mono", RATE)
    try:
        with open_media(path) as container:
            pieces = (piece for frame in container.decode(audio=0) for piece in resampler.resample(frame))
            for piece in pieces:
                if position >= length:
                    return
                samples = piece.to_ndarray()[0, max(-position, 0) : length - position]
                if samples.size:
                    yield max(position, 0), samples
                position += piece.samples
    except (av.FFmpegError, IndexError) as error:
        raise InputError(f"{path} has damaged sound. Export it again.") from error


def envelope(path: Path, start: float, end: float, bins: int = 1500) -> Float[np.ndarray, "2 bin"]:
    """Returns the lowest and the highest sample in each of `bins` equal stretches from `start` to `end`."""
    extremes = np.zeros((2, bins), np.float32)
    lowest, highest = extremes
    length = (end - start) * RATE + 1
    for position, samples in read_sound(path, start, end):
        positions = position + np.arange(len(samples))
        bin_of_sample = (positions * bins / length).astype(int)
        np.minimum.at(lowest, bin_of_sample, samples)
        np.maximum.at(highest, bin_of_sample, samples)
    return extremes
