"""What the user should know of how one recording was measured."""

from collections.abc import Iterator

import numpy as np

from ultrajax.io import uncertainty
from ultrajax.io.contours import TONGUE_PARTS
from ultrajax.jobs.measure.tokens import Tokens

_FAR_FROM_PALATE = 0.4  # Of the tongue's length.
_MOST_FRAMES = 0.9


def notes_on(tokens: Tokens) -> Iterator[str]:
    """Yields each remark, in words that other recordings may share."""
    scope = tokens.scope
    contours = scope.contours
    if np.isfinite(contours.points).any():
        yield from _on_limits(tokens)

    first, last = scope.stretch
    point_count = contours.points.shape[1]
    if last - first + 1 < point_count and not scope.options.stretch:
        yield (
            f"shapes are measured over points {first} to {last} of 0 to {point_count - 1}, since the "
            "speaker's ends are often unsure or missing; to compare speakers, give all one --stretch"
        )
    distances = tokens.measures["palate_distance"]
    distances = distances[~np.isnan(distances)]
    is_far = distances > _FAR_FROM_PALATE * contours.tongue_length * (contours.mm_per_px or 1)
    if len(distances) > 1 and np.mean(is_far | (distances == 0)) > _MOST_FRAMES:
        yield "the tongue is nearly always through the palate or far from it; check the figure"

    if scope.options.fan_lines and not contours.apex:
        yield "--fan_lines needs --apex, so the landmarks themselves are followed"

    if not tokens.marks:
        return
    if point_count != len(TONGUE_PARTS):
        yield "no rows in timing.csv, since only the 11 landmarks can be followed"
    if not contours.mm_per_px:
        flag = "--samples_per_mm" if contours.px_per_sample else "--mm_per_px"
        yield f"points.csv needs {flag} for millimetres"
    if scope.placing.apex is None:
        yield "points.csv needs --apex for angles and radii"
    if not contours.speaker:
        yield "no speaker is named, so these share a figure; give each speaker a folder"


def _on_limits(tokens: Tokens) -> Iterator[str]:
    """Yields why a limit that the user gave cannot be applied."""
    contours = tokens.scope.contours
    options = tokens.scope.options
    if limit := options.max_uncertainty:
        if np.isnan(contours.uncertainty).all():
            yield "it has no uncertainty, so --max_uncertainty does not apply to it"
        elif np.isnan(uncertainty.in_unit(limit.unit, np.ones(1), contours)).all():
            yield (
                f"its uncertainty is not known in {limit.unit}, so confidence decides; "
                "give its scale, or --max_uncertainty in %"
            )
    limit = options.min_amplitude
    if limit and np.isnan(uncertainty.in_unit(limit.unit, np.ones(1), contours)).all():
        yield f"it is not known in {limit.unit}, so its noise decides; give --min_amplitude in %"
