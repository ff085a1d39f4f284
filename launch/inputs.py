"""The flags of commands that read recordings."""

from collections.abc import Iterable
from typing import Any

from ultrajax.launch.command import Command

_SETTINGS = {
    "tip": "The side that the tongue's tip is on: left or right. Default: found.",
    "probe_at": "The edge of the picture that the probe is at: bottom, top, left or right. Default: found.",
    "crop": "The part of the frame that holds the scan, as left,top,right,bottom in pixels.",
    "mm_per_px": "The scale, where the file does not tell it.",
    "samples_per_mm": "The scale of a .ult file along a scanline, in place of its PixelsPerMm.",
    "apex": "The probe's apex as x,y in pixels: the origin of millimetres. Default: found.",
    "fps": "The frame rate, where the file does not tell it.",
    "time_offset": "Seconds to add to each frame's time, to match the audio.",
}
SETTINGS = tuple(_SETTINGS)
_SETTINGS["spline"] = "Which spline of an AAA export to read. Default: the tongue's."


def add_flags(command: Command, names: Iterable[str] = SETTINGS) -> None:
    """Adds `--recordings`, and a flag for each of these settings."""
    command.text(
        "recordings", "A CSV with a column 'recording', and any of the next flags or 'speaker' as columns."
    )
    for name in names:
        command.text(name, _SETTINGS[name])


def keywords(command: Command) -> dict[str, Any]:
    """Returns the flags that `add_flags` defined, as a job's keywords."""
    names = ["recordings", *_SETTINGS]
    return {name: command.flags[name].value or None for name in names if name in command.flags}
