"""The TFDS builder for the UltraSuite corpora (Eshky et al., 2018): UXTD, UXSSD and UPX."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from ultrajax.datasets.cache import SPLITS
from ultrajax.datasets.labelled_recordings import LabelledRecordings
from ultrajax.datasets.streaming_builder import Example
from ultrajax.errors import InputError
from ultrajax.io.inputs.finding import find_sources
from ultrajax.io.inputs.source import Source
from ultrajax.io.labels.marks import Mark, read_marks
from ultrajax.io.settings.resolver import SettingsResolver
from ultrajax.io.tables.reading import parse_number, read_keyed

# Only UXTD has official splits; its other children, and the other corpora, are for training.
_HELD_OUT = {
    "validation": "17M 22M 32F 37M 57F 58F",
    "test": "07F 08M 12M 13F 26F 30F 38M 39F 45M 47M 52F 53F 55M",
}
_SPLIT_OF = {f"uxtd/{child}": split for split, children in _HELD_OUT.items() for child in children.split()}
_THERAPIST = "SLT"  # The label of the speech and language therapist's turns.


class Ultrasuite(LabelledRecordings):
    """Holds frames of children's speech with their phone, session, age and sex. Licence: CC BY-NC 4.0."""

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = (
        "In one folder, run `rsync -av ultrasuite-rsync.inf.ed.ac.uk::ultrasuite/NAME .` for the NAMEs "
        "labels-uxtd-uxssd-upx and any of core-uxtd, core-uxssd and core-upx."
    )
    DEFAULT_MAP = ("p:p", "t:t", "k:k", "r:r", "l:l", "5:l", "l=:l")

    def features(self) -> dict[str, Any]:
        """Returns the features of a labelled frame, and of the child."""
        return super().features() | {
            "session": tfds.features.Text(),
            "age": np.float32,
            "sex": tfds.features.Text(),
        }

    @functools.cached_property
    def splits(self) -> dict[str, list[Source]]:
        """Returns the recordings of each official split that has any.

        If the folder has held-out children alone, they are all training data.
        """
        if not any(self.folder.glob("core-*/core")):
            raise InputError(f"{self.folder} has no UltraSuite corpus. {self.MANUAL_DOWNLOAD_INSTRUCTIONS}")
        found = find_sources([self.folder], SettingsResolver(table=self.table))
        sources = [source for source in found if "/core/" in source.name]
        splits: dict[str, list[Source]] = {split: [] for split in SPLITS}
        for source in sources:
            splits[_SPLIT_OF.get(source.speaker, "train")].append(source)
        if not splits["train"]:
            return {"train": sources}
        return {split: members for split, members in splits.items() if members}

    def source_files(self) -> Iterator[Path]:
        """Yields the files of each recording that has labels, and each corpus's table of children."""
        yield from super().source_files()
        yield from self._speaker_tables()

    def label_files(self, source: Source) -> list[Path]:
        """Returns a recording's file of phones and then its file of turns, or nothing without the first."""
        phones = self._label_file(source, "phone")
        if phones is None:
            return []
        turns = self._label_file(source, "speaker")
        return [phones, turns] if turns else [phones]

    def other_voices(self, source: Source) -> list[Mark]:
        """Returns the therapist's turns."""
        turns = self._label_file(source, "speaker")
        if turns is None:
            return []
        return [mark for mark in read_marks(turns) if mark.label.upper() == _THERAPIST]

    def examples(self, sources: Sequence[Source]) -> Iterator[Example]:
        """Yields the labelled frames. A child whom no table lists has an age of NaN and an empty sex."""
        children = self._read_children()
        sessions = {source.name: source.session for source in sources}
        for example in super().examples(sources):
            child = children.get(example["speaker"], {"age": np.nan, "sex": ""})
            yield example | {"session": sessions[example["recording"]]} | child

    def _label_file(self, source: Source, kind: str) -> Path | None:
        """Returns the TextGrid, or else the `.lab` file, of the "phone" or the "speaker" labels."""
        # The labels of core-upx/core/07F/BL1/001A are named 07F-BL1-001A.
        corpus, _, *parts = source.name.removeprefix("core-").split("/")
        stem = "-".join(parts)
        folder = self.folder / "labels-uxtd-uxssd-upx" / corpus / f"{kind}_labels"
        for path in (folder / "TG" / f"{stem}.TextGrid", folder / "lab" / f"{stem}.lab"):
            if path.is_file():
                return path
        return None

    def _speaker_tables(self) -> list[Path]:
        return sorted(self.folder.glob("core-*/doc/speakers"))

    def _read_children(self) -> dict[str, dict[str, Any]]:
        """Reads each child's age and sex, by a name such as `uxtd/07F`."""
        children = {}
        for table in self._speaker_tables():
            corpus = table.parts[-3].removeprefix("core-")
            for where, cells in read_keyed(table, "speaker_id"):
                children[f"{corpus}/{cells['speaker_id']}"] = {
                    "age": parse_number(cells.get("age", ""), where),
                    "sex": cells.get("sex", "").lower(),
                }
        return children
