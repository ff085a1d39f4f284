"""Berry & Fasel's table of gesture accuracies, in five folds of two kinds, on any labelled corpus."""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import tqdm
from jaxtyping import Float, Int
from sklearn import metrics, model_selection

from ultrajax.analysis.curves import resample
from ultrajax.configs import GestureConfig
from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.output.folder import OutputFolder
from ultrajax.jobs.paths import Location, as_path
from ultrajax.jobs.train import Overrides, chosen_config, data_folder
from ultrajax.papers.berry_fasel.traces import Traces, from_table, from_tracer
from ultrajax.plots.common import save_figure
from ultrajax.plots.gestures import confusions
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.experiment import load_examples
from ultrajax.tasks.gestures import baselines
from ultrajax.tasks.gestures.configs import QUICK_PAPER_GESTURES
from ultrajax.tasks.gestures.evaluate import predict_by_frame
from ultrajax.tasks.gestures.scores import frame_scores
from ultrajax.tasks.gestures.train import GestureTask, classes_of
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Rows
from ultrajax.training.devices import using_devices
from ultrajax.training.loop import Trainer

_FOLDS = 5
_TRACE_POINTS = 50
_NARROW = 646, 646, 3230
_WIDE = 1096, 1096, 5480
_PUBLISHED = {
    "DBN 646-646-3230": 0.4299,
    "DBN 1096-1096-5480": 0.4210,
    "tDBN 1096-1096-5480": 0.8648,
    "tDBN 646-646-3230": 0.8664,
    "SVM on traces": 0.7036,
    "PCA + SVM": 0.5360,
}


def reproduce_gestures(
    data: Location,
    workdir: Location,
    *,
    config: str | GestureConfig | None = None,
    overrides: Overrides = None,
    traces: Location | None = None,
    frames: int | None = None,
    width: float = 1.0,
    recordings: Location | None = None,
    devices: int | None = None,
    cache_dir: Location | None = None,
) -> list[Report]:
    """Compares five networks and two SVMs as Berry & Fasel do, as `ultrajax reproduce gestures` does.

    Args:
        data: Recordings beside TextGrids.
        workdir: A folder for the tables and figures. The same call goes on from the runs that are finished.
        config: Gives the input and the schedules. By default they are the paper's input, and short ones.
        overrides: Fields of the config to change, as `--set` does.
        traces: Hand traces for the SVM, in the form of `contours.csv`. By default the shipped tracer's.
        frames: The most frames to use.
        width: Scales the published widths.
        recordings: A table of settings, with a row for each recording.
        devices: How many devices to use. By default all are.
        cache_dir: Where prepared data is kept.

    Returns:
        The table for folds by frame, as in the paper, and that for folds by speaker.

    Raises:
        InputError: If the config is no gesture config, or the data cannot be split into folds.

    Example:
        >>> import ultrajax
        >>> by_frame, by_speaker = ultrajax.reproduce_gestures(
        ...     "runs/demo/recordings", "runs/table", frames=100, width=0.01, devices=1
        ... )
        Frames by class: ...
        >>> by_frame.scores["tDBN 646-646-3230"]["published"]
        0.8664
    """
    chosen = chosen_config(config or QUICK_PAPER_GESTURES, overrides)
    if not isinstance(chosen, GestureConfig):
        raise InputError(f"{config} is no gesture config. Give tdbn_gestures_paper, or leave it out.")
    examples = load_examples(chosen, data_folder(data, recordings, cache_dir))
    with using_devices(devices):
        trainer = Trainer(chosen.seed)
        contours = from_table(as_path(traces)) if traces else from_tracer(examples.sources)
    corpus = GestureTask().gather(chosen, examples)
    rows = np.sort(np.random.default_rng(chosen.seed).permutation(len(examples))[:frames])
    with using_devices(devices), OutputFolder(as_path(workdir)).claim() as out:
        return _Comparison(
            chosen, published_networks(chosen, width), corpus, rows, contours, trainer, out
        ).run()


def published_networks(config: GestureConfig, scale: float = 1.0) -> dict[str, GestureConfig]:
    """Returns the paper's four networks with the schedules of `config`, and one with no pretraining."""

    def network(widths: tuple[int, ...], **fields: Any) -> GestureConfig:
        scaled = tuple(max(1, round(scale * width)) for width in widths)
        pretraining = dataclasses.replace(config.pretraining, widths=scaled, **fields)
        return dataclasses.replace(config, pretraining=pretraining)

    skipped = dataclasses.replace(config.pretraining.first, epochs=0)
    return {
        "DBN 646-646-3230": network(_NARROW, joint=False),
        "DBN 1096-1096-5480": network(_WIDE, joint=False),
        "tDBN 1096-1096-5480": network(_WIDE, joint=True),
        "tDBN 646-646-3230": network(_NARROW, joint=True),
        "MLP 646-646-3230, no pretraining": network(_NARROW, joint=False, first=skipped, upper=skipped),
    }


