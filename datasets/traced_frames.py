"""The TFDS builder for DeepLabCut's labelling folders."""

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Float

from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.datasets.streaming_builder import Example
from ultrajax.errors import InputError
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.contours import TONGUE_PARTS, tip_side
from ultrajax.io.inputs.finding import walk
from ultrajax.io.inputs.source import Source
from ultrajax.io.recording import Frame, Recording, spread
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.settings.values import Settings
from ultrajax.scan.covers import Examiner
from ultrajax.scan.panes import Pane, find_panes
from ultrajax.scan.survey import read_pane
from ultrajax.scan.verdict import Scan

_FRAMES = 8  # So many of a folder's images are looked at to find its scan.


class TracedFrames(FolderBuilder):
    """Holds frames with their tongue landmarks, in pixels.

    Each recording is a folder of images and a `CollectedData_*.csv`. A `scale.csv` at the top of a split
    may give each recording's `mm_per_px`.
    """

    VERSION = tfds.core.Version("1.0.0")

    def features(self) -> dict[str, Any]:
        """Returns the features of one labelled frame."""
        return {
            "frame": tensor(np.uint8, None, None),
            "points": tensor(np.float32, len(deeplabcut.PARTS), 2),
            "scan": tfds.features.Text(),  # A `Scan` as JSON.
            "foreign": tensor(np.float32, None, None),  # As in the frame's `Cover`.
            "mm_per_px": np.float32,
        }

    def source_files(self) -> Iterator[Path]:
        """Yields the tables of scales, and each table of labels with the images beside it."""
        yield from self._scale_tables()
        stills = {source.path: source.stills for source in self.sources}
        for folder in self.split_folders.values():
            tables = [table for subfolder, _ in walk(folder) for table in _label_tables(subfolder)]
            if not tables:
                raise InputError(
                    f"{folder} has no CollectedData_*.csv. Name a folder of DeepLabCut's folders."
                )
            for table in tables:
                if table.parent not in stills:
                    raise InputError(
                        f"{table} needs a folder that holds its images and no video. Put them there."
                    )
                yield table
                yield from stills[table.parent]

    def examples(self, sources: Sequence[Source]) -> Iterator[Example]:
        """Yields every frame that has at least one labelled point."""
        scale_tables = {table.parent: SettingsResolver(table=table) for table in self._scale_tables()}
        for source in sources:
            if not source.stills:
                continue
            mm_per_px = _scale_of(source, scale_tables)
            about = {"recording": source.name, "speaker": source.speaker, "mm_per_px": mm_per_px}
            for table in _label_tables(source.path):
                for example in _labelled_frames(table, source):
                    yield example | about

    def _scale_tables(self) -> list[Path]:
        return [table for folder in self.split_folders.values() for table in folder.glob("scale.csv")]


def _label_tables(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if fnmatch.fnmatch(path.name.lower(), "collecteddata*.csv")
    )


def _scale_of(source: Source, scale_tables: Mapping[Path, SettingsResolver]) -> float:
    """Returns millimetres per pixel from `--recordings`, or else from its split's `scale.csv`, or NaN."""
    row = None
    for folder, table in scale_tables.items():
        if source.path.is_relative_to(folder):
            row = table.look_up(source.path.relative_to(folder).as_posix())
            break
    return source.row.over(row or Settings()).mm_per_px or np.nan


def _labelled_frames(table: Path, source: Source) -> Iterator[Example]:
    labels = deeplabcut.read_labels(table)
    recording = source.open()
    if np.isnan(labels.points).all():
        return
    frame_numbers = {name.casefold(): number for number, name in enumerate(recording.images)}
    scan = _labelled_scan(table, recording, labels.points[:, : len(TONGUE_PARTS)])
    examiner = Examiner(scan)
    for name, points in zip(labels.images, labels.points, strict=True):
        if np.isnan(points).all():
            continue
        number = frame_numbers.get(name.casefold())
        if number is None:
            raise InputError(
                f"{table} labels {name}, which is not in its folder or is of another size. "
                "Restore it, or delete its row."
            )
        frame = next(recording.reader(np.array([number])))
        if frame is None:
            raise InputError(f"{table.parent / name} is damaged. Export it again, or delete its row.")
        yield labelled_example(frame, points, scan, examiner)


def labelled_example(
    frame: Frame, points: Float[np.ndarray, "part 2"], scan: Scan, examiner: Examiner
) -> Example:
    """Returns the features that come from one frame. `examiner` is that of its scan."""
    return {
        "frame": frame,
        "points": points.astype(np.float32),
        "scan": msgspec.json.encode(scan).decode(),
        "foreign": np.float32(examiner.cover(frame).foreign),
    }


def _labelled_scan(table: Path, recording: Recording, tongues: Float[np.ndarray, "image point 2"]) -> Scan:
    """Returns the scan that the labels lie in, with its tip where theirs is.

    `ScanFinder` would not do: it may pick another pane, or refuse a tongue that the shipped tracer fails
    on, and those are the frames most worth labelling.
    """
    frames = recording.read(spread(len(recording), _FRAMES))
    panes = find_panes(frames, recording.bounds)
    if not panes:
        raise InputError(f"{table.parent} shows no ultrasound scan. Remove the folder, or export it again.")

    def points_inside(pane: Pane) -> int:
        return np.count_nonzero(pane.sector.beams(*tongues.T).inside > 0)

    pane = max(panes, key=points_inside)
    probe = recording.given.probe_at or pane.sector.probe
    tip = tip_side(tongues, probe)
    if recording.given.tip not in (None, tip):
        raise InputError(f"{table} has its tips on the {tip}, unlike --recordings says. Correct one of them.")
    # The labels must not choose the view's scale, so the reach is the tracer's.
    seen = read_pane(frames, pane, probe)
    return Scan(pane.sector, pane.bounds, probe, tip, seen.is_inverted, reach=seen.sighting.reach)
