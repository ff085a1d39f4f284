"""What a gesture model says of frames. Labelling and evaluation both ask here, so they cannot differ."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8
from scipy.special import softmax

from ultrajax.analysis.hmm import decode_hmm
from ultrajax.analysis.labelling import NONE
from ultrajax.configs import GestureConfig, TracerConfig, from_json
from ultrajax.errors import InputError
from ultrajax.io.recording import Recording
from ultrajax.models import Classifier
from ultrajax.scan.observer import Observation, Observer
from ultrajax.scan.verdict import Scan
from ultrajax.tasks import familiarity, pixels
from ultrajax.tasks.gestures import registration
from ultrajax.training.predict import Predictor
from ultrajax.training.saved_model import Model, load_model

HMM_ARRAYS = "succession"  # The name under which a model stores its hidden Markov model.

Posteriors = Float[np.ndarray, "frame class"]


class Evidence(NamedTuple):
    """What the network makes of each frame alone. It is NaN for a frame that shows no scan."""

    logits: Float[np.ndarray, "frame class"]
    likeness: Float[np.ndarray, " frame"]  # To the training data. NaN from a model that has no exemplars.


def load_gesture_model(path: str | os.PathLike[str]) -> Model[GestureConfig]:
    """Opens a finished run of the gesture task."""
    refusal = "This model does not classify gestures. Name a run of tdbn_gestures or dbn_gestures."
    return load_model(path, [GestureConfig], refusal)


class Labeller:
    """A gesture model's network, ready to run over recordings."""

    def __init__(self, model: Model[GestureConfig]) -> None:
        config = self._config = model.config
        tracer = None
        if config.landmarks:
            tracer = Model(from_json(model.facts["tracer"], TracerConfig), model.arrays["tracer"], {})
        self._observer = Observer(config.canvas, tracer)
        names = "params", "image", familiarity.ARRAYS
        self._arrays = {name: model.arrays[name] for name in names if name in model.arrays}
        settings = pixels.Shaping.of(config), config.register
        self._network = Predictor(_evidence, settings, self._arrays, batch=64)

    def __call__(
        self, recording: Recording, scan: Scan, on_frame: Callable[[], object] | None = None
    ) -> tuple[Evidence, registration.Pose]:
        """Returns the evidence of every frame, and the recording's pose."""

        stacks, pose = self.observe(recording, scan)

        def counted() -> Iterator[Observation]:
            for stack in stacks:
                if on_frame:
                    on_frame()
                yield stack

        return self.evidence(counted(), pose), pose

    def observe(self, recording: Recording, scan: Scan) -> tuple[Iterator[Observation], registration.Pose]:
        """Returns what the network is shown of each frame, and how the recording lies."""
        config = self._config
        sample = self._observer.sample(recording, scan) if config.register else []
        stacks = self._observer.stacks(recording, scan, np.arange(len(recording)), config.context_ms, sample)
        return stacks, self.pose_of(np.array([observation["canvas"] for observation in sample]))

    def pose_of(self, canvases: UInt8[np.ndarray, "frame height width"]) -> registration.Pose:
        """Returns the pose of a recording that has these canvases."""
        if not (self._config.register and len(canvases)):
            return registration.AS_IT_LIES
        frames = canvases[familiarity.sample_of(np.arange(len(canvases)))] / np.float32(255)
        return np.asarray(registration.find_pose(self._arrays[familiarity.ARRAYS]["exemplars"], frames))

    def evidence(
        self, stacks: Iterable[Observation], pose: registration.Pose = registration.AS_IT_LIES
    ) -> Evidence:
        """Runs the network over stacks of one pose."""
        return self._network(stack | {"pose": pose} for stack in stacks)


class Decoder:
    """Takes a recording's logits to its posteriors.

    Args:
        model: Gives the hidden Markov model, the calibration, and whichever of the next two is None.
        none_penalty: What is taken off the log odds of "none".
        sequence: Whether the hidden Markov model joins the frames.

    Raises:
        InputError: If a hidden Markov model is asked of a model that has none.
    """

    def __init__(
        self, model: Model[GestureConfig], none_penalty: float | None = None, sequence: bool | None = None
    ) -> None:
        if none_penalty is None:
            none_penalty = model.facts.get("none_penalty", model.config.none_penalty)
        if sequence is None:
            sequence = model.config.sequence
        if sequence and HMM_ARRAYS not in model.arrays:
            raise InputError(
                "This model has no hidden Markov model. Leave out --sequence, or train it again."
            )
        self._penalties = np.where(np.array(model.facts["classes"]) == NONE, none_penalty, 0)
        self._hmm = model.arrays[HMM_ARRAYS] if sequence else None
        self._temperature = model.facts.get("temperature", {}).get(temperature_name(sequence), 1.0)

    def __call__(
        self, times: Float[np.ndarray, " frame"], logits: Float[np.ndarray, "frame class"]
    ) -> Posteriors:
        """Returns posteriors, which are NaN where the logits are."""
        posteriors = softmax(logits - self._penalties, axis=1)
        if self._hmm:
            posteriors = decode_hmm(self._hmm, times, posteriors)
        return tempered(posteriors, self._temperature)


def tempered(posteriors: Posteriors, temperature: float) -> Posteriors:
    """Returns posteriors that are less sure above a temperature of 1, and surer below it."""
    powers = posteriors ** (1 / temperature)
    return powers / powers.sum(1, keepdims=True)


def temperature_name(sequence: bool) -> str:
    """Returns the key of a model's temperature, with the hidden Markov model or without it."""
    return "in sequence" if sequence else "frame by frame"


def _evidence(
    settings: tuple[pixels.Shaping, bool], arrays: dict[str, Any], stacks: dict[str, Array]
) -> tuple[Array, Array]:
    shaping, register = settings
    frames = stacks["canvas"] / 255
    landmarks = stacks.get("landmarks", jnp.zeros((*frames.shape[:2], 0, 2)))
    if register:
        pose = stacks["pose"][0]
        frames = registration.restored(pose, frames.reshape(-1, *frames.shape[2:])).reshape(frames.shape)
        landmarks = registration.restored_points(pose, landmarks, frames.shape[2:])
    logits = Classifier.logits(arrays["params"], pixels.scale(arrays["image"], shaping(frames, landmarks)))
    likeness = familiarity.likeness_in(arrays, pixels.middle(frames))
    shows_scan = stacks["canvas"].any((1, 2, 3))
    return Evidence(jnp.where(shows_scan[:, None], logits, jnp.nan), jnp.where(shows_scan, likeness, jnp.nan))
