"""What `--by` makes: the figures in `comparisons/`, and `differences.csv`."""

import collections
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from matplotlib.figure import Figure

from ultrajax.analysis.alignment import PalateFit
from ultrajax.analysis.comparison import FEWEST_TOKENS, Difference, Errors, Shapes, compare_with_first
from ultrajax.analysis.curves import Curve, arc_lengths
from ultrajax.errors import InputError
from ultrajax.io.tables.reading import column_key
from ultrajax.io.tables.writing import Columns, whole
from ultrajax.io.uncertainty import mean_of_known
from ultrajax.jobs.measure.columns import UserColumns, baseline_first, shared_cells
from ultrajax.jobs.measure.figures import Group, Palates
from ultrajax.jobs.measure.frames import DECIMALS
from ultrajax.jobs.measure.scope import Scope
from ultrajax.jobs.measure.tokens import SHAPE_POINTS
from ultrajax.jobs.outcome import Outcome
from ultrajax.plots.comparisons import shape_differences

FOLDER = "comparisons"
COLUMNS = (
    *("speaker", "label", "condition", "baseline", "along", "x", "y", "difference", "low", "high"),
    *("clear", "n", "n_baseline", "unit", "reason"),
)

_OWN_COLUMNS = ("session", "speaker", "recording", "label")
_ALL_SPEAKERS = Group("all speakers", "", "tongue lengths")
_LABELS_PER_FIGURE = 5
_MOST_CONDITIONS = 8


class _Token(NamedTuple):
    speaker: str
    curve: Curve
    fit: PalateFit | None


