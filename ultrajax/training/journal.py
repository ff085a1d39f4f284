"""What a stage leaves in a run's folder: Orbax checkpoints, and metrics as JSONL and for TensorBoard."""

import contextlib
import dataclasses
import functools
import json
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp
import tensorboardX

from ultrajax.io.output import replacing


@dataclasses.dataclass
class Progress:
    step: int = 0
    loss_sum: float = 0.0  # Of the epoch under way.
    losses: list[float] = dataclasses.field(default_factory=list)  # One per finished epoch.
    finished: bool = False


def read_metrics(workdir: Path) -> list[dict[str, Any]]:
    path = workdir / "metrics.jsonl"
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]  # A kill can cut the last one short.


def has_started(workdir: Path, stage: str) -> bool:
    return any(path.name.isdigit() for path in (workdir / "checkpoints" / stage).glob("*"))


class Journal(contextlib.ExitStack):
    def __init__(self, workdir: Path, stage: str) -> None:
        super().__init__()
        self._workdir, self._stage = workdir, stage
        options = ocp.CheckpointManagerOptions(
            preservation_policy=ocp.checkpoint_managers.LatestN(1), cleanup_tmp_directories=True
        )
        folder = workdir.resolve() / "checkpoints" / stage
        self._manager = self.enter_context(ocp.CheckpointManager(folder, options=options))

    def restore(self, state: Any, progress: Progress) -> tuple[Any, Progress]:
        """The last checkpoint if there is one. Metrics logged after it are forgotten."""
        if (step := self._manager.latest_step()) is not None:
            targets = ocp.args.Composite(
                state=ocp.args.StandardRestore(jax.device_get(state)), progress=ocp.args.JsonRestore()
            )
            restored = self._manager.restore(step, args=targets)
            state, progress = restored["state"], Progress(**restored["progress"])
        kept = [
            r for r in read_metrics(self._workdir) if r["stage"] != self._stage or r["step"] <= progress.step
        ]
        with replacing(self._workdir / "metrics.jsonl") as path:
            path.write_text("".join(json.dumps(row) + "\n" for row in kept))
        return state, progress

    def save(self, state: Any, progress: Progress) -> None:
        # As NumPy, a checkpoint belongs to no number of devices.
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(jax.device_get(state)),
            progress=ocp.args.JsonSave(dataclasses.asdict(progress)),
        )
        self._manager.save(progress.step, args=items)
        self._manager.wait_until_finished()

    def log(self, progress: Progress) -> None:
        epoch, loss = len(progress.losses), progress.losses[-1]
        with (self._workdir / "metrics.jsonl").open("a") as file:
            print(
                json.dumps({"stage": self._stage, "epoch": epoch, "step": progress.step, "loss": loss}),
                file=file,
            )
        self._tensorboard.add_scalar(f"{self._stage}/loss", loss, progress.step)

    @functools.cached_property
    def _tensorboard(self) -> tensorboardX.SummaryWriter:
        return self.enter_context(
            tensorboardX.SummaryWriter(str(self._workdir / "tensorboard" / self._stage))
        )
