"""Traced contours, and their rows in `contours.csv` and `landmarks.csv`."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.io import precision
from ultrajax.io.recording import spread
from ultrajax.io.sector import TO_UPRIGHT, Edge
from ultrajax.io.settings.values import Settings, Side

if TYPE_CHECKING:
    import pandas

Status = Literal["failed", "not ultrasound", "no tongue", "check", "ok"]  # From the worst.

TONGUE_PARTS = (
    "vallecula",
    "tongueRoot1",
    "tongueRoot2",
    "tongueBody1",
    "tongueBody2",
    "tongueDorsum1",
    "tongueDorsum2",
    "tongueBlade1",
    "tongueBlade2",
    "tongueTip1",
    "tongueTip2",
)
OTHER_PARTS = ("hyoid", "mandible", "shortTendon")
QUALITY_COLUMNS = ("uncertainty_px", "uncertainty_mm", "bridged", "corrected")
VALUE_COLUMNS = ("x_px", "y_px", "x_mm", "y_mm", "confidence", "repeat", *QUALITY_COLUMNS)
CONTOUR_COLUMNS = ("recording", "frame", "time_s", "image", "point", *VALUE_COLUMNS)
LANDMARK_COLUMNS = ("recording", "frame", "time_s", "image", "landmark", *VALUE_COLUMNS)
MOST_POINTS = 2000  # Of a contour in a file.

_FRAMES_PER_BLOCK = 2000
_FRAMES_FOR_LENGTH = 500


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Contours:
    """One recording's tongue contours, in its own pixels.

    `ultrajax.trace` returns these, and `Contours.of` makes them from an array. They are frozen: a method
    that changes something returns a copy.

    Attributes:
        recording: The recording's name.
        frames: Each frame's number in the recording, `[frame]`.
        times: Each frame's time in seconds, `[frame]`. They are NaN if unknown.
        points: x and y in pixels from the top left, `[frame, point, 2]`, with the root first. They are NaN
            where there is no tongue.
        confidence: How sure each point is, from 0 to 1, `[frame, point]`.
        uncertainty: The distance in pixels from each point within which a person's trace would pass 9 times
            in 10, `[frame, point]`. It is NaN where the model or the file gives none.
        landmarks: The hyoid, the mandible and the short tendon, if the model gives them, in pixels,
            `[frame, landmark, 2]`.
        landmark_confidence: How sure each landmark is, `[frame, landmark]`.
        landmark_uncertainty: The distance in pixels within which a person would put each landmark 9 times in
            10, `[frame, landmark]`.
        repeats: Whether each frame only repeats the one before, `[frame]`.
        bridged: Whether each frame showed no tongue, and has its contour from its neighbours, `[frame]`.
        corrected: Whether a person has corrected each frame, `[frame]`.
        images: Each frame's file name, if the frames are stills.
        tip: The side that the tongue's tip is on, "left" or "right". It is None if a file does not tell,
            and then it is not known which end is the root either.
        probe: The edge of the picture that the probe is at. It is None if a file does not tell, and is
            then taken as "bottom".
        mm_per_px: The scale, if it is known.
        apex: x and y of the probe's apex in pixels, if it is known. It is the origin of millimetres.
        has_pixels: If false, `points` are millimetres with y turned down, `uncertainty` is in millimetres
            too, and `mm_per_px` is 1.
        on_audio_clock: If false, `times` come from counting frames, and may not match the audio.
        speaker: Whose recording it is, or "".
        session: Which of the speaker's sessions it is from, or "".
        carried: What else tables say of the recording, by heading.
        labels: Each frame's annotation in another tool, if any.
        given: The user's settings that have been applied.
        px_per_sample: The spacing of samples along a scanline, if the recording was raw scanlines.
        notes: What the user should know of how it was read, and why its status is not "ok".
        status: "ok" if the numbers can be used, or else "check", "no tongue", "not ultrasound" or
            "failed". It is "" if we did not trace the recording.

    Example:
        >>> import numpy as np
        >>> from ultrajax import Contours
        >>> pixels = np.array([[[60.0, 120.0], [100.0, 80.0], [140.0, 100.0]]])  # One frame, three points.
        >>> contours = Contours.of(pixels, tip="right", mm_per_px=0.5, apex=(100, 200))
        >>> contours.to_mm(contours.points[0]).tolist()
        [[-20.0, 40.0], [0.0, 60.0], [20.0, 50.0]]
    """

    recording: str
    frames: Int[np.ndarray, " frame"]
    times: Float[np.ndarray, " frame"]
    points: Float[np.ndarray, "frame point 2"]
    confidence: Float[np.ndarray, "frame point"]
    uncertainty: Float[np.ndarray, "frame point"]
    landmarks: Float[np.ndarray, "frame landmark 2"]
    landmark_confidence: Float[np.ndarray, "frame landmark"]
    landmark_uncertainty: Float[np.ndarray, "frame landmark"]
    repeats: Bool[np.ndarray, " frame"]
    bridged: Bool[np.ndarray, " frame"]
    corrected: Bool[np.ndarray, " frame"]
    images: tuple[str, ...] = ()
    tip: Side | None = "right"
    probe: Edge | None = "bottom"
    mm_per_px: float | None = None
    apex: tuple[float, float] | None = None
    has_pixels: bool = True
    on_audio_clock: bool = True
    speaker: str = ""
    session: str = ""
    carried: Mapping[str, str] = dataclasses.field(default_factory=dict)
    labels: tuple[str, ...] = ()
    given: Settings = dataclasses.field(default_factory=Settings)
    px_per_sample: float | None = None
    notes: tuple[str, ...] = ()
    status: str = ""

    @classmethod
    def of(cls, points: Float[np.ndarray, "frame point 2"], **fields: Any) -> "Contours":
        """Makes contours of these points, with everything unknown that `fields` do not give.

        Args:
            points: x and y in pixels, `[frame, point, 2]`. A point that lacks either loses both.
            **fields: Any other attributes.

        Returns:
            Contours whose frames are by default numbered from 0, with no times, confidence, uncertainty or
            direction.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> contours = Contours.of(np.zeros((3, 11, 2)), recording="take1")
            >>> contours.frames.tolist(), contours.tip
            ([0, 1, 2], None)
        """
        count = len(points)
        landmarks = fields.get("landmarks", np.zeros((count, 0, 2)))
        unknown: dict[str, Any] = {
            "recording": "",
            "frames": np.arange(count),
            "times": np.full(count, np.nan),
            "confidence": np.broadcast_to(np.nan, points.shape[:2]),
            "uncertainty": np.broadcast_to(np.nan, points.shape[:2]),
            "landmarks": landmarks,
            "landmark_confidence": np.broadcast_to(np.nan, landmarks.shape[:2]),
            "landmark_uncertainty": np.broadcast_to(np.nan, landmarks.shape[:2]),
            "repeats": np.zeros(count, bool),
            "bridged": np.zeros(count, bool),
            "corrected": np.zeros(count, bool),
            "tip": None,
            "probe": None,
            "on_audio_clock": False,
        }
        is_missing = np.isnan(points)
        if (is_missing[..., 0] != is_missing[..., 1]).any():
            points = np.where(is_missing.any(-1, keepdims=True), np.nan, points)
        return cls(points=points, **(unknown | fields))

    def with_notes(self, *notes: str) -> "Contours":
        """Adds to what the user should know.

        Args:
            *notes: Remarks, each in lower case and with no full stop.

        Returns:
            A copy with these after its own notes.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> Contours.of(np.zeros((1, 11, 2))).with_notes("the probe slipped").notes
            ('the probe slipped',)
        """
        return dataclasses.replace(self, notes=(*self.notes, *notes))

    def timed(self, times: Float[np.ndarray, " frame"]) -> "Contours":
        """Gives the frames the times that a file states. The same contour at the same time is a repeat.

        Args:
            times: Seconds, `[frame]`.

        Returns:
            A copy with these times, and its repeats marked. If contours that differ all have one time,
            that is no real time, and the copy gets a note instead.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> Contours.of(np.zeros((3, 11, 2))).timed(np.array([0.0, 0.0, 0.1])).repeats.tolist()
            [False, True, False]
        """
        tied = np.flatnonzero(np.diff(times) == 0) + 1
        is_same = np.isclose(self.points[tied], self.points[tied - 1], rtol=0, equal_nan=True).all((1, 2))
        if len(tied) == len(times) - 1 and not is_same.all():
            return self.with_notes("its contours differ and all have one time, so it is taken to have none")
        repeats = self.repeats.copy()
        repeats[tied[is_same]] = True
        return dataclasses.replace(self, times=times, repeats=repeats)

    def with_probe_at(self, probe: Edge) -> "Contours":
        """States which edge of the picture the tongue is seen from.

        Args:
            probe: "bottom", "top", "left" or "right".

        Returns:
            A copy with the same points. If the root is known, `tip` is the side that they now run to.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> contours = Contours.of(np.array([[[0.0, 10.0], [5.0, 20.0]]])).with_probe_at("top")
            >>> contours.upright(contours.points[0])[:, 1].tolist()  # Lower in the picture is now higher.
            [10.0, 20.0]
        """
        tip = tip_side(self.points, probe) if self.tip else None
        return dataclasses.replace(self, probe=probe, tip=tip)

    def facing(self, tip: Side) -> "Contours":
        """Puts each contour's root first.

        Args:
            tip: The side that the tip is on, "left" or "right".

        Returns:
            A copy in which each contour that ran the other way is reversed, with its confidence and
            uncertainty.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> contours = Contours.of(np.array([[[10.0, 50.0], [90.0, 40.0]]]))
            >>> contours.facing("left").points[0].tolist()
            [[90.0, 40.0], [10.0, 50.0]]
        """
        reach = rightward(self.points, self.probe)
        is_reversed = reach < 0 if tip == "right" else reach > 0
        return dataclasses.replace(
            self,
            points=_reversed_where(is_reversed, self.points),
            confidence=_reversed_where(is_reversed, self.confidence),
            uncertainty=_reversed_where(is_reversed, self.uncertainty),
            tip=tip,
        )

    @property
    def unit(self) -> str:
        """The unit that `upright` gives: "mm" if the scale is known, or else "px"."""
        return "mm" if self.mm_per_px else "px"

    @functools.cached_property
    def tongue_length(self) -> float:
        """The median length from root to tip, in the unit of `points`, or NaN if no contour has a length."""
        rows = np.flatnonzero(~np.isnan(self.points[..., 0]).all(1))
        sample = self.points[rows[spread(len(rows), _FRAMES_FOR_LENGTH)]]
        lengths = np.nansum(np.linalg.norm(np.diff(sample, axis=1), axis=-1), axis=1)
        return float(np.median(lengths[lengths > 0])) if lengths.any() else np.nan

    def upright(self, pixels: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        """Turns places in the picture so that +x is toward the tip and y is up.

        Args:
            pixels: x and y as `points` has them, `[..., 2]`.

        Returns:
            x and y in `unit`, `[..., 2]`, from the apex if it is known and else from the top left.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> contours = Contours.of(np.array([[[120.0, 90.0], [70.0, 80.0]]]), tip="left", apex=(100, 200))
            >>> contours.upright(contours.points[0]).tolist(), contours.unit
            ([[-20.0, 110.0], [30.0, 120.0]], 'px')
        """
        offsets = pixels - (self.apex or (0, 0))
        if self.probe not in (None, "bottom"):
            offsets = offsets @ TO_UPRIGHT[self.probe]
        signs = np.array([-1 if self.tip == "left" else 1, -1])
        return offsets * signs * (self.mm_per_px or 1)

    def to_mm(self, pixels: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        """Turns places in the picture into millimetres, with +x toward the tip and y up.

        Args:
            pixels: x and y as `points` has them, `[..., 2]`.

        Returns:
            x and y in mm, `[..., 2]`, from the apex if it is known. They are NaN if the scale is not.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> contours = Contours.of(np.zeros((1, 11, 2)), tip="right", mm_per_px=0.25, apex=(100, 200))
            >>> contours.to_mm(np.array([140.0, 0.0])).tolist()
            [10.0, 50.0]
        """
        upright = self.upright(pixels)
        return upright if self.mm_per_px else np.full_like(upright, np.nan)

    def distances_in(
        self, unit: Literal["px", "mm"], distances: Float[np.ndarray, "*shape"]
    ) -> Float[np.ndarray, "*shape"]:
        """Gives distances, such as `uncertainty`, in pixels or in millimetres.

        Args:
            unit: "px" or "mm".
            distances: In the unit of `points`, of any shape.

        Returns:
            The same distances in `unit`. They are NaN if the contours cannot be put in that unit.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> contours = Contours.of(np.zeros((1, 2, 2)), uncertainty=np.array([[6.0, 2.0]]), mm_per_px=0.5)
            >>> contours.distances_in("mm", contours.uncertainty).tolist()
            [[3.0, 1.0]]
        """
        factors = {"px": 1.0 if self.has_pixels else np.nan, "mm": self.mm_per_px or np.nan}
        return distances.astype(float) * factors[unit]

    def rounded(self) -> "Contours":
        """Rounds the numbers as the tables of `ultrajax trace` do.

        Returns:
            A copy with the coordinates, confidences, uncertainties, times, scale and apex that those
            tables would hold.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> Contours.of(np.full((1, 11, 2), 1 / 3)).rounded().points[0, 0].tolist()
            [0.333, 0.333]
        """
        return dataclasses.replace(
            self,
            times=precision.round_times(self.times),
            points=precision.round_values(self.points),
            confidence=precision.round_values(self.confidence),
            uncertainty=precision.round_values(self.uncertainty),
            landmarks=precision.round_values(self.landmarks),
            landmark_confidence=precision.round_values(self.landmark_confidence),
            landmark_uncertainty=precision.round_values(self.landmark_uncertainty),
            mm_per_px=precision.round_scale(self.mm_per_px) if self.mm_per_px else None,
            apex=precision.round_apex(self.apex) if self.apex else None,
        )

    def blocks(
        self, landmarks: bool = False, decimals: int = precision.DECIMALS
    ) -> Iterator[dict[str, np.ndarray]]:
        """Yields the rows of `contours.csv` a stretch of frames at a time, to need little memory.

        Args:
            landmarks: Whether to yield those of `landmarks.csv` instead.
            decimals: How many decimals coordinates, confidences and uncertainties keep.

        Yields:
            The columns by heading, each with a row for every point of every frame in the stretch.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> [block] = Contours.of(np.zeros((2, 3, 2))).blocks()
            >>> block["frame"].tolist(), block["point"].tolist()
            ([0, 0, 0, 1, 1, 1], [0, 1, 2, 0, 1, 2])
        """
        points = self.landmarks if landmarks else self.points
        confidence = self.landmark_confidence if landmarks else self.confidence
        uncertainty = self.landmark_uncertainty if landmarks else self.uncertainty
        count = points.shape[1]
        heading = "landmark" if landmarks else "point"
        names = np.array(OTHER_PARTS[:count]) if landmarks else np.arange(count)
        for start in range(0, len(self.frames), _FRAMES_PER_BLOCK):
            rows = slice(start, start + _FRAMES_PER_BLOCK)
            frames = self.frames[rows]
            images = np.array(self.images[rows] or [""] * len(frames), object)
            pixels = points[rows].reshape(-1, 2).astype(float)
            x_mm, y_mm = precision.round_values(self.to_mm(pixels), decimals).T
            if not self.has_pixels:
                pixels[:] = np.nan
            x_px, y_px = precision.round_values(pixels, decimals).T
            radii = uncertainty[rows].ravel()
            yield {
                "recording": np.full(len(pixels), self.recording, object),
                "frame": frames.repeat(count),
                "time_s": precision.round_times(self.times[rows]).repeat(count),
                "image": images.repeat(count),
                heading: np.tile(names, len(frames)),
                "x_px": x_px,
                "y_px": y_px,
                "x_mm": x_mm,
                "y_mm": y_mm,
                "confidence": precision.round_values(confidence[rows].ravel(), decimals),
                "repeat": self.repeats[rows].repeat(count),
                "uncertainty_px": precision.round_values(self.distances_in("px", radii), decimals),
                "uncertainty_mm": precision.round_values(self.distances_in("mm", radii), decimals),
                "bridged": self.bridged[rows].repeat(count),
                "corrected": self.corrected[rows].repeat(count),
            }

    def to_dataframe(self, landmarks: bool = False) -> "pandas.DataFrame":
        """Returns the rows of `contours.csv`.

        Args:
            landmarks: Whether to return those of `landmarks.csv` instead.

        Returns:
            A row for every point of every frame, with its place in pixels and in millimetres.

        Example:
            >>> import numpy as np
            >>> from ultrajax import Contours
            >>> contours = Contours.of(np.array([[[10.0, 50.0], [90.0, 40.0]]]), tip="right", mm_per_px=0.5)
            >>> contours.to_dataframe()[["point", "x_px", "x_mm"]]
               point  x_px  x_mm
            0      0  10.0   5.0
            1      1  90.0  45.0
        """
        import pandas  # It is slow to import, and `trace` does without it.

        return pandas.concat(map(pandas.DataFrame, self.blocks(landmarks)), ignore_index=True)


def _reversed_where(
    is_reversed: Bool[np.ndarray, " frame"], values: Float[np.ndarray, "frame point *rest"]
) -> Float[np.ndarray, "frame point *rest"]:
    # As a rule all run one way, and a long recording is then not copied.
    if is_reversed.all():
        return values[:, ::-1]
    if not is_reversed.any():
        return values
    result = values.copy()
    result[is_reversed] = values[is_reversed, ::-1]
    return result


def rightward(
    points: Float[np.ndarray, "frame point 2"], probe: Edge | None = None
) -> Float[np.ndarray, " frame"]:
    """Returns how far to the right of its first point each contour ends. Missing points are passed over."""
    is_present = ~np.isnan(points[..., 0])
    first = is_present.argmax(1)
    last = -1 - is_present[:, ::-1].argmax(1)
    frames = np.arange(len(points))
    chords = points[frames, last, :2] - points[frames, first, :2]
    return np.nan_to_num(chords) @ TO_UPRIGHT[probe or "bottom"][:, 0]


def tip_side(points: Float[np.ndarray, "frame point 2"], probe: Edge | None = None) -> Side:
    """Returns the side that the tip is on, for contours that start at the root."""
    return "left" if rightward(points, probe).sum() < 0 else "right"
