"""The user's own columns of `--recordings`: those that place a recording, and those that tables copy."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import natsort

from ultrajax.io.tables.reading import column_key, is_missing

# The column that each heading stands for. These are used, and not copied.
_PLACING = {
    **dict.fromkeys(["palate", "palate_file"], "palate"),
    **dict.fromkeys(["bite_plane", "biteplane", "bite_plane_file"], "bite_plane"),
    **dict.fromkeys(["rotate_deg", "rotation_deg", "rotate_degrees"], "rotate_deg"),
    **dict.fromkeys(["origin_x", "origin_x_mm"], "origin_x"),
    **dict.fromkeys(["origin_y", "origin_y_mm"], "origin_y"),
}
_BASELINE = re.compile(
    r"(?<![a-z])(pre|pretest|pretherapy|before|baseline|bl|control)(?![a-z])", re.IGNORECASE
)


def placing_cells(carried: Mapping[str, str]) -> dict[str, str]:
    """Returns the cells that place a recording and are not empty, under their plain names."""
    by_key = {column_key(heading): cell for heading, cell in carried.items() if not is_missing(cell)}
    return {_PLACING[key]: cell for key, cell in by_key.items() if key in _PLACING}


def with_placing(carried: Mapping[str, str], cells: Mapping[str, str]) -> dict[str, str]:
    """Returns a recording's cells, with those of `cells` that they leave open."""
    given = placing_cells(carried)
    return {**carried, **{name: cell for name, cell in cells.items() if name not in given}}


def trace_path(name: str) -> Path:
    """Returns the path of a palate or a bite plane, however a cell writes its slashes."""
    return Path(name.replace("\\", "/")).expanduser()


def find_trace(name: str, folder: Path, table: Path | None = None) -> Path | None:
    """Looks for a palate or a bite plane beside any `table`, here, and from a recording's `folder` up."""
    starts = [Path(), folder.absolute(), *folder.absolute().parents]
    if table:
        starts.insert(0, table.parent)
    paths = (start / trace_path(name) for start in starts)
    return next((path.resolve() for path in paths if path.is_file()), None)


class UserColumns:
    """The columns that are copied to every table.

    Args:
        rows: Each recording's cells by heading.
        taken: The tables' own headings. A user's column of such a name is `recordings_NAME`.
    """

    def __init__(self, rows: Iterable[Mapping[str, str]], taken: Iterable[str]) -> None:
        own = set(taken)
        self._headings: dict[str, str] = {}  # By key, since two tables may spell one differently.
        for row in rows:
            for heading in row:
                key = column_key(heading)
                if key not in _PLACING:
                    self._headings.setdefault(key, f"recordings_{key}" if key in own else heading)

    @property
    def headings(self) -> list[str]:
        """As the tables have them."""
        return list(self._headings.values())

    def heading_of(self, name: str) -> str | None:
        """Returns the tables' heading for the column that the user calls by this name, if there is one."""
        key = column_key(name)
        return self._headings.get(key) or self._headings.get(key.removeprefix("recordings_"))

    def cells(self, carried: Mapping[str, str]) -> dict[str, str]:
        """Returns a recording's cell of each column."""
        by_key = {column_key(heading): cell for heading, cell in carried.items()}
        return {heading: by_key.get(key, "") for key, heading in self._headings.items()}


def shared_cells(cells: Mapping[str, str], others: Mapping[str, str] | None) -> dict[str, str]:
    """Returns the cells of a row that stands for several recordings: empty where they differ."""
    return {name: cell if others is None or others[name] == cell else "" for name, cell in cells.items()}


def baseline_first(names: Iterable[str]) -> list[str]:
    """Returns the distinct names in natural order, but with such as `pre` and `before` first."""
    return sorted(natsort.natsorted(set(names)), key=lambda name: not _BASELINE.search(name))
