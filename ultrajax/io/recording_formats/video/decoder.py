"""Decodes the frames that are asked for. They are numbered by packet, so a damaged one keeps its place."""

import collections
import contextlib
import functools
import heapq
import itertools
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

import av
import numpy as np
from jaxtyping import Bool, Int

from ultrajax.io.recording_formats.video.container import open_media, video_packets
from ultrajax.io.recording_formats.video.packets import Packets

REORDER = 16  # The most frames by which H.264 may store a picture out of turn.

_WORTH_A_SEEK = 3000  # Packets. Passing over fewer costs less than opening the file again.


class Decoder:
    """Gives a video's pictures by their numbers in the order of showing.

    Args:
        path: The video.
        packets: What `scan_packets` found in it.
        is_strict: Whether to raise `av.FFmpegError` at any damage, even such as FFmpeg could conceal.
    """

    def __init__(self, path: Path, packets: Packets, is_strict: bool = False) -> None:
        self._path = path
        self._packets = packets
        self._is_strict = is_strict
        self._frame_of_packet = packets.frame_numbers()
        self._key_packets = np.union1d([0], np.flatnonzero(packets.is_key))

    def strict(self) -> "Decoder":
        """Returns a decoder of the same video that `is_strict`."""
        return Decoder(self._path, self._packets, is_strict=True)

    def pictures(self, wanted: Int[np.ndarray, " wanted"]) -> Iterator[av.VideoFrame | None]:
        """Yields the picture for each of these rising numbers, or None if that cannot be decoded."""
        past_the_end = len(self._frame_of_packet)
        with contextlib.closing(self._decode(wanted)) as pictures:
            decoded = _renumber(pictures)
            number = -1
            picture = None
            for frame in wanted:
                while number < frame:
                    number, picture = next(decoded, (past_the_end, None))
                is_whole = picture is not None and number == frame and not picture.is_corrupt
                yield picture if is_whole else None

    def cheap_run(self, count: int) -> Int[np.ndarray, " frame"]:
        """Returns up to `count` frame numbers in a row, near the middle and soon after a key frame."""
        frame_count = self._frame_of_packet.max() + 1
        key_packet = self._key_packets_before(len(self._frame_of_packet) // 2)
        start = max(min(self._frame_of_packet[key_packet] + REORDER, frame_count - count), 0)
        return np.arange(start, min(start + count, frame_count))

    def cost(self, wanted: Int[np.ndarray, " wanted"]) -> float:
        """Returns the share of the video's packets that must be decoded to give these pictures."""
        return np.count_nonzero(self._needed(wanted)) / len(self._frame_of_packet)

    def _key_packets_before(self, packets: Int[np.ndarray, "..."] | int) -> Int[np.ndarray, "..."]:
        """Returns the last key packet at or before each of these."""
        return self._key_packets[np.searchsorted(self._key_packets, packets, "right") - 1]

    def _needed(self, wanted: Int[np.ndarray, " wanted"]) -> Bool[np.ndarray, " packet"]:
        """Marks the packets to decode. The marks end with the last wanted frame's run."""
        count = len(self._frame_of_packet)
        run_starts, run_ends = self._runs_round(np.flatnonzero(np.isin(self._frame_of_packet, wanted)))
        starting = np.bincount(run_starts, minlength=count)[:count]
        ending = np.bincount(run_ends, minlength=count)[:count]
        is_in_a_run = np.cumsum(starting - ending) > 0
        needed = is_in_a_run | self._packets.sets_palette
        return needed[: run_ends.max(initial=0)]

    def _runs_round(self, packets: Int[np.ndarray, " wanted"]) -> tuple[np.ndarray, np.ndarray]:
        """Returns where to start and to stop decoding for each of these."""
        if not self._packets.is_order_known:  # A picture is then numbered by counting those round it.
            return self._key_packets_before(np.maximum(packets - REORDER, 0)), packets + REORDER
        keys = self._key_packets_before(packets)
        # A picture that is shown before its key frame may draw on the group before.
        is_leading = self._frame_of_packet[packets] < self._frame_of_packet[keys]
        past_second_fields = packets + 2
        return self._key_packets_before(np.maximum(keys - is_leading, 0)), past_second_fields

    def _decode(self, wanted: Int[np.ndarray, " wanted"]) -> Generator[av.VideoFrame, None, None]:
        """Yields these and other pictures in the order of showing, each stamped with its packet's number."""
        needed = self._needed(wanted)
        places = np.flatnonzero(needed)
        can_seek = self._packets.stamps is not None
        jumps = np.flatnonzero(can_seek & (np.diff(places) > _WORTH_A_SEEK)) + 1
        for stretch in np.split(places, jumps) if len(places) else ():
            part = slice(stretch[0], stretch[-1] + 1)
            with self._opened_at(part.start) as (codec, packets):
                frames = self._frame_of_packet[part]
                numbered = zip(needed[part], np.isin(frames, wanted), frames.tolist(), packets, strict=False)
                yield from self._decode_runs(codec, numbered)

    def _decode_runs(
        self, codec: av.VideoCodecContext, numbered: Iterable[tuple[bool, bool, int, av.Packet]]
    ) -> Iterator[av.VideoFrame]:
        """Takes each packet after whether it is needed, whether its frame is wanted, and its number."""
        if self._is_strict:
            codec.options = {"err_detect": "explode"}
        decode = codec.decode if self._is_strict else functools.partial(_try_decoding, codec)
        for is_needed, run in itertools.groupby(numbered, key=lambda item: item[0]):
            if not is_needed:
                continue
            for _, is_wanted, frame, packet in run:
                # A second field has no number, and is treated as the first was.
                if self._packets.is_order_known and frame >= 0:
                    codec.skip_frame = "DEFAULT" if is_wanted else "NONREF"
                packet.pts = frame
                yield from decode(packet)
            yield from decode(None)
            codec.flush_buffers()

    @contextlib.contextmanager
    def _opened_at(self, place: int) -> Iterator[tuple[av.VideoCodecContext, Iterator[av.Packet]]]:
        """Opens the video, and yields its codec and the packets from this one on."""
        if place > _WORTH_A_SEEK:
            with open_media(self._path) as container:
                if packets := self._seek(container, place):
                    yield container.streams.video[0].codec_context, packets
                    return
        with open_media(self._path) as container:
            packets = itertools.islice(video_packets(container), place, None)
            yield container.streams.video[0].codec_context, packets

    def _seek(self, container: av.container.InputContainer, place: int) -> Iterator[av.Packet] | None:
        """Returns the packets from this one on, or None if seeking fails. A seek may land anywhere."""
        stamps = self._packets.stamps
        positions = self._packets.positions
        if stamps is None or positions is None:
            return None
        with contextlib.suppress(av.FFmpegError):
            container.seek(int(stamps[place]), stream=container.streams.video[0])
            packets = video_packets(container)
            first = next((packet for packet in packets if (packet.pos or 0) >= positions[place]), None)
            if first is not None and first.pos == positions[place]:
                return itertools.chain([first], packets)
        return None


def first_pictures(path: Path) -> Generator[av.VideoFrame, None, None]:
    """Yields pictures from the start while they are asked for, each stamped with its packet's place."""
    with open_media(path) as container:
        codec = container.streams.video[0].codec_context
        for place, packet in enumerate(video_packets(container)):
            packet.pts = place
            yield from _try_decoding(codec, packet)
        yield from _try_decoding(codec, None)


def _try_decoding(codec: av.VideoCodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
    """Returns the pictures that a packet completes. None asks for those that the codec still holds."""
    try:
        return codec.decode(packet)
    except av.FFmpegError:
        return []  # Its number never comes out, so the reader reports that frame as damaged.


def _renumber(pictures: Iterable[av.VideoFrame]) -> Iterator[tuple[int, av.VideoFrame]]:
    """Hands the stamps out in rising order: in AVI they follow storage, while pictures come as shown."""
    waiting: collections.deque[av.VideoFrame] = collections.deque()
    stamps: list[int] = []
    for picture in pictures:
        if picture.pts is not None and picture.pts >= 0:
            waiting.append(picture)
            heapq.heappush(stamps, picture.pts)
        if len(waiting) > REORDER:
            yield heapq.heappop(stamps), waiting.popleft()
    yield from zip(sorted(stamps), waiting, strict=True)
