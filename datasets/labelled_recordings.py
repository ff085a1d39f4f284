"""The TFDS builder for any recordings beside TextGrids."""

import collections
import functools
import math
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
import tqdm

from ultrajax.analysis import labelling
from ultrajax.configs import Labelling
from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.errors import InputError
from ultrajax.io.inputs.companions import grid_beside, sound_beside
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import Mark, read_marks
from ultrajax.io.recording import spread
from ultrajax.io.recording_formats.ult import parameter_file
from ultrajax.scan.canvases import in_context
from ultrajax.scan.finder import ScanFinder


class LabelledRecordings(FolderBuilder):
    """The labelled frames of recordings that have a TextGrid of the same name, and some frames for "none".

    Options: `labelling`, the `canvas` that scans are fitted to, the neighbours' offsets `context_ms`, and
    `orient` as in the config.
    """

    VERSION = tfds.core.Version("1.0.0")
    DEFAULT_MAP: tuple[str, ...] = ()

    def features(self) -> dict[str, Any]:
        return {
            "frames": tensor(np.uint8, len(self.options["context_ms"]), *self.options["canvas"]),
            "label": tfds.features.Text(),
            "frame": np.int32,
            "time": np.float64,
        }

    def source_files(self) -> Iterator[Path]:
        for source in self.sources:
            if labels := self.label_files(source):
                yield from [*(source.stills or [source.path]), *labels]
                yield from filter(None, [parameter_file(source.path)])

    def other_inputs(self) -> object:
        """A silent video's times count from the sound beside it, if there is any."""
        return [bool(sound_beside(source.path)) for source in self.sources]

    def label_files(self, source: Source) -> list[Path]:
        return list(filter(None, [grid_beside(source.path)]))

    def marks(self, source: Source) -> list[Mark]:
        def note(text: str) -> None:
            self.info.metadata["notes"][text] = source.name

        return read_marks(self.label_files(source)[0], self._labelling.tier, note)

    def other_voices(self, source: Source) -> list[Mark]:
        """Stretches in which someone else speaks."""
        return []

    @property
    def _labelling(self) -> Labelling:
        return self.options["labelling"]

    def _split_generators(self, dl_manager: tfds.download.DownloadManager) -> dict[str, Iterator]:
        self.info.metadata.update(frames=collections.Counter(), notes={}, missed=0, from_intervals=0)
        marks = {source.name: self.marks(source) for source in self.sources if self.label_files(source)}
        if not marks:
            raise InputError(f"{self.folder} has no labels. Put NAME.TextGrid beside each recording NAME.")
        self.info.metadata["labels"] = collections.Counter(
            mark.label for found in marks.values() for mark in found
        )
        self._marks = {name: self._as_classes(found) for name, found in marks.items()}
        self._classes = {mark.label for found in self._marks.values() for mark in found}
        if not self._classes:
            found = ", ".join(self.info.metadata["labels"]) or "none at all"
            raise InputError(f"{self.folder} has no label of these classes. Its labels are: {found}.")
        return super()._split_generators(dl_manager)

    def _as_classes(self, marks: Sequence[Mark]) -> list[Mark]:
        plain = functools.partial(unicodedata.normalize, "NFC")
        pairs = dict(plain(pair).rsplit(":", 1) for pair in (*self.DEFAULT_MAP, *self._labelling.class_map))
        wanted = set(map(plain, self._labelling.classes)) or (self.DEFAULT_MAP and set(pairs.values()))
        mapped = (mark._replace(label=pairs.get(mark.label, mark.label)) for mark in marks)
        return [mark for mark in mapped if not wanted or mark.label in wanted]

    def examples(self, sources: Sequence[Source]) -> Iterator[dict[str, Any]]:
        for source in tqdm.tqdm(sources, "Reading", unit="recording", disable=None, delay=2, leave=False):
            with self.skipping(source):
                if source.name not in self._marks:
                    raise InputError("It has no labels.")
                examples = list(self._labelled_frames(source))  # A recording is kept whole or not at all.
                self.info.metadata["frames"].update(example["label"] for example in examples)
                yield from examples

    def _labelled_frames(self, source: Source) -> Iterator[dict[str, Any]]:
        recording, marks = source.open(), self._marks[source.name]
        recording.require_times()
        labels, free, missed = labelling.label_frames(
            recording.times, marks, self._labelling.frames == "peak"
        )
        self.info.metadata["missed"] += missed
        self.info.metadata["from_intervals"] += sum(mark.end > mark.start for mark in marks)
        is_own = ~labelling.within(recording.times, self.other_voices(source))
        labels, free = {frame: label for frame, label in labels.items() if is_own[frame]}, free[is_own[free]]
        if not labels:
            raise InputError("No frame has a label of these classes.")
        # "none" gets as many frames as the average class.
        labels |= dict.fromkeys(
            free[spread(len(free), math.ceil(len(labels) / len(self._classes)))], labelling.NONE
        )
        frames = np.array(sorted(labels))
        scan = ScanFinder().usable(recording, self.options.get("orient", True))
        stacks = in_context(recording, scan, frames, self.options["canvas"], self.options["context_ms"])
        for frame, stack in zip(frames.tolist(), stacks, strict=True):
            if stack.any():
                about = {"speaker": source.speaker, "recording": source.name, "time": recording.times[frame]}
                yield {"frames": stack, "label": labels[frame], "frame": frame, **about}
            else:
                self.info.metadata["skipped"][f"{source.name}, frame {frame}"] = (
                    "It is blank, damaged or not ultrasound."
                )
