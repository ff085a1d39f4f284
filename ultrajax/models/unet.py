"""The body that the tracer and the screener share."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
from jaxtyping import Array, Float

from ultrajax.models.folded import Maps


class _QuickToTrace(nn.Module):
    """Flax checks each stored weight by tracing its initialiser, which takes longer than a short clip."""

    def param(self, name: str, *args: Any, **kwargs: Any) -> Any:
        if self.has_variable("params", name):
            return self.get_variable("params", name)
        return super().param(name, *args, **kwargs)


class Conv(_QuickToTrace, nn.Conv):
    """`nn.Conv`, with the same names for its weights."""


class Dense(_QuickToTrace, nn.Dense):
    """`nn.Dense`, with the same names for its weights."""


def descend(x: Maps, widths: Sequence[int]) -> list[Maps]:
    """The maps of each level of a residual U-Net, from the finest. For use in a compact module."""
    levels = []
    for level, width in enumerate(widths):
        if level:
            x = Conv(width, (3, 3), strides=2)(nn.relu(x))
        x = x + _conv(_conv(x, width), width, gain=0.1)
        levels.append(x)
    return levels


def ascend(levels: Sequence[Maps]) -> Float[Array, "batch rows columns channel"]:
    """From the coarsest level back to the finest one's size."""
    x = levels[-1]
    for skip in reversed(levels[:-1]):
        x = Dense(skip.shape[-1])(nn.relu(x))
        x = skip + x.repeat(2, axis=1).repeat(2, axis=2)
        x = x + _conv(x, x.shape[-1], gain=0.1)
    return nn.relu(x)


def _conv(x: Maps, width: int, gain: float = 2.0) -> Maps:
    start = nn.initializers.variance_scaling(gain, "fan_in", "normal")
    return Conv(width, (3, 3), kernel_init=start)(nn.relu(x))
