"""A trained model on disk: JSON and arrays, so that loading one runs no code."""

import dataclasses
import functools
import json
import os
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import traverse_util

from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.output.atomic import replacing, writing
from ultrajax.training.devices import is_first_host

FORMAT_VERSION = 1
# The shipped networks are plain NumPy files, since importing Orbax takes as long as tracing a short clip.
PRETRAINED = Path(__file__).parents[1] / "pretrained"


@dataclasses.dataclass(frozen=True, eq=False)
class Model[ConfigT: configs.Config]:
    """All that prediction and evaluation need. It holds no path and no name.

    Attributes:
        config: What it was trained with.
        arrays: The network's `params`, and the task's scaling and baselines.
        facts: What the task learnt of its data, and hashes of who was in it, as values that JSON holds.
    """

    config: ConfigT
    arrays: dict[str, Any]
    facts: dict[str, Any]

    @property
    def digest(self) -> str:
        """A short name that changes with anything in the model."""
        checksums = [zlib.crc32(leaf.tobytes()) for leaf in jax.tree.leaves(self.arrays)]
        return digest(self.config, self.facts, checksums)

    @property
    def network_arrays(self) -> dict[str, Any]:
        """The arrays that prediction needs: all but the baselines."""
        return {name: value for name, value in self.arrays.items() if name != "baselines"}

    def save(self, folder: Path) -> None:
        """Writes `model.json` last, which marks the model as whole. All hosts must call this."""
        if is_first_host():
            (folder / "model.json").unlink(missing_ok=True)
        with writing(folder, ValueError), _checkpointer() as checkpointer:
            checkpointer.save(folder.resolve() / "arrays", jax.device_get(self.arrays), force=True)
        if not is_first_host():
            return
        for marker in folder.glob("arrays/commit_success.txt"):
            marker.write_text("")  # Orbax puts the absolute path there.
        self._describe(folder / "model.json")

    def ship(self) -> None:
        """Makes this model the package's own tracer."""
        write_arrays(PRETRAINED / "tracer.npz", self.arrays)
        self._describe(PRETRAINED / "tracer.json")

    def _describe(self, path: Path) -> None:
        fields = {
            "format_version": FORMAT_VERSION,
            "config": configs.to_json(self.config),
            "facts": self.facts,
        }
        with replacing(path) as partial:
            partial.write_text(json.dumps(fields, indent=1))


def load_model[ConfigT: configs.Config](
    path: str | os.PathLike[str] | None, config_types: Iterable[type[ConfigT]], refusal: str
) -> Model[ConfigT]:
    """Opens a model of one of the kinds that the caller can use.

    Args:
        path: A run's folder or its `model` folder. None or "pretrained" gives the shipped tracer.
        config_types: The classes that its config may have.
        refusal: What to say of a model of another kind.

    Raises:
        InputError: If there is no such model at `path`, or it is damaged.
    """
    kinds = {config_type.__name__: config_type for config_type in config_types}
    if not path or str(path) == "pretrained":
        shipped: Any = shipped_tracer()
        if type(shipped.config) not in kinds.values():
            raise InputError(refusal)
        return shipped
    folder = _model_folder(Path(path).expanduser())
    fields = read_versioned(folder / "model.json")
    try:
        kind = fields["config"]["kind"]
        if kind in kinds:
            with _checkpointer() as checkpointer:
                arrays = checkpointer.restore(folder.resolve() / "arrays")
            return Model(configs.from_json(fields["config"], kinds[kind]), arrays, fields["facts"])
    except Exception as error:  # Orbax and TensorStore raise bare Exceptions for damaged files.
        raise InputError(f"{folder} is damaged or incomplete. Copy the whole folder again.") from error
    raise InputError(refusal)


@functools.cache
def shipped_tracer() -> Model[configs.TracerConfig]:
    """Returns the model that comes in the package. It is shared, and must not be changed."""
    fields = read_versioned(PRETRAINED / "tracer.json")
    config = configs.from_json(fields["config"], configs.TracerConfig)
    return Model(config, read_arrays(PRETRAINED / "tracer.npz"), fields["facts"])


def read_arrays(path: Path) -> dict[str, Any]:
    """Reads the nested dictionary that `write_arrays` wrote."""
    with np.load(path) as stored:
        return traverse_util.unflatten_dict(dict(stored), sep="/")


def write_arrays(path: Path, arrays: dict[str, Any]) -> None:
    """Writes a nested dictionary of arrays as one `.npz` file."""
    with replacing(path) as partial:
        np.savez(partial, **traverse_util.flatten_dict(arrays, sep="/"))


def read_versioned(path: Path) -> dict[str, Any]:
    """Reads a run's or a model's JSON file.

    Raises:
        InputError: If it is damaged, or of a newer format than this release knows.
    """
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


def _model_folder(path: Path) -> Path:
    folder = path / "model" if (path / "model").is_dir() else path
    if (folder / "model.json").is_file():
        return folder
    if (path / "run.json").is_file():
        raise InputError(
            f"{path} is a run that has not finished. Finish it: ultrajax finetune --workdir={path}"
        )
    raise InputError(f"{path} holds no model. Name the --workdir of a finished run.")


def _checkpointer() -> Any:
    import orbax.checkpoint as ocp  # It is slow to import, and the shipped networks do without it.

    return ocp.Checkpointer(ocp.StandardCheckpointHandler())
