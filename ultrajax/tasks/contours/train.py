"""What the two contour tasks share: their data, their baselines and their scores."""

import abc
import dataclasses
import functools
import re

import numpy as np
from jaxtyping import Float

from ultrajax.configs import ContourConfig
from ultrajax.corrections.traced_folder import is_traced_folder
from ultrajax.datasets.cache import Examples
from ultrajax.datasets.corrected_frames import CorrectedFrames
from ultrajax.datasets.traced_frames import TracedFrames
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.recording import spread
from ultrajax.plots.common import save_figure
from ultrajax.plots.training import filters
from ultrajax.tasks import pixels
from ultrajax.tasks.contours import baselines
from ultrajax.tasks.contours.evaluate import evaluate
from ultrajax.tasks.contours.examples import on_canvas, tongues_of
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.report import Report
from ultrajax.tasks.task import Data, Rows, Task
from ultrajax.training.saved_model import Model

_VISITS = 3  # To a usual frame, for each visit to a rare one.


class ContourTask[ContourConfigT: ContourConfig](Task[ContourConfigT]):
    """Finds the tongue's contour in a frame. A subclass brings the network."""

    def examples(self, config: ContourConfigT, data: Data) -> Examples:
        """Reads DeepLabCut's labelling folders, or the corrections in a folder of `trace`."""
        builder = CorrectedFrames if is_traced_folder(data.folder) else TracedFrames
        return data.load(config.dataset, {"traced_frames": builder})

    def gather(self, config: ContourConfigT, examples: Examples) -> Corpus:
        """Draws each frame on the config's canvas."""
        return Corpus.gather(examples, functools.partial(on_canvas, config), picture="frame")

    def check(
        self, config: ContourConfigT, corpus: Corpus, rows: Rows, start: Model[ContourConfigT] | None
    ) -> None:
        """Refuses data from which not even the baselines can learn."""
        if len(with_whole_contours(corpus, rows)) < 2:
            raise InputError("Fewer than two training frames have all 11 tongue points. Label more.")

    def fit_baselines(
        self, model: Model[ContourConfigT], corpus: Corpus, rows: Rows
    ) -> dict[str, np.ndarray]:
        """Fits the mean contour and ridge regression."""
        whole = with_whole_contours(corpus, rows)
        sample = whole[spread(len(whole), pixels.SAMPLE_SIZE)]
        _, groups = corpus.groups
        return baselines.fit(corpus.arrays["canvas"][sample], tongues_of(corpus)[sample], groups[sample])

    def evaluate(self, model: Model[ContourConfigT], corpus: Corpus, out: OutputFolder | None) -> Report:
        """Scores by the mean sum of distances, and draws overlays and the first layer's filters."""
        report = evaluate(model, corpus, out)
        if out is None:
            return report
        figure = save_figure(out, "filters.png", filters(self.first_filters(model)))
        return dataclasses.replace(report, figures=[*report.figures, figure])

    @abc.abstractmethod
    def first_filters(self, model: Model[ContourConfigT]) -> Float[np.ndarray, "filter height width"]:
        """Returns the first layer's weights as pictures."""


def with_whole_contours(corpus: Corpus, rows: Rows) -> Rows:
    """Returns those of the rows in which every point of the tongue is labelled."""
    return rows[np.isfinite(tongues_of(corpus)[rows]).all((1, 2))]


def visits(config: ContourConfig, corpus: Corpus, rows: Rows) -> Rows:
    """Returns the rows of an epoch, which lists those of the config's `rare` recordings less often."""
    if not config.rare:
        return rows
    is_rare = np.array([bool(re.search(config.rare, name)) for name in corpus.recordings[rows]])
    return rows.repeat(np.where(is_rare, 1, _VISITS)) if is_rare.any() else rows
