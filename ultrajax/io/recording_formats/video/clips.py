"""Keeps the latest short clips decoded, since a command reads each to survey, trace and draw it."""

import collections
import dataclasses
import threading
from collections.abc import Callable, Sequence

from ultrajax.io.recording import Frame

MOST_CLIP_BYTES = 32 << 20  # Of grey frames. A longer video is streamed.

Clip = Sequence[Frame]  # All of a video's frames.


@dataclasses.dataclass
class _Entry:
    size: int
    is_decoded: bool = False
    clip: Clip | None = None
    decoding: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class ClipCache:
    """The clips that were used last, up to a total of `most_bytes`. Threads may share it."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._entries: collections.OrderedDict[str, _Entry] = collections.OrderedDict()  # Oldest first.
        self._lock = threading.Lock()

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def get(self, key: str, size: int, decode: Callable[[], Clip | None]) -> Clip | None:
        """Returns what `decode` does, and calls it only if the clip is not here.

        A thread that asks while another is decoding the same clip waits for that one's result.

        Args:
            key: Names the clip.
            size: The bytes that its frames take.
            decode: Returns its frames, or None if they are not to be shared. That is remembered too.
        """
        with self._lock:
            entry = self._entries.setdefault(key, _Entry(size))
            self._entries.move_to_end(key)
            while sum(each.size for each in self._entries.values()) > self._most_bytes:
                self._entries.popitem(last=False)
        with entry.decoding:
            if not entry.is_decoded:
                entry.clip = decode()
                entry.is_decoded = True
            return entry.clip


LATEST = ClipCache(4 * MOST_CLIP_BYTES)
