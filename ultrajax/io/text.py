"""Opens text in the encodings that editors and spreadsheets save, and a workbook's first sheet as CSV."""

import contextlib
import csv
import functools
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import charset_normalizer

from ultrajax.errors import InputError

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm"}

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The last also reads Latin-1.
_SAMPLE_BYTES = 4 << 20
_MOST_MEGABYTES = 64


@contextlib.contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """The file as text, to be read as a stream.

    Raises:
        InputError: If it is in none of the encodings, or is a damaged workbook.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        _check_size(path, path.stat().st_size)
        yield io.StringIO(_sheet_as_csv(path, path.read_bytes()))
        return
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    while len(sample) > _SAMPLE_BYTES - 256 and not sample[-2:].isascii():  # It may end within a character.
        sample = sample[:-2]
    try:
        with path.open(encoding=_encoding(sample)) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 ('CSV UTF-8' in Excel)."
        ) from None


def read_text(path: Path) -> str:
    """For files that are small by their nature."""
    _check_size(path, path.stat().st_size)
    with opened(path) as file:
        return file.read()


@functools.lru_cache(maxsize=1)  # Telling a table's format opens it many times.
def _encoding(sample: bytes) -> str:
    # All that decode are kept, and the strictest is taken: the library's ranking finds IPA implausible.
    fitting = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"))
    names = {name for match in fitting for name in match.could_be_from_charset}
    return "utf_8_sig" if "utf_8" in names or not names else min(names, key=_ENCODINGS.index)


@functools.lru_cache(maxsize=1)
def _sheet_as_csv(path: Path, content: bytes) -> str:
    import openpyxl  # Slow to import, and seldom needed.

    text = io.StringIO()
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        _check_size(path, unpacked // 8)  # XML takes about eight times the room of CSV.
        sheet = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets[0]
        sheet.reset_dimensions()
        csv.writer(text, lineterminator="\n").writerows(sheet.iter_rows(values_only=True))
    except InputError:
        raise
    except Exception as error:  # Those of zipfile, zlib, the XML parser and openpyxl share no other base.
        raise InputError(f"{path} is damaged or has a password. Save it again, or as CSV.") from error
    return text.getvalue()


def _check_size(path: Path, size: int) -> None:
    if size > _MOST_MEGABYTES << 20:
        raise InputError(
            f"{path} holds over {_MOST_MEGABYTES} MB, which no such file does. Is it the right one?"
        )
