"""RBMs, their stack and its unrolled autoencoder, holding the very parameters that the kernels train."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import flax.linen as nn
from jaxtyping import Array, Float

from ultrajax import rbm


class RBM(nn.Module):
    """Its `params` are an `rbm.Params`."""

    visible: int
    hidden: int
    gaussian: bool = False

    def setup(self) -> None:
        self.weights = self.param("weights", nn.initializers.normal(0.01), (self.visible, self.hidden))
        self.visible_bias = self.param("visible_bias", nn.initializers.zeros, (self.visible,))
        self.hidden_bias = self.param("hidden_bias", nn.initializers.zeros, (self.hidden,))

    def __call__(self, visible: Float[Array, "... visible"]) -> Float[Array, "... hidden"]:
        return rbm.hidden_probabilities(self._params(), visible)

    def down(self, hidden: Float[Array, "... hidden"]) -> Float[Array, "... visible"]:
        return rbm.visible_mean(self._params(), hidden, gaussian=self.gaussian)

    def _params(self) -> rbm.Params:
        return rbm.Params(weights=self.weights, visible_bias=self.visible_bias, hidden_bias=self.hidden_bias)


class DBN(nn.Module):
    """A stack of RBMs with these hidden widths, run upward."""

    widths: Sequence[int]

    @nn.compact
    def __call__(self, x: Float[Array, "... visible"]) -> Float[Array, "... top"]:
        for index, width in enumerate(self.widths):
            x = RBM(x.shape[-1], width, name=f"rbm_{index}")(x)
        return x

    @staticmethod
    def params_from(layers: Sequence[rbm.Params]) -> dict[str, rbm.Params]:
        return {f"rbm_{index}": layer for index, layer in enumerate(layers)}

    @staticmethod
    def widths_of(params: dict[str, rbm.Params]) -> list[int]:
        return [len(params[f"rbm_{index}"]["hidden_bias"]) for index in range(len(params))]


class Classifier(nn.Module):
    """A stack under a layer of class logits."""

    widths: Sequence[int]
    classes: int

    @nn.compact
    def __call__(self, x: Float[Array, "... visible"]) -> Float[Array, "... classes"]:
        return nn.Dense(self.classes, name="head")(DBN(self.widths, name="encoder")(x))

    @staticmethod
    def logits(params: dict[str, Any], x: Float[Array, "... visible"]) -> Any:
        """Of the classifier that these parameters describe."""
        return Classifier(DBN.widths_of(params["encoder"]), len(params["head"]["bias"])).apply(
            {"params": params}, x
        )


class Autoencoder(nn.Module):
    """Up through a stack, then down through untied RBMs to `outputs` linear units."""

    widths: Sequence[int]
    outputs: int

    @nn.compact
    def __call__(self, x: Float[Array, "... visible"]) -> Float[Array, "... outputs"]:
        x = DBN(self.widths, name="encoder")(x)
        for index, (below, above) in reversed(list(enumerate(pairwise([self.outputs, *self.widths])))):
            x = RBM(below, above, gaussian=index == 0, name=f"rbm_{index}").down(x)
        return x

    @staticmethod
    def params_from(encoders: Sequence[rbm.Params], decoders: Sequence[rbm.Params]) -> dict:
        """Both are listed from the bottom."""
        return {"encoder": DBN.params_from(encoders), **DBN.params_from(decoders)}
