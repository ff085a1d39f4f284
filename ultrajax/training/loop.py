"""The one loop: batching, devices, progress, metrics, checkpoints, resuming, stopping and divergence."""

import contextlib
import dataclasses
import math
import signal
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import tqdm
from jaxtyping import Float, Int, PRNGKeyArray, PyTree

from ultrajax.configs import Schedule
from ultrajax.errors import DivergenceError, Terminated
from ultrajax.io.output.atomic import replacing
from ultrajax.rbm import fast_key
from ultrajax.training.batches import Arrays, Chunk, Feed
from ultrajax.training.checkpoints import Checkpoints, Progress
from ultrajax.training.compiled import (
    Preparation,
    StopRequests,
    compile_chunk,
    compile_preparation,
    initial_state,
    keep_on_devices,
)
from ultrajax.training.devices import (
    Devices,
    first_devices,
    is_first_host,
    own_part,
    replicate,
    wait_for_all_hosts,
)
from ultrajax.training.signature import sign
from ultrajax.training.steps import Step


@dataclasses.dataclass(frozen=True)
class Stage:
    """One stretch of training: what a step does, and for how long.

    Attributes:
        name: Names its checkpoints and metrics, and seeds its keys.
        step: A `GradientStep`, a `CDStep`, or any other pure update with their two methods.
        schedule: The epochs, the batch size and the rate.
        rate_setting: The setting to lower if it diverges, for the message.
        many_steps: Runs many steps in each call to the devices, which is faster for a small dense network.
            Never set it for convolutions on a CPU, which XLA's loops slow fifty-fold.
            On a GPU it always holds.
        loss_limit: A loss that only divergence reaches.
        validate: From parameters to a loss, after each epoch.
        patience: If set, the stage ends this many epochs after its best, and gives that epoch's result.
        code: Hashes of code that its checkpoints depend on, where the step's fields do not tell that.
        prepare: `prepare(keys, examples)` gives the examples that the step sees in their stead, as by
            augmentation. It is compiled apart from the step, and so only once for all stages that have it.

    Example:
        >>> from ultrajax import rbm, training
        >>> step = training.CDStep(rbm.Gibbs(), training.Optimizer("momentum"))
        >>> training.Stage("rbm", step, training.Schedule(epochs=10, rate=0.05)).many_steps
        False
    """

    name: str
    step: Step
    schedule: Schedule
    rate_setting: str | None = "finetune.rate"
    many_steps: bool = False
    loss_limit: float = math.inf
    validate: Callable[[PyTree], float] | None = None
    patience: int = 0
    code: Mapping[str, str] = dataclasses.field(default_factory=dict)
    prepare: Preparation | None = None


