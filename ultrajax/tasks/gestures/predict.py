"""What a gesture model says of frames. Labelling and evaluation both ask here, so they cannot differ."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from ultrajax.analysis.hmm import decode
from ultrajax.analysis.labelling import NONE
from ultrajax.configs import GestureConfig
from ultrajax.errors import InputError
from ultrajax.io.recording import Recording
from ultrajax.models import Classifier
from ultrajax.scan.canvases import in_context
from ultrajax.scan.finder import ScanFinder
from ultrajax.tasks import pixels
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import Model


class Labeller:
    """A gesture model, ready to run. Posteriors are NaN for a frame that shows no scan."""

    def __init__(self, model: Model) -> None:
        if not isinstance(model.config, GestureConfig):
            raise InputError(
                "This model does not classify gestures. Name a run of tdbn_gestures or dbn_gestures."
            )
        self._config, self._succession = model.config, model.arrays.get("succession")
        penalties = np.float32(np.array(model.facts["classes"]) == NONE) * model.config.none_penalty
        arrays = {"params": model.arrays["params"], "image": model.arrays["image"], "penalties": penalties}
        self.finder = ScanFinder()
        shaping = model.config.pool, model.config.ridges
        self.frame_by_frame = Predictor(_posteriors, shaping, arrays, batch=64)

    def __call__(self, recording: Recording) -> Float[np.ndarray, "frame class"]:
        """Raises an `InputError` if the recording has no scan that can be used."""
        recording.require_times()
        scan = self.finder.usable(recording, self._config.orient)
        stacks = in_context(
            recording, scan, np.arange(len(recording)), self._config.canvas, self._config.context_ms
        )
        posteriors = self.frame_by_frame(stacks)
        return decode(self._succession, recording.times, posteriors) if self._succession else posteriors


def _posteriors(
    shaping: tuple[int, int], arrays: dict[str, Any], stacks: UInt8[Array, "frame offset height width"]
) -> Float[Array, "frame class"]:
    image = pixels.scale(arrays["image"], pixels.vectors(stacks / 255, *shaping))
    posteriors = jax.nn.softmax(Classifier.logits(arrays["params"], image) - arrays["penalties"])
    return jnp.where(stacks.any((1, 2, 3))[:, None], posteriors, jnp.nan)
