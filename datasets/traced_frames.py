"""The TFDS builder for DeepLabCut's labelling folders."""

import fnmatch
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.errors import InputError
from ultrajax.io.contours import TONGUE_PARTS, tip_side
from ultrajax.io.given import Given
from ultrajax.io.settings import Settings
from ultrajax.io.source import Source
from ultrajax.io.sources import walk
from ultrajax.io.traces import deeplabcut


class TracedFrames(FolderBuilder):
    """Frames with tongue landmarks: one folder per recording, holding images and a CollectedData_*.csv."""

    VERSION = tfds.core.Version("1.0.0")

    def features(self) -> dict[str, Any]:
        return {
            "frame": tensor(np.uint8, None, None),
            "points": tensor(np.float32, len(deeplabcut.PARTS), 2),
            "fan": tensor(np.int32, None, 2),
            "mirrored": np.bool_,  # Whether the tip is on the left.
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
        scales = {table.parent: Given(table=table) for table in self._scale_tables()}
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
    fan = recording.find_fan()
    if fan is None:
        raise InputError(f"{table.parent} shows no ultrasound fan. Remove the folder, or export it again.")
    tip = tip_side(labels.points[:, : len(TONGUE_PARTS)])
    if recording.given.tip not in (None, tip):
        raise InputError(f"{table} has its tips on the {tip}, unlike --recordings says. Correct one of them.")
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
            "fan": np.array(fan.outline, np.int32),
            "mirrored": tip == "left",
        }
