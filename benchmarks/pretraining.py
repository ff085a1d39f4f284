"""Error against the number of labelled frames, with and without pretraining, for contours and gestures.

python benchmarks/pretraining.py DATA_FOLDER WORK_FOLDER

DATA_FOLDER holds traced, unlabelled, vowels/take1 and vowels/take2. The same command goes on from the scores
in WORK_FOLDER, where it draws pretraining.png.
"""

import dataclasses
import functools
import itertools
import json
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from timing import print_table

from ultrajax.cache import cache_folder
from ultrajax.io.recording import spread
from ultrajax.jobs.train import chosen_config, data_folder
from ultrajax.launch.jax_options import keep_compiled_code
from ultrajax.tasks import experiment
from ultrajax.tasks.contours.train import with_whole_contours
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.gestures.evaluate import predict_by_frame
from ultrajax.tasks.registry import task_of
from ultrajax.training.loop import Trainer

SEEDS = 0, 1, 2
STARTS = "Random weights", "Pretrained on the labelled frames", "Pretrained on unlabelled frames first"
UNLABELLED_FRAMES = 3000


@dataclasses.dataclass(frozen=True)
class Repeating(Trainer):
    """Repeats few examples, so that an epoch has as many steps however many are labelled."""

    least: int = 0

    def fit(self, stage, params, examples, frozen=None, rows=None):
        return super().fit(stage, params, examples, frozen, np.resize(rows, max(len(rows), self.least)))


class Study:
    """One config on one corpus."""

    def __init__(self, config, data, unlabelled):
        self.config = config
        self.task = task_of(config)
        self.corpus = self.gathered(data)
        self.rows = self.corpus.split(config.holdout, 0).train
        examples = experiment.load_unlabelled(config, data_folder(unlabelled, None, None))
        frames = Corpus.gather(examples, experiment.arrays_of)
        is_used = np.isin(np.arange(len(examples)), spread(len(examples), UNLABELLED_FRAMES))
        self.unlabelled = dataclasses.replace(frames, splits=np.where(is_used, "train", "test"))

    def gathered(self, data):
        return self.task.gather(
            self.config, experiment.load_examples(self.config, data_folder(data, None, None))
        )

    def trained(self, count, start, seed):
        config = self.config if start != STARTS[0] else without_pretraining(self.config)
        corpus = dataclasses.replace(self.corpus, unlabelled=self.unlabelled if start == STARTS[2] else None)
        # Classes take turns, so that the fewest labels have them all.
        rows = np.random.default_rng(seed).permutation(self.rows)
        labels = corpus.labels[rows]
        turns = [(labels[:place] == label).sum() for place, label in enumerate(labels)]
        rows = np.sort(rows[np.argsort(turns, kind="stable")][:count])
        trainer = Repeating(seed, least=len(self.rows))
        model = self.task.finetune(
            config, corpus, rows, trainer, self.task.pretrain(config, corpus, rows, trainer)
        )
        model.arrays["baselines"] = self.task.fit_baselines(model, corpus, rows)
        return model


def without_pretraining(config):
    """Gives fine-tuning the epochs that pretraining would spend on the labelled frames."""
    stack = config.pretraining
    saved = stack.first.epochs + stack.upper.epochs + stack.trbm.epochs + stack.fit_hidden.epochs
    off = {"pretraining.joint": False, "pretraining.first.epochs": 0, "pretraining.upper.epochs": 0}
    return chosen_config(config, off | {"finetune.epochs": config.finetune.epochs + saved})


@functools.cache
def contour_study(data):
    config = chosen_config("tdbn_contours", {"finetune.epochs": 100, "rare": ""})
    study = Study(config, data / "traced", data / "unlabelled")
    study.rows = with_whole_contours(study.corpus, study.rows)
    return study


def contour_error(data, count, start, seed):
    study = contour_study(data)
    return study.task.evaluate(study.trained(count, start, seed), study.corpus, None).scores["model"][
        "msd_mm"
    ]


@functools.cache
def gesture_study(data):
    config = chosen_config("tdbn_gestures", {"holdout": 0, "calibration": 0, "none_penalty": 0})
    study = Study(config, data / "vowels/take1", data / "vowels/take1")
    return study, study.gathered(data / "vowels/take2")


def gesture_error(data, count, start, seed):
    study, test = gesture_study(data)
    model = study.trained(count, start, seed)
    predicted = predict_by_frame(model, test, np.arange(len(test.labels)))
    return 100 * np.mean(predicted != test.class_numbers(model.facts["classes"]))


CURVES = {
    "Gestures: frames wrong in the other take, %": (gesture_error, (25, 100, 358)),
    "Contours: MSD on validation, mm": (contour_error, (25, 150, 900)),
}


def main(data, work):
    keep_compiled_code(cache_folder())
    work.mkdir(parents=True, exist_ok=True)
    kept = work / "scores.json"
    scores = json.loads(kept.read_text()) if kept.exists() else {}
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for ax, (title, (error, counts)) in zip(figure.subplots(1, 2), CURVES.items(), strict=True):
        errors = []
        for run in itertools.product(counts, STARTS, SEEDS):
            name = f"{title} {run}"
            if name not in scores:
                scores[name] = float(error(data, *run))
                kept.write_text(json.dumps(scores, indent=1))
            errors.append(scores[name])
        by_count = np.reshape(errors, (len(counts), len(STARTS), len(SEEDS)))
        cells = [
            [f"{each.mean():.2f} ({each.min():.2f} to {each.max():.2f})" for each in row] for row in by_count
        ]
        print_table([title, *STARTS], ([str(count), *row] for count, row in zip(counts, cells, strict=True)))
        for start, each, marker in zip(STARTS, by_count.swapaxes(0, 1), "os^", strict=True):
            ax.plot(counts, each.mean(1), marker=marker, label=start)
            ax.fill_between(counts, each.min(1), each.max(1), alpha=0.2)
        ax.set(title=title, xscale="log", xlabel="labelled frames", ylim=(0, None))
        ax.set_xticks(counts, map(str, counts))
        ax.minorticks_off()
    ax.legend(frameon=False)
    figure.savefig(work / "pretraining.png", dpi=100)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
