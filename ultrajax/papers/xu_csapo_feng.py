"""Xu, Csapó & Feng's tables and figures for one corpus, under their split and under a split by child."""

import dataclasses
import functools
import queue
from multiprocessing.pool import ThreadPool

import numpy as np
import tqdm

from ultrajax.configs import AgeConfig
from ultrajax.io.identity import digest
from ultrajax.io.output.folder import OutputFolder
from ultrajax.plots import age as plots
from ultrajax.tasks.age import learning
from ultrajax.tasks.age.scores import scores
from ultrajax.tasks.report import Report
from ultrajax.tasks.splits import Corpus
from ultrajax.training.devices import Devices
from ultrajax.training.loop import Trainer

_MAIN = "rotation 5"
_AUGMENTATIONS = {
    "none": (0, 0.0),
    **{f"rotation {degrees}": (degrees, 0.0) for degrees in (5, 10, 15, 20)},
    **{f"noise {deviation}": (0, deviation) for deviation in (0.01, 0.1, 0.2, 0.5)},
}
_SUMMARY = ("children", "frames", "mean_age", "youngest", "oldest")
_PUBLISHED_SUMMARIES = {"uxtd": (58, 24_449, 9.25, 5.67, 12.83), "upx": (20, 54_582, 8.33, 6.08, 13.33)}
_PUBLISHED_MSE = {
    "uxtd": dict(zip(_AUGMENTATIONS, (3.07, 2.03, 2.56, 2.63, 3.09, 2.96, 2.97, 3.34, 3.83), strict=True))
    | {"mean age": 3.64},
    "upx": {_MAIN: 4.87, "mean age": 5.35},
}
CORPORA = tuple(_PUBLISHED_MSE)
_PATIENCE = 10
VARIED = ("split", "patience", "augment", "rotation", "probe_rotation", "noise")  # From run to run.


@dataclasses.dataclass(frozen=True, eq=False)
class Reproduction:
    """Each finished run is kept in `out`, so a rerun does only what is missing."""

    config: AgeConfig
    corpus: Corpus
    devices: Devices
    out: OutputFolder

    def run(self) -> list[Report]:
        jobs = {
            split: [self._variant(split, name) for name in _AUGMENTATIONS] for split in ("frame", "child")
        }
        for config, *_ in jobs.values():
            learning.check(
                config, self.corpus, self._split_for(config).split(config.holdout, config.seed).train
            )
        reports = [self._summary()]
        free: queue.SimpleQueue = queue.SimpleQueue()
        for device in self.devices:
            free.put(device)
        with ThreadPool(len(self.devices)) as pool:
            # The network is too small to share out, so each device has a run of its own.
            pending = {
                split: pool.imap(functools.partial(self._kept, free), each) for split, each in jobs.items()
            }
            for split, results in pending.items():
                results = tqdm.tqdm(results, f"Split by {split}", len(_AUGMENTATIONS), unit="run")
                reports.append(self._compare(split, dict(zip(_AUGMENTATIONS, results, strict=True))))
        return reports

    @property
    def _name(self) -> str:
        return self.config.sampling.corpus or "data"

    def _variant(self, split: str, augmentation: str) -> AgeConfig:
        rotation, noise = _AUGMENTATIONS[augmentation]
        changes: dict = {"split": split, "patience": _PATIENCE * (split == "child")}
        changes |= {"augment": 1.0, "rotation": rotation, "probe_rotation": 0.0, "noise": noise}
        return dataclasses.replace(self.config, **changes)

    def _split_for(self, config: AgeConfig) -> Corpus:
        return dataclasses.replace(self.corpus, by_frame=config.split == "frame")

    def _summary(self) -> Report:
        children = np.unique(self.corpus.speakers)
        ages = np.array(
            [self.corpus.arrays["age"][self.corpus.speakers == child].mean() for child in children]
        )
        rows = {
            "here": (
                len(children),
                len(self.corpus.speakers),
                *np.float64([ages.mean(), min(ages), max(ages)]),
            )
        }
        rows |= {"published": _PUBLISHED_SUMMARIES[self._name]} if self._name in CORPORA else {}
        report = Report(
            f"all of {self._name}", {k: dict(zip(_SUMMARY, v, strict=True)) for k, v in rows.items()}
        )
        report.save(self.out, f"{self._name}_summary.csv")
        return report

    def _kept(self, free: queue.SimpleQueue, config: AgeConfig) -> dict[str, np.ndarray]:
        device = free.get()
        try:
            key = digest(self.corpus.digest, config)
            return self.out.kept_arrays(key, lambda: self._train(config, (device,)))
        finally:
            free.put(device)

    def _train(self, config: AgeConfig, devices: Devices) -> dict[str, np.ndarray]:
        corpus, trainer = self._split_for(config), Trainer(config.seed, devices=devices)
        rows = corpus.split(config.holdout, config.seed).train
        model = learning.finetune(
            config, corpus, rows, trainer, learning.pretrain(config, corpus, rows, trainer)
        )
        (test, words), progress = corpus.scored_by(model), trainer.history["finetune"]
        return {
            "rows": test,
            "split": words,
            "estimates": learning.predict(model, corpus, test, devices),
            "mean_age": learning.fit_baselines(model, corpus, rows)["mean"][0],
            "training": progress.losses,
            "validation": progress.validation,
            **learning.look_inside(model, corpus, test[len(test) // 2], devices),
        }

    def _compare(self, split: str, runs: dict[str, dict[str, np.ndarray]]) -> Report:
        def row(name: str, run: dict[str, np.ndarray], method: str) -> dict[str, float]:
            truth, children = self.corpus.arrays["age"][run["rows"]], self.corpus.speakers[run["rows"]]
            found = scores(truth, run["estimates"], float(run["mean_age"]), children)[f"{method}, per frame"]
            cells = {measure: found[measure] for measure in ("mse", "mse_low", "mse_high", "mae")}
            if split == "frame":  # The paper reports the best epoch, which is optimistic.
                cells["best_epoch_mse"] = run["validation"].min() if method == "model" else np.nan
            return cells | {"published_mse_by_frame": _PUBLISHED_MSE.get(self._name, {}).get(name, np.nan)}

        main, stem = runs[_MAIN], f"{self._name}_by_{split}"
        table = {name: row(name, run, "model") for name, run in runs.items()}
        figures = {
            f"{stem}_losses.png": plots.age_losses(
                {k: (run["training"], run["validation"]) for k, run in runs.items()}
            ),
            f"{stem}_feature_maps.png": plots.feature_maps(main["frame"], main["maps"], main["heat"]),
        }
        for name, figure in figures.items():
            with self.out.write(name) as path:
                figure.savefig(path)
        report = Report(
            str(main["split"]), table | {"mean age": row("mean age", main, "mean age")}, list(figures)
        )
        report.save(self.out, f"{stem}.csv")
        return report
