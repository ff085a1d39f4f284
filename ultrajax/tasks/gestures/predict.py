"""What a gesture model says of frames. Labelling and evaluation both ask here, so they cannot differ."""

import os
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from ultrajax.analysis.hmm import decode_hmm
from ultrajax.analysis.labelling import NONE
from ultrajax.configs import GestureConfig
from ultrajax.io.recording import Recording
from ultrajax.models import Classifier
from ultrajax.scan.canvases import in_context
from ultrajax.scan.verdict import Verdict
from ultrajax.tasks import pixels
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import Model, load_model

HMM_ARRAYS = "succession"  # The name under which a model stores its hidden Markov model.


def load_gesture_model(path: str | os.PathLike[str]) -> Model[GestureConfig]:
    """Opens a finished run of the gesture task."""
    refusal = "This model does not classify gestures. Name a run of tdbn_gestures or dbn_gestures."
    return load_model(path, [GestureConfig], refusal)


class Labeller:
    """A gesture model, ready to run. Posteriors are NaN for a frame that shows no scan.

    Attributes:
        frame_by_frame: Takes stacks of canvases to posteriors, without the hidden Markov model.
    """

    def __init__(self, model: Model[GestureConfig]) -> None:
        config = model.config
        self._config = config
        self._hmm = model.arrays.get(HMM_ARRAYS)
        is_none = np.array(model.facts["classes"]) == NONE
        arrays = {
            "params": model.arrays["params"],
            "image": model.arrays["image"],
            "penalties": np.where(is_none, config.none_penalty, 0).astype(np.float32),
        }
        self.frame_by_frame = Predictor(_posteriors, (config.pool, config.ridges), arrays, batch=64)

    def __call__(
        self, recording: Recording, verdict: Verdict, on_frame: Callable[[], object] | None = None
    ) -> Float[np.ndarray, "frame class"]:
        """Returns the posteriors of every frame.

        Raises:
            InputError: If the recording has no times, or no scan that can be used.
        """
        recording.require_times()
        config = self._config
        scan = verdict.usable_scan(recording, config.orient)

        def stacks() -> Iterator[np.ndarray]:
            for stack in in_context(
                recording, scan, np.arange(len(recording)), config.canvas, config.context_ms
            ):
                if on_frame:
                    on_frame()
                yield stack

        posteriors = self.frame_by_frame(stacks())
        return decode_hmm(self._hmm, recording.times, posteriors) if self._hmm else posteriors


def _posteriors(
    shaping: tuple[int, int], arrays: dict[str, Any], stacks: UInt8[Array, "frame offset height width"]
) -> Float[Array, "frame class"]:
    image = pixels.scale(arrays["image"], pixels.vectors(stacks / 255, *shaping))
    posteriors = jax.nn.softmax(Classifier.logits(arrays["params"], image) - arrays["penalties"])
    shows_scan = stacks.any((1, 2, 3))
    return jnp.where(shows_scan[:, None], posteriors, jnp.nan)
