"""The TFDS builders for recordings that have no labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Int

from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.datasets.labelled_recordings import landmark_features, observer_for
from ultrajax.datasets.streaming_builder import Example
from ultrajax.io.inputs.source import Source
from ultrajax.io.recording import spread
from ultrajax.io.recording_formats import ult
from ultrajax.messages import with_progress
from ultrajax.scan.canvases import Canvases
from ultrajax.scan.finder import ScanFinder
from ultrajax.training.saved_model import shipped_tracer

STRETCH = 24  # Frames are taken in runs of this length, so that each has neighbours.


class UnlabelledRecordings(FolderBuilder):
    """Holds frames of any recordings, each as a network sees it.

    Options:
        canvas: The height and width that scans are fitted to.
        tight: Whether the view is a tracer's.
        frames: About the most to take. Past that, stretches are spread evenly over all the recordings.
    """

    VERSION = tfds.core.Version("1.0.0")
    FLAG = "--unlabelled"
    WANTED = "frame of a tongue"

    def features(self) -> dict[str, Any]:
        """Returns the features of one frame. Its time is NaN if it is a still."""
        return {"canvas": tensor(np.uint8, *self.options["canvas"]), "time": np.float64}

    @property
    def split_folders(self) -> dict[str, Path]:
        """Returns the one split: all is for training, whatever its folders are called."""
        return {"train": self.folder}

    def source_files(self) -> Iterator[Path]:
        """Yields the files of each recording."""
        for source in self.sources:
            yield from source.stills or [source.path]
            if parameter_file := ult.parameter_file(source.path):
                yield parameter_file

    def examples(self, sources: Sequence[Source]) -> Iterator[Example]:
        """Yields the chosen frames of each recording, in their order, but for those that show nothing."""
        lengths = np.zeros(len(sources), int)
        for index, source in enumerate(sources):
            with self.skipping(source):
                lengths[index] = len(source.open())
        chosen = zip(sources, choose_frames(lengths, self.options["frames"]), strict=True)
        for source, frames in with_progress([pair for pair in chosen if len(pair[1])], "Reading"):
            with self.skipping(source):
                yield from self._frames_of(source, frames)

    def _frames_of(self, source: Source, frames: Int[np.ndarray, " frame"]) -> Iterator[Example]:
        recording = source.open()
        canvases = Canvases(ScanFinder().usable(recording), self.options["canvas"], self.options["tight"])
        for time, canvas in zip(recording.times[frames], canvases.of(recording, frames), strict=True):
            if not isinstance(canvas, str) and canvas.any():
                yield {"canvas": canvas, "time": time, "speaker": source.speaker, "recording": source.name}


class UnlabelledStacks(UnlabelledRecordings):
    """Holds frames of any recordings with their neighbours, as a gesture model sees them.

    Options:
        frames: As above. The others are `canvas`, `context_ms`, `orient` and `landmarks`, as for
            `LabelledRecordings`.
    """

    def features(self) -> dict[str, Any]:
        """Returns the features of one frame with its neighbours."""
        canvases = tensor(np.uint8, len(self.options["context_ms"]), *self.options["canvas"])
        return {"canvas": canvases, "time": np.float64, **landmark_features(self.options)}

    def other_inputs(self) -> object:
        """Returns the tracer that finds the landmarks."""
        return shipped_tracer().digest

    def _frames_of(self, source: Source, frames: Int[np.ndarray, " frame"]) -> Iterator[Example]:
        recording = source.open()
        scan = ScanFinder().usable(recording, self.options["orient"])
        stacks = observer_for(self.options).stacks(recording, scan, frames, self.options["context_ms"])
        for time, stack in zip(recording.times[frames], stacks, strict=True):
            if stack["canvas"].any():
                yield stack | {"time": time, "speaker": source.speaker, "recording": source.name}


def choose_frames(lengths: Int[np.ndarray, " recording"], most: int) -> list[Int[np.ndarray, " frame"]]:
    """Returns the frames to take from recordings of these lengths: all, or stretches that make `most`."""
    if lengths.sum() <= most:
        return [np.arange(length) for length in lengths]
    stretches = -(-lengths // STRETCH)
    is_chosen = np.zeros(stretches.sum(), bool)
    is_chosen[spread(len(is_chosen), max(most // STRETCH, 1))] = True
    by_recording = np.split(is_chosen, np.cumsum(stretches)[:-1])
    return [
        np.flatnonzero(own.repeat(STRETCH)[:length])
        for own, length in zip(by_recording, lengths, strict=True)
    ]
