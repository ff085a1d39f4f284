"""What the training commands share: their flags, and the way from flags to a run."""

from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.launch.command import Command
from ultrajax.launch.named_configs import CONFIGS

if TYPE_CHECKING:
    from ultrajax.datasets.cache import Examples
    from ultrajax.tasks.report import Report

_SHORTHANDS = {"epochs": "finetune.epochs", "seed": "seed", "holdout": "holdout", "dataset": "dataset"}


def add_data_flags(command: Command, required: bool = True) -> None:
    command.text("config", f"Choose from: {', '.join(CONFIGS)}.", required=required)
    command.text("data", "Name the folder of labelled data.", required=required)
    command.text("dataset", "The TFDS builder that reads --data. Default: the config's.")
    flags.DEFINE_multi_string(
        "set", [], "Any field of the config, as finetune.rate=0.001. Repeatable.", command.flags
    )


def add_training_flags(command: Command, required: bool = True) -> None:
    add_data_flags(command, required)
    command.text(
        "workdir", "Name the run's folder. The same command goes on from what is there.", required=True
    )
    command.text("epochs", "Passes over the data in the last stage.")
    command.text("seed", "Seeds the weights, the order of examples and the split.")
    command.text(
        "holdout", "The share of speakers held out where --data has no splits; 0 trains on everything."
    )
    command.text("init", "A finished run, or 'pretrained', whose weights to start from.")
    flags.DEFINE_integer("devices", None, "How many GPUs to use. Default: all.", 1, flag_values=command.flags)


def chosen_config(command: Command, stored: configs.Config | None = None) -> configs.Config:
    given = command.flags.flag_values_dict()
    base = CONFIGS.get(given["config"]) if given["config"] else stored
    if base is None:
        raise InputError(f"There is no config '{given['config']}'. Choose from: {', '.join(CONFIGS)}.")
    settings = [
        f"{field}={given[name]}" for name, field in _SHORTHANDS.items() if given.get(name) is not None
    ]
    return configs.override(base, [*settings, *given["set"]])


def load_examples(config: configs.Config, data: Path, cache_dir: Path) -> "Examples":
    from ultrajax.datasets.traced_frames import TracedFrames

    builders = {"traced_frames": TracedFrames}
    if config.dataset not in builders:
        raise InputError(
            f"This config cannot use the data set '{config.dataset}'. Choose from: {', '.join(builders)}."
        )
    return builders[config.dataset](data, cache_dir).load()


def train_as_flagged(command: Command, finetune: bool = True) -> None:
    given = command.flags
    config = chosen_config(command)
    train(
        config, Path(given.data), Path(given.workdir), command.cache_dir, given.init, given.devices, finetune
    )


def train(
    config: configs.Config,
    data: Path,
    workdir: Path,
    cache_dir: Path,
    init: str | None = None,
    devices: int | None = None,
    finetune: bool = True,
) -> None:
    from ultrajax.tasks import experiment
    from ultrajax.training.run import Run, refuse_foreign

    refuse_foreign(workdir)
    examples = load_examples(config, data, cache_dir)
    init = str(Path(init).resolve()) if init and init != "pretrained" else init
    if report := experiment.train(
        Run(config, data, examples.fingerprints, init), examples, workdir, devices, finetune
    ):
        show(report, workdir)
    else:
        print(f"Pretrained. Next: ultrajax finetune --workdir={workdir}")


def show(report: "Report", folder: Path) -> None:
    print(report)
    if report.figures:
        print("Figures:", ", ".join(str(folder / name) for name in report.figures))
