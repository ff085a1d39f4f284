"""Prepared TFDS data sets, kept in a cache that is keyed on the source files and the options."""

import contextlib
import dataclasses
import importlib.util
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds

from ultrajax.errors import InputError
from ultrajax.io.output import digest, fingerprint

SPLITS = ("train", "validation", "test")


class FolderBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):
    """Builds from a folder of the user's, with no TensorFlow and no download."""

    def __init__(self, folder: Path, cache_dir: Path, **options: Any) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Check --data.")
        self.folder, self.options = folder, options
        self.fingerprints = {
            path.relative_to(folder).as_posix(): fingerprint(path) for path in self.source_files()
        }
        # Windows has no array-record. Parquet holds a whole split in memory, so it is the second choice.
        file_format = "array_record" if importlib.util.find_spec("array_record") else "parquet"
        self.home = cache_dir / "datasets" / digest(self.fingerprints, options, file_format)
        super().__init__(data_dir=self.home, file_format=file_format)

    def source_files(self) -> Iterator[Path]:
        """Every file that the examples depend on."""
        raise NotImplementedError

    def split_folders(self) -> dict[str, Path]:
        """`train/` with `validation/` or `test/` are the splits. Any other folder is all training data."""
        folders = {path.name.lower(): path for path in self.folder.iterdir() if path.is_dir()}
        splits = {split: folders[split] for split in SPLITS if split in folders}
        return splits if "train" in splits and len(splits) > 1 else {"train": self.folder}

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        return {split: self._generate_examples(folder) for split, folder in self.split_folders().items()}

    def load(self) -> "Examples":
        """Builds the data set unless the cache has it."""
        self.home.mkdir(parents=True, exist_ok=True)
        tfds.disable_progress_bar()
        with filelock.FileLock(self.home / "lock"), contextlib.redirect_stdout(io.StringIO()):
            if self.is_prepared():
                self.info.read_from_directory(self.data_dir)  # Another process may have built it just now.
            self.download_and_prepare(download_config=tfds.download.DownloadConfig(try_download_gcs=False))
        sources = {split: self.as_data_source(split) for split in SPLITS if split in self.info.splits}
        return Examples(sources, self.fingerprints, dict(self.info.metadata or {}))


def tensor(dtype: type, *shape: int | None) -> tfds.features.Tensor:
    """As raw bytes, which are several times faster to write and read than TFDS's default."""
    return tfds.features.Tensor(shape=shape, dtype=dtype, encoding=tfds.features.Encoding.BYTES)


@dataclasses.dataclass(frozen=True)
class Examples:
    """All splits as one indexable set of NumPy examples, each with the name of its `split`."""

    sources: Mapping[str, Sequence[dict[str, Any]]]
    fingerprints: Mapping[str, str]
    facts: Mapping[str, Any]  # What the builder found out about the whole set.

    def __len__(self) -> int:
        return sum(map(len, self.sources.values()))

    def __getitem__(self, index: int) -> dict[str, Any]:
        for split, source in self.sources.items():
            if index < len(source):
                example = source[int(index)].items()
                return {k: v.decode() if isinstance(v, bytes) else np.asarray(v) for k, v in example} | {
                    "split": split
                }
            index -= len(source)
        raise IndexError(index)
