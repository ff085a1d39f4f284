"""The one loop: batching, devices, progress, metrics, checkpoints, resuming and divergence."""

import contextlib
import dataclasses
import functools
import math
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tqdm
from jaxtyping import Array, PRNGKeyArray, PyTree

from ultrajax.configs import Schedule
from ultrajax.errors import InputError
from ultrajax.rbm import fast_key
from ultrajax.training.batches import Arrays, Chunk, Feed
from ultrajax.training.devices import AXIS, first_devices, replicate
from ultrajax.training.journal import Journal, Progress
from ultrajax.training.steps import Batch, Step


class DivergenceError(InputError):
    """Training left the range of sensible numbers."""


@dataclasses.dataclass(frozen=True)
class Stage:
    name: str
    step: Step
    schedule: Schedule
    rate_setting: str = "finetune.rate"  # What to lower if it diverges.
    dense: bool = True  # Runs many steps per call. Never for convolutions: XLA's CPU loops slow them 50-fold.
    loss_limit: float = math.inf


@dataclasses.dataclass(frozen=True)
class Trainer:
    """Runs stages. With a `workdir`, it records them there and goes on from what it finds."""

    seed: int = 0
    workdir: Path | None = None
    devices: int | None = None  # By default, all.
    show_progress: bool = False
    checkpoint_seconds: float = 30.0

    def key(self, purpose: str) -> PRNGKeyArray:
        return fast_key(self._seed(purpose))

    def _seed(self, purpose: str) -> int:
        return zlib.crc32(f"{self.seed} {purpose}".encode()) >> 1

    def fit(
        self,
        stage: Stage,
        params: PyTree,
        examples: Arrays,
        frozen: PyTree = None,
        rows: np.ndarray | None = None,
    ) -> PyTree:
        """Trains `params` on `rows` of `examples` (by default all). The step is also given `frozen`."""
        if not stage.schedule.epochs:
            return params
        devices = first_devices(self.devices)
        rows = np.arange(len(next(iter(examples.values())))) if rows is None else rows
        feed = Feed(examples, rows, stage.schedule, self._seed(stage.name), len(devices), stage.dense)
        run_chunk = _compile(stage.step, stage.dense, devices)
        with Journal(self.workdir, stage.name) if self.workdir else contextlib.nullcontext() as journal:
            state, progress = _start(stage.step, params), Progress()
            if journal:
                state, progress = journal.restore(state, progress)
            if progress.finished:
                return jax.device_get(state.params)
            state, frozen, key = replicate((state, frozen, self.key(f"{stage.name} steps")), devices)
            saved_at = time.monotonic()
            with self._bar(stage, feed, progress) as bar:
                for chunk in feed.chunks(progress.step):
                    state, losses = run_chunk(state, frozen, key, chunk)
                    _advance(progress, stage, feed, np.asarray(losses)[: chunk.steps])
                    bar.update(chunk.steps)
                    if progress.step % feed.steps_per_epoch == 0:
                        bar.set_postfix(loss=f"{progress.losses[-1]:.4g}", refresh=False)
                        if journal:
                            journal.log(progress)
                    if progress.finished or time.monotonic() - saved_at > self.checkpoint_seconds:
                        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state)):
                            raise _divergence(stage, progress.step)
                        if journal:
                            journal.save(state, progress)
                        saved_at = time.monotonic()
                    if progress.finished:
                        break
        return jax.device_get(state.params)

    def _bar(self, stage: Stage, feed: Feed, progress: Progress) -> tqdm.tqdm:
        return tqdm.tqdm(
            desc=stage.name,
            total=feed.steps,
            initial=progress.step,
            unit="step",
            mininterval=1,
            disable=not self.show_progress,
        )


@functools.partial(jax.jit, static_argnums=0)
def _start(step: Step, params: PyTree) -> Any:
    """A state with buffers of its own, since the loop donates them."""
    return step.init(jax.tree.map(jnp.copy, params))


@functools.lru_cache(maxsize=32)
def _compile(step: Step, dense: bool, devices: tuple[jax.Device, ...]) -> Callable:
    def run_chunk(state: Any, frozen: PyTree, key: PRNGKeyArray, chunk: Chunk) -> tuple[Any, Array]:
        length, size = chunk.weight.shape
        positions = jax.lax.axis_index(AXIS) * size + jnp.arange(size)
        fold_in = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
        keys = jax.vmap(fold_in, in_axes=(0, None))(
            fold_in(key, chunk.first_step + jnp.arange(length)), positions
        )

        def run_step(index: Any, carry: tuple[Any, Array]) -> tuple[Any, Array]:
            taken = jax.tree.map(lambda a: a[index], (chunk.examples, keys, chunk.weight, chunk.rates))
            state, loss = step(carry[0], Batch._make([*taken, chunk.epoch]), frozen)
            return state, carry[1].at[index].set(loss)

        carry = state, jnp.zeros(length)
        return jax.lax.fori_loop(0, chunk.steps, run_step, carry) if dense else run_step(0, carry)

    in_axes: Any = None, None, None, Chunk._make([0, 0, None, None, None, None])
    return jax.pmap(run_chunk, AXIS, in_axes=in_axes, out_axes=None, devices=devices, donate_argnums=0)


def _advance(progress: Progress, stage: Stage, feed: Feed, losses: np.ndarray) -> None:
    healthy = np.abs(losses) < stage.loss_limit
    if not healthy.all():
        raise _divergence(stage, progress.step + int(healthy.argmin()) + 1)
    progress.step += len(losses)
    progress.loss_sum += float(losses.sum(dtype=np.float64))
    if progress.step % feed.steps_per_epoch == 0:
        progress.losses.append(progress.loss_sum / feed.steps_per_epoch)
        progress.loss_sum = 0.0
        on_plateau = stage.schedule.stop_on_plateau and has_plateaued(progress.losses)
        progress.finished = on_plateau or progress.step == feed.steps


def has_plateaued(losses: Sequence[float]) -> bool:
    """AutoTrace's rule: 150 epochs have not lowered the error by a sixth."""
    return len(losses) > 250 and 1.2 * fmean(losses[-51:]) > fmean(losses[-201:-150])


def _divergence(stage: Stage, step: int) -> DivergenceError:
    return DivergenceError(
        f"Stage {stage.name} diverged at step {step}. Start a new run with a lower rate, "
        f"such as {stage.rate_setting}={stage.schedule.rate / 10:g}."
    )
