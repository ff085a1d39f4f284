"""Prepared TFDS data sets, kept in a cache that is keyed on the source files and the options."""

import contextlib
import dataclasses
import functools
import importlib.util
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds

from ultrajax.errors import InputError, describe
from ultrajax.io.identity import Fingerprints, code_version, digest
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.atomic import writing
from ultrajax.io.settings.resolver import SettingsResolver

SPLITS = ("train", "validation", "test")


class FolderBuilder(tfds.core.GeneratorBasedBuilder):
    """Builds from a folder of the user's, with no TensorFlow and no download.

    `table` is a `--recordings` table. Every example has a `speaker` and a `recording` beside its `features`.
    """

    def __init__(self, folder: Path, cache_dir: Path, table: Path | None = None, **options: Any) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Check --data.")
        self.folder, self.table, self.options = folder, table, options
        fingerprint = Fingerprints(cache_dir / "fingerprints" / digest(str(folder.absolute())))
        self.fingerprints = {
            path.relative_to(folder).as_posix(): fingerprint(path) for path in self.source_files()
        }
        self.fingerprints |= {"--recordings": fingerprint(table)} if table else {}
        # A run must not resume on examples that a later builder makes otherwise.
        self.fingerprints["the builder"] = f"{self.name} {self.VERSION}"
        # Windows has no array-record. Parquet holds a whole split in memory, so it is the second choice.
        file_format = "array_record" if importlib.util.find_spec("array_record") else "parquet"
        names = [(source.name, source.speaker) for source in self.sources]
        key = digest(code_version(), self.fingerprints, names, options, self.other_inputs(), file_format)
        self.home = cache_dir / "datasets" / key
        super().__init__(data_dir=self.home, file_format=file_format)

    def features(self) -> dict[str, Any]:
        raise NotImplementedError

    def source_files(self) -> Iterator[Path]:
        """Every file that the examples depend on."""
        raise NotImplementedError

    def other_inputs(self) -> object:
        """What else the examples depend on."""
        return None

    def examples(self, sources: Sequence[Source]) -> Iterator[dict[str, Any]]:
        raise NotImplementedError

    @functools.cached_property
    def split_folders(self) -> dict[str, Path]:
        """`train/` with `validation/` or `test/` are the splits. Any other folder is all training data."""
        folders = {path.name.lower(): path for path in self.folder.iterdir() if path.is_dir()}
        splits = {split: folders[split] for split in SPLITS if split in folders}
        return splits if "train" in splits and len(splits) > 1 else {"train": self.folder}

    @functools.cached_property
    def splits(self) -> dict[str, list[Source]]:
        found = find_sources(
            list(self.split_folders.values()), SettingsResolver(table=self.table), are_splits=True
        )
        return {
            split: [s for s in found if s.path.is_relative_to(path)]
            for split, path in self.split_folders.items()
        }

    @property
    def sources(self) -> list[Source]:
        return [source for sources in self.splits.values() for source in sources]

    def _info(self) -> tfds.core.DatasetInfo:
        origin = {"speaker": tfds.features.Text(), "recording": tfds.features.Text()}
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(self.features() | origin),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    @contextlib.contextmanager
    def skipping(self, source: Source) -> Iterator[None]:
        """A bad recording is left out, and the data set keeps why."""
        try:
            yield
        except (InputError, OSError) as error:
            self.info.metadata["skipped"][source.name] = describe(error).replace(str(source.path), "It")

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        self.info.metadata["skipped"] = {}
        return {split: self._generate_examples(split) for split in self.splits}

    def _generate_examples(self, split: str) -> Iterator[tuple[int, dict[str, Any]]]:
        key = None
        for key, example in enumerate(self.examples(self.splits[split])):
            yield key, example
        if key is None:
            reasons = [f" {name}: {why}" for name, why in self.info.metadata["skipped"].items()]
            remedy = reasons[0] if reasons else " Label some, and save the labels."
            raise InputError(f"{self.folder} has no labelled frame for its {split} split.{remedy}")

    def _download_and_prepare(
        self, dl_manager: tfds.download.DownloadManager, download_config: Any = None
    ) -> None:
        """Streams each split. TFDS's own writer holds it in memory, and past 1 GB needs TensorFlow."""
        generators = self._split_generators(dl_manager)
        self.info.set_splits(tfds.core.SplitDict([self._write(*split) for split in generators.items()]))

    def _write(self, split: str, examples: Iterator[tuple[int, dict[str, Any]]]) -> tfds.core.SplitInfo:
        template, sizes = self._get_filename_template(split), []

        def serialized() -> Iterator[tuple[int, bytes]]:
            for key, example in examples:
                record = self.info.features.serialize_example(example)
                sizes.append(len(record))
                yield key, record

        self._example_writer().write(template.sharded_filepath(shard_index=0, num_shards=1), serialized())
        return tfds.core.SplitInfo(split, [len(sizes)], sum(sizes), template)

    def load(self) -> "Examples":
        """Builds the data set unless the cache has it."""
        self.home.mkdir(parents=True, exist_ok=True)
        tfds.disable_progress_bar()
        with filelock.FileLock(self.home / "lock"), contextlib.redirect_stdout(io.StringIO()):
            if self.is_prepared():
                self.info.read_from_directory(self.data_dir)  # Another process may have built it just now.
            with writing(self.home, RuntimeError):
                self.download_and_prepare(
                    download_config=tfds.download.DownloadConfig(try_download_gcs=False)
                )
        records = {split: self.as_data_source(split) for split in self.splits}
        return Examples(
            records,
            self.folder,
            self.fingerprints,
            dict(self.info.metadata),
            {s.name: s for s in self.sources},
        )


def tensor(dtype: type, *shape: int | None) -> tfds.features.Tensor:
    """As raw bytes, which are several times faster to write and read than TFDS's default."""
    return tfds.features.Tensor(shape=shape, dtype=dtype, encoding=tfds.features.Encoding.BYTES)


@dataclasses.dataclass(frozen=True)
class Examples:
    """All splits as one indexable set of NumPy examples, each with the name of its `split`."""

    splits: Mapping[str, Sequence[dict[str, Any]]]
    folder: Path
    fingerprints: Mapping[str, str]  # Of the files, by their paths in `folder`.
    facts: Mapping[str, Any]  # What the builder found out about the whole set.
    sources: Mapping[str, Source]  # By recording.

    def content_of(self, recording: str) -> str:
        """A name for the files that hold a recording's frames, by their content alone."""
        source = self.sources[recording]
        files = source.stills or [source.path]
        return digest(sorted(self.fingerprints[file.relative_to(self.folder).as_posix()] for file in files))

    def __len__(self) -> int:
        return sum(map(len, self.splits.values()))

    def __getitem__(self, index: int) -> dict[str, Any]:
        for split, source in self.splits.items():
            if index < len(source):
                example = source[int(index)].items()
                return {k: v.decode() if isinstance(v, bytes) else np.asarray(v) for k, v in example} | {
                    "split": split
                }
            index -= len(source)
        raise IndexError(index)
