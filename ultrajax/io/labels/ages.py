"""Speakers' ages: UltraSuite's `doc/speakers`, and users' own tables of `speaker_id` and `age`."""

import collections
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io import text
from ultrajax.io.inputs.names import loose
from ultrajax.io.tables.reading import is_number, mentions, parse_number, read_keyed

_SUFFIXES = {".csv", ".tsv", ".txt", *text.WORKBOOK_SUFFIXES}
_OLDEST = 110
_YOUNG_ADULTS = 18, 30
_YEARS = ("age_years", "age_in_years", "age_yrs", "age_y", "age_years;months", "age_y;m")
_MONTHS = ("age_months", "age_in_months", "age_mo", "age_mths")
_YEARS_AND_MONTHS = re.compile(r"(\d{1,3}) ?[;y] ?(0?\d|1[01])m?(?:[.;](\d\d?))?")  # And days, as in 6;11.20.


def find_tables(folders: Iterable[Path]) -> list[Path]:
    """Those directly in `folders` or in a corpus there. Other tables, and prompts, name no `speaker_id`."""
    found = []
    for folder in folders:
        found += [*folder.glob("doc/speakers"), *folder.glob("core-*/doc/speakers")]
        for path in [*folder.glob("[!.~]*"), *folder.glob("core-*/[!.~]*")]:
            if path.suffix.lower() in _SUFFIXES and mentions(path, "speaker_id"):
                found.append(path)
    return sorted(set(found))


def ages_in(rows: Sequence[Mapping[str, str]], places: Sequence[str]) -> list[float]:
    """The age in each row of a table, in years. It is NaN where the row gives none.

    Args:
        rows: Cells by `column_key`. A heading may name years or months; a cell may be `6;11`.
        places: The words that locate each row in a message.

    Raises:
        InputError: If an age is impossible, or if a table that names no unit may be in months.
    """
    ages, bare = [], {}
    for cells, where in zip(rows, places, strict=True):
        years, months = (next((cells[key] for key in keys if key in cells), "") for keys in (_YEARS, _MONTHS))
        cell = cells.get("age", "")
        ages.append(_parse_age(cell, "", where) if cell else _parse_age(years, months, where))
        if not (years or months) and is_number(cell):
            bare[ages[-1]] = where
    # Young adults show that a table is in years: at so many months, no child is scanned.
    if max(bare, default=0) > _YOUNG_ADULTS[1] and not any(
        _YOUNG_ADULTS[0] <= age <= _YOUNG_ADULTS[1] for age in bare
    ):
        raise InputError(
            f"{bare[max(bare)]}: the age {max(bare):g} may be in months or in years. "
            "Name its column age_months or age_years."
        )
    for age, where in zip(ages, places, strict=True):
        if age <= 0 or age > _OLDEST:
            raise InputError(
                f"{where}: the age is {age:g}. Give it in years, such as 8.5, or leave it empty."
            )
    return ages


def _parse_age(years: str, months: str, where: str) -> float:
    if match := _YEARS_AND_MONTHS.fullmatch(years):
        return int(match[1]) + int(match[2]) / 12 + int(match[3] or 0) / 365.25
    in_years = parse_number(years, where)
    in_months = parse_number(months, where)
    if math.isnan(in_years):
        return in_months / 12
    # Beside whole years, a column of months may hold the remainder.
    return in_years + in_months / 12 if in_months < 12 else in_years


def read_ages(paths: Iterable[Path], speakers: Collection[str]) -> dict[str, float]:
    """The ages of those `speakers` who have one. A speaker of UltraSuite is named as in `uxtd/07F`."""
    by_id = collections.defaultdict(list)
    for speaker in speakers:
        by_id[loose(speaker.rpartition("/")[2])].append(speaker)
    ages: dict[str, float] = {}
    for path in paths:
        home = next((part for part in path.resolve().parts[-3:-1] if part.startswith("core-")), "")
        records = dict(read_keyed(path, "speaker_id"))
        if not home and not all({"age", *_YEARS, *_MONTHS} & cells.keys() for cells in records.values()):
            raise InputError(f"{path} has no column 'age'. Add it, in years.")
        for (where, cells), age in zip(
            records.items(), ages_in([*records.values()], [*records]), strict=True
        ):
            corpus, _, name = cells["speaker_id"].rpartition("/")
            corpus = (corpus or cells.get("corpus") or home).lower().removeprefix("core-")
            named = [s for s in by_id[loose(name)] if s.rpartition("/")[0] in ("", corpus) or not corpus]
            named = [speaker for speaker in named if speaker == name] or named
            if len(named) > 1:
                raise InputError(f"{where}: '{name}' may be {' or '.join(sorted(named))}. Write which it is.")
            if named and not math.isnan(age):
                before = ages.setdefault(named[0], age)
                if before != age:
                    raise InputError(f"{where} gives {named[0]} a second age, after {before:g}. Keep one.")
    return ages
