"""Xu, Csapó & Feng's tables and figures, under their split and under a split by child."""

import dataclasses
import functools
import queue
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Literal

import numpy as np
import tqdm

from ultrajax.configs import AgeConfig
from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.output.folder import OutputFolder
from ultrajax.jobs.paths import Location, as_path
from ultrajax.jobs.train import Overrides, chosen_config, data_folder
from ultrajax.plots import age as plots
from ultrajax.plots.common import save_figure
from ultrajax.tasks.age.evaluate import look_inside, predict_years
from ultrajax.tasks.age.scores import scores
from ultrajax.tasks.age.train import AgeTask
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.experiment import load_examples
from ultrajax.tasks.report import Report
from ultrajax.training.devices import Devices, first_devices
from ultrajax.training.loop import Trainer

SplitName = Literal["frame", "child"]
RunArrays = dict[str, np.ndarray]  # What is kept of a finished run.

_TASK = AgeTask()
_SPLITS: tuple[SplitName, ...] = ("frame", "child")
_PATIENCE = 10  # Under the split by child.
_VARIED = ("split", "patience", "augment", "rotation", "probe_rotation", "noise")  # From run to run.
_MAIN = "rotation 5"
# The most rotation in degrees, and the deviation of the noise.
_AUGMENTATIONS = {
    "none": (0, 0.0),
    **{f"rotation {degrees}": (degrees, 0.0) for degrees in (5, 10, 15, 20)},
    **{f"noise {deviation}": (0, deviation) for deviation in (0.01, 0.1, 0.2, 0.5)},
}
_PUBLISHED_SUMMARIES = {
    "uxtd": {"children": 58, "frames": 24_449, "mean_age": 9.25, "youngest": 5.67, "oldest": 12.83},
    "upx": {"children": 20, "frames": 54_582, "mean_age": 8.33, "youngest": 6.08, "oldest": 13.33},
}
_PUBLISHED_MSE = {
    "uxtd": {
        "none": 3.07,
        "rotation 5": 2.03,
        "rotation 10": 2.56,
        "rotation 15": 2.63,
        "rotation 20": 3.09,
        "noise 0.01": 2.96,
        "noise 0.1": 2.97,
        "noise 0.2": 3.34,
        "noise 0.5": 3.83,
        "mean age": 3.64,
    },
    "upx": {"rotation 5": 4.87, "mean age": 5.35},
}


def reproduce_age(
    data: Location,
    workdir: Location,
    *,
    config: str | AgeConfig = "age_cnn_paper",
    overrides: Overrides = None,
    recordings: Location | None = None,
    devices: int | None = None,
    cache_dir: Location | None = None,
) -> list[Report]:
    """Trains the age network under nine augmentations and two splits, as `ultrajax reproduce age` does.

    Args:
        data: UltraSuite, or `.ult` files beside a table of ages.
        workdir: A folder for the tables and figures. The same call goes on from the runs that are finished.
        config: Gives all but the augmentation and the split.
        overrides: Fields of the config to change, as `--set` does.
        recordings: A table of settings, with a row for each recording.
        devices: How many devices to use, each for a run of its own. By default all are.
        cache_dir: Where prepared data is kept.

    Returns:
        For each of the paper's corpora that is present, or else for all the data, three tables: a summary,
        the errors split by frame as in the paper, and those split by child. Errors are MSE in years².

    Raises:
        InputError: If the config is no age config, or the data cannot be trained on.

    Example:
        >>> import ultrajax
        >>> small = {"canvas": (10, 12), "finetune.epochs": 1}
        >>> summary, by_frame, by_child = ultrajax.reproduce_age(
        ...     "runs/demo/children", "out", overrides=small, devices=1
        ... )
        >>> summary.scores["here"]["children"], list(by_child.scores)[:3]
        (40, ['none', 'rotation 5', 'rotation 10'])
    """
    chosen = chosen_config(config, overrides)
    if not (isinstance(chosen, AgeConfig) and chosen.holdout and chosen.finetune.epochs):
        raise InputError("This needs an age config, some --epochs and a --holdout. Leave those flags out.")
    for name in overrides or {}:
        if name in _VARIED:
            raise InputError(f"Each row of the table has its own {name}. Leave out --set={name}.")
    folder = data_folder(data, recordings, cache_dir)
    used_devices = first_devices(devices)
    reports = []
    for name in _corpora(chosen, folder.folder):
        own = dataclasses.replace(chosen, sampling=dataclasses.replace(chosen.sampling, corpus=name))
        corpus = _TASK.gather(own, load_examples(own, folder))
        with OutputFolder(as_path(workdir)).claim() as out:
            reports += _Comparison(own, corpus, used_devices, out).run()
    return reports


def _corpora(config: AgeConfig, data: Path) -> list[str]:
    """Returns the names of the corpora to take one by one. An empty name stands for all the data."""
    if config.sampling.corpus:
        return [config.sampling.corpus]
    present = [
        name for name in _PUBLISHED_MSE if (data / f"core-{name}").is_dir() or data.name == f"core-{name}"
    ]
    return present or [""]


