"""Which tier of a TextGrid is meant."""

from collections.abc import Sequence
from pathlib import Path

from ultrajax.errors import InputError
from ultrajax.io.inputs.names import plain

# As the aligners MFA, FAVE and MAUS name it, and people do.
_PHONE_TIERS = {"phone", "phones", "phoneme", "phonemes", "segment", "segments", "mau"}


def choose_tier(path: Path, names: Sequence[str], wanted: str = "") -> int:
    """The place of the tier `wanted`, or by default of the only tier or the only one of phones.

    A name matches in any letter case, and after a speaker as in `S1 - phones`.

    Raises:
        InputError: If no tier fits, or several fit equally well.
    """
    places = range(len(names))
    cores = [plain(name).rpartition(" - ")[2].strip() for name in names]
    if wanted:
        fitting = (
            [place for place in places if names[place] == wanted]
            or [place for place in places if plain(names[place]).strip() == plain(wanted)]
            or [place for place in places if cores[place] == plain(wanted)]
        )
    else:
        fitting = [place for place in places if cores[place] in _PHONE_TIERS] or list(places)
    if len(fitting) == 1:
        return fitting[0]
    if len({names[place] for place in fitting}) == 1:
        raise InputError(f"{path} has {len(fitting)} tiers named '{names[fitting[0]]}'. Rename all but one.")
    fault = f"has {len(fitting) or 'no'} tiers" + (f" named '{wanted}'" if wanted else " that could be meant")
    raise InputError(f"{path} {fault}. Give --tier one of: {', '.join(names)}.")