@dataclasses.dataclass(frozen=True)
class Trainer:
    """Runs stages. With a `workdir`, it records them there and goes on from what it finds.

    Attributes:
        seed: Seeds the order of examples and every key.
        workdir: A folder for Orbax checkpoints, `metrics.jsonl` and TensorBoard's files.
        devices: Those to share each batch among. By default they are all.
        show_progress: Whether to draw a progress bar on stderr.
        checkpoint_seconds: How often to save. It also saves at a stage's end, and on SIGTERM.
        compares_examples: Whether a checkpoint is refused if the examples differ in any byte. Turn it off if
            you compare the files that they are made from: another device or release may round them otherwise.
        history: The `losses` and `validation` losses of each stage that has run, by its name.

    Example:
        >>> import numpy as np
        >>> from ultrajax import rbm, training
        >>> bars = np.float32([[1, 1, 0, 0], [0, 0, 1, 1]]).repeat(50, axis=0)
        >>> step = training.CDStep(rbm.Gibbs(), training.Optimizer("adam"))
        >>> stage = training.Stage("rbm", step, training.Schedule(100, 0.1), many_steps=True)
        >>> trainer = training.Trainer(seed=0)
        >>> params = trainer.fit(stage, rbm.init_params(trainer.key("start"), 4, 2), {"visible": bars})
        >>> losses = trainer.history["rbm"].losses
        >>> losses[-1] < losses[0] / 10
        True
    """

    seed: int = 0
    workdir: Path | None = None
    devices: Devices = dataclasses.field(default_factory=first_devices)
    show_progress: bool = False
    checkpoint_seconds: float = 30.0
    compares_examples: bool = True
    history: dict[str, Progress] = dataclasses.field(default_factory=dict, init=False)

    def key(self, purpose: str) -> PRNGKeyArray:
        """Returns a key that depends on the seed and on these words alone."""
        return fast_key(self._seed(purpose))

    def fit(
        self,
        stage: Stage,
        params: PyTree,
        examples: Arrays,
        frozen: PyTree = None,
        rows: Int[np.ndarray, " visit"] | None = None,
    ) -> PyTree:
        """Trains parameters through a stage, or through what is left of it.

        Args:
            stage: What to run.
            params: Where it starts.
            examples: NumPy arrays `[example, ...]` by name.
            frozen: Arrays that the step is given beside the parameters, and that are not trained.
            rows: The examples that an epoch visits, each as often as it is listed. By default it is all.

        Returns:
            The trained parameters, as NumPy arrays.

        Raises:
            InputError: If `workdir` has a checkpoint of this stage from other data, weights or settings.
            DivergenceError: If the loss passes its limit, or an array stops being finite.
        """
        progress = self.history[stage.name] = Progress()
        if not stage.schedule.epochs:
            return params
        if rows is None:
            rows = np.arange(len(next(iter(examples.values()))))
        feed = Feed(
            examples,
            rows,
            stage.schedule,
            seed=self._seed(stage.name),
            devices=len(self.devices),
            many_steps=stage.many_steps or self.devices[0].platform != "cpu",
            own=own_part(self.devices),
        )
        trees = {"state": initial_state(stage.step, params)}
        if stage.patience:
            trees["best"] = params
        with contextlib.ExitStack() as stack:
            checkpoints = None
            signals: list[int] = []
            if self.workdir:
                checkpoints = stack.enter_context(Checkpoints(Path(self.workdir), stage.name))
                checkpoints.begin(sign(stage, feed, (trees["state"], frozen), self.compares_examples))
                trees, progress = checkpoints.restore(trees)
                self.history[stage.name] = progress
                signals = stack.enter_context(_deferring_sigterm())
            if not progress.finished:
                self._train(_Running(stage, feed, trees, progress, checkpoints), frozen, signals)
        return jax.device_get(trees.get("best", trees["state"].params))

    def once(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """Returns an array that a stage learns from, and keeps it in `workdir`.

        So a resumed run has the same array, where another kind of device would round it otherwise.

        Args:
            name: That of its file.
            compute: Makes it, if it has not been kept.

        Returns:
            The array.

        Example:
            >>> import pathlib, numpy as np
            >>> from ultrajax import training
            >>> trainer = training.Trainer(workdir=pathlib.Path("runs/once"))
            >>> _ = trainer.once("labels", lambda: np.zeros(2))
            >>> trainer.once("labels", lambda: np.ones(2)).tolist()
            [0.0, 0.0]
        """
        if not self.workdir:
            return compute()
        path = Path(self.workdir, f"{name}.npy")
        if is_first_host() and not path.exists():
            array = compute()
            with replacing(path) as partial:
                np.save(partial, array)
        wait_for_all_hosts(name)
        return np.load(path)

    def _seed(self, purpose: str) -> int:
        return zlib.crc32(f"{self.seed} {purpose}".encode()) >> 1

    def _train(self, running: "_Running", frozen: PyTree, signals: Sequence[int]) -> None:
        stage = running.stage
        progress = running.progress
        trees = running.trees
        feed, resident = keep_on_devices(running.feed, self.devices)
        run_chunk = compile_chunk(stage.step, feed.many_steps, self.devices)
        key = self.key(f"{stage.name} steps")
        trees["state"], frozen, key, resident = replicate(
            (trees["state"], frozen, key, resident), self.devices
        )
        chunks = feed.chunks(progress.step)
        if stage.prepare:
            prepare = compile_preparation(stage.prepare, feed.many_steps, self.devices)
            chunks = _prepared(chunks, prepare, key, resident)
            resident = {}
        chunk: Any = next(chunks)
        saved_at = time.monotonic()
        with self._bar(running) as bar:
            while not progress.finished:
                is_due = time.monotonic() - saved_at > self.checkpoint_seconds
                by_device = np.tile(StopRequests(save=is_due, stop=bool(signals)), (len(chunk.weight), 1))
                trees["state"], losses, votes = run_chunk(
                    trees["state"], frozen, key, chunk, resident, by_device
                )
                steps = chunk.steps
                chunk = next(chunks, None)  # It is gathered while the devices work.
                running.advance(np.asarray(losses)[:steps])
                bar.update(steps)
                if progress.step % running.feed.steps_per_epoch == 0:
                    running.end_epoch()
                    bar.set_postfix(loss=f"{progress.losses[-1]:.4g}", refresh=False)
                agreed = StopRequests(*np.asarray(votes))
                if progress.finished or agreed.save or agreed.stop:
                    running.save()
                    saved_at = time.monotonic()
                if agreed.stop:
                    raise Terminated

    def _bar(self, running: "_Running") -> tqdm.tqdm:
        return tqdm.tqdm(
            desc=running.stage.name,
            total=running.feed.steps,
            initial=running.progress.step,
            unit="step",
            mininterval=1,
            disable=not (self.show_progress and is_first_host()),
        )


@dataclasses.dataclass(frozen=True)
class _Running:
    """A stage under way. `trees` holds its "state" and, with patience, its "best" parameters."""

    stage: Stage
    feed: Feed
    trees: dict[str, PyTree]
    progress: Progress
    checkpoints: Checkpoints | None

    def advance(self, losses: Float[np.ndarray, " step"]) -> None:
        is_healthy = np.abs(losses) < self.stage.loss_limit
        if not is_healthy.all():
            raise self._divergence(self.progress.step + int(is_healthy.argmin()) + 1)
        self.progress.step += len(losses)
        self.progress.loss_sum += float(losses.sum(dtype=np.float64))

    def end_epoch(self) -> None:
        progress = self.progress
        progress.losses.append(progress.loss_sum / self.feed.steps_per_epoch)
        progress.loss_sum = 0.0
        is_on_plateau = self.stage.schedule.stop_on_plateau and has_plateaued(progress.losses)
        progress.finished = is_on_plateau or progress.step == self.feed.steps
        if self.stage.validate:
            self._validate(self.stage.validate)
        if self.checkpoints:
            self.checkpoints.log(progress)

    def save(self) -> None:
        """Saves only what is finite, so that the last checkpoint is always a good one."""
        floats = [leaf for leaf in jax.tree.leaves(self.trees) if _is_float(leaf)]
        if not all(np.isfinite(leaf).all() for leaf in floats):
            raise self._divergence(self.progress.step)
        if self.checkpoints:
            self.checkpoints.save(self.trees, self.progress)

    def _validate(self, validate: Callable[[PyTree], float]) -> None:
        params = jax.tree.map(
            np.array, self.trees["state"].params
        )  # A copy: the next step takes the buffers.
        losses = self.progress.validation
        losses.append(float(validate(params)))
        if not self.stage.patience:
            return
        since_best = len(losses) - 1 - int(np.argmin(np.nan_to_num(losses, nan=np.inf)))
        if since_best == 0:
            self.trees["best"] = params
        elif since_best >= self.stage.patience:
            self.progress.finished = True

    def _divergence(self, step: int) -> DivergenceError:
        stage = self.stage
        example = f", such as {stage.rate_setting}={stage.schedule.rate / 10:g}" if stage.rate_setting else ""
        return DivergenceError(
            f"Stage {stage.name} diverged at step {step}. Start a new run with a lower rate{example}."
        )


def _prepared(
    chunks: Iterator[Chunk], prepare: Callable, key: PRNGKeyArray, resident: Arrays
) -> Iterator[Chunk]:
    for chunk in chunks:
        yield chunk._replace(examples=prepare(key, chunk, resident))


def has_plateaued(losses: Sequence[float]) -> bool:
    """Applies AutoTrace's rule: 150 epochs have not lowered the error by a sixth."""
    return len(losses) > 250 and 1.2 * fmean(losses[-51:]) > fmean(losses[-201:-150])


def _is_float(leaf: Any) -> bool:
    """An optimizer's state may also hold counts and random keys."""
    return isinstance(leaf, float) or jnp.issubdtype(getattr(leaf, "dtype", int), jnp.inexact)


@contextlib.contextmanager
def _deferring_sigterm() -> Iterator[list[int]]:
    """Schedulers send it before they kill. It is noted in the list, and put off until a checkpoint."""
    signals: list[int] = []
    if threading.current_thread() is not threading.main_thread():
        yield signals
        return
    before = signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    try:
        yield signals
    finally:
        signal.signal(signal.SIGTERM, before)
    if signals:  # It came during the stage's last steps.
        raise Terminated
