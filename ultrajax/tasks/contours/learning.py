"""The contour task: its examples, its training and its scores."""

import functools
import re
from typing import Any

import msgspec
import numpy as np

from ultrajax.analysis.curves import mean_sum_of_distances
from ultrajax.configs import Config, ContourConfig, TracerConfig
from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.plots import training as plots
from ultrajax.scan.canvases import Canvases
from ultrajax.scan.covers import Cover
from ultrajax.scan.verdict import Scan
from ultrajax.tasks import pixels
from ultrajax.tasks.contours import baselines, tdbn, tracer
from ultrajax.tasks.contours.predict import has_tight_view, locator
from ultrajax.tasks.report import Report
from ultrajax.tasks.splits import Corpus, Examples
from ultrajax.training.loop import Trainer
from ultrajax.training.saved_model import Model


def canvases_of(example: dict[str, Any], shape: tuple[int, int], tight: bool = False) -> Canvases:
    """What draws an example's frame on a canvas of `shape`."""
    return _canvases(example["scan"], shape, tight)


@functools.lru_cache(maxsize=4)  # A recording's examples come together.
def _canvases(scan: str, shape: tuple[int, int], tight: bool) -> Canvases:
    return Canvases(msgspec.json.decode(scan, type=Scan), shape, tight)


def picture_of(example: dict[str, Any], canvases: Canvases) -> np.ndarray:
    """The example's canvas as a figure may show it."""
    return canvases.draw(example["frame"]) * ~canvases.on_canvas(Cover(True, example["foreign"]).suspect)


def gather(config: ContourConfig, examples: Examples) -> Corpus:
    def on_canvas(example: dict[str, Any]) -> dict[str, np.ndarray]:
        canvases = canvases_of(example, config.canvas, has_tight_view(config))
        view = canvases.view
        return {
            "canvas": canvases.painted_out(
                canvases.draw(example["frame"]), Cover(True, example["foreign"]).sure
            ),
            "picture": picture_of(example, canvases),
            "points": view.to_canvas(example["points"]).astype(np.float32),
            "scale": np.float64(view.scale),
            "mm_per_px": example["mm_per_px"],
        }

    return Corpus.gather(examples, on_canvas, picture="frame")


def check(config: ContourConfig, corpus: Corpus, rows: np.ndarray) -> None:
    if len(_whole(corpus, rows)) < 2:
        raise InputError("Fewer than two training frames have all 11 tongue points. Label more.")


def pretrain(config: ContourConfig, corpus: Corpus, rows: np.ndarray, trainer: Trainer) -> dict[str, Any]:
    return _network(config).pretrain(config, trainer, corpus.arrays, _visits(config, corpus, rows))


def finetune(
    config: ContourConfig, corpus: Corpus, rows: np.ndarray, trainer: Trainer, arrays: dict[str, Any]
) -> Model:
    arrays = _network(config).finetune(config, trainer, corpus.arrays, _visits(config, corpus, rows), arrays)
    return Model(config, arrays, {"input": "fan", **corpus.provenance(rows)})


def fit_baselines(model: Model, corpus: Corpus, rows: np.ndarray) -> dict[str, np.ndarray]:
    whole = _whole(corpus, rows)
    sample = whole[spread(len(whole), pixels.SAMPLE_SIZE)]
    return baselines.fit(corpus.arrays["canvas"][sample], _tongues(corpus)[sample], corpus.groups[1][sample])


def _network(config: Config) -> Any:
    return tracer if isinstance(config, TracerConfig) else tdbn


def _tongues(corpus: Corpus) -> np.ndarray:
    return corpus.arrays["points"][:, : len(TONGUE_PARTS)]


def _whole(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    return rows[np.isfinite(_tongues(corpus)[rows]).all((1, 2))]


def _visits(config: ContourConfig, corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """The rows of an epoch. Only the tracer can learn from part of a contour."""
    rows = rows if isinstance(config, TracerConfig) else _whole(corpus, rows)
    is_rare = np.array(
        [bool(config.rare and re.search(config.rare, name)) for name in corpus.recordings[rows]]
    )
    return rows.repeat(np.where(is_rare, 1, 3)) if is_rare.any() else rows


def evaluate(model: Model, corpus: Corpus, out: OutputFolder | None) -> Report:
    """A frame left untraced is counted, and scored as if given the mean contour."""
    rows, split = corpus.scored_by(model)
    rows = rows[np.isfinite(_tongues(corpus)[rows, :, 0]).sum(1) > 1]
    if not len(rows):
        raise InputError("No frame to score has a labelled tongue. Label some, or give other --data.")
    canvases, truths, scales = corpus.arrays["canvas"], _tongues(corpus)[rows], corpus.arrays["scale"][rows]
    located = locator(model)(canvases[row] for row in rows)
    errors: dict[str, list[float]] = {}
    for row, truth, scale, tongue, found in zip(
        rows, truths, scales, located.tongue, located.found, strict=True
    ):
        curves = baselines.predict(model.arrays["baselines"], canvases[row])
        for method, curve in ({"model": tongue if found else curves["mean contour"]} | curves).items():
            errors.setdefault(method, []).append(mean_sum_of_distances(curve / scale, truth / scale))
    mm_per_px = corpus.arrays["mm_per_px"][rows]
    known = np.isfinite(mm_per_px)
    scores = {
        method: {
            "frames": len(rows),
            "untraced": int((~located.found).sum()) if method == "model" else 0,
            "msd_px": float(np.mean(px)),
            "msd_mm": float(np.mean((px * mm_per_px)[known])) if known.any() else np.nan,
        }
        for method, px in errors.items()
    }
    if out is None:
        return Report(split, scores)
    shown = np.argsort(errors["model"])[spread(len(rows), 12)]
    traced = np.where(located.found[shown, None, None], located.tongue[shown], np.nan)
    with out.write("overlays.png") as path:
        plots.contour_errors(
            corpus.arrays["picture"][rows[shown]], truths[shown], traced, np.take(errors["model"], shown)
        ).savefig(path)
    with out.write("filters.png") as path:
        plots.filters(_network(model.config).first_filters(model.config, model.arrays["params"])).savefig(
            path
        )
    return Report(split, scores, ["overlays.png", "filters.png"])
