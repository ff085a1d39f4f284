"""The difference between two sets of tongue shapes, with a band that holds along the whole tongue."""

import collections
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from ultrajax.analysis.curves import Curve, normals

# With fewer tokens on each side, no way of dealing them out is as rare as 1 in 20.
FEWEST_TOKENS = 4

_LEVEL = 0.95
_DEALS = 1999
_DEALS_AT_ONCE = 200
_CURVES_AT_ONCE = 200
_LEAST_VARIANCE = 1e-12

Shapes = Float[np.ndarray, "token point 2"]
Errors = Float[np.ndarray, "draw 3"]  # As in `PalateFit`.
PerPoint = Float[np.ndarray, " point"]


class Difference(NamedTuple):
    """How one set of shapes differs from another, as `compare_shapes` gives it.

    Attributes:
        curve: Where it is measured: midway between the two mean shapes, `[point, 2]`.
        difference: How much further out the second mean shape is, across `curve`, `[point]`.
        low: The lower edge of the simultaneous 95% band, `[point]`. It is NaN if there is no band.
        high: Its upper edge.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> line = np.c_[np.arange(5.0), np.zeros(5)]
        >>> analysis.compare_shapes(line[None], line[None] + [0, 2]).difference.round(6).tolist()
        [2.0, 2.0, 2.0, 2.0, 2.0]
    """

    curve: Curve
    difference: PerPoint
    low: PerPoint
    high: PerPoint

    @property
    def is_clear(self) -> Bool[np.ndarray, " point"]:
        """Whether the band leaves zero at each point."""
        return (self.low > 0) | (self.high < 0)


def compare_shapes(
    first: Shapes, second: Shapes, *, errors: Errors | None = None, seed: int = 0
) -> Difference:
    """Returns the second mean shape less the first, with a simultaneous 95% band.

    Each token is measured along the normals of one curve, so points that slide along the tongue make no
    difference. The band is q standard errors wide to each side. To find q, the tokens are dealt out to the
    two sides 1,999 times, and q is the 95th percentile of the greatest |t| along the tongue. So if the sides
    do not differ, the band leaves zero anywhere at all in at most 1 study in 20.

    Args:
        first: Each token's curve, `[token, point, 2]`, from root to tip with +x toward the tip and y up, as
            `resample` gives them. None may have NaN.
        second: Those of the other session or condition, with as many points.
        errors: Those of a `PalateFit` by which one side was aligned. They widen the band, since they are
            the same for all of a session's tokens, and so do not average out.
        seed: Of the dealing.

    Returns:
        The difference, in the curves' unit. It has no band unless each side has 4 tokens.

    Example:
        >>> import numpy as np
        >>> from ultrajax import analysis
        >>> x = np.linspace(-30, 30, 31)
        >>> heights = 60 - x**2 / 60 + np.random.default_rng(0).normal(0, 0.5, (20, 1))
        >>> heights[10:] += 3 * np.exp(-((x / 6) ** 2))
        >>> tokens = np.stack(np.broadcast_arrays(x, heights), axis=-1)
        >>> found = analysis.compare_shapes(tokens[:10], tokens[10:])
        >>> found.is_clear[[0, 15, 30]].tolist()
        [False, True, False]
    """
    curve = (first.mean(0) + second.mean(0)) / 2
    tokens = np.concatenate([first, second])
    blocks = np.split(tokens, range(_CURVES_AT_ONCE, len(tokens), _CURVES_AT_ONCE))
    offsets = np.concatenate([_offsets_across(curve, block) for block in blocks])
    is_second = np.arange(len(tokens)) >= len(first)
    difference = offsets[is_second].mean(0) - offsets[~is_second].mean(0)
    if min(len(first), len(second)) < FEWEST_TOKENS:
        margin = np.full(len(curve), np.nan)
    else:
        misplacements = _misplacements(curve, np.zeros((1, 3)) if errors is None else errors)
        margin = _margin(offsets, is_second, misplacements, np.random.default_rng(seed))
    return Difference(curve, difference, difference - margin, difference + margin)


def compare_with_first(
    shapes: Mapping[str, Shapes], errors: Mapping[str, Errors] | None = None
) -> dict[str, Difference]:
    """Compares each later set of shapes with the first, where both have tokens without NaN.

    `errors` has those of each set's alignment. What two sets share of them makes no difference.
    """
    whole = {name: tokens[np.isfinite(tokens).all((1, 2))] for name, tokens in shapes.items()}
    (baseline, first), *others = whole.items()
    own = collections.defaultdict(lambda: np.zeros((1, 3)), errors or {})
    return {
        name: compare_shapes(first, tokens, errors=own[name] - own[baseline])
        for name, tokens in others
        if len(first) and len(tokens)
    }


def _offsets_across(curve: Curve, tokens: Shapes) -> Float[np.ndarray, "token point"]:
    """Returns where each token crosses each of the curve's normals. One that ends short runs on straight."""
    # In the axes of each point of the curve, a token's real part is along the normal and the other across it.
    outward = normals(curve) @ (1, 1j)
    placed = ((tokens @ (1, 1j))[:, None] - (curve @ (1, 1j))[:, None]) * outward.conj()[:, None]
    nearest = np.abs(placed[..., :-1] + placed[..., 1:]).argmin(-1)[..., None]
    start = np.take_along_axis(placed, nearest, -1)[..., 0]
    step = np.take_along_axis(placed, nearest + 1, -1)[..., 0] - start
    # A step that is steeper than this would reach far out, if it were followed beyond the token's end.
    slope = np.tan(np.angle(1j * step).clip(-np.pi / 4, np.pi / 4))
    return start.real + slope * start.imag


def _misplacements(curve: Curve, errors: Errors) -> Float[np.ndarray, "draw point"]:
    """Returns how far across itself each of these small movements takes the curve."""
    x, y = curve.T
    normal_x, normal_y = normals(curve).T
    return errors @ np.stack([x * normal_y - y * normal_x, normal_x, normal_y])


def _margin(
    offsets: Float[np.ndarray, "token point"],
    is_second: Bool[np.ndarray, " token"],
    misplacements: Float[np.ndarray, "draw point"],
    rng: np.random.Generator,
) -> PerPoint:
    """Returns the band's half width."""
    shared_variance = np.square(misplacements).mean(0) + _LEAST_VARIANCE
    greatest = []
    for start in range(0, _DEALS, _DEALS_AT_ONCE):
        count = min(_DEALS_AT_ONCE, _DEALS - start)
        differences, variances = _welch(offsets, rng.permuted(np.tile(is_second, (count, 1)), axis=1))
        differences += rng.choice(misplacements, count)
        greatest.append((np.abs(differences) / np.sqrt(variances + shared_variance)).max(1))
    _, [variance] = _welch(offsets, is_second[None])
    width = np.quantile(np.concatenate(greatest), _LEVEL, method="higher")
    # A deal like the real one ties with it, and rounding must not break the tie.
    return width * np.sqrt(variance + shared_variance) * (1 + 1e-9)


def _welch(
    offsets: Float[np.ndarray, "token point"], is_second: Bool[np.ndarray, "deal token"]
) -> tuple[Float[np.ndarray, "deal point"], Float[np.ndarray, "deal point"]]:
    """Returns the difference of the two sides' means in each deal, and its variance."""
    means = []
    variances = []
    for side in (~is_second, is_second):
        count = side[0].sum()
        shares = side / count
        mean = shares @ offsets
        means.append(mean)
        variances.append((shares @ offsets**2 - mean**2) / (count - 1))
    return means[1] - means[0], np.maximum(variances[0] + variances[1], 0)
