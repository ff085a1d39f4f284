"""Prepared TFDS data sets, kept in a cache that is keyed on the source files and the options."""

import contextlib
import dataclasses
import functools
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds

from ultrajax.datasets.streaming_builder import Example, KeyedExamples, StreamingBuilder, best_file_format
from ultrajax.errors import InputError, describe
from ultrajax.io.identity import Fingerprints, code_version, digest
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.atomic import writing
from ultrajax.io.settings.resolver import SettingsResolver

SPLITS = ("train", "validation", "test")


class FolderBuilder(StreamingBuilder):
    """Builds a data set from a folder of the user's, with no TensorFlow and no download.

    A subclass sets `VERSION`, and implements `features`, `source_files` and `examples`.

    Args:
        folder: Holds the recordings and their labels.
        cache_dir: Where prepared data sets are kept.
        table: A `--recordings` table.
        **options: The subclass's own. Their `repr` is part of the cache's key.

    Raises:
        InputError: If `folder` is not a folder, or is not laid out as the subclass needs.
    """

    # For messages: the flag that names the folder, and what is looked for in it.
    FLAG = "--data"
    WANTED = "labelled frame"

    def __init__(self, folder: Path, cache_dir: Path, table: Path | None = None, **options: Any) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Check {self.FLAG}.")
        self.folder = folder
        self.table = table
        self.options = options
        self.fingerprints = self._fingerprint_inputs(cache_dir)
        file_format = best_file_format()
        names = [(source.name, source.speaker) for source in self.sources]
        # TFDS would reuse a stale data set, so whatever could change the examples names the folder.
        key = digest(code_version(), self.fingerprints, names, options, self.other_inputs(), file_format)
        self.home = cache_dir / "datasets" / key
        super().__init__(data_dir=self.home, file_format=file_format)

    def features(self) -> dict[str, Any]:
        """Returns an example's TFDS features, but for `speaker` and `recording`, which every example has."""
        raise NotImplementedError

    def source_files(self) -> Iterator[Path]:
        """Yields every file that the examples depend on."""
        raise NotImplementedError

    def other_inputs(self) -> object:
        """Returns whatever else the examples depend on, for the cache's key."""
        return None

    def read_annotations(self) -> None:
        """Reads what all splits share. It runs before `examples`, and not if the cache has the data set."""

    def examples(self, sources: Sequence[Source]) -> Iterator[Example]:
        """Yields the examples of one split's recordings."""
        raise NotImplementedError

    @functools.cached_property
    def split_folders(self) -> dict[str, Path]:
        """Returns the folder of each split.

        `train/` with `validation/` or `test/` are the splits. Any other folder is all training data.
        """
        folders = {path.name.lower(): path for path in self.folder.iterdir() if path.is_dir()}
        splits = {split: folders[split] for split in SPLITS if split in folders}
        if "train" in splits and len(splits) > 1:
            return splits
        return {"train": self.folder}

    @functools.cached_property
    def splits(self) -> dict[str, list[Source]]:
        """Returns the recordings of each split."""
        settings = SettingsResolver(table=self.table)
        found = find_sources(list(self.split_folders.values()), settings, are_splits=True)
        return {
            split: [source for source in found if source.path.is_relative_to(folder)]
            for split, folder in self.split_folders.items()
        }

    @property
    def sources(self) -> list[Source]:
        """Returns the recordings of all splits."""
        return [source for sources in self.splits.values() for source in sources]

    @contextlib.contextmanager
    def skipping(self, source: Source) -> Iterator[None]:
        """Leaves the recording out if the block finds it at fault. The data set keeps the reason."""
        try:
            yield
        except (InputError, OSError) as error:
            self.info.metadata["skipped"][source.name] = describe(error).replace(str(source.path), "It")

    def skip_frame(self, source: Source, frame: int, reason: str) -> None:
        """Keeps the reason why one frame of a recording is left out."""
        self.info.metadata["skipped"][f"{source.name}, frame {frame}"] = reason

    def is_prepared(self) -> bool:
        """Returns whether the cache has the data set. TFDS's own check would warn if it has not."""
        return self.data_path.exists() and super().is_prepared()

    def load(self) -> "Examples":
        """Returns the examples, and builds them first unless the cache has them."""
        self.home.mkdir(parents=True, exist_ok=True)
        tfds.disable_progress_bar()
        offline = tfds.download.DownloadConfig(try_download_gcs=False)
        with filelock.FileLock(self.home / "lock"), contextlib.redirect_stdout(io.StringIO()):
            if self.is_prepared():
                # Another process may have built it just now.
                self.info.read_from_directory(self.data_dir)
            with writing(self.home, RuntimeError):
                self.download_and_prepare(download_config=offline)
        return Examples(
            splits={split: self.as_data_source(split) for split in self.splits},
            folder=self.folder,
            fingerprints=self.fingerprints,
            facts=dict(self.info.metadata),
            sources={source.name: source for source in self.sources},
        )

    def _fingerprint_inputs(self, cache_dir: Path) -> dict[str, str]:
        """Returns what a run stores of its data, and must find unchanged to resume."""
        fingerprint = Fingerprints(cache_dir / "fingerprints" / digest(str(self.folder.absolute())))
        fingerprints = {_name_in(self.folder, path): fingerprint(path) for path in self.source_files()}
        if self.table:
            fingerprints["--recordings"] = fingerprint(self.table)
        # A run must not resume on examples that a later builder makes otherwise.
        fingerprints["the builder"] = f"{self.name} {self.VERSION}"
        return fingerprints

    def _info(self) -> tfds.core.DatasetInfo:
        origin = {"speaker": tfds.features.Text(), "recording": tfds.features.Text()}
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(self.features() | origin),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, KeyedExamples]:
        self.read_annotations()
        self.info.metadata["skipped"] = {}
        return {split: self._generate_examples(split) for split in self.splits}

    def _generate_examples(self, split: str) -> KeyedExamples:
        is_empty = True
        for key, example in enumerate(self.examples(self.splits[split])):
            is_empty = False
            yield key, example
        if is_empty:
            reasons = [f"{name}: {reason}" for name, reason in self.info.metadata["skipped"].items()]
            remedy = reasons[0] if reasons else f"Add some, or check {self.FLAG}."
            raise InputError(f"{self.folder} has no {self.WANTED} for its {split} split. {remedy}")


