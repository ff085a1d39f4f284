"""A run from start to finish, whatever its task."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

from ultrajax import configs
from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.output.folder import OutputFolder
from ultrajax.plots import training as plots
from ultrajax.tasks.age import learning as age
from ultrajax.tasks.contours import learning as contours
from ultrajax.tasks.gestures import learning as gestures
from ultrajax.tasks.report import Report
from ultrajax.tasks.splits import Corpus, Examples, inherited_from
from ultrajax.training.checkpoints import read_metrics
from ultrajax.training.devices import first_devices, is_first_host, wait_for_all_hosts
from ultrajax.training.loop import Trainer
from ultrajax.training.migrations import fingerprints_of_0_2
from ultrajax.training.run import Run
from ultrajax.training.saved_model import Model, load_model

# What weights depend on. Other settings may differ from those of the --init model.
_ARCHITECTURE = (
    "kind",
    "canvas",
    "widths",
    "pool",
    "ridges",
    "context_ms",
    "z_score",
    "label",
    "pretraining",
)


def _task(config: configs.Config) -> Any:
    """A module with `gather`, `check`, `pretrain`, `finetune`, `fit_baselines` and `evaluate`."""
    return {configs.GestureConfig: gestures, configs.AgeConfig: age}.get(type(config), contours)


def train(
    run: Run, examples: Examples, workdir: Path, devices: int | None, finetune: bool = True
) -> Report | None:
    """Runs the stages that `workdir` lacks, then evaluates. Without `finetune` it stops after pretraining.

    Of several hosts, the first alone writes tables and has a report.
    """
    config, task = run.config, _task(run.config)
    trainer = Trainer(config.seed, workdir, first_devices(devices), show_progress=True)
    start = _starting_model(config, run.init) if run.init else None
    corpus = task.gather(config, examples)
    rows = corpus.split(config.holdout, config.seed).train
    task.check(config, corpus, rows)
    if start and isinstance(config, configs.GestureConfig):
        gestures.check_start(start, config, corpus, rows)
    with OutputFolder(workdir).claim() if is_first_host() else contextlib.nullcontext() as out:
        if out:
            run.begin(workdir)
        wait_for_all_hosts("the run has begun")
        arrays = start.arrays if start else task.pretrain(config, corpus, rows, trainer)
        if not finetune:
            return None
        model = task.finetune(config, corpus, rows, trainer, arrays)
        if start:
            model.facts["inherited"] = inherited_from(start)
        model.arrays["baselines"] = task.fit_baselines(model, corpus, rows)
        model.save(workdir / "model")
        return _evaluate(model, corpus, out, workdir) if out else None


def _starting_model(config: configs.Config, init: str) -> Model:
    model = load_model(init)
    theirs = dict(configs.flatten(configs.to_json(model.config)))
    for name, value in configs.flatten(configs.to_json(config)):
        if value != theirs.get(name) and name.partition(".")[0] in _ARCHITECTURE:
            raise InputError(
                f"{init} has {name} {theirs.get(name)}, not {value}. Give --init a model of this config."
            )
    return model


def evaluate(model: Model, examples: Examples, out: Path | None, workdir: Path) -> Report:
    corpus = _task(model.config).gather(model.config, examples)
    if model.facts["data"] == digest(fingerprints_of_0_2(examples.folder, examples.fingerprints)):
        corpus = dataclasses.replace(corpus, digest=model.facts["data"])
    if out is None:
        return _task(model.config).evaluate(model, corpus, None)
    with OutputFolder(out).claim(["scores.csv"]) as folder:
        return _evaluate(model, corpus, folder, workdir)


def _evaluate(model: Model, corpus: Corpus, out: OutputFolder, workdir: Path) -> Report:
    report = _task(model.config).evaluate(model, corpus, out)
    report.save(out)
    if metrics := read_metrics(workdir):
        with out.write("losses.png") as path:
            plots.loss_curves(metrics).savefig(path)
        return dataclasses.replace(report, figures=[*report.figures, "losses.png"])
    return report
