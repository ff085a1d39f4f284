"""Traced contours, and their rows in `contours.csv` and `landmarks.csv`."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.io.recording import Side

if TYPE_CHECKING:
    import pandas

TONGUE_PARTS = (
    *("vallecula", "tongueRoot1", "tongueRoot2", "tongueBody1", "tongueBody2", "tongueDorsum1"),
    *("tongueDorsum2", "tongueBlade1", "tongueBlade2", "tongueTip1", "tongueTip2"),
)
OTHER_PARTS = ("hyoid", "mandible", "shortTendon")
_PLACE = ("x_px", "y_px", "x_mm", "y_mm", "confidence", "repeat")
CONTOUR_COLUMNS = ("recording", "frame", "time_s", "image", "point", *_PLACE)
LANDMARK_COLUMNS = ("recording", "frame", "time_s", "image", "landmark", *_PLACE)

_FRAMES_PER_BLOCK = 2000


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Contours:
    """One recording's contours, in its own pixels. Coordinates are NaN where there is no tongue."""

    recording: str
    frames: Int[np.ndarray, " frame"]
    times: Float[np.ndarray, " frame"]
    points: Float[np.ndarray, "frame point 2"]  # x, y from the top left; root first.
    confidence: Float[np.ndarray, "frame point"]  # From 0 to 1.
    landmarks: Float[
        np.ndarray, "frame landmark 2"
    ]  # Hyoid, mandible and short tendon, if the model gives them.
    landmark_confidence: Float[np.ndarray, "frame landmark"]
    repeats: Bool[np.ndarray, " frame"]  # Whether the frame only repeats the one before.
    images: tuple[str, ...] = ()  # The file names of all the recording's stills.
    tip: Side = "right"
    mm_per_px: float | None = None
    apex: tuple[float, float] | None = None

    def to_mm(self, pixels: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        """+x toward the tip and y up, from the apex if it is known and else from the top left pixel."""
        axes = np.array([1 if self.tip == "right" else -1, -1])
        return (pixels - (self.apex or (0, 0))) * axes * (self.mm_per_px or np.nan)

    def blocks(self, landmarks: bool = False) -> Iterator[dict[str, np.ndarray]]:
        """The table's columns, a stretch of frames at a time."""
        points, confidence = (
            (self.landmarks, self.landmark_confidence) if landmarks else (self.points, self.confidence)
        )
        count = points.shape[1]
        label, names = (
            ("landmark", np.array(OTHER_PARTS[:count])) if landmarks else ("point", np.arange(count))
        )
        for start in range(0, len(self.frames), _FRAMES_PER_BLOCK):
            rows = slice(start, start + _FRAMES_PER_BLOCK)
            frames, pixels = self.frames[rows], points[rows].reshape(-1, 2).astype(float)
            images = np.array([self.images[frame] if self.images else "" for frame in frames], object)
            yield {
                "recording": np.full(len(pixels), self.recording, object),
                "frame": frames.repeat(count),
                "time_s": self.times[rows].round(6).repeat(count),
                "image": images.repeat(count),
                label: np.tile(names, len(frames)),
                **dict(zip(("x_px", "y_px"), pixels.round(3).T, strict=True)),
                **dict(zip(("x_mm", "y_mm"), self.to_mm(pixels).round(3).T, strict=True)),
                "confidence": confidence[rows].ravel().astype(float).round(3),
                "repeat": self.repeats[rows].repeat(count),
            }

    def to_dataframe(self, landmarks: bool = False) -> "pandas.DataFrame":
        """The rows of `contours.csv`, or with `landmarks` those of `landmarks.csv`."""
        import pandas  # Slow to import, and commands do without it.

        return pandas.concat(map(pandas.DataFrame, self.blocks(landmarks)), ignore_index=True)
