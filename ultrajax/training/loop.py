"""The one loop: batching, devices, progress, metrics, checkpoints, resuming, stopping and divergence."""

import contextlib
import dataclasses
import functools
import math
import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tqdm
from jaxtyping import Array, Bool, PRNGKeyArray, PyTree

from ultrajax.configs import Schedule
from ultrajax.errors import DivergenceError, Terminated
from ultrajax.rbm import fast_key
from ultrajax.training.batches import Arrays, Chunk, Feed
from ultrajax.training.checkpoints import Journal, Progress
from ultrajax.training.devices import AXIS, Devices, first_devices, is_first_host, own_part, replicate
from ultrajax.training.signature import sign
from ultrajax.training.steps import Batch, Step


@dataclasses.dataclass(frozen=True)
class Stage:
    name: str
    step: Step
    schedule: Schedule
    rate_setting: str = "finetune.rate"  # What to lower if it diverges.
    many_steps: bool = False  # Never for convolutions: XLA's CPU loops slow them 50-fold.
    loss_limit: float = math.inf
    validate: Callable[[PyTree], float] | None = None  # From parameters to a loss, after each epoch.
    patience: int = (
        0  # If set, the stage ends this many epochs after its best, and gives that epoch's result.
    )


@dataclasses.dataclass(frozen=True)
class Trainer:
    """Runs stages. With a `workdir`, it records them there and goes on from what it finds.

    A stage whose checkpoint there comes from other data, weights or settings is refused.
    """

    seed: int = 0
    workdir: Path | None = None
    devices: Devices = dataclasses.field(default_factory=first_devices)
    show_progress: bool = False
    checkpoint_seconds: float = 30.0
    history: dict[str, Progress] = dataclasses.field(default_factory=dict, init=False)  # By stage.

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
        rows = np.arange(len(next(iter(examples.values())))) if rows is None else rows
        layout = len(self.devices), stage.many_steps, own_part(self.devices)
        feed = Feed(examples, rows, stage.schedule, self._seed(stage.name), *layout)
        with Journal(self.workdir, stage.name) if self.workdir else contextlib.nullcontext() as journal:
            trees = {"state": _start(stage.step, params)} | ({"best": params} if stage.patience else {})
            progress = Progress()
            if journal:
                journal.begin(sign(stage, feed, (trees["state"], frozen)))
                trees, progress = journal.restore(trees)
            self.history[stage.name] = progress
            if not progress.finished:
                with _noting_sigterm(is_wanted=bool(journal)) as signals:
                    self._train(stage, feed, frozen, trees, progress, journal, signals)
        return jax.device_get(trees.get("best", trees["state"].params))

    def _train(
        self,
        stage: Stage,
        feed: Feed,
        frozen: PyTree,
        trees: dict[str, PyTree],
        progress: Progress,
        journal: Journal | None,
        signals: Sequence[int],
    ) -> None:
        """Moves `trees` and `progress` on to the stage's end."""
        run_chunk, key = _compile(stage.step, stage.many_steps, self.devices), self.key(f"{stage.name} steps")
        trees["state"], frozen, key = replicate((trees["state"], frozen, key), self.devices)
        chunks, saved_at = feed.chunks(progress.step), time.monotonic()
        chunk: Any = next(chunks)
        with self._bar(stage, feed, progress) as bar:
            while not progress.finished:
                wishes = time.monotonic() - saved_at > self.checkpoint_seconds, bool(signals)
                wishes_by_device = np.tile(wishes, (len(chunk.weight), 1))
                trees["state"], losses, agreed = run_chunk(
                    trees["state"], frozen, key, chunk, wishes_by_device
                )
                steps, chunk = chunk.steps, next(chunks, None)  # Gathered while the devices work.
                _advance(progress, stage, np.asarray(losses)[:steps])
                bar.update(steps)
                if progress.step % feed.steps_per_epoch == 0:
                    _end_epoch(progress, stage, feed, trees)
                    bar.set_postfix(loss=f"{progress.losses[-1]:.4g}", refresh=False)
                    if journal:
                        journal.log(progress)
                should_save, should_stop = np.asarray(agreed)
                if progress.finished or should_save or should_stop:
                    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(trees)):
                        raise _divergence(stage, progress.step)
                    if journal:
                        journal.save(trees, progress)
                    saved_at = time.monotonic()
                if should_stop:
                    raise Terminated

    def _bar(self, stage: Stage, feed: Feed, progress: Progress) -> tqdm.tqdm:
        return tqdm.tqdm(
            desc=stage.name,
            total=feed.steps,
            initial=progress.step,
            unit="step",
            mininterval=1,
            disable=not (self.show_progress and is_first_host()),
        )


