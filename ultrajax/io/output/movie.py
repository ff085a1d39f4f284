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
    """Writes a movie that starts at the first of `times`.

    Args:
        path: The file to write.
        pictures: Red, green and blue, one for each of `times`.
        shape: Their height and width.
        times: Seconds from the first sample of `audio`. If any is NaN, the movie is a silent slide show.
        audio: The file that holds the sound, if there is one.
    """
    if np.isnan(times).any():
        times = np.arange(len(times)) / _UNTIMED_RATE
        audio = None
    period = frame_period(times) or 1 / _UNTIMED_RATE
    nominal_rate = max(1, round(1 / max(period, 1e-3)))
    with av.open(f"file:{path}", "w", format="mp4") as movie:
        video = movie.add_stream("libx264", nominal_rate, _ENCODING)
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


def _timed(
    pictures: Iterable[UInt8[np.ndarray, "height width 3"]], times: Float[np.ndarray, " frame"]
) -> Iterator[av.VideoFrame]:
    stamp = -1
    for picture, time in zip(pictures, times, strict=True):
        frame = av.VideoFrame.from_ndarray(picture, "rgb24")
        stamp = max(round(time / _TICK), stamp + 1)  # The encoder needs stamps that rise.
        frame.pts = stamp
        frame.time_base = _TICK
        yield frame


def _sound(path: Path, start: float, end: float) -> Iterator[av.AudioFrame]:
    for position, samples in read_sound(path, start, end):
        frame = av.AudioFrame.from_ndarray(samples[None].copy(), "fltp", "mono")
        frame.sample_rate = RATE
        frame.pts = position
        frame.time_base = Fraction(1, RATE)
        yield frame
