"""Traced contours, and their rows in `contours.csv` and `landmarks.csv`."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.io.sector import TO_UPRIGHT, Edge
from ultrajax.io.settings.values import Settings, Side

if TYPE_CHECKING:
    import pandas

Status = Literal["failed", "not ultrasound", "no tongue", "check", "ok"]  # From the worst.

TONGUE_PARTS = (
    *("vallecula", "tongueRoot1", "tongueRoot2", "tongueBody1", "tongueBody2", "tongueDorsum1"),
    *("tongueDorsum2", "tongueBlade1", "tongueBlade2", "tongueTip1", "tongueTip2"),
)
OTHER_PARTS = ("hyoid", "mandible", "shortTendon")
_PLACE = ("x_px", "y_px", "x_mm", "y_mm", "confidence", "repeat")
CONTOUR_COLUMNS = ("recording", "frame", "time_s", "image", "point", *_PLACE)
LANDMARK_COLUMNS = ("recording", "frame", "time_s", "image", "landmark", *_PLACE)
MOST_POINTS = 2000  # Of a contour in a file.

_FRAMES_PER_BLOCK = 2000


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Contours:
    """One recording's contours, in its own pixels. Coordinates are NaN where there is no tongue.

    `points` is [frame, point, 2]: x and y from the top left, root first. `frames`, `times` (seconds) and
    `confidence` go with it. `status` is "ok" if the numbers can be used, and `notes` say why if not.
    """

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
    images: tuple[str, ...] = ()  # The file name of each frame, if it is a still.
    tip: Side | None = "right"  # None if a file does not tell: then nor is it known which end is the root.
    probe: Edge | None = "bottom"  # None if a file does not tell, and is then taken as "bottom".
    mm_per_px: float | None = None
    apex: tuple[float, float] | None = None
    has_pixels: bool = True  # If false, `points` are millimetres with y turned down, and `mm_per_px` is 1.
    on_audio_clock: bool = True  # If false, `times` come from counting frames.
    speaker: str = ""
    session: str = ""
    carried: Mapping[str, str] = dataclasses.field(default_factory=dict)  # More that tables say of it.
    labels: tuple[str, ...] = ()  # Each frame's annotation in another tool.
    given: Settings = dataclasses.field(default_factory=Settings)  # Those that have been applied.
    px_per_sample: float | None = None  # If the recording was raw scanlines.
    notes: tuple[str, ...] = ()  # What the user should know of how it was read.
    status: str = ""  # A `Status`, if we traced it.

    @classmethod
    def of(cls, points: Float[np.ndarray, "frame point 2"], **fields: Any) -> "Contours":
        """With all unknown that `fields` do not give."""
        count = len(points)
        unknown: dict[str, Any] = {
            "recording": "",
            "frames": np.arange(count),
            "times": np.full(count, np.nan),
            "confidence": np.broadcast_to(np.nan, points.shape[:2]),
            "landmarks": np.zeros((count, 0, 2)),
            "landmark_confidence": np.zeros((count, 0)),
            "repeats": np.zeros(count, bool),
            "tip": None,
            "probe": None,
            "on_audio_clock": False,
        }
        is_missing = np.isnan(points)
        if (is_missing[..., 0] != is_missing[..., 1]).any():
            points = np.where(is_missing.any(-1, keepdims=True), np.nan, points)
        return cls(points=points, **unknown | fields)

    def noting(self, *notes: str) -> "Contours":
        """With more that the user should know."""
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    def timed(self, times: Float[np.ndarray, " frame"]) -> "Contours":
        """With the times that a file gives. The same contour at the same time is a repeat."""
        tied = np.flatnonzero(np.diff(times) == 0) + 1
        is_same = np.isclose(self.points[tied], self.points[tied - 1], rtol=0, equal_nan=True).all((1, 2))
        if len(tied) == len(times) - 1 and not is_same.all():
            return self.noting("its contours differ and all have one time, so it is taken to have none")
        repeats = self.repeats.copy()
        repeats[tied[is_same]] = True
        return dataclasses.replace(self, times=times, repeats=repeats)

    def with_probe_at(self, probe: Edge) -> "Contours":
        """The same points, known to be seen from this edge of the picture."""
        return dataclasses.replace(self, probe=probe, tip=self.tip and tip_side(self.points, probe))

    def facing(self, tip: Side) -> "Contours":
        """With each contour's root first, given the side that the tip is on."""
        is_reversed = (rightward(self.points, self.probe) * (1 if tip == "right" else -1) < 0)[:, None]
        if is_reversed.all():  # As a rule all run one way, and a long recording is then not copied.
            return dataclasses.replace(
                self, points=self.points[:, ::-1], confidence=self.confidence[:, ::-1], tip=tip
            )
        points = np.where(is_reversed[..., None], self.points[:, ::-1], self.points)
        confidence = np.where(is_reversed, self.confidence[:, ::-1], self.confidence)
        return dataclasses.replace(self, points=points, confidence=confidence, tip=tip)

    @property
    def unit(self) -> str:
        return "mm" if self.mm_per_px else "px"

    def upright(self, pixels: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        """In `unit`, with +x toward the tip and y up, from the apex if known and else from the top left."""
        axes = np.array([-1 if self.tip == "left" else 1, -1])
        steps = pixels - (self.apex or (0, 0))
        if self.probe not in (None, "bottom"):
            steps = steps @ TO_UPRIGHT[self.probe]
        return steps * axes * (self.mm_per_px or 1)

    def to_mm(self, pixels: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        """With +x toward the tip and y up, from the apex if it is known. NaN if the scale is not."""
        return self.upright(pixels) * (1 if self.mm_per_px else np.nan)

    def blocks(self, landmarks: bool = False, decimals: int = 3) -> Iterator[dict[str, np.ndarray]]:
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
            images = np.array(self.images[rows] or [""] * len(frames), object)
            yield {
                "recording": np.full(len(pixels), self.recording, object),
                "frame": frames.repeat(count),
                "time_s": self.times[rows].round(6).repeat(count),
                "image": images.repeat(count),
                label: np.tile(names, len(frames)),
                **dict(
                    zip(
                        ("x_px", "y_px"),
                        pixels.round(decimals).T * (1 if self.has_pixels else np.nan),
                        strict=True,
                    )
                ),
                **dict(zip(("x_mm", "y_mm"), self.to_mm(pixels).round(decimals).T, strict=True)),
                "confidence": confidence[rows].ravel().astype(float).round(decimals),
                "repeat": self.repeats[rows].repeat(count),
            }

    def to_dataframe(self, landmarks: bool = False) -> "pandas.DataFrame":
        """The rows of `contours.csv`, or with `landmarks` those of `landmarks.csv`."""
        import pandas  # Slow to import, and commands do without it.

        return pandas.concat(map(pandas.DataFrame, self.blocks(landmarks)), ignore_index=True)


def rightward(
    points: Float[np.ndarray, "frame point 2"], probe: Edge | None = None
) -> Float[np.ndarray, " frame"]:
    """How far to the right of its first point each contour ends. Missing points are passed over."""
    present, frames = ~np.isnan(points[..., 0]), np.arange(len(points))
    chords = points[frames, -1 - present[:, ::-1].argmax(1), :2] - points[frames, present.argmax(1), :2]
    return np.nan_to_num(chords) @ TO_UPRIGHT[probe or "bottom"][:, 0]


def tip_side(points: Float[np.ndarray, "frame point 2"], probe: Edge | None = None) -> Side:
    """Of contours that start at the root."""
    return "left" if rightward(points, probe).sum() < 0 else "right"
