"""Tracers side by side on one holdout, with Berry & Fasel's Fig. 3."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ultrajax.datasets.cache import Examples
from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.jobs.paths import Location, as_path
from ultrajax.jobs.train import Overrides, chosen_config, data_folder, train
from ultrajax.plots.common import save_figure
from ultrajax.plots.training import tracer_comparison
from ultrajax.tasks.contours.examples import canvases_of, picture_of
from ultrajax.tasks.contours.predict import has_tight_view, load_contour_model, locator
from ultrajax.tasks.experiment import load_examples
from ultrajax.tasks.registry import task_of
from ultrajax.tasks.report import Report
from ultrajax.training.devices import using_devices

TRACERS = ("tdbn_contours_paper", "tdbn_contours", "tracer")

_FIGURE_CANVAS = 144, 240
_FRAMES_SHOWN = 5


def reproduce_contours(
    data: Location,
    workdir: Location,
    *,
    configs: Sequence[str] = TRACERS,
    overrides: Overrides = None,
    recordings: Location | None = None,
    devices: int | None = None,
    cache_dir: Location | None = None,
) -> Report:
    """Compares tracers on one holdout and draws the paper's Fig. 3, as `ultrajax reproduce contours` does.

    Each tracer's own scores are printed as it finishes.

    Args:
        data: DeepLabCut's labelling folders.
        workdir: A folder for the runs and the comparison. The same call goes on from what is there.
        configs: The names of the contour configs to compare.
        overrides: Fields to change in each of them, as `--set` does.
        recordings: A table of settings, with a row for each recording.
        devices: How many devices to use. By default all are.
        cache_dir: Where prepared data is kept.

    Returns:
        The scores of all the tracers, beside the baselines.

    Raises:
        InputError: If a name is no contour config's, or the data cannot be trained on.

    Example:
        >>> import ultrajax
        >>> small = {"canvas": (32, 32), "widths": [8], "faults": 0, "finetune.epochs": 1, "polish.epochs": 0}
        >>> report = ultrajax.reproduce_contours(
        ...     "runs/demo/traced", "runs/fig3", configs=["tracer"], overrides=small
        ... )
        tracer: ...
        >>> list(report.scores)
        ['tracer', 'ridge regression', 'mean contour']
    """
    for name in configs:
        if name not in TRACERS:
            raise InputError(f"{name} is no contour config. Choose from: {', '.join(TRACERS)}.")
    chosen = {name: chosen_config(name, overrides) for name in configs}
    examples = load_examples(chosen[configs[0]], data_folder(data, recordings, cache_dir))
    runs = {name: as_path(workdir) / name for name in configs}
    with using_devices(devices), OutputFolder(as_path(workdir)).claim() as out:
        for name, config in chosen.items():
            print(f"{name}:")
            print(
                train(config, data, runs[name], recordings=recordings, devices=devices, cache_dir=cache_dir)
            )
        return _compare(runs, examples, out)


def _compare(runs: Mapping[str, Path], examples: Examples, out: OutputFolder) -> Report:
    """The runs share their data, holdout and seed. The baselines are the last run's."""
    scores = {}
    traced = {}
    for name, run in runs.items():
        model = load_contour_model(run)
        task = task_of(model.config)
        corpus = task.gather(model.config, examples)
        report = task.evaluate(model, corpus, None)
        scores[name] = report.scores["model"]

        rows, _ = corpus.scored_by(model)
        of_one_recording = rows[corpus.recordings[rows] == corpus.recordings[rows[0]]]
        shown = of_one_recording[spread(len(of_one_recording), _FRAMES_SHOWN)]
        located = locator(model)(corpus.arrays["canvas"][shown])
        points = np.where(located.found[:, None, None], located.tongue, np.nan)
        view = canvases_of(examples[shown[0]], model.config.canvas, has_tight_view(model.config)).view
        large = canvases_of(examples[shown[0]], _FIGURE_CANVAS)
        traced[name] = large.view.to_canvas(view.to_frame(points))

    pictures = np.stack([picture_of(examples[row], large) for row in shown])
    truths = large.view.to_canvas(np.stack([examples[row]["points"][: len(TONGUE_PARTS)] for row in shown]))
    figure = save_figure(out, "fig3.png", tracer_comparison(pictures, truths, traced))
    baselines = {method: row for method, row in report.scores.items() if method != "model"}
    together = Report(report.split, scores | baselines, [figure])
    together.save(out)
    return together