def tensor(dtype: type, *shape: int | None) -> tfds.features.Tensor:
    """Returns a feature of raw bytes, which are several times faster to write and read than TFDS's default.

    A size of None may differ from one example to the next.
    """
    return tfds.features.Tensor(shape=shape, dtype=dtype, encoding=tfds.features.Encoding.BYTES)


@dataclasses.dataclass(frozen=True)
class Examples:
    """Holds all splits as one indexable set of NumPy examples, each with the name of its `split`.

    Attributes:
        splits: The records of each split, which are read on demand.
        folder: The user's folder that they were built from.
        fingerprints: Those of the source files, by their paths in `folder`.
        facts: What the builder found out about the whole set.
        sources: Each recording, by its name.
    """

    splits: Mapping[str, Sequence[Example]]
    folder: Path
    fingerprints: Mapping[str, str]
    facts: Mapping[str, Any]
    sources: Mapping[str, Source]

    def content_of(self, recording: str) -> str:
        """Returns a name for the files that hold a recording's frames, made from their content alone."""
        source = self.sources[recording]
        files = source.stills or [source.path]
        names = [_name_in(self.folder, file) for file in files]
        return digest(sorted(self.fingerprints[name] for name in names))

    def __len__(self) -> int:
        return sum(len(records) for records in self.splits.values())

    def __getitem__(self, index: int) -> Example:
        for split, records in self.splits.items():
            if index < len(records):
                example = {name: _decoded(value) for name, value in records[int(index)].items()}
                return example | {"split": split}
            index -= len(records)
        raise IndexError(index)


def _name_in(folder: Path, path: Path) -> str:
    """Returns a file's path within the folder, or its whole path if it lies elsewhere."""
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _decoded(value: Any) -> str | np.ndarray:
    return value.decode() if isinstance(value, bytes) else np.asarray(value)
