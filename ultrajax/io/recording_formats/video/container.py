"""Opens a video or a sound file."""

from collections.abc import Iterator
from pathlib import Path

import av


def open_media(path: Path) -> av.container.InputContainer:
    """Opens a local file. A playlist in disguise cannot make FFmpeg use the network."""
    return av.open(f"file:{path}", options={"protocol_whitelist": "file"})


def video_packets(container: av.container.InputContainer) -> Iterator[av.Packet]:
    """Yields the packets of the first video stream, in the order of storage."""
    return (packet for packet in container.demux(video=0) if packet.size)
