"""What a stage leaves in a run's folder: Orbax checkpoints, and metrics as JSONL and for TensorBoard."""

import contextlib
import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp
from jaxtyping import PyTree

from ultrajax.errors import InputError
from ultrajax.io.output.atomic import replacing, writing
from ultrajax.training.devices import is_first_host
from ultrajax.training.signature import Signature, difference


@dataclasses.dataclass
class Progress:
    """How far a stage has come."""

    step: int = 0
    loss_sum: float = 0.0  # Of the epoch under way.
    losses: list[float] = dataclasses.field(default_factory=list)  # One per finished epoch.
    validation: list[float] = dataclasses.field(default_factory=list)  # Likewise, if the stage validates.
    finished: bool = False


def read_metrics(workdir: Path) -> list[dict[str, Any]]:
    """Returns a row for each epoch of each stage that has run in `workdir`."""
    path = workdir / "metrics.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]  # A kill can cut the last one short.


def has_started(workdir: Path, stage: str) -> bool:
    """Says whether the stage has a checkpoint."""
    return any(path.name.isdigit() for path in (workdir / "checkpoints" / stage).glob("*"))


class Checkpoints(contextlib.ExitStack):
    """A stage's last checkpoint, and its metrics.

    All hosts make the same calls. Orbax shares out its work, and the first host keeps the metrics.
    """

    def __init__(self, workdir: Path, stage: str) -> None:
        super().__init__()
        self._workdir = workdir
        self._stage = stage
        options = ocp.CheckpointManagerOptions(
            preservation_policy=ocp.checkpoint_managers.LatestN(1),
            cleanup_tmp_directories=True,
            enable_async_checkpointing=False,
        )
        folder = workdir.resolve() / "checkpoints" / stage
        self._manager = self.enter_context(ocp.CheckpointManager(folder, options=options))

    def begin(self, signature: Signature) -> None:
        """Records what the stage starts with.

        Raises:
            InputError: If its checkpoint here was started with something else.
        """
        path = self._workdir / "signatures" / f"{self._stage}.json"
        if self._manager.latest_step() is not None and path.exists():
            if change := difference(json.loads(path.read_text()), signature):
                raise InputError(
                    f"{self._workdir} holds a stage {self._stage} that was trained with {change}. "
                    "Undo that, or name a new folder."
                )
        elif is_first_host():
            with replacing(path) as partial:
                partial.write_text(json.dumps(signature))

    def restore(self, trees: dict[str, PyTree]) -> tuple[dict[str, PyTree], Progress]:
        """Returns the last checkpoint, or `trees` if there is none. Metrics logged after it are forgotten."""
        progress = Progress()
        step = self._manager.latest_step()
        if step is not None:
            targets = {name: ocp.args.StandardRestore(jax.device_get(tree)) for name, tree in trees.items()}
            found = self._manager.restore(
                step, args=ocp.args.Composite(**targets, progress=ocp.args.JsonRestore())
            )
            trees = {name: found[name] for name in trees}
            progress = Progress(**found["progress"])
        if is_first_host():
            rows = read_metrics(self._workdir)
            kept = [row for row in rows if row["stage"] != self._stage or row["step"] <= progress.step]
            with replacing(self._workdir / "metrics.jsonl") as path:
                path.write_text("".join(json.dumps(row) + "\n" for row in kept))
        return trees, progress

    def save(self, trees: dict[str, PyTree], progress: Progress) -> None:
        """Saves the arrays as NumPy's, so that the checkpoint belongs to no number of devices."""
        items = {name: ocp.args.StandardSave(jax.device_get(tree)) for name, tree in trees.items()}
        as_json = ocp.args.JsonSave(dataclasses.asdict(progress))
        with writing(self._workdir / "checkpoints", ValueError):
            self._manager.save(progress.step, args=ocp.args.Composite(**items, progress=as_json))

    def log(self, progress: Progress) -> None:
        """Records the losses of the epoch that has just ended."""
        if not is_first_host():
            return
        values = {"loss": progress.losses[-1]}
        if progress.validation:
            values["validation"] = progress.validation[-1]
        row = {"stage": self._stage, "epoch": len(progress.losses), "step": progress.step, **values}
        with (self._workdir / "metrics.jsonl").open("a") as file:
            print(json.dumps(row), file=file)
        for name, value in values.items():
            self._tensorboard.add_scalar(f"{self._stage}/{name}", value, progress.step)

    @functools.cached_property
    def _tensorboard(self) -> Any:
        import tensorboardX  # Slow to import, and only a run with a folder needs it.

        return self.enter_context(
            tensorboardX.SummaryWriter(str(self._workdir / "tensorboard" / self._stage))
        )