@dataclasses.dataclass(frozen=True, eq=False)
class _Comparison:
    """Of one corpus. Each finished run is kept in `out`, so a rerun does only what is missing."""

    config: AgeConfig
    corpus: Corpus
    devices: Devices
    out: OutputFolder

    def run(self) -> list[Report]:
        variants = {split: [self._variant(split, name) for name in _AUGMENTATIONS] for split in _SPLITS}
        for config, *_ in variants.values():
            corpus = self._corpus_for(config)
            _TASK.check(config, corpus, corpus.split(config.holdout, config.seed).train, None)
        reports = [self._summary()]
        free: queue.SimpleQueue = queue.SimpleQueue()
        for device in self.devices:
            free.put(device)
        with ThreadPool(len(self.devices)) as pool:
            # The network is too small to share out, so each device has a run of its own.
            run_one = functools.partial(self._kept, free)
            pending = {split: pool.imap(run_one, configs) for split, configs in variants.items()}
            for split, runs in pending.items():
                finished = tqdm.tqdm(runs, f"Split by {split}", len(_AUGMENTATIONS), unit="run")
                reports.append(self._compare(split, dict(zip(_AUGMENTATIONS, finished, strict=True))))
        return reports

    @property
    def _name(self) -> str:
        return self.config.sampling.corpus or "data"

    def _variant(self, split: SplitName, augmentation: str) -> AgeConfig:
        rotation, noise = _AUGMENTATIONS[augmentation]
        return dataclasses.replace(
            self.config,
            split=split,
            patience=_PATIENCE if split == "child" else 0,
            augment=1.0,
            rotation=rotation,
            probe_rotation=0.0,
            noise=noise,
        )

    def _corpus_for(self, config: AgeConfig) -> Corpus:
        return dataclasses.replace(self.corpus, by_frame=config.split == "frame")

    def _summary(self) -> Report:
        speakers = self.corpus.speakers
        ages = np.array(
            [self.corpus.arrays["age"][speakers == child].mean() for child in np.unique(speakers)]
        )
        table = {
            "here": {
                "children": len(ages),
                "frames": len(speakers),
                "mean_age": float(ages.mean()),
                "youngest": float(ages.min()),
                "oldest": float(ages.max()),
            }
        }
        if self._name in _PUBLISHED_SUMMARIES:
            table["published"] = _PUBLISHED_SUMMARIES[self._name]
        report = Report(f"all of {self._name}", table)
        report.save(self.out, f"{self._name}_summary.csv")
        return report

    def _kept(self, free: queue.SimpleQueue, config: AgeConfig) -> RunArrays:
        device = free.get()
        try:
            key = digest(self.corpus.digest, config)
            return self.out.kept_arrays(key, lambda: self._train(config, (device,)))
        finally:
            free.put(device)

    def _train(self, config: AgeConfig, devices: Devices) -> RunArrays:
        corpus = self._corpus_for(config)
        trainer = Trainer(config.seed, devices=devices)
        rows = corpus.split(config.holdout, config.seed).train
        start = _TASK.pretrain(config, corpus, rows, trainer)
        model = _TASK.finetune(config, corpus, rows, trainer, start)
        test, split = corpus.scored_by(model)
        progress = trainer.history["finetune"]
        return {
            "rows": test,
            "split": split,
            "estimates": predict_years(model, corpus, test, devices),
            "mean_age": _TASK.fit_baselines(model, corpus, rows)["mean"][0],
            "training": progress.losses,
            "validation": progress.validation,
            **look_inside(model, corpus, test[len(test) // 2], devices),
        }

    def _compare(self, split: SplitName, runs: dict[str, RunArrays]) -> Report:
        def row(name: str, run: RunArrays, method: str) -> dict[str, float]:
            truth = self.corpus.arrays["age"][run["rows"]]
            children = self.corpus.speakers[run["rows"]]
            found = scores(truth, run["estimates"], float(run["mean_age"]), children)[f"{method}, per frame"]
            cells = {measure: found[measure] for measure in ("mse", "mse_low", "mse_high", "mae")}
            if split == "frame":  # The paper reports the best epoch, which is optimistic.
                cells["best_epoch_mse"] = run["validation"].min() if method == "model" else np.nan
            return cells | {"published_mse_by_frame": _PUBLISHED_MSE.get(self._name, {}).get(name, np.nan)}

        main = runs[_MAIN]
        table = {name: row(name, run, "model") for name, run in runs.items()}
        table["mean age"] = row("mean age", main, "mean age")
        stem = f"{self._name}_by_{split}"
        losses = plots.age_losses({name: (run["training"], run["validation"]) for name, run in runs.items()})
        maps = plots.feature_maps(main["frame"], main["maps"], main["heat"])
        figures = [
            save_figure(self.out, f"{stem}_losses.png", losses),
            save_figure(self.out, f"{stem}_feature_maps.png", maps),
        ]
        report = Report(str(main["split"]), table, figures)
        report.save(self.out, f"{stem}.csv")
        return report
