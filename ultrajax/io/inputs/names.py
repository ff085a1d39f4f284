"""Names as other systems and spreadsheets change them."""

import unicodedata


def plain(name: str) -> str:
    """Returns the name without letter case, and with accents composed in one way."""
    return unicodedata.normalize("NFC", name).casefold()


def loose(name: str) -> str:
    """Returns the `plain` name without the leading zeros that a spreadsheet drops from 007."""
    return plain(name).lstrip("0")
