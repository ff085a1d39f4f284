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

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # From the strictest. The last also reads Latin-1.
_SAMPLE_BYTES = 4 * 2**20
_MOST_MEGABYTES = 64


@contextlib.contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """Opens a file as a stream of text. A workbook gives its first sheet as CSV.

    Raises:
        InputError: If it is in none of the encodings, or is a damaged workbook.
    """
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        _check_size(path, path.stat().st_size)
        yield io.StringIO(_sheet_as_csv(path, path.read_bytes()))
        return
    sample = _read_sample(path)
    try:
        with path.open(encoding=_encoding(sample)) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 ('CSV UTF-8' in Excel)."
        ) from None


def read_text(path: Path) -> str:
    """Reads the whole of a file that is small by its nature.

    Raises:
        InputError: If it is too large to be such a file, or `opened` refuses it.
    """
    _check_size(path, path.stat().st_size)
    with opened(path) as file:
        return file.read()


def _read_sample(path: Path) -> bytes:
    """Reads the start of a file, to tell its encoding by."""
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    # A sample that was cut off may end within a character. Steps of two bytes keep UTF-16 whole.
    while len(sample) > _SAMPLE_BYTES - 256 and not sample[-2:].isascii():
        sample = sample[:-2]
    return sample


@functools.lru_cache(maxsize=1)  # Telling a table's format opens it many times.
def _encoding(sample: bytes) -> str:
    # All that decode are kept, and the strictest is taken: the library's ranking finds IPA implausible.
    fitting = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=float("inf"))
    names = {name for match in fitting for name in match.could_be_from_charset}
    # If none fits, reading it as UTF-8 raises the error.
    if "utf_8" in names or not names:
        return "utf_8_sig"
    return min(names, key=_ENCODINGS.index)


@functools.lru_cache(maxsize=1)
def _sheet_as_csv(path: Path, content: bytes) -> str:
    import openpyxl  # Slow to import, and seldom needed.

    text = io.StringIO()
    try:
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        unpacked_bytes = sum(part.file_size for part in parts)
        _check_size(path, unpacked_bytes // 8)  # XML takes about eight times the room of CSV.
        workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheet = workbook.worksheets[0]
        sheet.reset_dimensions()  # Some programs state a wrong size, which would cut the sheet short.
        csv.writer(text, lineterminator="\n").writerows(sheet.iter_rows(values_only=True))
    except InputError:
        raise
    except Exception as error:  # Those of zipfile, zlib, the XML parser and openpyxl share no other base.
        raise InputError(f"{path} is damaged or has a password. Save it again, or as CSV.") from error
    return text.getvalue()


def _check_size(path: Path, byte_count: int) -> None:
    if byte_count > _MOST_MEGABYTES * 2**20:
        raise InputError(
            f"{path} holds over {_MOST_MEGABYTES} MB, which no such file does. Is it the right one?"
        )
