"""Counts and times a video's packets without decoding them. Headers are often wrong about both."""

import dataclasses
import math
from typing import NamedTuple

import av
import numpy as np
from jaxtyping import Bool, Float, Int

_LONGEST_PAUSE = 10.0  # Seconds. In MPEG, a later stamp than this belongs to another file; so FFmpeg has it.


class Packets(NamedTuple):
    """A video stream's packets, in the order of storage."""

    times: Float[np.ndarray, " packet"]  # Seconds from the first sound in the file; NaN if it is not shown.
    is_key: Bool[np.ndarray, " packet"]  # Whether decoding can start there.
    sets_palette: Bool[np.ndarray, " packet"]
    is_timed: bool  # If false the file has no rate, and `times` give the order alone.

    def frame_numbers(self) -> Int[np.ndarray, " packet"]:
        """Each packet's place in the order of showing, or -1."""
        shown = np.flatnonzero(~np.isnan(self.times))
        numbers = np.full(len(self.times), -1)
        numbers[shown[np.argsort(self.times[shown], kind="stable")]] = np.arange(len(shown))
        return numbers

    def without_second_fields(self, period: float) -> "Packets":
        """For H.264 that stores each field in a packet of its own, two of which decode to one picture."""
        times, frame_start = self.times.copy(), -math.inf
        for packet in np.argsort(times, kind="stable"):
            if times[packet] - frame_start < 0.75 * period:
                times[packet] = np.nan
                frame_start = -math.inf
            else:
                frame_start = times[packet]
        return self._replace(times=times)


@dataclasses.dataclass
class _Part:
    """The packets of one stream that count from one clock. Joined MPEG files have a part each."""

    times: list[float] = dataclasses.field(default_factory=list)
    end: float = -math.inf

    @property
    def start(self) -> float:
        return min(self.times, default=0.0)


class _Clock:
    """Times one stream's packets, and starts a new part where their stamps begin again."""

    def __init__(self, stream: av.stream.Stream, period: float) -> None:
        self.parts = [_Part()]
        self._tick = float(stream.time_base or 0)
        self._period = period
        self._may_restart = has_arbitrary_clock(stream.container)
        # AVI stores no presentation times, and FFmpeg's guess at them is one frame late.
        self._is_avi = stream.container.format.name == "avi"
        self._next_time = 0.0
        self._last_decoded: float | None = None

    def add(self, packet: av.Packet) -> None:
        if self._may_restart and packet.dts is not None:
            decoded = packet.dts * self._tick
            if self._last_decoded is not None and not 0 <= decoded - self._last_decoded < _LONGEST_PAUSE:
                self.parts.append(_Part())
            self._last_decoded = decoded
        stamp = packet.dts if self._is_avi else packet.pts
        time = self._next_time if stamp is None else stamp * self._tick
        self._next_time = time + self._duration(packet)
        self.parts[-1].times.append(time)
        self.parts[-1].end = max(self.parts[-1].end, self._next_time)

    def _duration(self, packet: av.Packet) -> float:
        if not packet.duration:
            return self._period
        duration = packet.duration * self._tick
        # A duration is rounded to ticks, which would add up. It is a whole number of fields.
        fields = round(2 * duration / self._period) if self._period else 0
        return fields * self._period / 2 or duration


def has_arbitrary_clock(container: av.container.Container) -> bool:
    """Whether stamps may start anywhere and begin again, as in MPEG's program and transport streams."""
    return bool(container.format.flags & av.format.Flags.ts_discont.value)


def scan_packets(container: av.container.InputContainer) -> Packets:
    """Reads the container to its end."""
    video, sounds = container.streams.video[0], container.streams.audio[:1]
    is_raw = (
        bool(container.format.flags & av.format.Flags.no_timestamps.value) or "_pipe" in container.format.name
    )
    # For a raw stream FFmpeg makes up a rate of 25, so only the codec's own counts.
    rate = video.codec_context.framerate if is_raw else video.guessed_rate
    pictures = _Clock(video, 1 / float(rate or 25))
    sound = _Clock(sounds[0], 0.0) if sounds else None
    flags = []
    for packet in container.demux(video, *sounds):
        if packet.size and packet.stream_index == video.index:
            pictures.add(packet)
            flags.append((packet.is_discard, packet.is_keyframe, packet.has_sidedata("palette")))
        elif packet.size and sound:
            sound.add(packet)
    is_hidden, is_key, sets_palette = np.array(flags, bool).reshape(-1, 3).T
    has_parts_alike = sound is not None and len(sound.parts) == len(pictures.parts)
    times = _joined(pictures.parts, sound.parts if sound and has_parts_alike else pictures.parts)
    if sounds and sounds[0].start_time:
        times -= float(sounds[0].start_time * (sounds[0].time_base or 0))
    return Packets(np.where(is_hidden, np.nan, times), is_key, sets_palette, bool(rate) or not is_raw)


def _joined(parts: list[_Part], leaders: list[_Part]) -> Float[np.ndarray, " packet"]:
    """The parts on the first one's clock, shifted so that each of `leaders` starts where the last ended.

    Sound is played without gaps, so it leads; but no part's pictures may come before the last part's.
    """
    shifts, lead = [0.0], 0.0
    for index in range(1, len(parts)):
        lead += leaders[index - 1].end - leaders[index].start
        before = parts[index - 1]
        earliest = (max(before.times) + before.end) / 2 + shifts[-1]
        shifts.append(max(lead, earliest - parts[index].start))
    return np.concatenate([np.add(part.times, shift) for part, shift in zip(parts, shifts, strict=True)])
