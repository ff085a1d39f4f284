"""The TFDS builder for any recordings beside TextGrids."""

import collections
import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Float

from ultrajax.analysis import labelling
from ultrajax.configs import Labelling
from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.datasets.streaming_builder import Example
from ultrajax.errors import InputError
from ultrajax.io.contours import OTHER_PARTS, TONGUE_PARTS
from ultrajax.io.inputs.companions import grid_beside, sound_beside
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import Mark, read_marks
from ultrajax.io.recording import spread
from ultrajax.io.recording_formats import ult
from ultrajax.messages import with_progress
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.observer import Observer
from ultrajax.training.saved_model import shipped_tracer


class LabelledRecordings(FolderBuilder):
    """Holds the labelled frames of recordings that have a TextGrid of the same name, and some for "none".

    Options:
        labelling: A `Labelling`, which says which frames get which class.
        canvas: The height and width that scans are fitted to.
        context_ms: The offsets of the neighbouring frames that an example holds, in milliseconds.
        orient: As in the config. It is true by default.
        landmarks: Whether each example has the shipped tracer's landmarks too. It is false by default.

    Facts:
        labels: How many marks have each label, before labels are mapped to classes.
        frames: How many examples each class has.
        marks: Each recording's marks of the classes, as `[start, end, class]`.
        other_voices: Each recording's stretches in which someone else speaks, in the same form.
        missed: How many marks of the classes got no frame.
        from_intervals: How many marks of the classes are intervals, and not points.
        notes: Each thing to tell the user, with the last recording that it was true of.
    """

    VERSION = tfds.core.Version("1.0.0")
    # Pairs of "label:class". Where there are any, only mapped classes are kept unless others are asked for.
    DEFAULT_MAP: tuple[str, ...] = ()

    def features(self) -> dict[str, Any]:
        """Returns the features of one frame with its neighbours."""
        return {
            "frames": tensor(np.uint8, len(self.options["context_ms"]), *self.options["canvas"]),
            **landmark_features(self.options),
            "label": tfds.features.Text(),
            "frame": np.int32,
            "time": np.float64,
        }

    def source_files(self) -> Iterator[Path]:
        """Yields the files of each recording that has labels."""
        for source in self.sources:
            if label_files := self.label_files(source):
                yield from source.stills or [source.path]
                yield from label_files
                if parameter_file := ult.parameter_file(source.path):
                    yield parameter_file

    def other_inputs(self) -> object:
        """Returns the tracer, and which recordings have a sound: a silent video's times count from it."""
        return shipped_tracer().digest, [bool(sound_beside(source.path)) for source in self.sources]

    def label_files(self, source: Source) -> list[Path]:
        """Returns the files of a recording's labels, if it has any. The first holds its `marks`."""
        grid = grid_beside(source.path)
        return [grid] if grid else []

    def marks(self, source: Source) -> list[Mark]:
        """Reads the labels of a recording that has some."""

        def note(text: str) -> None:
            self.info.metadata["notes"][text] = source.name

        return read_marks(self.label_files(source)[0], self._labelling.tier, note)

    def other_voices(self, source: Source) -> list[Mark]:
        """Returns the stretches in which someone else speaks. They give no examples."""
        return []

    def read_annotations(self) -> None:
        """Reads every recording's labels, and finds the classes among them."""
        facts = self.info.metadata
        facts.update(frames=collections.Counter(), notes={}, missed=0, from_intervals=0)
        as_written = {source.name: self.marks(source) for source in self.sources if self.label_files(source)}
        if not as_written:
            raise InputError(f"{self.folder} has no labels. Put NAME.TextGrid beside each recording NAME.")
        facts["labels"] = collections.Counter(mark.label for marks in as_written.values() for mark in marks)
        self._marks = {name: self._as_classes(marks) for name, marks in as_written.items()}
        facts.update(marks=self._marks, other_voices={})
        self._classes = {mark.label for marks in self._marks.values() for mark in marks}
        if not self._classes:
            found = ", ".join(facts["labels"]) or "none at all"
            raise InputError(f"{self.folder} has no label of these classes. Its labels are: {found}.")

    def examples(self, sources: Sequence[Source]) -> Iterator[Example]:
        """Yields the chosen frames of each recording. One that is at fault gives none."""
        for source in with_progress(sources, "Reading"):
            with self.skipping(source):
                if source.name not in self._marks:
                    raise InputError("It has no labels.")
                examples = list(self._labelled_frames(source))  # A recording is kept whole or not at all.
                self.info.metadata["frames"].update(example["label"] for example in examples)
                yield from examples

    @property
    def _labelling(self) -> Labelling:
        return self.options["labelling"]

    def _as_classes(self, marks: Sequence[Mark]) -> list[Mark]:
        """Returns the marks of the wanted classes, each with its class as its label."""
        class_of = {}
        for pair in (*self.DEFAULT_MAP, *self._labelling.class_map):
            label, name = unicodedata.normalize("NFC", pair).rsplit(":", 1)
            class_of[label] = name
        wanted = {unicodedata.normalize("NFC", name) for name in self._labelling.classes}
        if self.DEFAULT_MAP and not wanted:
            wanted = set(class_of.values())
        mapped = [mark._replace(label=class_of.get(mark.label, mark.label)) for mark in marks]
        return [mark for mark in mapped if not wanted or mark.label in wanted]

    def _choose_frames(self, source: Source, times: Float[np.ndarray, " frame"]) -> dict[int, str]:
        """Returns the class of each frame that is to be an example, by the frame's number."""
        marks = self._marks[source.name]
        peaks_only = self._labelling.frames == "peak"
        labels, unlabelled, missed = labelling.label_frames(times, marks, peaks_only)
        self.info.metadata["missed"] += missed
        self.info.metadata["from_intervals"] += sum(mark.end > mark.start for mark in marks)

        other_voices = self.info.metadata["other_voices"][source.name] = self.other_voices(source)
        is_own_speech = ~labelling.within(times, other_voices)
        labels = {frame: label for frame, label in labels.items() if is_own_speech[frame]}
        unlabelled = unlabelled[is_own_speech[unlabelled]]
        if not labels:
            raise InputError("No frame has a label of these classes.")

        # "none" gets as many frames as the average class.
        frames_per_class = math.ceil(len(labels) / len(self._classes))
        for frame in unlabelled[spread(len(unlabelled), frames_per_class)]:
            labels[frame] = labelling.NONE
        return labels

    def _labelled_frames(self, source: Source) -> Iterator[Example]:
        recording = source.open()
        recording.require_times()
        labels = self._choose_frames(source, recording.times)
        frames = np.array(sorted(labels))
        scan = ScanFinder().usable(recording, self.options.get("orient", True))
        stacks = observer_for(self.options).stacks(recording, scan, frames, self.options["context_ms"])
        for frame, stack in zip(frames.tolist(), stacks, strict=True):
            canvases = stack.pop("canvas")
            if not canvases.any():
                self.skip_frame(source, frame, "It is blank, damaged or not ultrasound.")
                continue
            yield {
                "frames": canvases,
                **stack,
                "label": labels[frame],
                "frame": frame,
                "speaker": source.speaker,
                "recording": source.name,
                "time": recording.times[frame],
            }


def observer_for(options: Mapping[str, Any]) -> Observer:
    """Returns what draws the frames of a builder that has these options."""
    return Observer(options["canvas"], shipped_tracer() if options.get("landmarks") else None)


def landmark_features(options: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the feature of a stack's landmarks, if the options ask for them."""
    if not options.get("landmarks"):
        return {}
    count = len(TONGUE_PARTS) + len(OTHER_PARTS)
    return {"landmarks": tensor(np.float32, len(options["context_ms"]) + 1, count, 2)}
