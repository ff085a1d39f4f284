"""Trains the U-Net tracer."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Float
from scipy.interpolate import make_interp_spline

from ultrajax.configs import Schedule, TracerConfig
from ultrajax.datasets.cache import Examples
from ultrajax.datasets.unlabelled_recordings import UnlabelledRecordings
from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.models.tracer import STRIDE
from ultrajax.scan.tongue import inset_places, network_of, slide
from ultrajax.tasks.contours import teaching
from ultrajax.tasks.contours.calibration import calibrated
from ultrajax.tasks.contours.configs import MOST_CORRECTIONS, TRACER_CONFIGS, adapting
from ultrajax.tasks.contours.tracer_loss import TracerLoss
from ultrajax.tasks.contours.train import ContourTask, visits
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.task import Data, ModelArrays, Rows
from ultrajax.training.batches import Arrays, collect
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import GradientStep

Params = dict[str, Any]

_UNPOLISHED_SHARE = 0.3  # A blend of the weights before and after polishing does better than either.


class TracerTask(ContourTask[TracerConfig]):
    """Contours by the U-Net that ships, which also learns from partly labelled frames."""

    config_type = TracerConfig
    configs = TRACER_CONFIGS
    architecture = ("canvas", "widths")

    def adapted(
        self, config: TracerConfig, start: Model[TracerConfig], examples: Examples | None
    ) -> TracerConfig:
        """Takes no frames, or a few with no splits of their own, as corrections to adapt to."""
        if examples is None:
            return adapting(start.config, 0)
        if len(examples.splits) == 1 and len(examples) <= MOST_CORRECTIONS:
            return adapting(start.config, len(examples))
        return config

    def unlabelled(self, config: TracerConfig, data: Data) -> Examples:
        """Draws frames of any recordings on the config's canvas."""
        options = {"canvas": config.canvas, "tight": True, "frames": config.distillation.frames}
        return UnlabelledRecordings(data.folder, data.cache, data.table, **options).load()

    def pretrain(self, config: TracerConfig, corpus: Corpus, rows: Rows, trainer: Trainer) -> ModelArrays:
        """Returns random weights."""
        return {"params": _first_weights(config, trainer)}

    def finetune(
        self, config: TracerConfig, corpus: Corpus, rows: Rows, trainer: Trainer, arrays: ModelArrays
    ) -> Model[TracerConfig]:
        """Trains the whole network, and calibrates its uncertainty on the held-out rows if there are any."""
        start = arrays["params"]
        if config.spread and "spread" not in start:
            start = _first_weights(config, trainer) | start
        labelled = _labelled(config, corpus, rows)
        if corpus.unlabelled:
            trained = _distil(config, trainer, start, labelled, corpus.unlabelled)
        else:
            trained = _fit(config, trainer, "finetune", config.finetune, start, labelled)
        if labelled and config.polish.epochs:
            trained = _polish(config, trainer, trained, labelled)
        own = {name: arrays[name] for name in arrays if name == "calibration"}
        own["params"] = optax.incremental_update(start, trained, config.retain)
        model = Model(config, own, {"input": "fan", **corpus.provenance(rows)})
        return calibrated(model, corpus, corpus.split(config.holdout, config.seed).test)

    def first_filters(self, model: Model[TracerConfig]) -> Float[np.ndarray, "filter height width"]:
        """Returns the stem's kernels, unfolded to pixels."""
        blocks = model.arrays["params"]["stem"]["kernel"].reshape(2, 2, STRIDE, STRIDE, -1)
        return blocks.transpose(4, 0, 2, 1, 3).reshape(-1, 2 * STRIDE, 2 * STRIDE)


@dataclasses.dataclass(frozen=True)
class _Lessons:
    """Canvases with their points, and the rows of them that an epoch visits."""

    examples: Arrays
    rows: Rows

    def __len__(self) -> int:
        return len(self.rows)


def _first_weights(config: TracerConfig, trainer: Trainer) -> Params:
    init = jax.jit(network_of(config).init)
    return init(trainer.key("tracer"), jnp.zeros((1, *config.canvas)))["params"]


def _labelled(config: TracerConfig, corpus: Corpus, rows: Rows) -> _Lessons:
    if not len(rows):
        return _Lessons({}, rows)
    points = corpus.arrays["points"]
    if config.retain:  # Corrections are of predicted points, whose ends were moved inward.
        steps = np.arange(len(TONGUE_PARTS))
        outward = make_interp_spline(inset_places(config), steps, k=1)(steps).round(6)
        points = np.asarray(slide(jnp.asarray(points), outward))
    return _Lessons({"canvas": corpus.arrays["canvas"], "points": points}, visits(config, corpus, rows))


def _fit(
    config: TracerConfig, trainer: Trainer, name: str, schedule: Schedule, start: Params, lessons: _Lessons
) -> Params:
    # A few frames are soon known by heart, and would teach it that it is never wrong.
    network = network_of(config).clone(spread=config.spread and not config.retain)
    step = GradientStep(TracerLoss(network, config.augment, config.faults), Optimizer.of(schedule))
    setting = "distillation.teacher.rate" if name == "teacher" else f"{name}.rate"
    return trainer.fit(Stage(name, step, schedule, setting), start, lessons.examples, rows=lessons.rows)


def _polish(config: TracerConfig, trainer: Trainer, start: Params, labelled: _Lessons) -> Params:
    """Wins back on clear scans what hard augmentation cost."""
    gentle = dataclasses.replace(config, augment=config.augment / 2, faults=0.0)
    polished = _fit(gentle, trainer, "polish", config.polish, start, labelled)
    return optax.incremental_update(start, polished, _UNPOLISHED_SHARE)


def _distil(
    config: TracerConfig, trainer: Trainer, start: Params, labelled: _Lessons, unlabelled: Corpus
) -> Params:
    """Trains a teacher on the labelled frames, and then further, with the frames that it labels."""
    settings = config.distillation
    teacher = _fit(config, trainer, "teacher", settings.teacher, start, labelled) if labelled else start
    points = trainer.once(
        "teacher_labels", lambda: teaching.label(network_of(config), teacher, unlabelled, settings.views)
    )
    rows = np.flatnonzero(np.isfinite(points[:, 0, 0]) & (unlabelled.splits == "train"))
    if not len(rows):
        raise InputError("The tracer finds no tongue to learn from in --unlabelled. Leave it out.")
    taught = _Lessons(
        {"canvas": unlabelled.arrays["canvas"], "points": points}, visits(config, unlabelled, rows)
    )
    if not labelled:
        return _fit(config, trainer, "finetune", config.finetune, teacher, taught)

    # The labelled frames are repeated to hold their share, and are still seen `epochs` times in all.
    repeats = math.ceil(len(taught) * (1 / settings.share - 1) / len(labelled))
    schedule = dataclasses.replace(config.finetune, epochs=math.ceil(config.finetune.epochs / repeats))
    return _fit(config, trainer, "finetune", schedule, teacher, _joined(labelled, repeats, taught))


def _joined(first: _Lessons, repeats: int, second: _Lessons) -> _Lessons:
    """Returns both as one, with the first's rows listed `repeats` times."""
    parts = [first.examples, second.examples]
    counts = [len(part["canvas"]) for part in parts]
    each = ({name: part[name][row] for name in part} for part in parts for row in range(len(part["canvas"])))
    return _Lessons(collect(each, sum(counts)), np.r_[np.tile(first.rows, repeats), counts[0] + second.rows])
