"""Every task. A new one is a line here."""

import os
from typing import Any

from ultrajax.configs import Config
from ultrajax.errors import InputError
from ultrajax.tasks.age.train import AgeTask
from ultrajax.tasks.contours.tdbn import TDBNTask
from ultrajax.tasks.contours.tracer import TracerTask
from ultrajax.tasks.gestures.train import GestureTask
from ultrajax.tasks.task import Task
from ultrajax.training.saved_model import Model, load_model

TASKS: list[Task[Any]] = [
    TDBNTask(),
    TracerTask(),
    GestureTask(),
    AgeTask(),
]


def named_config(name: str) -> Config:
    """Returns the config that `--config` names."""
    configs = {name: config for task in TASKS for name, config in task.configs.items()}
    if name not in configs:
        raise InputError(f"There is no config '{name}'. Choose from: {', '.join(configs)}.")
    return configs[name]


def task_of(config: Config) -> Task[Any]:
    """Returns the task that this very class of config belongs to."""
    return task_of_kind(type(config).__name__)


def task_of_kind(kind: str) -> Task[Any]:
    """Returns the task whose class of config has this name, as runs and models store it."""
    for task in TASKS:
        if task.config_type.__name__ == kind:
            return task
    raise InputError(f"No task has configs of the kind '{kind}'. Add it to ultrajax.tasks.registry.TASKS.")


def load_any_model(path: str | os.PathLike[str]) -> Model[Any]:
    """Opens a finished run of any task, or "pretrained"."""
    refusal = f"{path} is a model of an unknown task. Add that to ultrajax.tasks.registry.TASKS."
    return load_model(path, [task.config_type for task in TASKS], refusal)
