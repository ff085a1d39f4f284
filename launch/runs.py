"""What the training commands share: their flags, and the way from flags to a run."""

import collections
from pathlib import Path
from typing import TYPE_CHECKING, Any

from absl import flags

from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.launch import cluster
from ultrajax.launch.command import Command
from ultrajax.launch.named_configs import CONFIGS, MOST_CORRECTIONS, adapting
from ultrajax.messages import tell

if TYPE_CHECKING:
    from ultrajax.datasets.cache import Examples
    from ultrajax.tasks.report import Report

_SHORTHANDS = {
    "epochs": "finetune.epochs",
    **{name: name for name in ("seed", "holdout", "dataset")},
    **{name: f"labelling.{name}" for name in ("tier", "classes", "class_map")},
}


def add_data_flags(command: Command, required: bool = True) -> None:
    command.text("data", "Name the folder of labelled data.", required=required)
    command.text("dataset", "The TFDS builder that reads --data. Default: the config's.")
    command.text(
        "recordings", "A CSV with a column 'recording', and any of speaker, tip, crop, fps or mm_per_px."
    )
    command.text("tier", "For gestures: the TextGrid tier to read. Default: the only one, or that of phones.")
    command.text("classes", "For gestures: the classes, such as p,t,k. Default: every label.")
    command.text("class_map", "For gestures: labels to rename or merge, such as 5:l,d:t.")


def add_config_flags(command: Command, required: bool = True) -> None:
    command.text("config", f"Choose from: {', '.join(CONFIGS)}.", required=required)
    flags.DEFINE_multi_string(
        "set", [], "Any field of the config, as finetune.rate=0.001. Repeatable.", command.flags
    )


def add_run_flags(command: Command) -> None:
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
    add_config_flags(command, required)
    add_data_flags(command, required)
    add_run_flags(command)
    command.text("init", "A finished run, or 'pretrained', whose weights to start from.")
    cluster.add_flags(command.flags)


def chosen_config(command: Command, default: configs.Config | None = None) -> configs.Config:
    name = command.flags.flag_values_dict().get("config")
    if (base := CONFIGS.get(name) if name else default) is None:
        raise InputError(f"There is no config '{name}'. Choose from: {', '.join(CONFIGS)}.")
    return as_flagged(command, base)


def config_to_train(command: Command, data: Path) -> configs.Config:
    """The config of the flags, which for a trained tracer and a few frames start from those for adapting."""
    from ultrajax.training.saved_model import load_model

    config = chosen_config(command)
    if command.flags.init and isinstance(config, configs.TracerConfig):
        start, examples = load_model(command.flags.init).config, load_examples(command, config, data)
        if (
            isinstance(start, configs.TracerConfig)
            and len(examples.splits) == 1
            and len(examples) <= MOST_CORRECTIONS
        ):
            return as_flagged(command, adapting(start, len(examples)))
    return config


def as_flagged(command: Command, config: configs.Config) -> configs.Config:
    given = command.flags.flag_values_dict()
    settings = [
        f"{field}={given[name]}" for name, field in _SHORTHANDS.items() if given.get(name) is not None
    ]
    return configs.override(config, [*settings, *given.get("set", [])])


def load_examples(
    command: Command, config: configs.Config, data: Path, table: Path | None = None
) -> "Examples":
    from ultrajax.datasets.aged_scanlines import AgedScanlines
    from ultrajax.datasets.labelled_recordings import LabelledRecordings
    from ultrajax.datasets.traced_frames import TracedFrames
    from ultrajax.datasets.ultrasuite import Ultrasuite

    builders: dict[str, Any] = {"traced_frames": TracedFrames}
    options: dict[str, Any] = {}
    if isinstance(config, configs.AgeConfig):
        builders = {"ultrasuite": AgedScanlines}
        options = {"sampling": config.sampling, "canvas": config.canvas}
    if isinstance(config, configs.GestureConfig):
        builders = {"labelled_recordings": LabelledRecordings, "ultrasuite": Ultrasuite}
        options = {"labelling": config.labelling, "canvas": config.canvas, "context_ms": config.context_ms}
    if isinstance(config, configs.AgeConfig | configs.GestureConfig):
        options["orient"] = config.orient
    if config.dataset not in builders:
        raise InputError(
            f"This config cannot use the data set '{config.dataset}'. Choose from: {', '.join(builders)}."
        )
    examples = builders[config.dataset](
        data, command.cache_dir, table or command.path("recordings"), **options
    ).load()
    if isinstance(config, configs.GestureConfig):
        _describe_labels(examples.facts, config.labelling)
    if shared := examples.facts.get("shared_ids"):
        tell(
            f"{len(shared)} ID(s), such as {shared[0]}, are in two corpora, and count as different children."
        )
    _describe_skipped(examples.facts.get("skipped", {}))
    return examples


def _describe_labels(facts: Any, labelling: configs.Labelling) -> None:
    print("Frames by class:", ", ".join(f"{name} {count}" for name, count in sorted(facts["frames"].items())))
    if labelling.frames == "peak" and facts["from_intervals"]:
        print(f"{facts['from_intervals']} peak(s) are the middles of intervals, and were not marked by hand.")
    for note, name in facts["notes"].items():
        tell(f"{name}, and any like it: {note}.")
    if facts["missed"]:
        tell(f"{facts['missed']} label(s) lie more than a frame period from any frame, and have none.")


def _describe_skipped(skipped: dict[str, str]) -> None:
    by_reason = collections.defaultdict(list)
    for name, reason in skipped.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        tell(f"Skipped {', '.join(names[:3])}{f' and {len(names) - 3} more' * (len(names) > 3)}: {reason}")


def train(
    command: Command,
    config: configs.Config,
    data: Path,
    workdir: Path,
    *,
    init: str | None = None,
    table: Path | None = None,
    finetune: bool = True,
) -> "Report | None":
    """`init` and `table` stand where the command's flags are silent."""
    from ultrajax.tasks import experiment
    from ultrajax.training.devices import split_cpu
    from ultrajax.training.migrations import as_begun
    from ultrajax.training.run import Run, refuse_foreign

    if isinstance(config, configs.AgeConfig):
        split_cpu()
    refuse_foreign(workdir)
    config = as_begun(config, workdir)
    given = command.flags.flag_values_dict()
    init, table = given.get("init") or init, command.path("recordings") or table
    init = str(Path(init).resolve()) if init and init != "pretrained" else init
    examples = load_examples(command, config, data, table)
    run = Run(config, data, examples.fingerprints, init, table)
    if report := experiment.train(run, examples, workdir, given.get("devices"), finetune):
        show(report, workdir)
    elif not finetune:
        print(f"Pretrained. Next: ultrajax finetune --workdir={workdir}")
    return report


def show(report: "Report", folder: Path) -> None:
    print(report)
    if report.figures:
        print("Figures:", ", ".join(str(folder / name) for name in report.figures))
