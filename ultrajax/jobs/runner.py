"""The one runner of a model over a user's recordings: their faults, resuming and progress."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import tqdm
from jaxtyping import Int

from ultrajax.io.identity import digest
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.inputs.source import Source
from ultrajax.io.output.folder import OutputFolder
from ultrajax.io.output.results import Results, renewing
from ultrajax.io.recording import Recording
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.jobs.outcome import Outcome
from ultrajax.jobs.paths import Location, Locations, as_path, as_paths
from ultrajax.messages import with_progress
from ultrajax.scan.finder import ScanFinder
from ultrajax.scan.verdict import Verdict, compare_tips
from ultrajax.threads import in_threads


@dataclasses.dataclass(frozen=True)
class Scanned:
    """An open recording, with the frames that a job wants of it and the verdict on its scan."""

    source: Source
    recording: Recording
    frames: Int[np.ndarray, " frame"]
    verdict: Verdict


@dataclasses.dataclass(frozen=True)
class Prediction:
    """What a model made of a recording.

    Attributes:
        scanned: The recording.
        arrays: What `Job.predict` returned, in this run or in an earlier one.
        key: A name for all that the arrays depend on.
    """

    scanned: Scanned
    arrays: dict[str, np.ndarray]
    key: str


class Job(Protocol):
    """The costly work that a command does on each recording. An `InputError` fails that recording alone."""

    title: str  # Of the progress bar.

    def frames_of(self, source: Source, recording: Recording) -> Int[np.ndarray, " frame"]:
        """Returns the rising numbers of the frames to work on."""

    def recipe(self, scanned: Scanned) -> object:
        """Returns what the prediction depends on beside the files, the scan and the frames."""

    def predict(self, scanned: Scanned, on_frame: Callable[[], object]) -> Mapping[str, Any]:
        """Returns arrays by name. It may call `on_frame` after each frame, to move the progress bar."""


class Runner:
    """Takes recordings through a `Job`. Predictions are kept in `out`, so a rerun does only what is missing.

    Attributes:
        failures: Each recording that failed, with the line that says why.
        reused: How many predictions came from an earlier run.
    """

    def __init__(self, sources: Sequence[Source], out: OutputFolder, outcome: Outcome) -> None:
        self.sources = sources
        self.out = out
        self.outcome = outcome
        self.finder = ScanFinder(out)
        self.failures: list[tuple[Source, str]] = []
        self.reused = 0

    def run(self, job: Job, check: Callable[[], None] | None) -> Iterator[Prediction]:
        """Yields a prediction for each recording that does not fail.

        Args:
            job: What to predict.
            check: Is called once all are open and before the long work, and may refuse the whole job.
        """
        opened = self._open()
        if check:
            check()
        queue = self._find_scans(job, opened)
        total = sum(len(scanned.frames) for scanned in queue)
        with tqdm.tqdm(
            desc=job.title, total=total, unit="frame", disable=None, delay=2, mininterval=1
        ) as bar:
            for scanned in queue:
                frames_after = bar.n + len(scanned.frames)
                with self.surviving(scanned.source):
                    yield self._predict(job, scanned, bar.update)
                bar.update(frames_after - bar.n)

    @contextlib.contextmanager
    def surviving(self, source: Source) -> Iterator[None]:
        """Opens a block in which a fault fails this recording, and does not stop the others."""
        with self.outcome.surviving():
            yield
            return
        # The line may go into a table that is shared, so it does not show where the file is kept.
        fault = self.outcome.faults[-1].replace(f"{source.path.parent}{os.sep}", "")
        self.failures.append((source, fault))

    def _open(self) -> list[tuple[Source, Recording]]:
        opened = []
        for source in with_progress(self.sources, "Opening"):
            with self.surviving(source):
                opened.append((source, source.open()))
        return opened

    def _find_scans(self, job: Job, opened: Sequence[tuple[Source, Recording]]) -> list[Scanned]:
        def scan(source: Source, recording: Recording) -> Scanned:
            frames = job.frames_of(source, recording)
            return Scanned(source, recording, frames, self.finder(recording))

        found = []
        with in_threads(lambda pair: scan(*pair), opened) as futures:
            for (source, _), future in with_progress(futures, "Finding scans"):
                with self.surviving(source):
                    found.append(future.result())
        verdicts = compare_tips([each.recording for each in found], [each.verdict for each in found])
        return [
            dataclasses.replace(each, verdict=verdict) for each, verdict in zip(found, verdicts, strict=True)
        ]

    def _predict(self, job: Job, scanned: Scanned, on_frame: Callable[[], object]) -> Prediction:
        stretch = scanned.frames[[0, -1]].tolist()
        content = self.out.fingerprints.each(scanned.recording.files)
        key = digest(job.recipe(scanned), content, scanned.verdict.scan, stretch)
        if self.out.result_file(key, ".npz").exists():
            self.reused += 1
        arrays = self.out.kept_arrays(key, lambda: job.predict(scanned, on_frame))
        return Prediction(scanned, arrays, key)


@contextlib.contextmanager
def running(
    command: str, results: Results, inputs: Locations, out: Location, resolver: SettingsResolver
) -> Iterator[Runner]:
    """Finds the recordings among `inputs`, and claims the folder `out` for a command's `results`."""
    paths = as_paths(inputs)
    sources = find_sources(paths, resolver)
    with (
        OutputFolder(as_path(out)).claim(results.tables) as folder,
        renewing(folder, results, command, paths),
    ):
        runner = Runner(sources, folder, Outcome())
        yield runner
        runner.outcome.tell_notes(folder, command)
