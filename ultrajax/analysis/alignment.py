"""Brings sessions into one set of axes, so that a probe that sat differently is not taken for a change."""

import zlib
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from ultrajax.analysis.curves import Curve, resample
from ultrajax.analysis.smoothing import smooth
from ultrajax.analysis.tracking import tongue_length

_POINTS = 200
_SLIDES = 601
_DRAWS = 1999
# These three are shares of a palate's length.
_SMOOTHING = 0.08
_USUAL_SLIDE = 0.02
_LEAST_MISFIT = 1e-4
_LEAST_OVERLAP = 0.6  # Of the shorter trace.
_INDEPENDENT_ERRORS = 6  # Along a palate's trace.


class Alignment(NamedTuple):
    """A rigid movement: `origin` goes to (0, 0), and all is then turned about it.

    Attributes:
        rotate_deg: The turn. With the tip on the right it is anticlockwise, so a positive one raises the tip.
        origin: x and y before the movement.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> analysis.Alignment(rotate_deg=90, origin=(1, 0)).apply(np.array([3.0, 0.0])).round(6).tolist()
        [0.0, 2.0]
    """

    rotate_deg: float = 0.0
    origin: tuple[float, float] = (0.0, 0.0)

    def apply(self, points: Float[np.ndarray, "... 2"]) -> Float[np.ndarray, "... 2"]:
        """Returns points `[..., 2]` after the movement."""
        angle = np.radians(self.rotate_deg)
        cos, sin = np.cos(angle), np.sin(angle)
        return (points - self.origin) @ np.array([[cos, sin], [-sin, cos]])


class PalateFit(NamedTuple):
    """What `align_palates` finds.

    Attributes:
        alignment: For all that was recorded with the palate.
        misfit: The root mean square distance that is left between the two traces.
        errors: Draws of how far off the alignment may be, for `compare_shapes`, `[draw, 3]`. Each is a turn
            about (0, 0) in radians and a shift in x and y, in the reference's axes.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> palate = np.array([[-30, 60], [-10, 70], [10, 70], [25, 62], [30, 55]])
        >>> np.round(analysis.align_palates(palate + [4, 0], palate).alignment.origin[0], 2).item()
        4.0
    """

    alignment: Alignment
    misfit: float
    errors: Float[np.ndarray, "draw 3"]


def align_to_bite_plane(trace: Curve) -> Alignment:
    """Returns the alignment that makes a bite plane level, with its back end at the origin.

    Args:
        trace: Two or more points `[point, 2]` along the flat of the bite plate, from back to front, with +x
            toward the tip and y up.

    Returns:
        The alignment, from the line that fits the points best.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> plate = np.array([[0.0, 50.0], [30.0, 40.0]])
        >>> abs(analysis.align_to_bite_plane(plate).apply(plate)).round(1).tolist()
        [[0.0, 0.0], [31.6, 0.0]]
    """
    points = trace @ (1, 1j)
    offsets = points - points.mean()
    # Squaring doubles angles, so offsets to either side agree on the line's.
    direction = np.exp(0.5j * np.angle(np.square(offsets).sum()))
    origin = points.mean() + direction * (offsets[0] / direction).real
    return _alignment(1 / direction, origin)


