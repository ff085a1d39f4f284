"""A run's folder remembers what it was started with, and takes up nothing else."""

import dataclasses
import importlib.metadata
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import ultrajax
from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.io.output.atomic import replacing
from ultrajax.io.output.folder import OutputFolder
from ultrajax.tasks.migrations import fingerprints_of_0_2
from ultrajax.tasks.registry import task_of_kind
from ultrajax.training.checkpoints import has_started
from ultrajax.training.saved_model import FORMAT_VERSION, read_versioned

_PATHS = ("data", "table", "unlabelled")
_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint", "numpy", "tensorflow-datasets")


@dataclasses.dataclass(frozen=True)
class Run:
    """What a run was started with, as its `run.json` holds it."""

    config: configs.Config
    data: Path | None  # None if there are only unlabelled recordings.
    fingerprints: Mapping[str, str]  # Of the files of the data, and of the unlabelled recordings.
    init: str | None = None  # The model that the run starts from.
    table: Path | None = None  # The --recordings table.
    unlabelled: Path | None = None

    @classmethod
    def read(cls, workdir: Path) -> "Run":
        """Reads the run in `workdir`."""
        if not (workdir / "run.json").is_file():
            raise InputError(f"{workdir} is not a run. Start one with ultrajax train or ultrajax pretrain.")
        fields = read_versioned(workdir / "run.json")
        config = configs.from_json(fields["config"], task_of_kind(fields["config"]["kind"]).config_type)
        paths = {name: Path(fields[name]) if fields.get(name) else None for name in _PATHS}
        return cls(config, fingerprints=fields["fingerprints"], init=fields["init"], **paths)

    def begin(self, workdir: Path) -> None:
        """Records this run in `workdir`, unless another is there."""
        difference = self._difference(Run.read(workdir), workdir) if (workdir / "run.json").exists() else None
        if difference:
            raise InputError(
                f"{workdir} holds another run: {difference}. Undo that, or name a new --workdir."
            )
        libraries = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        fields = {
            "format_version": FORMAT_VERSION,
            "config": configs.to_json(self.config),
            "versions": {"ultrajax": ultrajax.__version__, **libraries},
            "init": self.init,
            **{name: getattr(self, name) and str(getattr(self, name).resolve()) for name in _PATHS},
            "fingerprints": self.fingerprints,
        }
        with replacing(workdir / "run.json") as path:
            path.write_text(json.dumps(fields, indent=1))

    def _difference(self, stored: "Run", workdir: Path) -> str | None:
        """Returns words for the first thing in which this run differs from the stored one."""
        settings_before = stored._settings()
        for name, value in self._settings().items():
            may_change = name.startswith("finetune.") and not has_started(workdir, "finetune")
            if value != settings_before.get(name) and not may_change:
                return f"its {name} is {settings_before.get(name)}, not {value}"
        former = fingerprints_of_0_2(self.data, self.fingerprints) if self.data else self.fingerprints
        for name in sorted({*stored.fingerprints, *self.fingerprints}):
            if name not in stored.fingerprints:
                return f"in the data, {name} is new"
            if name not in self.fingerprints:
                return f"in the data, {name} is gone"
            if stored.fingerprints[name] not in (self.fingerprints[name], former[name]):
                return f"in the data, {name} has changed"
        return None

    def _settings(self) -> dict[str, Any]:
        return dict(configs.flatten(configs.to_json(self.config)), init=self.init)


def refuse_foreign(workdir: Path) -> None:
    """Refuses to start a run in a folder that is not new or empty, so that everything in it is ours."""
    if not workdir.is_dir() or (workdir / "run.json").exists():
        return
    output = OutputFolder(workdir)
    visible = [path.name for path in workdir.iterdir() if not path.name.startswith(".")]
    if not all(output.wrote(name) for name in visible):
        raise InputError(f"{workdir} holds files that are not a run's. Name a new or empty --workdir.")
