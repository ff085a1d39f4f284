"""From one recording to its contours."""

import functools
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.analysis import timing
from ultrajax.errors import InputError
from ultrajax.io.contours import Contours
from ultrajax.io.fan import Fan, View
from ultrajax.io.recording import Recording
from ultrajax.io.settings import Side
from ultrajax.io.sources import read_recording
from ultrajax.tasks.contours.locate import locator
from ultrajax.tasks.contours.orientation import Orientation, Surveyor, orient
from ultrajax.training.stored import Model, load_model


class Traced(NamedTuple):
    """The network's findings, in the recording's pixels: the part of tracing that is worth keeping."""

    points: Float[np.ndarray, "frame point 2"]
    confidence: Float[np.ndarray, "frame point"]
    landmarks: Float[np.ndarray, "frame landmark 2"]
    landmark_confidence: Float[np.ndarray, "frame landmark"]
    changes: Float[np.ndarray, " frame"]  # Mean difference from the frame before.
    damaged: Bool[np.ndarray, " frame"]


class Follower:
    """A contour model, ready to run."""

    def __init__(self, model: Model) -> None:
        self._locate, self.canvas = locator(model), model.config.canvas
        self.survey, self.digest = Surveyor(model), model.digest

    def __call__(
        self,
        recording: Recording,
        frames: Int[np.ndarray, " frame"],
        orientation: Orientation,
        tick: Callable = int,
    ) -> Traced:
        """`tick` is called once a frame."""
        view = orientation.view(self.canvas) or View(
            Fan.from_box((0, 0, *recording.shape[::-1])), self.canvas
        )
        changes, damaged = np.full(len(frames), np.nan, np.float32), np.zeros(len(frames), bool)

        def canvases() -> Iterator[np.ndarray]:
            blank, before = np.zeros(self.canvas, np.uint8), None
            for index, frame in enumerate(recording.reader(frames)):
                damaged[index] = frame is None
                canvas = blank if frame is None or orientation.fan is None else view.draw(frame)
                if before is not None and canvas is not blank:
                    changes[index] = np.abs(canvas.astype(np.int16) - before).mean()
                before = canvas
                tick()
                yield canvas

        located = self._locate(canvases())
        for points, confidence in (
            (located.tongue, located.confidence),
            (located.others, located.other_confidence),
        ):
            for frame in range(0, len(points), 4096):  # In place, so that a long recording is held but once.
                points[frame : frame + 4096] = view.to_frame(points[frame : frame + 4096])
            points[~located.found], confidence[~located.found] = np.nan, np.nan
        return Traced(
            located.tongue, located.confidence, located.others, located.other_confidence, changes, damaged
        )


def to_contours(
    recording: Recording, frames: Int[np.ndarray, " frame"], tip: Side, traced: Traced, smooth_ms: float
) -> Contours:
    times, points, landmarks = recording.times[frames], traced.points, traced.landmarks
    # Raw files hold scans, not screenfuls.
    repeats = timing.find_repeats(traced.changes) & (recording.kind != "ult")
    if smooth_ms:
        recording.require_times()
        both = timing.smooth(np.concatenate([points, landmarks], axis=1), times, repeats, smooth_ms / 1000)
        points, landmarks = np.split(both, [points.shape[1]], axis=1)
    return Contours(
        recording=recording.name,
        frames=frames,
        times=times,
        points=points,
        confidence=traced.confidence,
        landmarks=landmarks,
        landmark_confidence=traced.landmark_confidence,
        repeats=repeats,
        images=tuple(recording.images[frame] for frame in frames) if recording.images else (),
        tip=tip,
        mm_per_px=recording.mm_per_px,
        apex=recording.apex,
        on_audio_clock=recording.on_audio_clock,
        given=recording.given,
        px_per_sample=recording.px_per_sample,
        carried=recording.given.carried,
    )


def trace(
    recording: Recording | str | os.PathLike[str],
    *,
    model: str | os.PathLike[str] | None = None,
    start: float | None = None,
    end: float | None = None,
    smooth_ms: float = 0.0,
    **settings: Any,
) -> Contours:
    """The tongue in each frame from `start` to `end` (seconds), as `ultrajax trace` gives it.

    `model` is a run's folder; by default the shipped tracer is used. With a path for `recording`,
    other keywords go to `read_recording`. What the command would say on stderr is a warning here.
    """
    if not isinstance(recording, Recording):
        recording = read_recording(recording, **settings)
    elif settings:
        raise TypeError(f"Give {', '.join(settings)} to read_recording, or give trace a path.")
    if smooth_ms < 0:
        raise InputError(f"smooth_ms is {smooth_ms}. Give 0 or more.")
    follow = Follower(load_model(Path(model))) if model else _shipped_follower()
    frames = recording.between(start, end)
    [orientation] = orient([recording], [follow.survey(recording)])
    traced = follow(recording, frames, orientation)
    for note in notes(recording, orientation, traced):
        warnings.warn(f"{recording.path}: {note}", stacklevel=2)
    return to_contours(recording, frames, orientation.tip, traced, smooth_ms)


@functools.cache
def _shipped_follower() -> Follower:
    return Follower(load_model())


def notes(recording: Recording, orientation: Orientation, traced: Traced) -> list[str]:
    found = [*recording.notes, *orientation.notes]
    if damaged := traced.damaged.sum():
        found.append(f"{damaged} frame(s) are damaged and have no contour; those just after may be distorted")
    if np.isnan(traced.points).all():
        found.append(
            "no tongue was found; check that it is a midsagittal view with the probe below, or set --crop"
        )
    return found
