"""Names as other systems and spreadsheets change them."""

import unicodedata


def plain(name: str) -> str:
    """Without letter case, and with accents composed in one way."""
    return unicodedata.normalize("NFC", name).casefold()


def loose(name: str) -> str:
    """Like `plain`, and without the leading zeros that a spreadsheet drops from 007."""
    return plain(name).lstrip("0")
