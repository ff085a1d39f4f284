"""A video as a recording: upright, with square pixels, and with any fields as frames of their own."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io.identity import stamp
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.recording import Frame, Recording, frame_period, spread
from ultrajax.io.recording_formats import grey
from ultrajax.io.recording_formats.video import clips, fields
from ultrajax.io.recording_formats.video.container import open_media
from ultrajax.io.recording_formats.video.decoder import Decoder, first_pictures
from ultrajax.io.recording_formats.video.packets import Packets, has_arbitrary_clock, scan_packets

_BLOCK = 16  # Frames that are decoded at once.
# Callers take many frames and then work on them all, so decoding must be as far ahead to overlap that.
_MOST_AHEAD = 8  # Blocks.
_AHEAD_BYTES = 16 << 20
_PROBED_FRAMES = 12
_WORTH_KEEPING = 0.5  # A read that must decode this share of a short clip decodes and keeps all of it.
_FASTEST_INTERLACED = 31  # Frames a second.
_TOP_FIELD_FIRST = (2, 4)  # Of FFmpeg's AVFieldOrder. DV states none, and has the bottom field first.


@dataclasses.dataclass(frozen=True)
class _Header:
    """What a video's file says of it."""

    frame_count: int  # 0 if it does not say.
    first_field: int  # 0 for the even rows and 1 for the odd, should it be interlaced.
    pixel_aspect: float  # A stored pixel's width over its height.
    has_sound: bool
    has_arbitrary_clock: bool

    @classmethod
    def of(cls, container: av.container.InputContainer) -> "_Header":
        """Reads what is said of the first video stream."""
        stream = container.streams.video[0]
        return cls(
            frame_count=stream.frames,
            first_field=0 if stream.codec_context.field_order in _TOP_FIELD_FIRST else 1,
            pixel_aspect=float(stream.sample_aspect_ratio or 1),
            has_sound=bool(container.streams.audio),
            has_arbitrary_clock=has_arbitrary_clock(container),
        )


def read_video(path: Path) -> Recording:
    """Opens a video. Its times count from the first sample of the sound inside the file or beside it.

    Raises:
        InputError: If the file has no picture that can be decoded.
    """
    try:
        with open_media(path) as container:
            packets = scan_packets(container)
            header = _Header.of(container)
        pictures = first_pictures(path)
        first = next(pictures)
    except (av.FFmpegError, IndexError, AttributeError, StopIteration) as error:
        raise InputError(f"{path} is empty, damaged or not a video. Copy or export it again.") from error

    notes = []
    shown = len(packets.frame_times())
    if header.frame_count and header.frame_count != shown:
        notes.append(f"the header counts {header.frame_count} frames, but {shown} can be shown")

    is_interlaced = False
    if _may_be_interlaced(packets):
        packets, is_interlaced = _whole_pictures(packets, itertools.chain([first], pictures))
    pictures.close()

    times = packets.frame_times()
    frames = _Frames.of(Decoder(path, packets), first, header.pixel_aspect, len(times))
    if is_interlaced or frame_period(times) > 1 / _FASTEST_INTERLACED:
        frames = frames.with_fields_apart(header.first_field if is_interlaced else None)
    if frames.first_field is not None:
        second_field_times = times + frame_period(times) / 2
        times = np.column_stack([times, second_field_times]).ravel()
        notes.append("it is interlaced, so each field counts as a frame")
    if frames.is_stretched:
        height, width = frames.shape
        notes.append(f"its pixels are not square, so coordinates are those of {width} x {height}")

    audio = path if header.has_sound else sound_beside(path)
    if not header.has_sound and (audio or header.has_arbitrary_clock):
        times = times - times[:1]
    starts_at_zero = not times[:1].any()
    return Recording(
        path=path,
        kind="video",
        shape=frames.shape,
        times=times if packets.is_timed else np.full(len(times), np.nan),
        on_audio_clock=header.has_sound or starts_at_zero,
        reader=_Reader(frames, len(times), key=stamp(path)).read,
        files=(path,),
        audio=audio,
        notes=tuple(notes),
    )


def _may_be_interlaced(packets: Packets) -> bool:
    """Returns whether the packets come slowly enough, even if each were a single field."""
    times = packets.frame_times()
    return len(times) < 2 or frame_period(times) > 0.5 / _FASTEST_INTERLACED


def _whole_pictures(packets: Packets, from_the_start: Iterable[av.VideoFrame]) -> tuple[Packets, bool]:
    """Returns the packets with one shown for each picture, and whether the file says it is interlaced."""
    pictures = itertools.islice(from_the_start, _PROBED_FRAMES)
    places, flags = zip(*((picture.pts, picture.interlaced_frame) for picture in pictures), strict=True)
    if not any(flags):
        return packets, False
    return packets.without_second_fields(frame_period(np.sort(packets.times[list(places)]))), True


