"""What a gesture model is shown of a frame and its neighbours: their canvases, and a tracer's landmarks."""

from collections.abc import Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int, UInt8

from ultrajax.configs import TracerConfig
from ultrajax.io.frame_times import nearest_frames
from ultrajax.io.recording import Recording, spread
from ultrajax.scan.canvases import Canvases
from ultrajax.scan.tongue import by_tracer
from ultrajax.scan.verdict import Scan
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import Model

# A "canvas" `[height, width]`, which is all black if the frame shows no scan, and with a tracer the
# "landmarks" `[landmark, 2]` in its pixels. A stack has a first axis for the offsets, and its landmarks have
# one more row at the end: their usual places in the recording, which tell the speaker's own posture.
Observation = dict[str, np.ndarray]

_SAMPLE_SIZE = 16


class Observer:
    """Draws frames on canvases of `shape`, and with a `tracer` finds their landmarks too."""

    def __init__(self, shape: tuple[int, int], tracer: Model[TracerConfig] | None = None) -> None:
        self._shape = shape
        self._trace = None
        if tracer:
            self._shape = tracer.config.canvas
            self._trace = Predictor(_traced, (tracer.config, shape), tracer.network_arrays)

    def frames(
        self, recording: Recording, scan: Scan, frames: Int[np.ndarray, " frame"]
    ) -> Iterator[Observation]:
        """Yields an observation of each of these rising frames."""
        blank = np.zeros(self._shape, np.uint8)
        drawn = Canvases(scan, self._shape).of(recording, frames)
        canvases = (blank if isinstance(canvas, str) else canvas for canvas in drawn)
        if self._trace is None:
            yield from ({"canvas": canvas} for canvas in canvases)
            return
        for batch in self._trace.batches(canvases):
            yield from (
                {"canvas": canvas, "landmarks": points} for canvas, points in zip(*batch, strict=True)
            )

    def sample(self, recording: Recording, scan: Scan) -> list[Observation]:
        """Returns those of a few evenly spread frames that show a scan."""
        observations = self.frames(recording, scan, spread(len(recording), _SAMPLE_SIZE))
        return [observation for observation in observations if observation["canvas"].any()]

    def stacks(
        self,
        recording: Recording,
        scan: Scan,
        frames: Int[np.ndarray, " frame"],
        offsets_ms: Sequence[float],
        sample: Sequence[Observation] | None = None,
    ) -> Iterator[Observation]:
        """Yields for each of these rising frames the observations at the offsets.

        A frame stands in for a neighbour that shows no scan, and one that shows none has no neighbours.
        Only these frames are read, and for a tracer the recording's `sample` unless it is given.
        """
        recording.require_times()
        usual = None
        if self._trace and (sample := sample or self.sample(recording, scan)):
            usual = np.median([observation["landmarks"] for observation in sample], axis=0)
        moments = recording.times[frames, None] + np.divide(offsets_ms, 1000)
        rows = np.c_[frames, nearest_frames(recording.times, moments)]
        needed = np.unique(rows)
        unread = zip(needed.tolist(), self.frames(recording, scan, needed), strict=True)
        window: dict[int, Observation] = {}
        for own, *others in map(np.ndarray.tolist, rows):
            while max(own, *others) not in window:
                number, observation = next(unread)
                window[number] = observation
            while min(window) < min(own, *others):
                del window[min(window)]
            shown = {number for number in (own, *others) if window[number]["canvas"].any()}
            usable = [window[other if {own, other} <= shown else own] for other in others]
            stack = {"canvas": np.stack([each["canvas"] for each in usable])}
            if self._trace:
                last = window[own]["landmarks"] if usual is None else usual
                stack["landmarks"] = np.stack([*(each["landmarks"] for each in usable), last])
            yield stack


def _traced(
    settings: tuple[TracerConfig, tuple[int, int]],
    arrays: dict[str, Any],
    canvases: UInt8[Array, "frame height width"],
) -> tuple[Array, Array]:
    """Reduces the tracer's own canvases and its landmarks, so that a frame is drawn but once."""
    config, shape = settings
    located = by_tracer(config, arrays, canvases)
    scale = np.divide(shape, canvases.shape[1:])[::-1]
    landmarks = (jnp.concatenate([located.tongue, located.others], axis=1) + 0.5) * scale - 0.5
    reduced = jax.image.resize(canvases.astype(jnp.float32), (len(canvases), *shape), "linear")
    return reduced.round().astype(jnp.uint8), landmarks
