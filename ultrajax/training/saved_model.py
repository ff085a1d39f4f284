"""A trained model on disk: JSON and Orbax arrays, so that loading one runs no code."""

import dataclasses
import functools
import json
import zlib
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.output.atomic import replacing, writing
from ultrajax.training.devices import is_first_host

FORMAT_VERSION = 1
PRETRAINED = Path(__file__).parents[1] / "pretrained"


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """All that prediction and evaluation need. It holds no path and no name."""

    config: configs.Config
    arrays: dict[str, Any]  # The network's `params`, and the task's scaling and baselines.
    facts: dict[str, Any]  # What the task learnt of its data, and hashes of who was in it.

    @property
    def digest(self) -> str:
        return digest(
            self.config, self.facts, [zlib.crc32(leaf.tobytes()) for leaf in jax.tree.leaves(self.arrays)]
        )

    def save(self, folder: Path) -> None:
        """`model.json` is written last, and marks the model as whole. All hosts must call this."""
        if is_first_host():
            (folder / "model.json").unlink(missing_ok=True)
        with writing(folder, ValueError), ocp.Checkpointer(ocp.StandardCheckpointHandler()) as checkpointer:
            checkpointer.save(folder.resolve() / "arrays", jax.device_get(self.arrays), force=True)
        if not is_first_host():
            return
        for marker in folder.glob("arrays/commit_success.txt"):
            marker.write_text("")  # Orbax puts the absolute path there.
        with replacing(folder / "model.json") as path:
            fields = {
                "format_version": FORMAT_VERSION,
                "config": configs.to_json(self.config),
                "facts": self.facts,
            }
            path.write_text(json.dumps(fields, indent=1))


def load_model(path: Path | str | None = None) -> Model:
    """From a run's folder or its `model` folder; by default, or as "pretrained", the shipped tracer."""
    return shipped_tracer() if path is None or str(path) == "pretrained" else _read_model(Path(path))


@functools.cache
def shipped_tracer() -> Model:
    """The model that comes in the package. It is shared, and must not be changed."""
    return _read_model(PRETRAINED)


def _read_model(path: Path) -> Model:
    folder = path / "model" if (path / "model").is_dir() else path
    if not (folder / "model.json").is_file():
        if (path / "run.json").is_file():
            raise InputError(
                f"{path} is a run that has not finished. Finish it: ultrajax finetune --workdir={path}"
            )
        raise InputError(f"{path} holds no model. Name the --workdir of a finished run.")
    fields = read_versioned(folder / "model.json")
    try:
        with ocp.Checkpointer(ocp.StandardCheckpointHandler()) as checkpointer:
            arrays = checkpointer.restore(folder.resolve() / "arrays")
        return Model(configs.from_json(fields["config"]), arrays, fields["facts"])
    except Exception as error:  # Orbax and TensorStore raise bare Exceptions for damaged files.
        raise InputError(f"{folder} is damaged or incomplete. Copy the whole folder again.") from error


def read_versioned(path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(path.read_text(encoding="utf-8"))
        is_newer = fields["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged, or is not from ultrajax. Restore it, or name another folder."
        ) from None
    if is_newer:
        raise InputError(
            f"{path} is from a newer ultrajax (format {fields['format_version']}). Upgrade ultrajax."
        )
    return fields
