"""Berry & Fasel's table of gesture accuracies, in five folds of two kinds, on any labelled corpus."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import tqdm
from jaxtyping import Float, Int
from sklearn import model_selection

from ultrajax.analysis.curves import resample
from ultrajax.configs import GestureConfig
from ultrajax.errors import InputError
from ultrajax.io.identity import digest
from ultrajax.io.output.folder import OutputFolder
from ultrajax.papers.berry_fasel.traces import Traces
from ultrajax.plots import gestures as plots
from ultrajax.tasks.gestures import baselines, learning
from ultrajax.tasks.report import Report
from ultrajax.tasks.splits import Corpus
from ultrajax.training.loop import Trainer

_FOLDS = 5
_NARROW, _WIDE = (646, 646, 3230), (1096, 1096, 5480)
_NETWORKS = {
    "DBN 646-646-3230": (_NARROW, False),
    "DBN 1096-1096-5480": (_WIDE, False),
    "tDBN 1096-1096-5480": (_WIDE, True),
    "tDBN 646-646-3230": (_NARROW, True),
}
_PUBLISHED = dict(
    zip(
        [*_NETWORKS, "SVM on traces", "PCA + SVM"],
        (0.4299, 0.4210, 0.8648, 0.8664, 0.7036, 0.5360),
        strict=True,
    )
)


def published_networks(config: GestureConfig, scale: float = 1.0) -> dict[str, GestureConfig]:
    """The paper's four networks with the schedules of `config`, and one with no pretraining."""

    def changed(widths: tuple[int, ...], **fields: Any) -> GestureConfig:
        widths = tuple(max(1, round(scale * width)) for width in widths)
        return dataclasses.replace(
            config, pretraining=dataclasses.replace(config.pretraining, widths=widths, **fields)
        )

    skipped = dataclasses.replace(config.pretraining.first, epochs=0)
    networks = {name: changed(widths, joint=joint) for name, (widths, joint) in _NETWORKS.items()}
    return networks | {
        "MLP 646-646-3230, no pretraining": changed(_NARROW, joint=False, first=skipped, upper=skipped)
    }


@dataclasses.dataclass(frozen=True, eq=False)
class Reproduction:
    """Each finished run is kept in `out`, so a rerun does only what is missing."""

    networks: Mapping[str, GestureConfig]
    corpus: Corpus
    rows: Int[np.ndarray, " row"]
    traces: Traces
    traces_name: str  # Says where they come from; other traces have another name.
    trainer: Trainer
    out: OutputFolder

    def run(self) -> list[Report]:
        labels, (unit, groups) = self.corpus.labels[self.rows], self.corpus.groups
        groups = groups[self.rows]
        if len(set(groups)) < 2:
            raise InputError("The data is a single recording, which cannot be split into folds. Add more.")
        by_frame = model_selection.KFold(_FOLDS, shuffle=True, random_state=self.trainer.seed).split(labels)
        by_group = model_selection.GroupKFold(min(_FOLDS, len(set(groups)))).split(labels, groups=groups)
        return [
            self._compare("frame", list(by_frame), "as in the paper; speakers are on both sides"),
            self._compare(unit, list(by_group), f"no {unit} is on both sides"),
        ]

    def _compare(self, unit: str, folds: list[tuple[np.ndarray, np.ndarray]], caveat: str) -> Report:
        counts: dict[str, list[np.ndarray]] = {}
        jobs = [
            (method, self.rows[train], self.rows[test]) for method in self._methods for train, test in folds
        ]
        for method, train, test in tqdm.tqdm(jobs, f"Folds by {unit}", unit="run"):
            counts.setdefault(method, []).append(self._kept_confusion(method, train, test))
        table = {}
        for method, matrices in counts.items():
            accuracies = [matrix.trace() / matrix.sum() for matrix in matrices]
            pooled = learning.scores(np.sum(matrices, axis=0), self._classes)
            table[method] = {
                "mean_accuracy": np.mean(accuracies),
                "best_fold": max(accuracies),
                "balanced_accuracy": pooled["balanced_accuracy"],
                "published": _PUBLISHED.get(method, np.nan),
            }
        with self.out.write(figure := f"confusion_by_{unit}.png") as path:
            plots.confusions(
                {method: np.sum(each, axis=0) for method, each in counts.items()}, self._classes
            ).savefig(path)
        split = f"{len(self.rows)} frames in {len(folds)} folds by {unit} ({caveat})"
        report = Report(f"{split}, with traces from {self.traces_name}", table, [figure])
        report.save(self.out, f"scores_by_{unit}.csv")
        return report

    @property
    def _methods(self) -> list[str]:
        return [*self.networks, "SVM on traces", "PCA + SVM", "majority class"]

    @functools.cached_property
    def _classes(self) -> list[str]:
        return learning.classes_of(next(iter(self.networks.values())), self.corpus, self.rows)

    def _kept_confusion(
        self, method: str, train: np.ndarray, test: np.ndarray
    ) -> Int[np.ndarray, "true predicted"]:
        recipe = self.networks.get(method) or (next(iter(self.networks.values())), self.traces_name)

        def compute() -> list:
            truth = learning.class_numbers(self.corpus, self._classes)
            predicted = self._predict(method, truth, train, test)
            return learning.confusion(truth[test], predicted, self._classes).tolist()

        return np.array(self.out.kept(digest(self.corpus.digest, method, recipe, train.tolist()), compute))

    def _predict(self, method: str, truth: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        if config := self.networks.get(method):
            # A fold may lack a class, which then counts as missed.
            config = dataclasses.replace(config, labelling=dataclasses.replace(config.labelling, classes=()))
            arrays = learning.pretrain(config, self.corpus, train, self.trainer)
            model = learning.finetune(config, self.corpus, train, self.trainer, arrays)
            numbers = np.array([self._classes.index(name) for name in model.facts["classes"]])
            return numbers[learning.predict(model, self.corpus, test)]
        if method == "majority class":
            return np.full(len(test), np.bincount(truth[train]).argmax())
        if method == "PCA + SVM":
            stacks = self.corpus.arrays["canvas"]
            return baselines.predict(baselines.fit(stacks, truth, train), stacks, test)[method]
        curves = np.where(np.isnan(self._curves), np.nanmean(self._curves[train], axis=0), self._curves)
        return baselines.tuned_svm(curves[train], truth[train]).predict(curves[test])

    @functools.cached_property
    def _curves(self) -> Float[np.ndarray, "example 100"]:
        """Each frame's trace as 50 points; NaN where there is none."""
        curves = np.full((len(self.corpus.labels), 100), np.nan)
        for name in np.unique(self.corpus.recordings[self.rows]):
            rows = self.rows[self.corpus.recordings[self.rows] == name]
            for row, points in zip(
                rows, self.traces(str(name), self.corpus.arrays["frame"][rows]), strict=True
            ):
                if np.isfinite(points).all(1).sum() > 1:
                    curves[row] = resample(points, 50).ravel()
        if np.isnan(curves[self.rows, 0]).mean() > 0.5:
            raise InputError(f"Most labelled frames have no trace from {self.traces_name}. Check --traces.")
        return curves
