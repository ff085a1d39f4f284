"""Writes pictures at their own times as an MP4 with sound, and with none of the source's metadata."""

import heapq
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from jaxtyping import Float, UInt8

from ultrajax.io.audio import RATE, read_sound
from ultrajax.io.recording import frame_period

_TICK = Fraction(1, 90_000)
# With its macroblock tree, x264 gives other bytes from run to run on some processors.
_ENCODING = {"preset": "veryfast", "mbtree": "0"}
_UNTIMED_RATE = 5  # Frames a second for stills with no times.


def write_movie(
    path: Path,
    pictures: Iterable[UInt8[np.ndarray, "height width 3"]],
    shape: tuple[int, int],
    times: Float[np.ndarray, " frame"],
    audio: Path | None,
) -> None:
    """The movie starts at the first of `times`, which count from the first sample of `audio`."""
    if np.isnan(times).any():
        times, audio = np.arange(len(times)) / _UNTIMED_RATE, None
    period = frame_period(times) or 1 / _UNTIMED_RATE
    with av.open(f"file:{path}", "w", format="mp4") as movie:
        video = movie.add_stream("libx264", max(1, round(1 / max(period, 1e-3))), _ENCODING)
        video.codec_context.height, video.codec_context.width = shape
        video.codec_context.time_base = _TICK
        tracks = [_encode(video, _timed(pictures, times - times[0]))]
        if audio:
            sound = movie.add_stream("aac", RATE, layout="mono")
            tracks.append(_encode(sound, _sound(audio, times[0], times[-1] + period)))
        for packet in heapq.merge(*tracks, key=lambda packet: (packet.dts or 0) * packet.time_base):
            movie.mux(packet)


def _encode(stream: av.VideoStream | av.AudioStream, frames: Iterable) -> Iterator[av.Packet]:
    for frame in frames:
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _timed(pictures: Iterable[np.ndarray], times: np.ndarray) -> Iterator[av.VideoFrame]:
    stamp = -1
    for picture, time in zip(pictures, times, strict=True):
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        frame.pts = stamp = max(round(time / _TICK), stamp + 1)
        frame.time_base = _TICK
        yield frame


def _sound(path: Path, start: float, end: float) -> Iterator[av.AudioFrame]:
    for position, samples in read_sound(path, start, end):
        frame = av.AudioFrame.from_ndarray(samples[None].copy(), "fltp", "mono")
        frame.sample_rate, frame.pts, frame.time_base = RATE, position, Fraction(1, RATE)
        yield frame