@dataclasses.dataclass(frozen=True, eq=False)
class _Comparison:
    """Each finished run is kept in `out`, so a rerun does only what is missing."""

    config: GestureConfig
    networks: Mapping[str, GestureConfig]
    corpus: Corpus
    rows: Rows
    traces: Traces
    trainer: Trainer
    out: OutputFolder

    def run(self) -> list[Report]:
        unit, all_groups = self.corpus.groups
        groups = all_groups[self.rows]
        if len(set(groups)) < 2:
            raise InputError("The data is a single recording, which cannot be split into folds. Add more.")
        by_frame = model_selection.KFold(_FOLDS, shuffle=True, random_state=self.trainer.seed)
        by_group = model_selection.GroupKFold(min(_FOLDS, len(set(groups))))
        return [
            self._compare("frame", by_frame.split(self.rows), "as in the paper; speakers are on both sides"),
            self._compare(unit, by_group.split(self.rows, groups=groups), f"no {unit} is on both sides"),
        ]

    def _compare(self, unit: str, places: Iterable[tuple[np.ndarray, np.ndarray]], caveat: str) -> Report:
        folds = [(self.rows[train], self.rows[test]) for train, test in places]
        methods = [*self.networks, "SVM on traces", "PCA + SVM", "majority class"]
        runs = [(method, train, test) for method in methods for train, test in folds]
        counts = collections.defaultdict(list)
        fits = collections.defaultdict(list)
        for method, train, test in tqdm.tqdm(runs, f"Folds by {unit}", unit="run"):
            result = self._kept_result(method, train, test)
            counts[method].append(np.array(result["confusion"]))
            fits[method].append(result["training_accuracy"])
        pooled = {method: np.sum(matrices, axis=0) for method, matrices in counts.items()}
        table = {}
        for method, matrices in counts.items():
            accuracies = [matrix.trace() / matrix.sum() for matrix in matrices]
            table[method] = {
                "mean_accuracy": np.mean(accuracies),
                "best_fold": max(accuracies),
                "balanced_accuracy": frame_scores(pooled[method], self._classes)["balanced_accuracy"],
                "training_accuracy": np.mean(fits[method]),
                "published": _PUBLISHED.get(method, np.nan),
            }
        figure = save_figure(self.out, f"confusion_by_{unit}.png", confusions(pooled, self._classes))
        split = f"{len(self.rows)} frames in {len(folds)} folds by {unit} ({caveat})"
        report = Report(f"{split}, with traces from {self.traces.name}", table, [figure])
        report.save(self.out, f"scores_by_{unit}.csv")
        return report

    @functools.cached_property
    def _classes(self) -> list[str]:
        return classes_of(self.config.labelling, self.corpus, self.rows)

    def _kept_result(self, method: str, train: Rows, test: Rows) -> dict[str, Any]:
        """Returns the confusions on `test`, and the accuracy on `train`, which tells if it has converged."""

        def compute() -> dict[str, Any]:
            truth = self.corpus.class_numbers(self._classes)
            fitted, predicted = np.split(
                self._predict(method, truth, train, np.r_[train, test]), [len(train)]
            )
            confusion = metrics.confusion_matrix(truth[test], predicted, labels=range(len(self._classes)))
            return {
                "confusion": confusion.tolist(),
                "training_accuracy": float(np.mean(fitted == truth[train])),
            }

        recipe = self.networks.get(method) or (self.config, self.traces.name)
        return self.out.kept(digest(self.corpus.digest, method, recipe, train.tolist()), compute)

    def _predict(self, method: str, truth: np.ndarray, train: Rows, test: Rows) -> Int[np.ndarray, " row"]:
        if method in self.networks:
            return self._predict_by_network(self.networks[method], train, test)
        if method == "majority class":
            return np.full(len(test), np.bincount(truth[train]).argmax())
        if method == "PCA + SVM":
            canvases = self.corpus.arrays["canvas"]
            predict = baselines.Baselines(baselines.fit({"canvas": canvases}, truth, train))
            return predict({"canvas": canvases[test]})[method]
        curves = np.where(np.isnan(self._curves), np.nanmean(self._curves[train], axis=0), self._curves)
        return baselines.tuned_svm(curves[train], truth[train]).predict(curves[test])

    def _predict_by_network(self, config: GestureConfig, train: Rows, test: Rows) -> Int[np.ndarray, " row"]:
        # A fold may lack a class, which then counts as missed.
        labelling = dataclasses.replace(config.labelling, classes=())
        config = dataclasses.replace(config, labelling=labelling, calibration=0.0)
        task = GestureTask()
        arrays = task.pretrain(config, self.corpus, train, self.trainer)
        model = task.finetune(config, self.corpus, train, self.trainer, arrays)
        numbers = np.array([self._classes.index(name) for name in model.facts["classes"]])
        return numbers[predict_by_frame(model, self.corpus, test)]

    @functools.cached_property
    def _curves(self) -> Float[np.ndarray, "example coordinate"]:
        """Each frame's trace, resampled. It is NaN where there is none."""
        curves = np.full((len(self.corpus.labels), 2 * _TRACE_POINTS), np.nan)
        recordings = self.corpus.recordings[self.rows]
        for name in np.unique(recordings):
            rows = self.rows[recordings == name]
            traces = self.traces.look_up(str(name), self.corpus.arrays["frame"][rows])
            for row, points in zip(rows, traces, strict=True):
                if np.isfinite(points).all(1).sum() > 1:
                    curves[row] = resample(points, _TRACE_POINTS).ravel()
        if np.isnan(curves[self.rows, 0]).mean() > 0.5:
            raise InputError(f"Most labelled frames have no trace from {self.traces.name}. Check --traces.")
        return curves
