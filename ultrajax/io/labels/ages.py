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
_YOUNG_ADULT_FROM = 18
_YOUNG_ADULT_TO = 30
_YEAR_HEADINGS = ("age_years", "age_in_years", "age_yrs", "age_y", "age_years;months", "age_y;m")
_MONTH_HEADINGS = ("age_months", "age_in_months", "age_mo", "age_mths")
_AGE_HEADINGS = {"age", *_YEAR_HEADINGS, *_MONTH_HEADINGS}
# As clinicians write an age: 6;11, 6y 11m, or with days 6;11.20.
_CLINICAL_AGE = re.compile(r"(?P<years>\d{1,3}) ?[;y] ?(?P<months>0?\d|1[01])m?(?:[.;](?P<days>\d\d?))?")


def find_tables(folders: Iterable[Path]) -> list[Path]:
    """Returns the tables of speakers that lie directly in `folders`, or in a corpus there.

    They are told from other tables, and from prompts, by the heading `speaker_id`.
    """
    found: set[Path] = set()
    for folder in folders:
        found.update(folder.glob("doc/speakers"), folder.glob("core-*/doc/speakers"))
        for path in [*folder.glob("[!.~]*"), *folder.glob("core-*/[!.~]*")]:
            if path.suffix.lower() in _SUFFIXES and mentions(path, "speaker_id"):
                found.add(path)
    return sorted(found)


def ages_in(rows: Sequence[Mapping[str, str]], places: Sequence[str]) -> list[float]:
    """Returns the age in each row of a table, in years. It is NaN where the row gives none.

    Args:
        rows: Cells by `column_key`. A heading may name years or months; a cell may be `6;11`.
        places: The words that locate each row in a message.

    Raises:
        InputError: If an age is impossible, or if a table that names no unit may be in months.
    """
    ages = []
    places_without_unit = {}
    for cells, where in zip(rows, places, strict=True):
        plain_age = cells.get("age", "")
        years = _cell_under(_YEAR_HEADINGS, cells)
        months = _cell_under(_MONTH_HEADINGS, cells)
        age = _parse_age(plain_age, "", where) if plain_age else _parse_age(years, months, where)
        ages.append(age)
        if is_number(plain_age) and not years and not months:
            places_without_unit[age] = where
    _refuse_unclear_unit(places_without_unit)
    for age, where in zip(ages, places, strict=True):
        if age <= 0 or age > _OLDEST:
            raise InputError(
                f"{where}: the age is {age:g}. Give it in years, such as 8.5, or leave it empty."
            )
    return ages


def _cell_under(headings: Sequence[str], cells: Mapping[str, str]) -> str:
    """Returns the cell under the first of these headings that the table has, or else an empty one."""
    for heading in headings:
        if heading in cells:
            return cells[heading]
    return ""


def _parse_age(years: str, months: str, where: str) -> float:
    if match := _CLINICAL_AGE.fullmatch(years):
        return int(match["years"]) + int(match["months"]) / 12 + int(match["days"] or 0) / 365.25
    in_years = parse_number(years, where)
    in_months = parse_number(months, where)
    if math.isnan(in_years):
        return in_months / 12
    # Beside whole years, a column of months may hold the remainder.
    if in_months < 12:
        return in_years + in_months / 12
    return in_years


def _refuse_unclear_unit(places_by_age: Mapping[float, str]) -> None:
    """Raises an error if ages that name no unit could be those of children in months."""
    oldest = max(places_by_age, default=0)
    # Young adults show that a table is in years: at so many months, no child is scanned.
    has_young_adult = any(_YOUNG_ADULT_FROM <= age <= _YOUNG_ADULT_TO for age in places_by_age)
    if oldest > _YOUNG_ADULT_TO and not has_young_adult:
        raise InputError(
            f"{places_by_age[oldest]}: the age {oldest:g} may be in months or in years. "
            "Name its column age_months or age_years."
        )


def read_ages(paths: Iterable[Path], speakers: Collection[str]) -> dict[str, float]:
    """Reads the ages of those `speakers` who have one, in years.

    Args:
        paths: Tables with a column `speaker_id`, whose rows may also be of other speakers.
        speakers: Their names. A speaker of UltraSuite is named as in `uxtd/07F`.

    Raises:
        InputError: If a user's table has no column of ages, a row fits two speakers, a speaker is given
            two ages, or `ages_in` refuses the table.
    """
    speakers_by_id = collections.defaultdict(list)
    for speaker in speakers:
        speakers_by_id[loose(speaker.rpartition("/")[2])].append(speaker)
    ages: dict[str, float] = {}
    for path in paths:
        corpus_folder = _corpus_folder(path)
        records = dict(read_keyed(path, "speaker_id"))
        rows = list(records.values())
        places = list(records)
        if not corpus_folder and any(_AGE_HEADINGS.isdisjoint(cells) for cells in rows):
            raise InputError(f"{path} has no column 'age'. Add it, in years.")
        for cells, where, age in zip(rows, places, ages_in(rows, places), strict=True):
            named = _speaker_named(cells, where, corpus_folder, speakers_by_id)
            if named is None or math.isnan(age):
                continue
            earlier = ages.setdefault(named, age)
            if earlier != age:
                raise InputError(f"{where} gives {named} a second age, after {earlier:g}. Keep one.")
    return ages


def _corpus_folder(table: Path) -> str:
    """Returns the name of the `core-*` folder that is one or two levels above a table, if there is one."""
    for name in table.resolve().parts[-3:-1]:
        if name.startswith("core-"):
            return name
    return ""


def _speaker_named(
    cells: Mapping[str, str], where: str, corpus_folder: str, speakers_by_id: Mapping[str, Sequence[str]]
) -> str | None:
    """Returns the speaker whom a row names, or None if it is of nobody among them."""
    prefix, _, name = cells["speaker_id"].rpartition("/")
    corpus = (prefix or cells.get("corpus") or corpus_folder).lower().removeprefix("core-")
    fitting = speakers_by_id.get(loose(name), [])
    if corpus:
        fitting = [speaker for speaker in fitting if speaker.rpartition("/")[0] in ("", corpus)]
    exact = [speaker for speaker in fitting if speaker == name]
    fitting = exact or fitting
    if len(fitting) > 1:
        raise InputError(f"{where}: '{name}' may be {' or '.join(sorted(fitting))}. Write which it is.")
    return fitting[0] if fitting else None