class Comparisons:
    """Keeps each token's shape under its condition, which is its value of one column.

    Args:
        by: That column, as the user names it.
        user_columns: Those that the tables copy.
        recordings: Each recording's cells.
        outcome: Takes the notes.

    Attributes:
        is_between_speakers: Whether each speaker has one condition, so that speakers are what is compared.

    Raises:
        InputError: If there is no such column, or it tells no recordings apart.
    """

    def __init__(
        self, by: str, user_columns: UserColumns, recordings: Sequence[Mapping[str, str]], outcome: Outcome
    ) -> None:
        heading = column_key(by) if column_key(by) in _OWN_COLUMNS else user_columns.heading_of(by)
        if heading is None:
            known = ", ".join([*_OWN_COLUMNS, *user_columns.headings])
            raise InputError(
                f"There is no column '{by}'. Add it to --recordings, or give --by one of: {known}."
            )
        self._by = heading
        self._outcome = outcome
        self.is_between_speakers = heading != "label" and self._has_one_condition_each(recordings)
        # By figure, and then by label and condition.
        self._tokens: dict[Group, dict[tuple[str, str], list[_Token]]] = collections.defaultdict(
            lambda: collections.defaultdict(list)
        )
        self._palates: dict[Group, Palates] = collections.defaultdict(Palates)
        self._cells: dict[Group, dict[str, str]] = {}
        self._is_aligned: dict[Group, dict[str, bool]] = collections.defaultdict(dict)  # By session.

    def _has_one_condition_each(self, recordings: Sequence[Mapping[str, str]]) -> bool:
        pairs = {(cells["speaker"], cells[self._by]) for cells in recordings if cells[self._by]}
        if len({condition for _, condition in pairs}) < 2:
            raise InputError(
                f"The recordings do not differ in '{self._by}', so --by has nothing to compare. Give each "
                "speaker a folder with one for each session in it, or give --recordings that column."
            )
        return len(pairs) == len({speaker for speaker, _ in pairs})

    def add(
        self,
        scope: Scope,
        cells: Mapping[str, str],
        labels: Sequence[str],
        curves: Float[np.ndarray, "token point 2"],
    ) -> None:
        """Adds the tokens of the recording that has these cells."""
        contours = scope.contours
        if self._by != "label" and not cells[self._by]:
            self._outcome.note(contours.recording, f"left out of the comparison, since it has no {self._by}")
            return
        if self.is_between_speakers:
            group = _ALL_SPEAKERS
            curves = scope.placing.normalised(curves)
        else:
            group = Group(contours.speaker, "", contours.unit)
            self._palates[group].add(scope.placing.palate)
            self._is_aligned[group][contours.session] = scope.placing.method != "none"
        self._cells[group] = shared_cells(cells, self._cells.get(group))
        for label, curve in zip(labels, curves, strict=True):
            key = ("", label) if self._by == "label" else (label, cells[self._by])
            self._tokens[group][key].append(_Token(contours.speaker, curve, scope.placing.fit))

    def rows(self) -> Iterator[tuple[Columns, dict[str, str]]]:
        """Yields the rows of `differences.csv` a comparison at a time, with the cells that they share."""
        for group in self._tokens:
            is_aligned = self._is_aligned[group]
            if len(is_aligned) > 1 and not any(is_aligned.values()):
                self._outcome.note(
                    group.title(), "the sessions are not aligned, so a difference may be only the probe's"
                )
            shapes, errors = self._sides(group)
            for label, conditions in shapes.items():
                differences = compare_with_first(conditions, errors[label])
                counts = {name: np.isfinite(each).all((1, 2)).sum() for name, each in conditions.items()}
                baseline, *others = conditions
                for name in others:
                    cells = {
                        "label": label,
                        "condition": name,
                        "baseline": baseline,
                        "n": str(counts[name]),
                        "n_baseline": str(counts[baseline]),
                        "unit": group.unit,
                        "reason": _why_no_band(min(counts[name], counts[baseline])),
                    }
                    yield _columns_of(differences.get(name)), self._cells[group] | cells

    def figures(self) -> Iterator[tuple[str, Figure]]:
        """Yields each figure after its path, with no suffix."""
        for group in self._tokens:
            shapes, errors = self._sides(group)
            condition_count = len(next(iter(shapes.values())))
            if not 2 <= condition_count <= _MOST_CONDITIONS:
                self._outcome.note(
                    group.title(),
                    f"no comparison is drawn, since it takes 2 to {_MOST_CONDITIONS} values of {self._by}",
                )
                continue
            palates = self._palates[group].curves()
            for page, some in enumerate(itertools.batched(shapes.items(), _LABELS_PER_FIGURE), start=1):
                figure = shape_differences(
                    dict(some), group.title(), group.unit, palates=palates, errors=errors
                )
                yield f"{FOLDER}/{group.stem()}" + (f", page {page}" if page > 1 else ""), figure

    def _sides(self, group: Group) -> tuple[dict[str, dict[str, Shapes]], dict[str, dict[str, Errors]]]:
        """Returns a figure's curves and errors of alignment, by label and then by each condition."""
        tokens = self._tokens[group]
        conditions = baseline_first(condition for _, condition in tokens)
        shapes = {}
        errors = {}
        for label in sorted({label for label, _ in tokens}):
            sides = {name: tokens.get((label, name), []) for name in conditions}
            shapes[label] = {name: self._votes(side) for name, side in sides.items()}
            # Among speakers, such errors are part of how they vary.
            errors[label] = {} if self.is_between_speakers else _mean_errors(sides)
        return shapes, errors

    def _votes(self, tokens: Sequence[_Token]) -> Shapes:
        """One speaker's tokens are not independent of each other, so in a group each speaker has one vote."""
        votes = [token.curve for token in tokens]
        if self.is_between_speakers and self._by != "speaker":
            by_speaker = collections.defaultdict(list)
            for token in tokens:
                by_speaker[token.speaker].append(token.curve)
            votes = [mean_of_known(np.moveaxis(curves, 0, -1)) for curves in by_speaker.values()]
        return np.reshape(votes, (-1, SHAPE_POINTS, 2))


def _mean_errors(sides: Mapping[str, Sequence[_Token]]) -> dict[str, Errors]:
    """Returns how far off each side's mean shape may be, by the alignments of its tokens."""
    return {
        name: sum((token.fit.errors for token in tokens if token.fit), np.zeros((1, 3))) / len(tokens)
        for name, tokens in sides.items()
        if tokens
    }


def _why_no_band(fewest: int) -> str:
    if not fewest:
        return "one side has no measured token"
    return f"a band needs n = {FEWEST_TOKENS} on each side" if fewest < FEWEST_TOKENS else ""


def _columns_of(found: Difference | None) -> Columns:
    """A comparison that cannot be made has one row, which is empty."""
    names = ("along", "x", "y", "difference", "low", "high")
    if found is None:
        return dict.fromkeys([*names, "clear"], np.array([np.nan]))
    numbers = arc_lengths(found.curve), *found.curve.T, found.difference, found.low, found.high
    columns = {name: values.round(DECIMALS) for name, values in zip(names, numbers, strict=True)}
    return columns | {"clear": whole(np.where(np.isnan(found.low), np.nan, found.is_clear))}
