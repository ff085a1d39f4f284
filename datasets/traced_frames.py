"""The TFDS builder for DeepLabCut's labelling folders."""

import dataclasses
import fnmatch
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import Float

from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.errors import InputError
from ultrajax.io.contour_formats import deeplabcut
from ultrajax.io.contours import TONGUE_PARTS, tip_side
from ultrajax.io.inputs.finding import walk
from ultrajax.io.inputs.source import Source
from ultrajax.io.recording import Recording, spread
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.settings.values import Settings
from ultrajax.scan.covers import Examiner
from ultrajax.scan.panes import find_panes
from ultrajax.scan.tongue import sight
from ultrajax.scan.verdict import Scan
from ultrajax.training.saved_model import shipped_tracer

_INVERTED = 0.3  # Of `Pane.inverted`.


class TracedFrames(FolderBuilder):
    """Frames with tongue landmarks: one folder per recording, holding images and a CollectedData_*.csv."""

    VERSION = tfds.core.Version("1.0.0")

    def features(self) -> dict[str, Any]:
        return {
            "frame": tensor(np.uint8, None, None),
            "points": tensor(np.float32, len(deeplabcut.PARTS), 2),
            "scan": tfds.features.Text(),  # A `Scan` as JSON.
            "foreign": tensor(np.float32, None, None),  # As in the frame's `Cover`.
            "mm_per_px": np.float32,
        }

    def source_files(self) -> Iterator[Path]:
        yield from self._scale_tables()
        stills = {source.path: source.stills for source in self.sources}
        for folder in self.split_folders.values():
            tables = [table for below, _ in walk(folder) for table in _label_tables(below)]
            if not tables:
                raise InputError(
                    f"{folder} has no CollectedData_*.csv. Name a folder of DeepLabCut's folders."
                )
            for table in tables:
                if table.parent not in stills:
                    raise InputError(
                        f"{table} needs a folder that holds its images and no video. Put them there."
                    )
                yield from [table, *stills[table.parent]]

    def _scale_tables(self) -> list[Path]:
        return [table for folder in self.split_folders.values() for table in folder.glob("scale.csv")]

    def examples(self, sources: Sequence[Source]) -> Iterator[dict[str, Any]]:
        scales = {table.parent: SettingsResolver(table=table) for table in self._scale_tables()}
        for source in (source for source in sources if source.stills):
            rows = (
                given.look_up(source.path.relative_to(folder).as_posix())
                for folder, given in scales.items()
                if source.path.is_relative_to(folder)
            )
            scale = source.row.over(next(rows, None) or Settings()).mm_per_px or np.nan
            about = {"recording": source.name, "speaker": source.speaker, "mm_per_px": scale}
            for table in _label_tables(source.path):
                yield from (example | about for example in _labelled_frames(table, source))


def _label_tables(folder: Path) -> list[Path]:
    return sorted(
        path for path in folder.iterdir() if fnmatch.fnmatch(path.name.lower(), "collecteddata*.csv")
    )


def _labelled_frames(table: Path, source: Source) -> Iterator[dict[str, Any]]:
    labels, recording = deeplabcut.read_labels(table), source.open()
    positions = {name.casefold(): position for position, name in enumerate(recording.images)}
    if np.isnan(labels.points).all():
        return
    scan = _labelled_scan(table, recording, labels.points[:, : len(TONGUE_PARTS)])
    examiner = Examiner(scan)
    for name, points in zip(labels.images, labels.points, strict=True):
        if np.isnan(points).all():
            continue
        if name.casefold() not in positions:
            raise InputError(
                f"{table} labels {name}, which is not in its folder or is of another size. "
                "Restore it, or delete its row."
            )
        frame = next(recording.reader(np.array([positions[name.casefold()]])))
        if frame is None:
            raise InputError(f"{table.parent / name} is damaged. Export it again, or delete its row.")
        yield {
            "frame": frame,
            "points": points.astype(np.float32),
            "scan": msgspec.json.encode(scan).decode(),
            "foreign": np.float32(examiner.cover(frame).foreign),
        }


def _labelled_scan(table: Path, recording: Recording, tongues: Float[np.ndarray, "image point 2"]) -> Scan:
    """The labels tell which pane is meant and where the tip is. They must not choose the view's scale."""
    frames = recording.read(spread(len(recording), 8))
    panes = find_panes(frames, recording.bounds)
    if not panes:
        raise InputError(f"{table.parent} shows no ultrasound scan. Remove the folder, or export it again.")
    pane = max(panes, key=lambda pane: np.count_nonzero(pane.sector.beams(*tongues.T).inside > 0))
    probe = recording.given.probe_at or pane.sector.probe
    tip = tip_side(tongues, probe)
    if recording.given.tip not in (None, tip):
        raise InputError(f"{table} has its tips on the {tip}, unlike --recordings says. Correct one of them.")
    scan = Scan(pane.sector, pane.bounds, probe, is_inverted=pane.inverted > _INVERTED)
    sighting = sight(scan.light_on_dark(frames), scan.view(shipped_tracer().config.canvas))
    return dataclasses.replace(scan, tip=tip, reach=sighting.reach)
