"""The TFDS builder for the UltraSuite corpora (Eshky et al., 2018): UXTD, UXSSD and UPX."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from ultrajax.datasets.cache import SPLITS
from ultrajax.datasets.labelled_recordings import LabelledRecordings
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


class Ultrasuite(LabelledRecordings):
    """Frames of children's speech with their phone labels, session, age and sex. Licence: CC BY-NC 4.0."""

    VERSION = tfds.core.Version("1.0.0")
    MANUAL_DOWNLOAD_INSTRUCTIONS = (
        "In one folder, run `rsync -av ultrasuite-rsync.inf.ed.ac.uk::ultrasuite/NAME .` for the NAMEs "
        "labels-uxtd-uxssd-upx and any of core-uxtd, core-uxssd and core-upx."
    )
    DEFAULT_MAP = ("p:p", "t:t", "k:k", "r:r", "l:l", "5:l", "l=:l")

    def features(self) -> dict[str, Any]:
        return super().features() | {
            "session": tfds.features.Text(),
            "age": np.float32,
            "sex": tfds.features.Text(),
        }

    @functools.cached_property
    def splits(self) -> dict[str, list[Source]]:
        corpora = sorted(self.folder.glob("core-*/core"))
        if not corpora:
            raise InputError(f"{self.folder} has no UltraSuite corpus. {self.MANUAL_DOWNLOAD_INSTRUCTIONS}")
        split_of = {
            f"uxtd/{child}": split for split, children in _HELD_OUT.items() for child in children.split()
        }
        sources = [
            source
            for source in find_sources([self.folder], SettingsResolver(table=self.table))
            if "/core/" in source.name
        ]
        splits = {
            split: [s for s in sources if split_of.get(s.speaker, "train") == split] for split in SPLITS
        }
        return (
            {split: found for split, found in splits.items() if found}
            if splits["train"]
            else {"train": sources}
        )

    def source_files(self) -> Iterator[Path]:
        yield from super().source_files()
        yield from self._speaker_tables()

    def label_files(self, source: Source) -> list[Path]:
        phones = self._label_file(source, "phone")
        return list(filter(None, [phones, self._label_file(source, "speaker")])) if phones else []

    def other_voices(self, source: Source) -> list[Mark]:
        turns = self._label_file(source, "speaker")
        return [mark for mark in read_marks(turns) if mark.label.upper() == "SLT"] if turns else []

    def _label_file(self, source: Source, kind: str) -> Path | None:
        corpus, _, *parts = source.name.removeprefix("core-").split("/")
        folder, stem = self.folder / "labels-uxtd-uxssd-upx" / corpus / f"{kind}_labels", "-".join(parts)
        return next(
            filter(Path.is_file, [folder / "TG" / f"{stem}.TextGrid", folder / "lab" / f"{stem}.lab"]), None
        )

    def _speaker_tables(self) -> list[Path]:
        return sorted(self.folder.glob("core-*/doc/speakers"))

    def examples(self, sources: Sequence[Source]) -> Iterator[dict[str, Any]]:
        children, sessions = {}, {source.name: source.session for source in sources}
        for table in self._speaker_tables():
            for where, cells in read_keyed(table, "speaker_id"):
                about = {
                    "age": parse_number(cells.get("age", ""), where),
                    "sex": cells.get("sex", "").lower(),
                }
                children[f"{table.parts[-3].removeprefix('core-')}/{cells['speaker_id']}"] = about
        for example in super().examples(sources):
            session = sessions[example["recording"]]
            yield (
                example | {"session": session} | children.get(example["speaker"], {"age": np.nan, "sex": ""})
            )
