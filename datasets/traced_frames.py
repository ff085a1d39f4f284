"""The TFDS builder for DeepLabCut's labelling folders."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from ultrajax.datasets.cache import FolderBuilder, tensor
from ultrajax.errors import InputError
from ultrajax.io import deeplabcut, images, sources
from ultrajax.io.settings import read_settings


class TracedFrames(FolderBuilder):
    """Frames with tongue landmarks: one folder per recording, holding images and a CollectedData_*.csv."""

    VERSION = tfds.core.Version("1.0.0")

    def _info(self) -> tfds.core.DatasetInfo:
        features = {
            "frame": tensor(np.uint8, None, None),
            "points": tensor(np.float32, len(deeplabcut.PARTS), 2),
            "fan": tensor(np.int32, None, 2),
            "mirrored": np.bool_,  # Whether the tip is on the left.
            "mm_per_px": np.float32,
            "speaker": tfds.features.Text(),
            "recording": tfds.features.Text(),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            disable_shuffling=True,
        )

    def source_files(self) -> Iterator[Path]:
        for folder in self.split_folders().values():
            yield from _settings_tables(folder)
            for table in _label_tables(folder):
                yield from [table, *sorted(images.list_images(table.parent))]

    def _generate_examples(self, folder: Path) -> Iterator[tuple[int, dict[str, Any]]]:
        rows = [read_settings(table) for table in _settings_tables(folder)]
        found = {source.path: source for source in sources.find_sources([folder])}
        keys = itertools.count()
        for table in _label_tables(folder):
            source = found.get(table.parent)
            if source is None:
                raise InputError(
                    f"{table} needs a folder that holds its images and no video. Put them there."
                )
            given = [row[source.name] for row in rows if source.name in row]
            about = {
                "recording": source.name,
                "speaker": next((row.speaker for row in given if row.speaker), source.speaker),
                "mm_per_px": next((row.mm_per_px for row in given if row.mm_per_px), np.nan),
            }
            for example in _labelled_frames(table, source):
                yield next(keys), example | about
        if not next(keys):
            raise InputError(f"{folder} has no labelled frame. Label some in DeepLabCut, and save the table.")


def _settings_tables(folder: Path) -> list[Path]:
    return [path for path in (folder / "speakers.csv", folder / "scale.csv") if path.is_file()]


def _label_tables(folder: Path) -> list[Path]:
    tables = [file for _, files in sources.walk(folder) for file in files if _is_label_table(file)]
    if not tables:
        raise InputError(
            f"{folder} has no CollectedData_*.csv. Name a folder of DeepLabCut labelling folders."
        )
    return tables


def _is_label_table(file: Path) -> bool:
    return file.name.lower().startswith("collecteddata") and file.suffix.lower() == ".csv"


def _labelled_frames(table: Path, source: sources.Source) -> Iterator[dict[str, Any]]:
    labels, recording = deeplabcut.read_labels(table), source.open()
    positions = {name.casefold(): position for position, name in enumerate(recording.images)}
    fan = recording.find_fan()
    if fan is None:
        raise InputError(f"{table.parent} shows no ultrasound fan. Remove the folder, or export it again.")
    forward_steps = np.diff(labels.points[:, : len(deeplabcut.TONGUE_PARTS), 0])
    for name, points in zip(labels.images, labels.points, strict=True):
        if np.isnan(points).all():
            continue
        if name.casefold() not in positions:
            raise InputError(
                f"{table} labels {name}, which is not in its folder. Restore it, or delete its row."
            )
        frame = next(recording.reader(np.array([positions[name.casefold()]])))
        if frame is None:
            raise InputError(f"{table.parent / name} is damaged. Export it again, or delete its row.")
        yield {
            "frame": frame,
            "points": points.astype(np.float32),
            "fan": np.array(fan.outline, np.int32),
            "mirrored": np.nansum(forward_steps) < 0,
        }
