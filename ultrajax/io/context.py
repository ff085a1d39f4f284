"""Frames together with their neighbours in time."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Int, UInt8

from ultrajax.errors import InputError
from ultrajax.io.fan import View
from ultrajax.io.recording import Recording


def nearest_frames(
    times: Float[np.ndarray, " frame"], moments: Float[np.ndarray, "*shape"]
) -> Int[np.ndarray, "*shape"]:
    return np.searchsorted((times[1:] + times[:-1]) / 2, moments)


def in_context(
    recording: Recording,
    frames: Int[np.ndarray, " wanted"],
    shape: tuple[int, int],
    offsets_ms: Sequence[float],
) -> Iterator[UInt8[np.ndarray, "offset height width"]]:
    """For each of the rising `frames`, the fan at these offsets from it. Nothing else is read.

    A damaged frame comes as all black, and stands in for a damaged neighbour.
    """
    recording.require_times()
    if (fan := recording.find_fan()) is None:
        raise InputError(f"{recording.path} shows no ultrasound fan. Export it again.")
    view, blank = View(fan, shape, mirrored=recording.tip == "left"), np.zeros(shape, np.uint8)
    neighbours = nearest_frames(recording.times, recording.times[frames, None] + np.divide(offsets_ms, 1000))
    rows = np.c_[frames, neighbours]
    needed = np.unique(rows)
    unread = zip(needed.tolist(), recording.reader(needed), strict=True)
    window: dict[int, np.ndarray] = {}
    for own, *others in map(np.ndarray.tolist, rows):
        while max(own, *others) not in window:
            number, frame = next(unread)
            window[number] = blank if frame is None else view.draw(frame)
        while (oldest := next(iter(window))) < min(own, *others):
            del window[oldest]
        usable = [
            other if window[own] is not blank and window[other] is not blank else own for other in others
        ]
        yield np.stack([window[number] for number in usable])