@contextlib.contextmanager
def _noting_sigterm(is_wanted: bool) -> Iterator[list[int]]:
    """Schedulers send it before they kill. It is put off until there is a checkpoint."""
    signals: list[int] = []
    if not (is_wanted and threading.current_thread() is threading.main_thread()):
        yield signals
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    try:
        yield signals
    finally:
        signal.signal(signal.SIGTERM, before)
    if signals:  # It came during the stage's last steps.
        raise Terminated


@functools.partial(jax.jit, static_argnums=0)
def _start(step: Step, params: PyTree) -> Any:
    """A state with buffers of its own, since the loop donates them."""
    return step.init(jax.tree.map(jnp.copy, params))


@functools.lru_cache(maxsize=32)
def _compile(step: Step, dense: bool, devices: Devices) -> Callable:
    def run_chunk(
        state: Any, frozen: PyTree, key: PRNGKeyArray, chunk: Chunk, wishes: Bool[Array, " wish"]
    ) -> tuple[Any, Array, Array]:
        """A wish of any host comes back to all, so that they save and stop at the same step."""
        length, size = chunk.weight.shape
        positions = jax.lax.axis_index(AXIS) * size + jnp.arange(size)
        fold_in = jax.vmap(jax.random.fold_in, in_axes=(None, 0))
        step_keys = fold_in(key, chunk.first_step + jnp.arange(length))
        keys = jax.vmap(fold_in, in_axes=(0, None))(step_keys, positions)

        def run_step(index: Any, carry: tuple[Any, Array]) -> tuple[Any, Array]:
            taken = jax.tree.map(
                lambda a: a[index], (chunk.examples, keys, step_keys, chunk.weight, chunk.rates)
            )
            state, loss = step(carry[0], Batch._make([*taken, chunk.epoch]), frozen)
            return state, carry[1].at[index].set(loss)

        carry = state, jnp.zeros(length)
        state, losses = jax.lax.fori_loop(0, chunk.steps, run_step, carry) if dense else run_step(0, carry)
        return state, losses, jax.lax.psum(wishes, AXIS)

    in_axes: Any = None, None, None, Chunk._make([0, 0, None, None, None, None]), 0
    return jax.pmap(run_chunk, AXIS, in_axes=in_axes, out_axes=None, devices=devices, donate_argnums=0)


def _advance(progress: Progress, stage: Stage, losses: np.ndarray) -> None:
    healthy = np.abs(losses) < stage.loss_limit
    if not healthy.all():
        raise _divergence(stage, progress.step + int(healthy.argmin()) + 1)
    progress.step += len(losses)
    progress.loss_sum += float(losses.sum(dtype=np.float64))


def _end_epoch(progress: Progress, stage: Stage, feed: Feed, trees: dict[str, PyTree]) -> None:
    progress.losses.append(progress.loss_sum / feed.steps_per_epoch)
    progress.loss_sum = 0.0
    on_plateau = stage.schedule.stop_on_plateau and has_plateaued(progress.losses)
    progress.finished = on_plateau or progress.step == feed.steps
    if stage.validate:
        params = jax.tree.map(np.array, trees["state"].params)  # A copy: the next step takes the buffers.
        progress.validation.append(stage.validate(params))
        since_best = len(progress.validation) - 1 - int(np.argmin(progress.validation))
        if stage.patience and not since_best:
            trees["best"] = params
        progress.finished |= 0 < stage.patience <= since_best


def has_plateaued(losses: Sequence[float]) -> bool:
    """AutoTrace's rule: 150 epochs have not lowered the error by a sixth."""
    return len(losses) > 250 and 1.2 * fmean(losses[-51:]) > fmean(losses[-201:-150])


def _divergence(stage: Stage, step: int) -> DivergenceError:
    return DivergenceError(
        f"Stage {stage.name} diverged at step {step}. Start a new run with a lower rate, "
        f"such as {stage.rate_setting}={stage.schedule.rate / 10:g}."
    )
