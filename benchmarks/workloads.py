"""Each model's own stages and predictor, at its real size, on a few simulated frames.

A workload takes a `Trainer` and returns predictions by name. `agreement.py` runs them on two kinds of device,
and the tests lower them for CUDA.
"""

import functools
import tempfile
from pathlib import Path

import jax
import numpy as np
from PIL import Image

from ultrajax import configs, rbm
from ultrajax.datasets import phantom
from ultrajax.models.cells import CELL, SHAPE
from ultrajax.models.screener import Regions
from ultrajax.scan.screening import examine
from ultrajax.scan.training import train_screener
from ultrajax.tasks.age.predict import estimator
from ultrajax.tasks.contours.predict import locator
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.gestures.predict import Labeller
from ultrajax.tasks.registry import named_config, task_of
from ultrajax.training.loop import Stage
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import shipped_tracer
from ultrajax.training.steps import CDStep, PCDStep

FRAMES = 15  # An odd number, so that two devices pad it.
VISIBLE = 646
HIDDEN = 646
# With the usual first weights, a network says nearly the same of every frame.
LARGE_WEIGHTS = {"pretraining.init_scale": 0.1}


@functools.cache
def scans():
    """Returns raw scanlines and their fans' landmarks, from a new speaker for each frame."""
    rng = np.random.default_rng(0)
    utterances = [phantom.Utterance.draw(rng, phantom.Speaker.draw(rng)) for _ in range(FRAMES)]
    scanlines = np.stack([utterance.scan(rng, 0.5) for utterance in utterances])
    return scanlines, np.stack([utterance.landmarks(0.5) for utterance in utterances])


def fans(shape):
    """Returns canvases of this height and width, and the landmarks on them."""
    scanlines, landmarks = scans()
    pictures = [Image.fromarray(phantom.PROBE.draw(scan)) for scan in scanlines]
    canvases = np.stack([picture.resize(shape[::-1]) for picture in pictures])
    return canvases, np.float32(landmarks * shape[::-1] / pictures[0].size)


def binary_vectors():
    canvases, _ = fans((19, 34))
    return np.float32(canvases > canvases.mean()).reshape(FRAMES, VISIBLE)


def trained(trainer, config, examples, start=None):
    """Takes the examples through the config's task, and returns the model."""
    names = np.arange(FRAMES).astype(str)
    corpus = Corpus(
        arrays=examples,
        speakers=names,
        recordings=names,
        splits=np.full(FRAMES, "train"),
        labels=np.resize(["k", "t", "none"], FRAMES),
        contents=names,
        digest="",
        facts={},
        sources={},
    )
    rows = np.arange(FRAMES)
    task = task_of(config)
    start = start or task.pretrain(config, corpus, rows, trainer)
    return task.finetune(config, corpus, rows, trainer, start)


def machines(trainer):
    examples = {"visible": binary_vectors()}
    start = rbm.init_params(trainer.key("start"), VISIBLE, HIDDEN, scale=0.1)
    schedule = configs.Schedule(1, 0.01)
    cd = Stage("cd", CDStep(rbm.Gibbs(), Optimizer("sgd")), schedule, many_steps=True)
    params = trainer.fit(cd, start, examples)
    pcd = Stage("pcd", PCDStep(rbm.Gibbs(), Optimizer("sgd")), schedule, many_steps=True)
    trainer.fit(pcd, (start, np.zeros((100, HIDDEN), np.float32)), examples)
    return {"hidden units": jax.jit(rbm.hidden_probabilities)(params, examples["visible"])}


def tdbn(trainer, name="tdbn_contours"):
    config = configs.override(named_config(name), LARGE_WEIGHTS)
    canvases, points = fans(config.canvas)
    model = trained(trainer, config, {"canvas": canvases, "points": points})
    return {"contours": locator(model)(canvases).tongue}


def gestures(trainer, name="tdbn_gestures"):
    config = configs.override(named_config(name), LARGE_WEIGHTS | {"calibration": 0})
    canvases, points = fans(config.canvas)
    frames = np.arange(FRAMES)
    neighbours = (frames[:, None] + np.arange(len(config.context_ms) + 1)) % FRAMES
    stacks = {"canvas": canvases[neighbours[:, :-1]]}
    if config.landmarks:
        stacks["landmarks"] = points[neighbours]
    model = trained(trainer, config, stacks | {"frame": frames, "time": frames / 60})
    rows = ({name: array[frame] for name, array in stacks.items()} for frame in frames)
    return {"logits": Labeller(model).evidence(rows).logits}


def age(trainer, name="age_cnn"):
    config = configs.override(named_config(name), {"holdout": 0})
    scanlines, _ = scans()
    examples = {
        "scanlines": scanlines,
        "geometry": np.tile(np.float32([phantom.PROBE.offset, phantom.PROBE.angle]), (FRAMES, 1)),
        "age": np.linspace(5, 13, FRAMES, dtype=np.float32),
    }
    estimates = estimator(trained(trainer, config, examples))(scanlines)
    return {"years": estimates.years, "heat": estimates.heat}


def tracer(trainer):
    shipped = shipped_tracer()
    canvases, points = fans(shipped.config.canvas)
    trained(trainer, shipped.config, {"canvas": canvases, "points": points}, start=shipped.arrays)
    located = locator(shipped)(canvases)
    return {"contours": located.tongue, "confidence": located.confidence}


def screener(trainer):
    pictures, _ = fans(SHAPE)
    is_lit = pictures[:, None, ::CELL, ::CELL] > 0
    truth = np.uint8(255 * is_lit).repeat(len(Regions._fields), axis=1)
    with tempfile.TemporaryDirectory() as scratch:
        train_screener(trainer, {"picture": pictures, "truth": truth}, 1, Path(scratch, "weights.npz"))
    return {"regions": np.stack(examine(pictures), axis=1)}


WORKLOADS = {
    "rbm": machines,
    "tdbn": tdbn,
    "gestures": gestures,
    "age": age,
    "tracer": tracer,
    "screener": screener,
}
