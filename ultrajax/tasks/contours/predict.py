"""What a contour model says of frames. Tracing and evaluation both ask here, so they cannot differ."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from ultrajax.analysis.tracking import tongue_length
from ultrajax.configs import ContourConfig, TDBNContours, TracerConfig
from ultrajax.io.recording import Recording
from ultrajax.scan.canvases import Canvases
from ultrajax.scan.tongue import Located, by_tracer
from ultrajax.scan.verdict import Scan
from ultrajax.scan.view import Canvas, View
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import Model, load_model

_FRAMES_AT_ONCE = 4096
# The least uncertainty of a point outside the scan, in tongue lengths: half the way to the next point.
_UNSEEN = 0.05


def load_contour_model(path: str | os.PathLike[str] | None) -> Model[ContourConfig]:
    """Opens a finished run of a contour task, or by default the shipped tracer."""
    refusal = "This model does not trace contours. Name one trained as tracer or tdbn_contours."
    return load_model(path, [TracerConfig, TDBNContours], refusal)


def locator(model: Model[ContourConfig]) -> Predictor:
    """Returns what takes canvases to `Located`."""
    if isinstance(model.config, TracerConfig):
        return Predictor(by_tracer, model.config, model.network_arrays)
    # It brings Optax, which is slow to import and which the tracer does without.
    from ultrajax.tasks.contours.tdbn_read_out import by_tdbn

    return Predictor(by_tdbn, model.config, model.network_arrays)


def has_tight_view(config: ContourConfig) -> bool:
    """Says whether the model is shown an enlarged tongue."""
    return config.tight if isinstance(config, TDBNContours) else True


class Traced(NamedTuple):
    """The network's findings, in the recording's pixels: the part of tracing that is worth keeping."""

    points: Float[np.ndarray, "frame point 2"]
    confidence: Float[np.ndarray, "frame point"]
    uncertainty: Float[np.ndarray, "frame point"]
    landmarks: Float[np.ndarray, "frame landmark 2"]
    landmark_confidence: Float[np.ndarray, "frame landmark"]
    landmark_uncertainty: Float[np.ndarray, "frame landmark"]
    changes: Float[np.ndarray, " frame"]  # The mean difference from the frame before.
    damaged: Bool[np.ndarray, " frame"]
    not_ultrasound: Bool[np.ndarray, " frame"]


class RecordingTracer:
    """A contour model, ready to run over recordings."""

    def __init__(self, model: Model[ContourConfig]) -> None:
        self.digest = model.digest
        self._locate = locator(model)
        self._config = model.config
        self._blank = np.zeros(model.config.canvas, np.uint8)

    def __call__(
        self,
        recording: Recording,
        frames: Int[np.ndarray, " frame"],
        scan: Scan | None,
        on_frame: Callable[[], object] | None = None,
    ) -> Traced:
        """Traces these rising frames. Without a scan, none is read and all are empty."""
        changes = np.full(len(frames), np.nan, np.float32)
        faults = {"damaged": np.zeros(len(frames), bool), "not ultrasound": np.zeros(len(frames), bool)}

        def shown(canvases: Canvases) -> Iterator[Canvas]:
            before = None
            for index, canvas in enumerate(canvases.of(recording, frames)):
                if isinstance(canvas, str):
                    faults[canvas][index] = True
                    canvas = self._blank
                elif before is not None:
                    changes[index] = np.abs(canvas.astype(np.int16) - before).mean()
                before = canvas
                if on_frame:
                    on_frame()
                yield canvas

        if scan is None:
            located = self._nothing(len(frames))
        else:
            canvases = Canvases(scan, self._config.canvas, has_tight_view(self._config))
            located = self._locate(shown(canvases))
            _move_to_frame(located, canvases.view)
        return Traced(
            points=located.tongue,
            confidence=located.confidence,
            uncertainty=located.uncertainty,
            landmarks=located.others,
            landmark_confidence=located.other_confidence,
            landmark_uncertainty=located.other_uncertainty,
            changes=changes,
            damaged=faults["damaged"],
            not_ultrasound=faults["not ultrasound"],
        )

    def _nothing(self, count: int) -> Any:
        """Returns `Located` of the model's shapes for this many frames, with NaN in every field."""
        one = self._locate([self._blank])
        return Located(*(np.full((count, *field.shape[1:]), np.nan, np.float32) for field in one))


def _move_to_frame(located: Any, view: View) -> None:
    """Works in place on `Located` of NumPy arrays, so that a long recording is held but once."""
    for start in range(0, len(located.found), _FRAMES_AT_ONCE):
        part: Any = Located(*(field[start : start + _FRAMES_AT_ONCE] for field in located))
        unseen = _UNSEEN * tongue_length(part.tongue)[:, None]
        for points, confidence, uncertainty in (
            (part.tongue, part.confidence, part.uncertainty),
            (part.others, part.other_confidence, part.other_uncertainty),
        ):
            points[:] = view.to_frame(points)
            # Nothing was seen of a point outside the scan.
            is_outside = ~view.holds(points)
            confidence[is_outside] = 0
            np.maximum(uncertainty, unseen, out=uncertainty, where=is_outside)
            uncertainty /= view.scale
            for array in (points, confidence, uncertainty):
                array[~part.found] = np.nan
