"""Speakers' ages: UltraSuite's `doc/speakers`, and users' own tables of `speaker_id` and `age`."""

import collections
import math
from collections.abc import Collection, Iterable
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io import tables
from ultrajax.io.sources import plain

_SUFFIXES = {".csv", ".tsv", ".txt"}
_OLDEST = 110


def find_tables(folders: Iterable[Path]) -> list[Path]:
    """Those directly in `folders` or in a corpus there. Other tables, and prompts, name no `speaker_id`."""
    found = []
    for folder in folders:
        found += [*folder.glob("doc/speakers"), *folder.glob("core-*/doc/speakers")]
        for path in [*folder.glob("[!.~]*"), *folder.glob("core-*/[!.~]*")]:
            if path.suffix.lower() in _SUFFIXES and tables.mentions(path, "speaker_id"):
                found.append(path)
    return sorted(set(found))


def parse_age(cell: str, where: str) -> float:
    age = tables.parse_number(cell, where)
    if age <= 0 or age > _OLDEST:
        raise InputError(f"{where}: the age is {cell}. Give it in years, such as 8.5, or leave it empty.")
    return age


def read_ages(paths: Iterable[Path], speakers: Collection[str]) -> dict[str, float]:
    """The ages of those `speakers` who have one. A speaker of UltraSuite is named as in `uxtd/07F`."""
    by_id = collections.defaultdict(list)
    for speaker in speakers:
        by_id[_plain(speaker.rpartition("/")[2])].append(speaker)
    ages: dict[str, float] = {}
    for path in paths:
        home = next((part for part in path.resolve().parts[-3:-1] if part.startswith("core-")), "")
        for where, cells in tables.read_keyed(path, "speaker_id"):
            if "age" not in cells and not home:
                raise InputError(f"{path} has no column 'age'. Add it, in years.")
            corpus, _, name = cells["speaker_id"].rpartition("/")
            corpus = (corpus or cells.get("corpus") or home).lower().removeprefix("core-")
            named = [s for s in by_id[_plain(name)] if s.rpartition("/")[0] in ("", corpus) or not corpus]
            named = [speaker for speaker in named if speaker == name] or named
            if len(named) > 1:
                raise InputError(f"{where}: '{name}' may be {' or '.join(sorted(named))}. Write which it is.")
            if named and not math.isnan(age := parse_age(cells.get("age", ""), where)):
                before = ages.setdefault(named[0], age)
                if before != age:
                    raise InputError(f"{where} gives {named[0]} a second age, after {before:g}. Keep one.")
    return ages


def _plain(name: str) -> str:
    """A spreadsheet turns 007 into 7."""
    return plain(name).lstrip("0")
