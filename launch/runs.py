"""The flags that the training commands share."""

from typing import Any

from absl import flags

from ultrajax.configs import Config
from ultrajax.launch import cluster, jax_options
from ultrajax.launch.command import Command

# Flags that stand for a field of the config.
_SHORTHANDS = {
    "epochs": "finetune.epochs",
    "seed": "seed",
    "holdout": "holdout",
    "dataset": "dataset",
    "tier": "labelling.tier",
    "classes": "labelling.classes",
    "class_map": "labelling.class_map",
}


def add_data_flags(command: Command, required: bool = True) -> None:
    """Adds the flags that say what the data is, and how to read it."""
    command.text("data", "Name the folder of labelled data.", required=required)
    command.text("dataset", "The TFDS builder that reads --data. Default: the config's.")
    command.text(
        "recordings", "A CSV with a column 'recording', and any of speaker, tip, crop, fps or mm_per_px."
    )
    command.text("tier", "For gestures: the TextGrid tier to read. Default: the only one, or that of phones.")
    command.text("classes", "For gestures: the classes, such as p,t,k. Default: every label.")
    command.text("class_map", "For gestures: labels to rename or merge, such as 5:l,d:t.")


def add_config_flags(command: Command, required: bool = True) -> None:
    """Adds `--config` and `--set`."""
    command.text(
        "config",
        "Name one such as tracer, tdbn_contours, tdbn_gestures, dbn_gestures or age_cnn. "
        "All but the first have a twin that ends in _paper.",
        required=required,
    )
    flags.DEFINE_multi_string(
        "set", [], "Any field of the config, as finetune.rate=0.001. Repeatable.", command.flags
    )


def add_run_flags(command: Command) -> None:
    """Adds the flags that say where a run is kept, and how it goes."""
    command.text(
        "workdir", "Name the run's folder. The same command goes on from what is there.", required=True
    )
    command.text("epochs", "Passes over the data in the last stage.")
    command.text("seed", "Seeds the weights, the order of examples and the split.")
    command.text(
        "holdout", "The share of speakers held out where --data has no splits; 0 trains on everything."
    )
    command.count("devices", "How many GPUs of each host to use. Default: all.", None, 1)


def add_training_flags(command: Command, required: bool = True) -> None:
    """Adds all the flags of `train`."""
    add_config_flags(command, required)
    add_data_flags(command, required=False)
    add_run_flags(command)
    command.text("init", "A finished run, or 'pretrained', whose weights to start from.")
    command.text("unlabelled", "A folder of any recordings, which a tracer or an RBM stack learns from too.")
    cluster.add_flags(command.flags)


def keywords(command: Command) -> dict[str, Any]:
    """Returns the shared flags as the keywords of a job. The config is left to the script."""
    given = command.flags.flag_values_dict()
    overrides = {field: given[name] for name, field in _SHORTHANDS.items() if given.get(name) is not None}
    for setting in given.get("set", []):
        field, _, text = setting.partition("=")
        overrides[field] = text
    names = ("data", "workdir", "init", "unlabelled", "recordings", "devices", "cache_dir")
    return {"overrides": overrides} | {name: given[name] for name in names if name in given}


def set_up_devices(command: Command, config: Config) -> None:
    """Joins any other hosts, and splits the CPU if the config's task gains by that."""
    from ultrajax.tasks.registry import task_of

    cluster.join(command.flags)
    if task_of(config).splits_cpu:
        jax_options.split_cpu()
