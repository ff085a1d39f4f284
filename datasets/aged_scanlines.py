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

from ultrajax.configs import Sampling
from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.datasets.streaming_builder import Example
from ultrajax.errors import InputError
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels import ages
from ultrajax.io.recording_formats import ult
from ultrajax.io.tables.reading import column_key
from ultrajax.messages import with_progress
from ultrajax.scan.finder import ScanFinder
from ultrajax.threads import in_threads


@dataclasses.dataclass(frozen=True)
class _AgedRecording:
    """A recording that can give examples."""

    source: Source
    raw: ult.Scanlines  # It is marked as mirrored if its tip is on the left.
    age: float  # In years.


class AgedScanlines(FolderBuilder):
    """Holds some frames of each `.ult` file, with the speaker's age in years.

    Options:
        sampling: A `Sampling`, which says which frames are kept.
        canvas: The numbers of scanlines and of samples to resample each frame to.
        orient: Whether to mirror a recording whose tip is found on the left. It is true by default.
    """

    VERSION = tfds.core.Version("1.0.0")

    def features(self) -> dict[str, Any]:
        """Returns the features of one frame."""
        return {
            "scanlines": tensor(np.uint8, *self.options["canvas"]),
            "geometry": tensor(np.float32, 2),  # The offset and the angle of `ult.Probe`, after resampling.
            "age": np.float32,
            "session": tfds.features.Text(),
        }

    @functools.cached_property
    def splits(self) -> dict[str, list[Source]]:
        """Returns the recordings of each split, from one corpus alone if `sampling` names one."""
        corpus = self._sampling.corpus.lower()
        if not corpus:
            return super().splits
        splits = {
            split: [source for source in sources if source.corpus == corpus]
            for split, sources in super().splits.items()
        }
        if not all(splits.values()):
            raise InputError(f"{self.folder} has no recording of core-{corpus}. Set another corpus.")
        return splits

    def source_files(self) -> Iterator[Path]:
        """Yields the tables of ages, and each `.ult` file with its parameter file."""
        yield from self._age_tables
        for source in self.sources:
            if source.is_raw:
                yield source.path
                if parameter_file := ult.parameter_file(source.path):
                    yield parameter_file

    def read_annotations(self) -> None:
        """Reads the speakers' ages, and keeps the IDs that two corpora share as the fact `shared_ids`."""
        speakers = {source.speaker for source in self.sources if source.speaker}
        self._ages_by_speaker = ages.read_ages(self._age_tables, speakers)
        if not self._ages_by_speaker and all(math.isnan(self._age_at(source)) for source in self.sources):
            hint = f", such as {min(speakers)}" if speakers else ", with a folder for each speaker"
            raise InputError(
                f"{self.folder} gives no speaker's age. Put a CSV of speaker_id and age in it{hint}."
            )
        ids = collections.Counter(speaker.rpartition("/")[2] for speaker in speakers)
        self.info.metadata["shared_ids"] = sorted(name for name, count in ids.items() if count > 1)

    def examples(self, sources: Sequence[Source]) -> Iterator[Example]:
        """Yields evenly spaced frames of each recording, more closely for a speaker who has few."""
        recordings = self._open_all(sources)
        frames_by_speaker = collections.Counter[str]()
        for recording in recordings:
            frames_by_speaker[recording.source.speaker] += len(recording.raw.times)
        for recording in with_progress(recordings, "Reading"):
            widest_step = frames_by_speaker[recording.source.speaker] // max(self._sampling.at_least, 1)
            step = max(min(self._sampling.every, widest_step), 1)
            yield from self._sampled_frames(recording, step)

    @property
    def _sampling(self) -> Sampling:
        return self.options["sampling"]

    @functools.cached_property
    def _age_tables(self) -> list[Path]:
        found = ages.find_tables([self.folder, *self.split_folders.values()])
        return [path for path in found if not (self.table and path.samefile(self.table))]

    @functools.cached_property
    def _ages_by_recording(self) -> dict[str, float]:
        """Returns the ages in the `--recordings` table, with NaN for a recording that has none there."""
        rows = []
        places = []
        for source in self.sources:
            rows.append({column_key(heading): cell for heading, cell in source.row.carried.items()})
            places.append(f"{self.table}, {source.name}")
        found = ages.ages_in(rows, places)
        return {source.name: age for source, age in zip(self.sources, found, strict=True)}

    def _age_at(self, source: Source) -> float:
        """Returns the speaker's age at this recording, or NaN."""
        # The `--recordings` table comes first, since children grow between sessions.
        age = self._ages_by_recording[source.name]
        if math.isnan(age):
            return self._ages_by_speaker.get(source.speaker, math.nan)
        return age

    def _open_all(self, sources: Sequence[Source]) -> list[_AgedRecording]:
        """Opens the recordings that can be used, and skips the rest, both in the order of `sources`."""
        recordings = []
        aged = [(source, self._age_at(source)) for source in sources]
        with in_threads(lambda pair: self._open(*pair), aged) as futures:
            for (source, _), future in with_progress(futures, "Reading"):
                with self.skipping(source):
                    recordings.append(future.result())
        return recordings

    def _open(self, source: Source, age: float) -> _AgedRecording:
        raw = source.open_raw()
        if math.isnan(age):
            raise InputError(f"The speaker {source.speaker or '(in no folder)'} has no age.")
        # This runs the tracer, which is most of the builder's work, so it comes after the other checks.
        is_mirrored = ScanFinder().is_mirrored(source.open(), self.options.get("orient", True))
        return _AgedRecording(source, dataclasses.replace(raw, mirrored=is_mirrored), age)

    def _sampled_frames(self, recording: _AgedRecording, step: int) -> Iterator[Example]:
        source = recording.source
        canvas = self.options["canvas"]
        probe = recording.raw.probe.resampled(canvas)
        frames = np.arange(0, len(recording.raw.times), step)
        for frame, scanlines in zip(frames, recording.raw.read_resampled(frames, canvas), strict=True):
            if not scanlines.any():
                self.skip_frame(source, frame, "It is blank.")
                continue
            yield {
                "scanlines": scanlines,
                "geometry": np.float32([probe.offset, probe.angle]),
                "speaker": source.speaker,
                "recording": source.name,
                "session": source.session,
                "age": recording.age,
            }
