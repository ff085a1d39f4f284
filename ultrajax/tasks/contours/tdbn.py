"""Trains Berry & Fasel's tracer: a translated stack, unrolled and fine-tuned."""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ultrajax.configs import TDBNContours
from ultrajax.datasets.cache import Examples
from ultrajax.datasets.unlabelled_recordings import UnlabelledRecordings
from ultrajax.io.recording import spread
from ultrajax.tasks import dbn, pixels
from ultrajax.tasks.contours import drawn
from ultrajax.tasks.contours.configs import TDBN_CONFIGS
from ultrajax.tasks.contours.examples import tongues_of
from ultrajax.tasks.contours.tdbn_read_out import run_autoencoder
from ultrajax.tasks.contours.train import ContourTask, visits, with_whole_contours
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.task import Data, ModelArrays, Rows
from ultrajax.training.batches import Arrays, collect
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import Model
from ultrajax.training.steps import Batch, GradientStep


class TDBNTask(ContourTask[TDBNContours]):
    """Contours by a translational deep belief network, which learns from whole contours only."""

    config_type = TDBNContours
    configs = TDBN_CONFIGS
    architecture = (*dbn.ARCHITECTURE, "label", "tight")

    def unlabelled(self, config: TDBNContours, data: Data) -> Examples:
        """Reads frames of any recordings, for the RBM stack."""
        return UnlabelledRecordings(
            data.folder,
            data.cache,
            data.table,
            canvas=config.canvas,
            tight=config.tight,
            frames=dbn.UNLABELLED_FRAMES,
        ).load()

    def pretrain(self, config: TDBNContours, corpus: Corpus, rows: Rows, trainer: Trainer) -> ModelArrays:
        """Trains the stack, and unrolls it into an autoencoder from image to label."""
        rows = visits(config, corpus, with_whole_contours(corpus, rows))
        arrays: ModelArrays = {}
        if config.label == "drawn":
            sample = rows[spread(len(rows), pixels.SAMPLE_SIZE)]
            arrays["drawing"] = drawn.fit(tongues_of(corpus)[sample])
        examples = _examples(corpus, rows, arrays.get("drawing"))
        scalings, stack = dbn.pretrain(config, trainer, examples, rows, corpus.unlabelled)
        return arrays | scalings | {"params": stack.unrolled()}

    def finetune(
        self, config: TDBNContours, corpus: Corpus, rows: Rows, trainer: Trainer, arrays: ModelArrays
    ) -> Model[TDBNContours]:
        """Trains the whole autoencoder by its gradient."""
        visited = visits(config, corpus, with_whole_contours(corpus, rows))
        examples = _examples(corpus, visited, arrays.get("drawing"))
        step = GradientStep(_Loss(is_drawn="drawing" in arrays), Optimizer.of(config.finetune))
        stage = Stage("finetune", step, config.finetune, many_steps=True, prepare=dbn.Features.of(config))
        params = trainer.fit(stage, arrays["params"], examples, dbn.scalings_in(arrays), visited)
        return Model(config, arrays | {"params": params}, {"input": "fan", **corpus.provenance(rows)})

    def first_filters(self, model: Model[TDBNContours]) -> Float[np.ndarray, "filter height width"]:
        """Returns the tRBM's weights as pictures."""
        return dbn.first_filters(model)


def _examples(corpus: Corpus, rows: Rows, drawing: drawn.Drawing | None) -> Arrays:
    canvases = corpus.arrays["canvas"]
    if drawing is None:
        return {"canvas": canvases, "points": tongues_of(corpus)}
    used = set(rows)
    blank = np.zeros(len(drawing["kept"]), np.float32)
    labels = (
        {"label": drawn.draw(drawing, tongue) if row in used else blank}
        for row, tongue in enumerate(tongues_of(corpus))
    )
    return {"canvas": canvases, **collect(labels, len(canvases))}


@dataclasses.dataclass(frozen=True)
class _Loss:
    """The mean distance for points, and half the summed squared error for a drawn label."""

    is_drawn: bool

    def __call__(
        self, params: dict[str, Any], batch: Batch, scalings: dbn.Scalings
    ) -> Float[Array, " example"]:
        image, label = dbn.scaled(batch, scalings)
        error = run_autoencoder(params, image) - label
        if self.is_drawn:
            return 0.5 * jnp.square(error).sum(1)
        offsets = (error * scalings["label"]["deviation"]).reshape(len(error), -1, 2)
        return jnp.sqrt(jnp.square(offsets).sum(-1) + 0.01).mean(1)
