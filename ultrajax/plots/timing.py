"""The picture to check one token's timing by. It is drawn with Pillow, since a study has thousands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from PIL import Image

from ultrajax.analysis.timing import Raising
from ultrajax.io.labels.marks import Mark
from ultrajax.plots.charts import BLACK, GREY, LINE_HEIGHT, WHITE, Chart, Limits, Waveform, padded, write

_CONTEXT = 0.3  # Seconds that are shown to each side of the interval.
_MARGIN = 0.08  # The same, of a gesture.
_LEAST_SPAN = 4  # Of the least amplitude, so that noise looks small.

# Sizes are in pixels.
_WIDTH = 900
_LEFT = 56
_RIGHT = _WIDTH - 20
_SOUND_TOP = 44
_SOUND_BOTTOM = 110
_PANEL = 150
_PANEL_TITLE = 28
_FOOT = 62

_PATH_COLOUR = (0, 114, 178)
_GESTURE_COLOUR = (252, 238, 208)
_PLATEAU_COLOUR = (244, 202, 110)
_EXTREMUM_COLOUR = (213, 94, 0)
_INTERVAL_COLOUR = (208, 230, 246)
_LEGEND = (
    "Dots: traced. Blue: smoothed. Pale: onset to offset. Gold: target to release. "
    "Red line: extremum. Black lines: the interval."
)


class Track(NamedTuple):
    """One landmark's height through a recording, and what was found for the token.

    Attributes:
        landmark: Its name.
        times: Seconds.
        traced: The heights before smoothing.
        smoothed: Those after it.
        least_amplitude: That of a gesture.
        found: The token's gesture, or why it has none.
    """

    landmark: str
    times: Float[np.ndarray, " frame"]
    traced: Float[np.ndarray, " frame"]
    smoothed: Float[np.ndarray, " frame"]
    least_amplitude: float
    found: Raising | str


def shown_times(token: Mark, tracks: Sequence[Track]) -> Limits:
    """Returns where the token's picture starts and ends."""
    gestures = [track.found.gesture for track in tracks if isinstance(track.found, Raising)]
    start = min([token.start - _CONTEXT, *(gesture.onset - _MARGIN for gesture in gestures)])
    end = max([token.end + _CONTEXT, *(gesture.offset + _MARGIN for gesture in gestures)])
    return start, end


def token_picture(
    title: str,
    token: Mark,
    tracks: Sequence[Track],
    unit: str,
    marks: Sequence[Mark],
    waveform: Waveform | None,
) -> Image.Image:
    """Draws each landmark's height and gesture round a token, under the sound and all labels."""
    xlim = shown_times(token, tracks)
    image = Image.new("RGB", (_WIDTH, _SOUND_BOTTOM + len(tracks) * _PANEL + _FOOT), WHITE)
    write(image, (_LEFT, 6), title, BLACK)
    chart = Chart(image, (_LEFT, _SOUND_TOP, _RIGHT, _SOUND_BOTTOM), xlim, (-1, 1), BLACK)
    chart.span(token.start, token.end, _INTERVAL_COLOUR)
    chart.speech(marks, waveform)
    for place, track in enumerate(tracks):
        chart = _draw_track(image, _SOUND_BOTTOM + place * _PANEL, xlim, token, track, unit)
    chart.x_axis("time (s)")
    write(image, (_LEFT, image.height - LINE_HEIGHT - 4), _LEGEND, BLACK)
    return image


def _draw_track(image: Image.Image, top: int, xlim: Limits, token: Mark, track: Track, unit: str) -> Chart:
    shown = slice(*np.searchsorted(track.times, xlim))
    times = track.times[shown]
    heights = np.stack([track.traced[shown], track.smoothed[shown]])
    low, high = padded(heights, _LEAST_SPAN * track.least_amplitude)
    floor = min(low, 0)
    box = _LEFT, top + _PANEL_TITLE, _RIGHT, top + _PANEL
    chart = Chart(image, box, xlim, (low - floor, high - floor), BLACK)
    if isinstance(track.found, Raising):
        gesture = track.found.gesture
        chart.span(gesture.onset, gesture.offset, _GESTURE_COLOUR)
        chart.span(gesture.target, gesture.release, _PLATEAU_COLOUR)
        chart.rule(gesture.extremum, _EXTREMUM_COLOUR)
        finding = (
            f"rises {track.found.amplitude:.1f} {unit} from {gesture.onset:.3f} s, "
            f"at up to {gesture.speed_in:.0f} {unit}/s; ends at {gesture.offset:.3f} s"
        )
    else:
        finding = track.found
    chart.rule(token.start, BLACK)
    chart.rule(token.end, BLACK)
    traced, smoothed = heights - floor
    chart.dots(np.column_stack([times, traced]), GREY)
    chart.smooth_line(np.column_stack([times, smoothed]), _PATH_COLOUR, width=1.7)
    chart.y_axis(f"{track.landmark}, height ({unit}): {finding}")
    return chart
