"""Which tier of a TextGrid is meant."""

from collections.abc import Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.inputs.names import plain

# As the aligners MFA, FAVE and MAUS name it, and people do.
_PHONE_TIERS = {"phone", "phones", "phoneme", "phonemes", "segment", "segments", "mau"}


def choose_tier(path: Path, names: Sequence[str], wanted: str = "") -> int:
    """Returns the index of the tier `wanted`, or by default of the only tier or the only one of phones.

    Args:
        path: Names the TextGrid in a message.
        names: Those of its tiers, in order.
        wanted: A name. It matches in any letter case, and after a speaker as in `S1 - phones`.

    Raises:
        InputError: If no tier fits, or several fit equally well.
    """
    fitting = _tiers_named(names, wanted) if wanted else _default_tiers(names)
    if len(fitting) == 1:
        return fitting[0]
    if len({names[index] for index in fitting}) == 1:
        raise InputError(f"{path} has {len(fitting)} tiers named '{names[fitting[0]]}'. Rename all but one.")
    count = len(fitting) or "no"
    which = f"named '{wanted}'" if wanted else "that could be meant"
    raise InputError(f"{path} has {count} tiers {which}. Give --tier one of: {', '.join(names)}.")


def _tiers_named(names: Sequence[str], wanted: str) -> list[int]:
    """Returns the indices of the tiers that match in the strictest way that any does."""
    exactly = [index for index, name in enumerate(names) if name == wanted]
    in_any_case = [index for index, name in enumerate(names) if plain(name).strip() == plain(wanted)]
    after_speaker = [index for index, name in enumerate(names) if _without_speaker(name) == plain(wanted)]
    return exactly or in_any_case or after_speaker


def _default_tiers(names: Sequence[str]) -> list[int]:
    """Returns the indices of the tiers of phones, or of all if there is none."""
    phones = [index for index, name in enumerate(names) if _without_speaker(name) in _PHONE_TIERS]
    return phones or list(range(len(names)))


def _without_speaker(name: str) -> str:
    return plain(name).rpartition(" - ")[2].strip()
