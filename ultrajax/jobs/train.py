"""The work of `prepare`, `pretrain`, `finetune`, `train` and `evaluate`, each as one call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ultrajax.cache import cache_folder
from ultrajax.configs import Config, DBNConfig, override
from ultrajax.errors import InputError
from ultrajax.jobs.paths import Location, as_path
from ultrajax.tasks import experiment
from ultrajax.tasks.migrations import as_begun
from ultrajax.tasks.registry import load_any_model, named_config, task_of
from ultrajax.tasks.report import Report
from ultrajax.tasks.run_record import Run, refuse_foreign
from ultrajax.tasks.task import Data

Overrides = Mapping[str, Any] | None  # Fields of a config by their dotted names.


def train(
    config: str | Config,
    data: Location | None,
    workdir: Location,
    *,
    overrides: Overrides = None,
    init: Location | None = None,
    unlabelled: Location | None = None,
    recordings: Location | None = None,
    devices: int | None = None,
    cache_dir: Location | None = None,
) -> Report | None:
    """Runs every stage of a config and evaluates the model, as `ultrajax train` does.

    Args:
        config: A config's name, such as "tracer", or a config.
        data: The folder of labelled data. It may be None if both `init` and `unlabelled` are given.
        workdir: The run's folder. The same call goes on from what is there.
        overrides: Fields of the config to change, as `--set` does: `{"finetune.epochs": 5}`.
        init: A finished run, or "pretrained", whose weights to start from.
        unlabelled: A folder of any recordings, which a tracer or an RBM stack learns from too.
        recordings: A table of settings, with a row for each recording.
        devices: How many of each host's devices to use. By default all are.
        cache_dir: Where prepared data is kept.

    Returns:
        The scores on held-out data. With no labelled data it is None, as on all hosts but the first.

    Raises:
        InputError: If the data cannot be trained on, or `workdir` holds another run.

    Example:
        >>> import ultrajax
        >>> small = {"canvas": (16, 52), "finetune.epochs": 1}
        >>> report = ultrajax.train("age_cnn", "runs/demo/children", "runs/age", overrides=small)
        >>> list(report.scores)[:2]
        ['model, per frame', 'mean age, per frame']
    """
    folders = _Folders.of(data, unlabelled, recordings, cache_dir)
    return _run(config, overrides, folders, as_path(workdir), init, devices, finetune=True)


def pretrain(
    config: str | Config,
    data: Location,
    workdir: Location,
    *,
    overrides: Overrides = None,
    init: Location | None = None,
    unlabelled: Location | None = None,
    recordings: Location | None = None,
    devices: int | None = None,
    cache_dir: Location | None = None,
) -> None:
    """Trains the RBM stack and the tRBM, and stops before fine-tuning, as `ultrajax pretrain` does.

    Args:
        config: A config's name, such as "tdbn_contours", or a config.
        data: The folder of labelled data.
        workdir: The run's folder, from which `finetune` goes on.
        overrides: Fields of the config to change, as `--set` does.
        init: A finished run, or "pretrained", whose weights stand in for pretraining.
        unlabelled: A folder of any recordings, which a tracer or an RBM stack learns from too.
        recordings: A table of settings, with a row for each recording.
        devices: How many of each host's devices to use. By default all are.
        cache_dir: Where prepared data is kept.

    Raises:
        InputError: If the data cannot be trained on, or `workdir` holds another run.

    Example:
        >>> import os, ultrajax
        >>> small = {"pretraining.widths": [16], "augment": 0}
        >>> ultrajax.pretrain("tdbn_contours", "runs/demo/traced", "runs/tdbn", overrides=small)
        >>> sorted(os.listdir("runs/tdbn/checkpoints"))
        ['fit_hidden', 'rbm_0', 'trbm']
    """
    folders = _Folders.of(data, unlabelled, recordings, cache_dir)
    _run(config, overrides, folders, as_path(workdir), init, devices, finetune=False)


def finetune(
    workdir: Location,
    *,
    config: str | Config | None = None,
    data: Location | None = None,
    overrides: Overrides = None,
    init: Location | None = None,
    unlabelled: Location | None = None,
    recordings: Location | None = None,
    devices: int | None = None,
    cache_dir: Location | None = None,
) -> Report | None:
    """Finishes a run with what it was started with, as `ultrajax finetune` does.

    Args:
        workdir: The run's folder.
        config: Its config, which by default is read from the run.
        data: Its data, if that has moved.
        overrides: Fields to change. Only those of `finetune` may, until that stage starts.
        init: The model that it started from, which by default is read from the run.
        unlabelled: Its unlabelled recordings, if they have moved.
        recordings: Its table of settings, if that has moved.
        devices: How many of each host's devices to use. By default all are.
        cache_dir: Where prepared data is kept.

    Returns:
        The scores on held-out data. Of several hosts, all but the first get None.

    Raises:
        InputError: If `workdir` is no run, or its config or data have changed.

    Example:
        >>> import ultrajax
        >>> report = ultrajax.finetune("runs/demo/tdbn_contours")
        >>> report.scores["model"]["msd_px"] < report.scores["mean contour"]["msd_px"]
        True
    """
    run = Run.read(as_path(workdir))
    folders = _Folders.of(data or run.data, unlabelled or run.unlabelled, recordings or run.table, cache_dir)
    chosen = chosen_config(config or run.config, overrides)
    return _run(chosen, None, folders, as_path(workdir), init or run.init, devices, finetune=True)


def evaluate(
    model: Location,
    data: Location,
    out: Location | None = None,
    *,
    overrides: Overrides = None,
    recordings: Location | None = None,
    cache_dir: Location | None = None,
) -> Report:
    """Scores a model beside its baselines on the held-out part of the data, as `ultrajax evaluate` does.

    Args:
        model: A finished run, or "pretrained".
        data: The folder of labelled data.
        out: A folder for `scores.csv` and the figures. Without it nothing is written.
        overrides: Fields of the config that say how to read the data, such as "labelling.tier".
        recordings: A table of settings, with a row for each recording.
        cache_dir: Where prepared data is kept.

    Returns:
        The scores, with words on how much of the data the model was trained on.

    Raises:
        InputError: If the model cannot be opened, or the data has nothing to score.

    Example:
        >>> import ultrajax
        >>> report = ultrajax.evaluate("runs/demo/tdbn_contours", "runs/demo/traced")
        >>> report.split
        "6 held-out speaker(s) of 30; no speaker's name is on both sides"
    """
    loaded = load_any_model(model)
    config = chosen_config(loaded.config, overrides)
    examples = experiment.load_examples(config, data_folder(data, recordings, cache_dir))
    return experiment.score(loaded, examples, as_path(out) if out else None, as_path(model))


def prepare(
    config: str | Config,
    data: Location,
    *,
    overrides: Overrides = None,
    recordings: Location | None = None,
    cache_dir: Location | None = None,
) -> dict[str, int]:
    """Builds a config's TFDS data set in the cache, as `ultrajax prepare` does. Training does so by itself.

    Args:
        config: A config's name, or a config.
        data: The folder of labelled data.
        overrides: Fields of the config to change, as `--set` does.
        recordings: A table of settings, with a row for each recording.
        cache_dir: Where prepared data is kept.

    Returns:
        The number of examples in each split.

    Raises:
        InputError: If the folder has no labelled data of the config's kind.

    Example:
        >>> import ultrajax
        >>> ultrajax.prepare("tracer", "runs/demo/traced")
        {'train': 600}
    """
    folder = data_folder(data, recordings, cache_dir)
    examples = experiment.load_examples(chosen_config(config, overrides), folder)
    return {split: len(records) for split, records in examples.splits.items()}


def chosen_config(config: str | Config, overrides: Overrides) -> Config:
    """Returns a config, or the one of that name, with some of its fields changed."""
    return override(named_config(config) if isinstance(config, str) else config, overrides or {})


def data_folder(data: Location, recordings: Location | None, cache_dir: Location | None) -> Data:
    """Returns labelled data as a caller names it."""
    return Data(as_path(data), cache_folder(cache_dir), as_path(recordings) if recordings else None)


class _Folders(NamedTuple):
    """What a run learns from. The table of settings is for the labelled data, if there is any."""

    labelled: Data | None
    unlabelled: Data | None
    table: Path | None

    @classmethod
    def of(
        cls,
        data: Location | None,
        unlabelled: Location | None,
        table: Location | None,
        cache: Location | None,
    ) -> "_Folders":
        return cls(
            labelled=data_folder(data, table, cache) if data else None,
            unlabelled=data_folder(unlabelled, None if data else table, cache) if unlabelled else None,
            table=as_path(table) if table else None,
        )


def _run(
    base: str | Config,
    overrides: Overrides,
    folders: _Folders,
    workdir: Path,
    init: Location | None,
    devices: int | None,
    finetune: bool,
) -> Report | None:
    if not (folders.labelled or (folders.unlabelled and init)):
        raise InputError("There are no labels to learn from. Give --data, or both --init and --unlabelled.")
    config = chosen_config(base, overrides)
    if init and folders.unlabelled and isinstance(config, DBNConfig):
        raise InputError(
            "This config uses --unlabelled to pretrain, which --init stands in for. Give only one."
        )
    refuse_foreign(workdir)
    origin = None
    if init:
        origin = "pretrained" if init == "pretrained" else str(as_path(init).resolve())
    # A config that the caller built is taken as it is.
    start = load_any_model(origin) if origin and isinstance(base, str) else None
    if start and type(start.config) is not type(config):
        start = None
    if start:
        config = chosen_config(config, experiment.architecture_of(start.config) | dict(overrides or {}))
    config = as_begun(config, workdir)
    examples = experiment.load_examples(config, folders.labelled) if folders.labelled else None
    if start:
        config = as_begun(chosen_config(task_of(config).adapted(config, start, examples), overrides), workdir)
    unlabelled = experiment.load_unlabelled(config, folders.unlabelled) if folders.unlabelled else None
    fingerprints = dict(examples.fingerprints) if examples else {}
    if unlabelled:
        fingerprints |= {f"{name} of --unlabelled": mark for name, mark in unlabelled.fingerprints.items()}
    run = Run(
        config,
        data=examples.folder if examples else None,
        fingerprints=fingerprints,
        init=origin,
        table=folders.table,
        unlabelled=unlabelled.folder if unlabelled else None,
    )
    return experiment.run_stages(run, examples, unlabelled, workdir, devices, finetune)
