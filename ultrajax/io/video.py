"""Any video that FFmpeg reads. Frames are counted and timed by their packets, never by the header."""

import collections
import dataclasses
import heapq
import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from jaxtyping import Int

from ultrajax.errors import InputError
from ultrajax.io.recording import Frame, Recording, beside

SUFFIXES = {
    *(
        ".avi",
        ".mp4",
        ".m4v",
        ".mov",
        ".mkv",
        ".webm",
        ".wmv",
        ".asf",
        ".mpg",
        ".mpeg",
        ".vob",
        ".ts",
        ".mts",
    ),
    *(".m2ts", ".flv", ".ogv", ".dv", ".mxf", ".3gp", ".y4m", ".h264", ".mjpeg", ".nut"),
}
_BLOCK = 16
_REORDER = 16  # The most frames by which H.264 may store a picture out of turn.


def open_media(path: Path) -> av.container.InputContainer:
    """Opens a local file. A playlist in disguise cannot make FFmpeg use the network."""
    return av.open(f"file:{path}", options={"protocol_whitelist": "file"})


def read_video(path: Path) -> Recording:
    try:
        with open_media(path) as container:
            stream = container.streams.video[0]
            stamps, is_key = _scan_packets(container)
            shape, declared = (stream.codec_context.height, stream.codec_context.width), stream.frames
            sound = container.streams.audio[0] if container.streams.audio else None
            sound_start = float(sound.start_time * sound.time_base) if sound and sound.start_time else 0.0
    except (av.FFmpegError, IndexError, AttributeError) as error:
        raise InputError(f"{path} is empty, damaged or not a video. Copy or export it again.") from error
    shown = np.flatnonzero(~np.isnan(stamps))
    in_turn = shown[np.argsort(stamps[shown], kind="stable")]
    frame_of_packet = np.full(len(stamps), -1)
    frame_of_packet[in_turn] = np.arange(len(in_turn))
    miscounted = declared and declared != len(shown)
    return Recording(
        path=path,
        kind="video",
        shape=shape,
        times=stamps[in_turn] - sound_start,
        reader=_Decoder(path, shape, frame_of_packet, np.union1d([0], np.flatnonzero(is_key))).read,
        files=(path,),
        audio=path if sound else beside(path, ".wav"),
        notes=(f"the header counts {declared} frames, but {len(shown)} can be shown",) if miscounted else (),
    )


def _packets(container: av.container.InputContainer) -> Iterator[av.Packet]:
    return (packet for packet in container.demux(video=0) if packet.size)


def _scan_packets(container: av.container.InputContainer) -> tuple[np.ndarray, np.ndarray]:
    """Each packet's time in seconds (NaN if the file hides it), and whether decoding can start there."""
    stream = container.streams.video[0]
    tick, period = float(stream.time_base or 0), 1 / float(stream.guessed_rate or np.nan)
    stamps, is_key, time = [], [], -period
    for packet in _packets(container):
        # AVI stores no presentation times, and FFmpeg's guess at them is one frame late.
        stamp = packet.dts if container.format.name == "avi" else packet.pts
        time = time + period if stamp is None else stamp * tick
        stamps.append(np.nan if packet.is_discard else time)
        is_key.append(packet.is_keyframe)
    return np.array(stamps), np.array(is_key)


@dataclasses.dataclass(frozen=True, eq=False)
class _Decoder:
    path: Path
    shape: tuple[int, int]
    frame_of_packet: Int[np.ndarray, " packet"]  # -1 where hidden.
    key_packets: Int[np.ndarray, " key"]

    def read(self, wanted: Int[np.ndarray, " wanted"]) -> Iterator[Frame | None]:
        """Decodes the next block in a thread while the caller works on this one."""
        frames = self._frames(wanted)

        def take() -> list[Frame | None]:
            return list(itertools.islice(frames, _BLOCK))

        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(take)
            while block := ahead.result():
                ahead = pool.submit(take)
                yield from block

    def _frames(self, wanted: Int[np.ndarray, " wanted"]) -> Iterator[Frame | None]:
        reformat, (height, width) = VideoReformatter().reformat, self.shape
        with open_media(self.path) as container:
            decoded = _renumber(self._decode(container, self._needed(wanted)))
            number, picture = -1, None
            for frame in wanted:
                while number < frame:
                    number, picture = next(decoded, (len(self.frame_of_packet), None))
                if picture is None or number != frame or picture.is_corrupt:
                    yield None
                else:
                    yield reformat(picture, width, height, "gray", threads=1).to_ndarray()

    def _needed(self, wanted: np.ndarray) -> np.ndarray:
        """Which packets to decode: for each wanted frame, from a key frame before it until safely past it."""
        packets = np.flatnonzero(np.isin(self.frame_of_packet, wanted))
        starts = self.key_packets[
            np.searchsorted(self.key_packets, np.maximum(packets - _REORDER, 0), "right") - 1
        ]
        size = len(self.frame_of_packet) + _REORDER + 1
        return (
            np.cumsum(np.bincount(starts, minlength=size) - np.bincount(packets + _REORDER, minlength=size))
            > 0
        )

    def _decode(self, container: av.container.InputContainer, needed: np.ndarray) -> Iterator[av.VideoFrame]:
        """Pictures in the order of showing, each stamped with its packet's frame number."""
        codec = container.streams.video[0].codec_context
        numbered = zip(needed, self.frame_of_packet.tolist(), _packets(container), strict=False)
        for is_needed, run in itertools.groupby(numbered, key=lambda item: item[0]):
            if not is_needed:
                continue
            for _, frame, packet in run:
                packet.pts = frame
                yield from _try_decoding(codec, packet)
            yield from _try_decoding(codec, None)
            codec.flush_buffers()


def _try_decoding(codec: av.VideoCodecContext, packet: av.Packet | None) -> list[av.VideoFrame]:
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
        if len(waiting) > _REORDER:
            yield heapq.heappop(stamps), waiting.popleft()
    yield from zip(sorted(stamps), waiting, strict=True)
