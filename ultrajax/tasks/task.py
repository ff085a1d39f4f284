"""What it takes to be a task: something that `train`, `evaluate` and `prepare` can be asked for."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from jaxtyping import Int

from ultrajax.configs import Config
from ultrajax.datasets.cache import Examples, FolderBuilder
from ultrajax.errors import InputError
from ultrajax.io.output.folder import OutputFolder
from ultrajax.tasks.corpus import Corpus
from ultrajax.tasks.report import Report
from ultrajax.training.loop import Trainer
from ultrajax.training.saved_model import Model

Rows = Int[np.ndarray, " row"]  # Of a corpus.
ModelArrays = dict[str, Any]  # The network's `params`, and whatever else prediction needs.


@dataclasses.dataclass(frozen=True)
class Data:
    """A user's folder of data.

    Attributes:
        folder: What `--data` or `--unlabelled` names.
        cache: Where the prepared data set is kept.
        table: The `--recordings` table, if there is one.
    """

    folder: Path
    cache: Path
    table: Path | None = None

    def load(self, dataset: str, builders: Mapping[str, type[FolderBuilder]], **options: Any) -> Examples:
        """Builds the data set that `dataset` names among `builders`, unless the cache has it."""
        if dataset not in builders:
            raise InputError(
                f"This config cannot use the data set '{dataset}'. Choose from: {', '.join(builders)}."
            )
        return builders[dataset](self.folder, self.cache, self.table, **options).load()


class Task[ConfigT: Config](Protocol):
    """Something that can be learned. A run calls the methods in the order in which they stand here.

    A subclass inherits those that have a body.

    Attributes:
        config_type: The dataclass of its settings. Its name is stored in runs and models.
        configs: What `--config` can name.
        architecture: The config's fields that weights depend on, which an `--init` model must share.
        splits_cpu: Whether training is faster with each core of a CPU as a device of its own.
    """

    config_type: type[ConfigT]
    configs: Mapping[str, ConfigT]
    architecture: tuple[str, ...] = ("canvas",)
    splits_cpu: bool = False

    def examples(self, config: ConfigT, data: Data) -> Examples:
        """Returns the prepared data set."""

    def adapted(self, config: ConfigT, start: Model[ConfigT], examples: Examples | None) -> ConfigT:
        """Returns what a named config becomes in a run from a trained model, which may have no labels."""
        return config

    def unlabelled(self, config: ConfigT, data: Data) -> Examples:
        """Returns the prepared frames of `--unlabelled`. Its arrays become the corpus's `unlabelled`."""
        raise InputError("This config learns from labelled data alone. Leave out --unlabelled.")

    def gather(self, config: ConfigT, examples: Examples) -> Corpus:
        """Returns the examples as the arrays that the network takes."""

    def check(self, config: ConfigT, corpus: Corpus, rows: Rows, start: Model[ConfigT] | None) -> None:
        """Raises an `InputError` if these rows cannot be trained on. Nothing has been written yet."""
        return None

    def pretrain(self, config: ConfigT, corpus: Corpus, rows: Rows, trainer: Trainer) -> ModelArrays:
        """Returns the arrays that fine-tuning starts from, which may just be random weights."""

    def finetune(
        self, config: ConfigT, corpus: Corpus, rows: Rows, trainer: Trainer, arrays: ModelArrays
    ) -> Model[ConfigT]:
        """Returns the finished model, whose facts include `corpus.provenance`."""

    def fit_baselines(self, model: Model[ConfigT], corpus: Corpus, rows: Rows) -> dict[str, np.ndarray]:
        """Returns what the trivial methods learn from the training rows. It is stored as `baselines`."""

    def evaluate(self, model: Model[ConfigT], corpus: Corpus, out: OutputFolder | None) -> Report:
        """Scores the model beside its baselines on `corpus.scored_by(model)`, with figures in `out`."""
