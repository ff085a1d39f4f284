"""A video as a recording: upright, with square pixels, and with any fields as frames of their own."""

import dataclasses
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from jaxtyping import Float, Int

from ultrajax.errors import InputError
from ultrajax.io.inputs.companions import sound_beside
from ultrajax.io.recording import Frame, Recording, frame_period, spread
from ultrajax.io.recording_formats import grey
from ultrajax.io.recording_formats.video import fields
from ultrajax.io.recording_formats.video.container import open_media
from ultrajax.io.recording_formats.video.decoder import Decoder, first_pictures
from ultrajax.io.recording_formats.video.packets import Packets, has_arbitrary_clock, scan_packets

_BLOCK = 16
_PROBED_FRAMES = 12
_FASTEST_INTERLACED = 31  # Frames a second.
_TOP_FIELD_FIRST = (2, 4)  # Of FFmpeg's AVFieldOrder. DV states none, and has the bottom field first.


def read_video(path: Path) -> Recording:
    """Times count from the first sample of the sound inside the file or beside it.

    Raises:
        InputError: If the file has no picture that can be decoded.
    """
    try:
        with open_media(path) as container:
            stream = container.streams.video[0]
            packets = scan_packets(container)
            declared_count = stream.frames
            declared_first = 0 if stream.codec_context.field_order in _TOP_FIELD_FIRST else 1
            pixel_aspect = float(stream.sample_aspect_ratio or 1)
            has_sound = bool(container.streams.audio)
            starts_anywhere = has_arbitrary_clock(container)
        first = next(first_pictures(path))
    except (av.FFmpegError, IndexError, AttributeError, StopIteration) as error:
        raise InputError(f"{path} is empty, damaged or not a video. Copy or export it again.") from error

    notes = []
    if (shown := np.isfinite(packets.times).sum()) != (declared_count or shown):
        notes.append(f"the header counts {declared_count} frames, but {shown} can be shown")
    packets, is_interlaced = (
        _whole_pictures(path, packets) if _may_be_interlaced(packets) else (packets, False)
    )
    times = np.sort(packets.times[np.isfinite(packets.times)])
    frames = _Frames.of(Decoder(path, packets), first, pixel_aspect, len(times))
    if is_interlaced or frame_period(times) > 1 / _FASTEST_INTERLACED:
        frames = frames.with_fields_apart(declared_first if is_interlaced else None)
    if frames.first_field is not None:
        times = np.c_[times, times + frame_period(times) / 2].ravel()
        notes.append("it is interlaced, so each field counts as a frame")
    if frames.shape != frames.turned_shape:
        notes.append("its pixels are not square, so coordinates are those of {1} x {0}".format(*frames.shape))

    audio = path if has_sound else sound_beside(path)
    if not has_sound and (audio or starts_anywhere):
        times = times - times[:1]
    return Recording(
        path=path,
        kind="video",
        shape=frames.shape,
        times=times if packets.is_timed else np.full(len(times), np.nan),
        on_audio_clock=has_sound or not times[:1].any(),
        reader=frames.read,
        files=(path,),
        audio=audio,
        notes=tuple(notes),
    )


def _may_be_interlaced(packets: Packets) -> bool:
    times = np.sort(packets.times[np.isfinite(packets.times)])
    return len(times) < 2 or frame_period(times) > 0.5 / _FASTEST_INTERLACED


def _whole_pictures(path: Path, packets: Packets) -> tuple[Packets, bool]:
    """The packets with one shown for each picture, and whether the file says that it is interlaced."""
    pictures = itertools.islice(first_pictures(path), _PROBED_FRAMES)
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
    first_field: int | None = None

    @classmethod
    def of(cls, decoder: Decoder, first: av.VideoFrame, pixel_aspect: float, count: int) -> "_Frames":
        matrix = first.side_data.get("DISPLAYMATRIX")
        display = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2] if matrix else np.eye(2)
        frames = cls(decoder, (first.height, first.width), pixel_aspect, display.astype(float))
        if not first.format.name.startswith("gray16"):
            return frames
        pictures = filter(None, decoder.pictures(spread(count, grey.SAMPLE_FRAMES)))
        return dataclasses.replace(frames, levels=grey.Levels.of(each.to_ndarray() for each in pictures))

    def with_fields_apart(self, declared: int | None) -> "_Frames":
        run = [
            frame for frame in self._as_stored(self.decoder.cheap_run(_PROBED_FRAMES)) if frame is not None
        ]
        return dataclasses.replace(self, first_field=fields.first_field(np.array(run), declared))

    @property
    def turned_shape(self) -> tuple[int, int]:
        return self.stored_shape[::-1] if self._is_on_its_side else self.stored_shape

    @property
    def shape(self) -> tuple[int, int]:
        height, width = grey.squared_shape(self.stored_shape, self.pixel_aspect)
        return (width, height) if self._is_on_its_side else (height, width)

    def read(self, wanted: Int[np.ndarray, " wanted"]) -> Iterator[Frame | None]:
        """Decodes the next block in a thread while the caller works on this one."""
        stored = (
            self._as_stored(wanted) if self.first_field is None else self._fields(wanted, self.first_field)
        )
        frames = (None if frame is None else self._as_shown(frame) for frame in stored)

        def take() -> list[Frame | None]:
            return list(itertools.islice(frames, _BLOCK))

        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(take)
            while block := ahead.result():
                ahead = pool.submit(take)
                yield from block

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
        for frame, (_, numbers) in zip(woven, itertools.groupby(wanted, lambda n: n // 2), strict=True):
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
        return frame[:: -1 if down < 0 else 1, :: -1 if across < 0 else 1]
