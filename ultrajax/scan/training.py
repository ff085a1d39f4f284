"""Trains the screener on simulated screens, and stores its weights."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from ultrajax.configs import Schedule
from ultrajax.models.cells import SHAPE
from ultrajax.models.screener import Regions, Screener
from ultrajax.training.batches import Arrays
from ultrajax.training.loop import Stage, Trainer
from ultrajax.training.optimizers import Optimizer
from ultrajax.training.saved_model import write_arrays
from ultrajax.training.steps import Batch, GradientStep


def train_screener(trainer: Trainer, screens: Arrays, epochs: int, path: Path) -> None:
    """Learns from `screens`, which have a `picture` and its `truth`, and writes the weights to `path`."""
    schedule = Schedule(epochs, 0.003, batch_size=16, optimizer="muon", weight_decay=0.02, anneal=True)
    stage = Stage("screener", GradientStep(_loss, Optimizer.of(schedule)), schedule)
    start = jax.jit(Screener().init)(trainer.key("screener"), jnp.zeros((1, *SHAPE), np.uint8))
    params = trainer.fit(stage, start["params"], screens)
    write_arrays(path, jax.tree.map(np.float16, params))


def _loss(params: dict[str, Any], batch: Batch, frozen: None) -> Float[Array, " example"]:
    pictures, truth = jax.vmap(_mirrored)(batch.keys, batch.examples["picture"], batch.examples["truth"])
    found: Any = Screener().apply({"params": params}, pictures)
    cross_entropy = optax.sigmoid_binary_cross_entropy
    is_border = (truth.sector > 0) & (truth.sector < 1)
    beam_error = jnp.abs(found.beam_x - truth.beam_x) + jnp.abs(found.beam_y - truth.beam_y)
    by_cell = (
        (1 + 3 * is_border) * cross_entropy(found.sector, truth.sector)
        + 0.3 * cross_entropy(found.core, truth.core)
        # What matters is what lies over the scan, and a miss there is worse than a false alarm.
        + (0.3 + truth.sector * (3 + 3 * truth.foreign)) * cross_entropy(found.foreign, truth.foreign)
        + truth.sector * 0.3 * cross_entropy(found.inverted, truth.inverted)
        + truth.sector * 0.5 * beam_error
    )
    return by_cell.mean((1, 2))


def _mirrored(key: PRNGKeyArray, picture: Array, truth: Array) -> tuple[Array, Regions]:
    """Mirrors a screen across and down, each half of the time."""
    across, down = jax.random.bernoulli(key, 0.5, (2,))

    def mirror(array: Array) -> Array:
        array = jnp.where(across, array[..., ::-1], array)
        return jnp.where(down, array[..., ::-1, :], array)

    maps = Regions(*mirror(truth) / 255)
    beam_x = (2 * maps.beam_x - 1) * (1 - 2 * across)
    beam_y = (2 * maps.beam_y - 1) * (1 - 2 * down)
    return mirror(picture), maps._replace(beam_x=beam_x, beam_y=beam_y)
