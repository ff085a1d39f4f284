"""Opens a video or a sound file."""

from collections.abc import Iterator
from pathlib import Path

import av

SUFFIXES = {
    *(".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wmv", ".asf", ".mpg", ".mpeg", ".vob", ".ts"),
    *(".mts", ".m2ts", ".flv", ".ogv", ".dv", ".mxf", ".3gp", ".y4m", ".h264", ".mjpeg", ".mjpg", ".nut"),
}


def open_media(path: Path) -> av.container.InputContainer:
    """Opens a local file. A playlist in disguise cannot make FFmpeg use the network."""
    return av.open(f"file:{path}", options={"protocol_whitelist": "file"})


def video_packets(container: av.container.InputContainer) -> Iterator[av.Packet]:
    """Those of the first video stream, as they are stored."""
    return (packet for packet in container.demux(video=0) if packet.size)