def align_palates(palate: Curve, reference: Curve) -> PalateFit:
    """Returns the alignment that lays one trace of a palate on another.

    The traces need not start or end at the same places: one is slid along the other to where their shapes
    agree. As far as the shapes do not tell, as on a plain arc, their ends are taken to match.

    Args:
        palate: `[point, 2]`, from back to front, with +x toward the tip and y up. NaN is passed over.
        reference: The same palate from another session, in the same unit.

    Returns:
        The alignment for all that was recorded with `palate`, with its misfit and its likely errors.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> x = np.linspace(-30, 30, 40)
        >>> palate = np.c_[x, 70 - x**2 / 90 + 2 * np.sin(x / 7)]
        >>> turned = analysis.Alignment(8, origin=(4, 0)).apply(palate)[5:]
        >>> fit = analysis.align_palates(turned, palate)
        >>> round(fit.alignment.rotate_deg), fit.misfit < 0.1
        (-8, True)
    """
    moving, length = _evened(palate)
    fixed, fixed_length = _evened(reference)
    shorter = min(length, fixed_length)
    # A slide is the distance along the reference from its start to that of the other.
    overhang = (1 - _LEAST_OVERLAP) * shorter
    spare = fixed_length - length
    reach = abs(spare) / 2 + overhang
    slides = spare / 2 + np.linspace(-reach, reach, _SLIDES)

    along = slides[:, None] + np.linspace(0, length, _POINTS)
    weights = (along >= 0) & (along <= fixed_length)
    targets = np.interp(along, np.linspace(0, fixed_length, _POINTS), fixed)
    turns, shifts, squared_misfits = _procrustes(moving, targets, weights / weights.sum(1, keepdims=True))

    # Negative log probabilities: of the misfit, whose usual size is unknown, and of ends so far apart.
    surprise = _INDEPENDENT_ERRORS / 2 * np.log(squared_misfits + (_LEAST_MISFIT * shorter) ** 2)
    for apart in (slides, slides - spare):
        surprise += np.log1p((apart / (_USUAL_SLIDE * shorter)) ** 2)
    best = surprise.argmin()
    misfit = float(np.sqrt(squared_misfits[best]))

    # Other slides may be the true one, and at any slide the traces' own errors turn and shift the fit.
    rng = np.random.default_rng(zlib.crc32(moving.tobytes()))  # Each session has errors of its own.
    odds = np.exp(surprise[best] - surprise)
    others = rng.choice(_SLIDES, _DRAWS, p=odds / odds.sum())
    further_turns = turns[others] / turns[best]
    further_shifts = shifts[others] - further_turns * shifts[best]
    slid = np.column_stack([np.angle(further_turns), further_shifts.real, further_shifts.imag])
    errors = slid + _jitter(rng, fixed, misfit)
    return PalateFit(_alignment(turns[best], -shifts[best] / turns[best]), misfit, errors)


def _jitter(
    rng: np.random.Generator, trace: Complex[np.ndarray, " point"], misfit: float
) -> Float[np.ndarray, "draw 3"]:
    """Draws the turns and shifts that errors of this size along a trace would give its fit."""
    angle, x, y = rng.normal(0, misfit / np.sqrt(_INDEPENDENT_ERRORS), (3, _DRAWS))
    angle /= trace.std()
    centre = trace.mean()
    return np.column_stack([angle, x + angle * centre.imag, y - angle * centre.real])


def _evened(trace: Curve) -> tuple[Complex[np.ndarray, " point"], float]:
    """Returns a trace in even steps, and its length. It is smoothed first, since jitter would lengthen it."""
    places = np.linspace(0, 1, _POINTS)
    smoothed = smooth(resample(trace, _POINTS), places, np.zeros(_POINTS, bool), _SMOOTHING)
    even = resample(smoothed, _POINTS)
    return even @ (1, 1j), float(tongue_length(even))


def _procrustes(
    points: Complex[np.ndarray, " point"],
    targets: Complex[np.ndarray, "fit point"],
    weights: Float[np.ndarray, "fit point"],
) -> tuple[Complex[np.ndarray, " fit"], Complex[np.ndarray, " fit"], Float[np.ndarray, " fit"]]:
    """Returns the `turn * points + shift` nearest to each row of targets, and its mean square miss."""
    centres = weights @ points
    target_centres = (weights * targets).sum(1)
    offsets = points - centres[:, None]
    target_offsets = targets - target_centres[:, None]
    turns = np.exp(1j * np.angle((weights * target_offsets * offsets.conj()).sum(1)))
    misses = np.abs(turns[:, None] * offsets - target_offsets)
    return turns, target_centres - turns * centres, (weights * misses**2).sum(1)


def _alignment(turn: complex, origin: complex) -> Alignment:
    return Alignment(float(np.angle(turn, deg=True)), (float(origin.real), float(origin.imag)))
