"""The one place where a file's own values, the `--recordings` table and the flags meet.

A row is for its recording, and comes before the file. A flag is for all recordings, so it only fills in
what a file leaves open. A setting that can be applied to nothing is refused.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ultrajax.errors import InputError
from ultrajax.io.inputs.names import loose, plain
from ultrajax.io.settings.calibration import Calibration
from ultrajax.io.settings.values import NAMES, Settings, read_settings
from ultrajax.messages import tell

_ROW_REMEDY = "to overrule it, give the recording a row in --recordings"


class FileValue(NamedTuple):
    """What a file states of one setting, and so why a flag is not for it.

    Attributes:
        reason: Why the flag is not applied, as a message words it.
        value: What the file states. None if the setting means nothing to it.
        remedy: What the user can do instead.
        is_final: Whether a row cannot change it either.
        tolerance: How far a number may be from `value` and still agree with it.
    """

    reason: str
    value: Any = None
    remedy: str = _ROW_REMEDY
    is_final: bool = False
    tolerance: float = 1e-5

    @property
    def explanation(self) -> str:
        """The reason and the remedy, for a message."""
        return f"{self.reason}; {self.remedy}"

    def agrees_with(self, value: Any) -> bool:
        """Returns whether the file states this value, so that there is nothing to overrule."""
        if self.value is None or isinstance(value, str):
            return self.value == value
        return bool(np.allclose(value, self.value, rtol=0, atol=self.tolerance))


def stated_rate(rate: float, seconds: float) -> FileValue:
    """Returns what a file states whose frames have times, at `rate` frames a second for `seconds`.

    Another rate agrees with it if it would move no frame by a millisecond.
    """
    return FileValue(f"it has its own times, at {rate:.5g} frames/s", rate, tolerance=1e-3 * rate / seconds)


class Resolved(NamedTuple):
    """What to apply to one recording, and what to tell the user of the flags that are not applied."""

    settings: Settings
    notes: tuple[str, ...]


class SettingsResolver:
    """A command's flags and table. It remembers what was used, so that `check` can refuse the rest."""

    def __init__(self, flags: Settings | None = None, table: Path | None = None) -> None:
        self.flags = flags or Settings()
        self.table = table
        self._rows = read_settings(table) if table else {}
        self._by_plain = {plain(name): name for name in self._rows}
        self._by_loose = {loose(name): name for name in self._rows}
        self._calibrated: dict[str, Settings] = {}
        self._owners: dict[str, str] = {}  # For each row that was used, the recording that used it.
        self._unlisted: list[str] = []  # The recordings that have no row.
        self._used_flags: set[str] = set()
        self._refusals: dict[str, str] = {}  # For each flag, the first reason not to apply it.

    @classmethod
    def from_keywords(cls, table: str | os.PathLike[str] | None, settings: Mapping[str, Any]) -> Self:
        """Makes one from a job's `recordings=` and its other keywords, which stand for the command's flags.

        Raises:
            TypeError: If a keyword is no setting.
            InputError: If a value or the table is at fault.
        """
        unknown = settings.keys() - set(NAMES)
        if unknown:
            raise TypeError(f"There is no setting '{unknown.pop()}'. Choose from: {', '.join(NAMES)}.")
        flags = Settings.from_keywords(settings, where="--")
        return cls(flags, Path(table).expanduser() if table else None)

    @property
    def rows(self) -> list[Settings]:
        """All of the table's, whether or not they are used."""
        return list(self._rows.values())

    def add_calibration(self, folder: Path) -> None:
        """Lets what `ultrajax review` has saved in this folder fill what the table leaves open.

        Raises:
            InputError: If that file is at fault.
        """
        calibration = Calibration(folder)
        self._calibrated |= calibration.settings()
        for name in self.flags.values():
            if any(name in row.values() for row in self._calibrated.values()):
                tell(f"{calibration.path} comes before --{name}, for the recordings that it has a value for.")

    def look_up(self, name: str, suffix: str = "") -> Settings | None:
        """Returns a recording's row, which may name it in any case, with its file's suffix, or as 1 for 001.

        Raises:
            InputError: If that row also fits another recording.
        """
        key = self._by_plain.get(plain(name + suffix))
        if key is None:
            key = self._by_plain.get(plain(name))
        if key is None:
            key = self._by_loose.get(loose(name))
        if key is None:
            return None
        owner = self._owners.setdefault(key, name)
        if plain(owner) != plain(name):
            raise InputError(
                f"{self.table} lists '{key}', which fits both '{owner}' and '{name}'. "
                "Give each a row, and keep the column as text."
            )
        return self._rows[key]

    def row_of(self, name: str, suffix: str = "", within: Settings | None = None) -> Settings:
        """Returns what `look_up` does, for a recording that should have a row. Without one it is empty.

        Args:
            name: The recording's.
            suffix: That of its file.
            within: The row of the file that it is in, which fills what its own leaves open.
        """
        row = self.look_up(name, suffix)
        if row is None and within is None:
            self._unlisted.append(name)
        calibrated = self._calibrated.get(name, Settings())
        return (row or Settings()).over(within or Settings()).over(calibrated)

    def resolve(self, where: str, row: Settings, own: Mapping[str, FileValue]) -> Resolved:
        """Returns what applies to one recording.

        Args:
            where: Names the recording in a message.
            row: Its row of the table.
            own: What its file states or has no use for, by the setting's name.

        Raises:
            InputError: If the row asks for what cannot be done.
        """
        chosen = {}
        notes = []
        row_values = row.values()
        for name, value in self.flags.values().items():
            stated = own.get(name)
            if stated is None:
                chosen[name] = value
                self._used_flags.add(name)
            elif stated.agrees_with(value) or name in row_values:
                self._used_flags.add(name)
            else:
                self._refusals.setdefault(name, f"{where}: {stated.explanation}")
                if stated.value is not None:
                    notes.append(f"--{name} is not applied, since {stated.explanation}")
        for name, value in row_values.items():
            stated = own.get(name)
            if stated is None or not stated.is_final:
                chosen[name] = value
            elif not stated.agrees_with(value):
                raise InputError(f"{where} cannot be given {name}, since {stated.explanation}.")
        return Resolved(Settings(**chosen, carried=row.carried), tuple(notes))

    def check_rows(self) -> None:
        """Refuses a stray row beside an unlisted recording. Otherwise a table may list more than is read now.

        Raises:
            InputError: If a row fits no recording, and a recording has no row.
        """
        strays = [name for name in self._rows if name not in self._owners]
        if strays and self._unlisted:
            raise InputError(
                f"{self.table} lists '{strays[0]}', which was not found, and not '{self._unlisted[0]}', "
                "which was. Correct the name, or add a row."
            )

    def check(self) -> None:
        """Refuses what was given in vain. Call it when every input has been resolved.

        Raises:
            InputError: If a row is stray, or a flag was applied to no input.
        """
        self.check_rows()
        for name, refusal in self._refusals.items():
            if name not in self._used_flags:
                raise InputError(f"--{name} applies to none of the inputs. {refusal}.")
