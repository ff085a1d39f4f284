"""A run's folder remembers what it was started with, and takes up nothing else."""

import dataclasses
import importlib.metadata
import json
from collections.abc import Mapping
from pathlib import Path

import ultrajax
from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.io.output.atomic import replacing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.training.checkpoints import has_started
from ultrajax.training.migrations import fingerprints_of_0_2
from ultrajax.training.saved_model import FORMAT_VERSION, read_versioned

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "tensorflow-datasets")


@dataclasses.dataclass(frozen=True)
class Run:
    config: configs.Config
    data: Path
    fingerprints: Mapping[str, str]  # Of the data's files.
    init: str | None = None  # The model that the run starts from.
    table: Path | None = None  # The --recordings table.

    @classmethod
    def read(cls, workdir: Path) -> "Run":
        if not (workdir / "run.json").is_file():
            raise InputError(f"{workdir} is not a run. Start one with ultrajax train or ultrajax pretrain.")
        fields = read_versioned(workdir / "run.json")
        config, table = configs.from_json(fields["config"]), fields["table"] and Path(fields["table"])
        return cls(config, Path(fields["data"]), fields["fingerprints"], fields["init"], table)

    def begin(self, workdir: Path) -> None:
        """Records this run in `workdir`, unless another is there."""
        if (workdir / "run.json").exists() and (difference := self._difference(Run.read(workdir), workdir)):
            raise InputError(
                f"{workdir} holds another run: {difference}. Undo that, or name a new --workdir."
            )
        versions = {"ultrajax": ultrajax.__version__} | {
            name: importlib.metadata.version(name) for name in _LIBRARIES
        }
        fields = {
            "format_version": FORMAT_VERSION,
            "config": configs.to_json(self.config),
            "versions": versions,
            "init": self.init,
            "data": str(self.data.resolve()),
            "table": self.table and str(self.table.resolve()),
            "fingerprints": self.fingerprints,
        }
        with replacing(workdir / "run.json") as path:
            path.write_text(json.dumps(fields, indent=1))

    def _difference(self, stored: "Run", workdir: Path) -> str | None:
        was, now = (
            dict(configs.flatten(configs.to_json(run.config)), init=run.init) for run in (stored, self)
        )
        for name, value in now.items():
            is_open = name.startswith("finetune.") and not has_started(workdir, "finetune")
            if value != was.get(name) and not is_open:
                return f"its {name} is {was.get(name)}, not {value}"
        former = fingerprints_of_0_2(self.data, self.fingerprints)
        for name in sorted({*stored.fingerprints, *self.fingerprints}):
            before, after = stored.fingerprints.get(name), self.fingerprints.get(name)
            if before not in (after, former.get(name)):
                change = "has changed" if before and after else "is new" if after else "is gone"
                return f"in the data, {name} {change}"
        return None


def refuse_foreign(workdir: Path) -> None:
    """A run starts in a new or empty folder, so that everything in it is ours."""
    if workdir.is_dir() and not (workdir / "run.json").exists():
        output = OutputFolder(workdir)
        if any(not (path.name.startswith(".") or output.wrote(path.name)) for path in workdir.iterdir()):
            raise InputError(f"{workdir} holds files that are not a run's. Name a new or empty --workdir.")
