"""The TFDS builder for raw scanlines with their speakers' ages: UltraSuite's, or a user's own."""

import collections
import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
import tqdm

from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.errors import InputError
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels import ages
from ultrajax.io.recording_formats import ult
from ultrajax.io.tables.reading import column_key
from ultrajax.scan.finder import ScanFinder


class AgedScanlines(FolderBuilder):
    """Some frames of each `.ult` file. Options: `sampling`, the `canvas` to resample to, and `orient`."""

    VERSION = tfds.core.Version("1.0.0")

    def features(self) -> dict[str, Any]:
        return {
            "scanlines": tensor(np.uint8, *self.options["canvas"]),
            "geometry": tensor(np.float32, 2),  # The offset and the angle of `ult.Probe`, after resampling.
            "age": np.float32,
            "session": tfds.features.Text(),
        }

    @functools.cached_property
    def splits(self) -> dict[str, list[Source]]:
        corpus, splits = self.options["sampling"].corpus.lower(), super().splits
        if corpus:
            splits = {name: [s for s in found if s.corpus == corpus] for name, found in splits.items()}
            if not all(splits.values()):
                raise InputError(f"{self.folder} has no recording of core-{corpus}. Set another corpus.")
        return splits

    @functools.cached_property
    def _age_tables(self) -> list[Path]:
        found = ages.find_tables([self.folder, *self.split_folders.values()])
        return [path for path in found if not (self.table and path.samefile(self.table))]

    def source_files(self) -> Iterator[Path]:
        yield from self._age_tables
        for source in self.sources:
            if source.is_raw:
                yield from filter(None, [source.path, ult.parameter_file(source.path)])

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        speakers = {source.speaker for source in self.sources if source.speaker}
        self._ages = ages.read_ages(self._age_tables, speakers)
        if not self._ages and all(math.isnan(self._age_at(source)) for source in self.sources):
            example = f", such as {min(speakers)}" if speakers else ", with a folder for each speaker"
            raise InputError(
                f"{self.folder} gives no speaker's age. Put a CSV of speaker_id and age in it{example}."
            )
        ids = collections.Counter(speaker.rpartition("/")[2] for speaker in speakers)
        self.info.metadata["shared_ids"] = sorted(name for name, count in ids.items() if count > 1)
        return super()._split_generators(dl_manager)

    @functools.cached_property
    def _ages_by_recording(self) -> dict[str, float]:
        names = [source.name for source in self.sources]
        rows = [{column_key(name): cell for name, cell in s.row.carried.items()} for s in self.sources]
        return dict(zip(names, ages.ages_in(rows, [f"{self.table}, {name}" for name in names]), strict=True))

    def _age_at(self, source: Source) -> float:
        """A column `age` of the `--recordings` table comes first, since children grow between sessions."""
        own = self._ages_by_recording[source.name]
        return self._ages.get(source.speaker, math.nan) if math.isnan(own) else own

    def examples(self, sources: Sequence[Source]) -> Iterator[dict[str, Any]]:
        opened, totals, sampling = [], collections.Counter[str](), self.options["sampling"]
        for source in sources:
            age = self._age_at(source)
            with self.skipping(source):
                raw = source.open_raw()
                if math.isnan(age):
                    raise InputError(f"The speaker {source.speaker or '(in no folder)'} has no age.")
                is_mirrored = ScanFinder().is_mirrored(source.open(), self.options.get("orient", True))
                opened.append((source, age, is_mirrored))
                totals[source.speaker] += len(raw.times)
        for source, age, is_mirrored in tqdm.tqdm(
            opened, "Reading", unit="recording", disable=None, delay=2, leave=False
        ):
            every = max(min(sampling.every, totals[source.speaker] // max(sampling.at_least, 1)), 1)
            raw = dataclasses.replace(source.open_raw(), mirrored=is_mirrored)
            canvas = self.options["canvas"]
            probe = raw.probe.resampled(canvas)
            about = {
                "speaker": source.speaker,
                "recording": source.name,
                "session": source.session,
                "age": age,
            }
            frames = np.arange(0, len(raw.times), every)
            for frame, scanlines in zip(frames, raw.read_resampled(frames, canvas), strict=True):
                if scanlines.any():
                    yield {
                        "scanlines": scanlines,
                        "geometry": np.float32([probe.offset, probe.angle]),
                        **about,
                    }
                else:
                    self.info.metadata["skipped"][f"{source.name}, frame {frame}"] = "It is blank."