@dataclasses.dataclass(frozen=True, eq=False)
class _Frames:
    """Turns decoded pictures into grey frames as a player shows them."""

    decoder: Decoder
    stored_shape: tuple[int, int]
    pixel_aspect: float  # A stored pixel's width over its height.
    display: Float[np.ndarray, "2 2"]  # Takes a row (x, y) as stored to one as shown.
    levels: grey.Levels | None = None  # For grey of more than 8 bits, which seldom fills its range.
    first_field: int | None = None  # If each field counts as a frame: 0 for the even rows, and 1 for the odd.

    @classmethod
    def of(cls, decoder: Decoder, first: av.VideoFrame, pixel_aspect: float, count: int) -> "_Frames":
        """Takes the shape, the turn and the depth from the first of the video's `count` pictures."""
        levels = None
        if first.format.name.startswith("gray16"):
            sample = decoder.pictures(spread(count, grey.SAMPLE_FRAMES))
            levels = grey.Levels.of(picture.to_ndarray() for picture in sample if picture is not None)
        return cls(
            decoder=decoder,
            stored_shape=(first.height, first.width),
            pixel_aspect=pixel_aspect,
            display=_display_matrix(first),
            levels=levels,
        )

    def with_fields_apart(self, declared: int | None) -> "_Frames":
        """Returns frames that are single fields, if `fields.first_field` finds the pictures woven."""
        run = self._as_stored(self.decoder.cheap_run(_PROBED_FRAMES))
        undamaged = np.array([frame for frame in run if frame is not None])
        return dataclasses.replace(self, first_field=fields.first_field(undamaged, declared))

    @property
    def is_stretched(self) -> bool:
        """Whether the rows are stretched to make the pixels square."""
        return grey.squared_shape(self.stored_shape, self.pixel_aspect) != self.stored_shape

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width as shown."""
        height, width = grey.squared_shape(self.stored_shape, self.pixel_aspect)
        return (width, height) if self._is_on_its_side else (height, width)

    def cost(self, wanted: Int[np.ndarray, " wanted"]) -> float:
        """Returns the share of the video that must be decoded to give these frames."""
        return self.decoder.cost(wanted if self.first_field is None else wanted // 2)

    def decode(self, wanted: Int[np.ndarray, " wanted"]) -> Iterator[Frame | None]:
        """Yields the frames with these rising numbers, with None for a damaged one."""
        if self.first_field is None:
            stored = self._as_stored(wanted)
        else:
            stored = self._fields(wanted, self.first_field)
        for frame in stored:
            yield None if frame is None else self._as_shown(frame)

    def _as_stored(self, wanted: Int[np.ndarray, " wanted"]) -> Iterator[Frame | None]:
        reformat = VideoReformatter().reformat
        height, width = self.stored_shape
        for picture in self.decoder.pictures(wanted):
            if picture is None:
                yield None
            elif self.levels:
                yield self.levels.to_bytes(reformat(picture, width, height, "gray16le").to_ndarray())
            else:
                yield reformat(picture, width, height, "gray", threads=1).to_ndarray()

    def _fields(self, wanted: Int[np.ndarray, " wanted"], first: int) -> Iterator[Frame | None]:
        woven = self._as_stored(np.unique(wanted // 2))
        by_picture = itertools.groupby(wanted, lambda number: number // 2)
        for frame, (_, numbers) in zip(woven, by_picture, strict=True):
            for number in numbers:
                yield None if frame is None else fields.field_of(frame, (first + number) % 2)

    @property
    def _is_on_its_side(self) -> bool:
        return abs(self.display[0, 1]) > abs(self.display[0, 0])

    def _as_shown(self, frame: Frame) -> Frame:
        frame = grey.squared(frame, self.pixel_aspect)
        across, down = self.display.diagonal()
        if self._is_on_its_side:
            frame = frame.T
            across, down = self.display[1, 0], self.display[0, 1]
        if down < 0:
            frame = frame[::-1]
        if across < 0:
            frame = frame[:, ::-1]
        return frame


@dataclasses.dataclass(frozen=True, eq=False)
class _Reader:
    """Streams a long video, and shares the frames of a short one among its reads."""

    frames: _Frames
    count: int
    key: str  # Names the file as it was when it was opened.

    def read(self, wanted: Int[np.ndarray, " wanted"]) -> Iterator[Frame | None]:
        """Yields the frames with these rising numbers, with None for a damaged one."""
        clip = self._shared_clip(wanted)
        if clip is None:
            yield from _read_ahead(self.frames.decode(wanted), math.prod(self.frames.shape))
        else:
            yield from (clip[number] for number in wanted)

    def _shared_clip(self, wanted: Int[np.ndarray, " wanted"]) -> clips.Clip | None:
        size = self.count * math.prod(self.frames.shape)
        if size > clips.MOST_CLIP_BYTES:
            return None
        if self.key not in clips.LATEST and self.frames.cost(wanted) < _WORTH_KEEPING:
            return None
        return clips.LATEST.get(self.key, size, self._decode_clip)

    def _decode_clip(self) -> clips.Clip | None:
        """Returns all the frames, read-only, or None if any is damaged.

        How FFmpeg conceals damage depends on where it began to decode. So sharing a damaged clip would make
        the frames of one read depend on the reads before it.
        """
        strict = dataclasses.replace(self.frames, decoder=self.frames.decoder.strict())
        clip = []
        try:
            for frame in strict.decode(np.arange(self.count)):
                if frame is None:
                    return None
                kept = frame.copy(order="K")  # A view would keep FFmpeg's larger buffer alive.
                kept.flags.writeable = False
                clip.append(kept)
        except av.FFmpegError:
            return None
        return clip


def _display_matrix(picture: av.VideoFrame) -> Float[np.ndarray, "2 2"]:
    """Returns the part of FFmpeg's display matrix that turns and mirrors."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if not matrix:
        return np.eye(2)
    return np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _read_ahead(frames: Iterator[Frame | None], frame_bytes: int) -> Iterator[Frame | None]:
    """Yields the frames, and takes the next blocks of them in a thread while the caller works on this one."""

    def take_block() -> list[Frame | None]:
        return list(itertools.islice(frames, _BLOCK))

    count = np.clip(_AHEAD_BYTES // (_BLOCK * frame_bytes), 1, _MOST_AHEAD)
    pool = ThreadPoolExecutor(1)
    try:
        ahead = collections.deque(pool.submit(take_block) for _ in range(count))
        while block := ahead.popleft().result():
            ahead.append(pool.submit(take_block))
            yield from block
    finally:
        pool.shutdown(cancel_futures=True)
