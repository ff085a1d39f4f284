"""RBMs, their stack and its unrolled autoencoder, holding the very parameters that the kernels train."""

from collections.abc import Sequence
from typing import Any

import flax.linen as nn
from jaxtyping import Array, Float

from ultrajax import rbm


class RBM(nn.Module):
    """Runs a restricted Boltzmann machine as a layer, upward or downward.

    Its `params` are an `rbm.Params`, so the kernels can train them. New weights have a deviation of 0.01.

    Attributes:
        visible: The number of visible units.
        hidden: The number of hidden units.
        gaussian: Whether the visible units are Gaussian, which makes `down` linear.

    Example:
        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import models
        >>> variables = models.RBM(visible=6, hidden=4).init(jax.random.key(0), jnp.zeros(6))
        >>> jax.tree.map(jnp.shape, variables["params"])
        {'hidden_bias': (4,), 'visible_bias': (6,), 'weights': (6, 4)}
    """

    visible: int
    hidden: int
    gaussian: bool = False

    def setup(self) -> None:
        """Declares the parameters. Flax calls this."""
        self.weights = self.param("weights", nn.initializers.normal(0.01), (self.visible, self.hidden))
        self.visible_bias = self.param("visible_bias", nn.initializers.zeros, (self.visible,))
        self.hidden_bias = self.param("hidden_bias", nn.initializers.zeros, (self.hidden,))

    def __call__(self, visible: Float[Array, "... visible"]) -> Float[Array, "... hidden"]:
        """Returns p(h = 1 | v) = sigmoid(vW + a).

        Args:
            visible: Visible vectors, `[..., visible]`.

        Returns:
            Hidden probabilities, `[..., hidden]`.

        Example:
            >>> import jax.numpy as jnp
            >>> from ultrajax import models, rbm
            >>> blank = rbm.init_params(rbm.fast_key(0), visible=3, hidden=2, scale=0.0)
            >>> models.RBM(visible=3, hidden=2).apply({"params": blank}, jnp.ones(3)).tolist()
            [0.5, 0.5]
        """
        return rbm.hidden_probabilities(self._params(), visible)

    def down(self, hidden: Float[Array, "... hidden"]) -> Float[Array, "... visible"]:
        """Returns E[v | h], which is hW' + b for Gaussian units, and its sigmoid for binary ones.

        Args:
            hidden: Hidden states or their probabilities, `[..., hidden]`.

        Returns:
            Visible means, `[..., visible]`.

        Example:
            >>> import jax.numpy as jnp
            >>> from ultrajax import models, rbm
            >>> blank = rbm.init_params(rbm.fast_key(0), visible=3, hidden=2, scale=0.0)
            >>> models.RBM(visible=3, hidden=2).apply({"params": blank}, jnp.ones(2), method="down").tolist()
            [0.5, 0.5, 0.5]
        """
        return rbm.visible_mean(self._params(), hidden, gaussian=self.gaussian)

    def _params(self) -> rbm.Params:
        return rbm.Params(weights=self.weights, visible_bias=self.visible_bias, hidden_bias=self.hidden_bias)


class DBN(nn.Module):
    """Runs a deep belief network upward: each RBM takes the hidden probabilities of the one below.

    Its `params` have an `rbm.Params` for each layer, named `rbm_0`, `rbm_1` and so on from the bottom.

    Attributes:
        widths: The number of hidden units in each layer, from the bottom.

    Example:
        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import models
        >>> variables = models.DBN(widths=(5, 3)).init(jax.random.key(0), jnp.zeros(6))
        >>> {name: layer["weights"].shape for name, layer in variables["params"].items()}
        {'rbm_0': (6, 5), 'rbm_1': (5, 3)}
    """

    widths: Sequence[int]

    @nn.compact
    def __call__(self, x: Float[Array, "... visible"]) -> Float[Array, "... top"]:
        """Returns the top layer's hidden probabilities. Nothing is sampled.

        Args:
            x: The bottom layer's visible vectors, `[..., visible]`.

        Returns:
            Probabilities, `[..., widths[-1]]`.

        Example:
            >>> import jax
            >>> import jax.numpy as jnp
            >>> from ultrajax import models
            >>> top, _ = models.DBN(widths=(5, 3)).init_with_output(jax.random.key(0), jnp.zeros((10, 6)))
            >>> top.shape
            (10, 3)
        """
        for index, width in enumerate(self.widths):
            x = RBM(x.shape[-1], width, name=f"rbm_{index}")(x)
        return x

    @staticmethod
    def params_from(layers: Sequence[rbm.Params]) -> dict[str, rbm.Params]:
        """Returns the `params` of a DBN made of trained RBMs.

        Args:
            layers: The RBMs, from the bottom.

        Returns:
            The same arrays, under the layers' names.

        Example:
            >>> from ultrajax import models, rbm
            >>> layers = [rbm.init_params(rbm.fast_key(0), 6, 5), rbm.init_params(rbm.fast_key(1), 5, 3)]
            >>> list(models.DBN.params_from(layers))
            ['rbm_0', 'rbm_1']
        """
        return {f"rbm_{index}": layer for index, layer in enumerate(layers)}

    @staticmethod
    def widths_of(params: dict[str, rbm.Params]) -> list[int]:
        """Returns the `widths` of the DBN that has these parameters.

        Args:
            params: A DBN's `params`.

        Returns:
            The number of hidden units in each layer, from the bottom.

        Example:
            >>> from ultrajax import models, rbm
            >>> layers = [rbm.init_params(rbm.fast_key(0), 6, 5), rbm.init_params(rbm.fast_key(1), 5, 3)]
            >>> models.DBN.widths_of(models.DBN.params_from(layers))
            [5, 3]
        """
        return [len(params[f"rbm_{index}"]["hidden_bias"]) for index in range(len(params))]


class Classifier(nn.Module):
    """Classifies with a linear layer on top of a `DBN`, as Berry & Fasel do for gestures.

    Its `params` are the DBN's under `encoder`, and an `nn.Dense`'s under `head`.

    Attributes:
        widths: The number of hidden units in each layer of the DBN, from the bottom.
        classes: The number of classes.

    Example:
        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import models
        >>> variables = models.Classifier(widths=(5, 3), classes=2).init(jax.random.key(0), jnp.zeros(6))
        >>> jax.tree.map(jnp.shape, variables["params"]["head"])
        {'bias': (2,), 'kernel': (3, 2)}
    """

    widths: Sequence[int]
    classes: int

    @nn.compact
    def __call__(self, x: Float[Array, "... visible"]) -> Float[Array, "... classes"]:
        """Returns the logits, whose softmax is each class's posterior.

        Args:
            x: The bottom layer's visible vectors, `[..., visible]`.

        Returns:
            Logits, `[..., classes]`.

        Example:
            >>> import jax
            >>> import jax.numpy as jnp
            >>> from ultrajax import models
            >>> network = models.Classifier(widths=(5, 3), classes=2)
            >>> logits, _ = network.init_with_output(jax.random.key(0), jnp.zeros((10, 6)))
            >>> logits.shape
            (10, 2)
        """
        top = DBN(self.widths, name="encoder")(x)
        return nn.Dense(self.classes, name="head")(top)

    @staticmethod
    def logits(params: dict[str, Any], x: Float[Array, "... visible"]) -> Any:
        """Returns the logits of the classifier that has these parameters. Its sizes are read from them.

        Args:
            params: A classifier's `params`.
            x: The bottom layer's visible vectors, `[..., visible]`.

        Returns:
            Logits, `[..., classes]`.

        Example:
            >>> import jax.numpy as jnp
            >>> from ultrajax import models, rbm
            >>> blank = rbm.init_params(rbm.fast_key(0), visible=6, hidden=4, scale=0.0)
            >>> head = {"kernel": jnp.ones((4, 2)), "bias": jnp.array([0.0, 1.0])}
            >>> params = {"encoder": models.DBN.params_from([blank]), "head": head}
            >>> models.Classifier.logits(params, jnp.ones(6)).tolist()
            [2.0, 3.0]
        """
        network = Classifier(widths=DBN.widths_of(params["encoder"]), classes=len(params["head"]["bias"]))
        return network.apply({"params": params}, x)


class Autoencoder(nn.Module):
    """Runs up through a `DBN`, then down through RBMs of its own, as Berry & Fasel do for contours.

    The decoders mirror the DBN's layers, but their weights are not tied to them. The lowest is linear, and
    may have another size than the input. The `params` are the DBN's under `encoder`, and the decoders' under
    `rbm_0`, `rbm_1` and so on from the bottom.

    Attributes:
        widths: The number of hidden units in each layer of the DBN, from the bottom.
        outputs: The number of linear units that the lowest decoder gives.

    Example:
        >>> import jax
        >>> import jax.numpy as jnp
        >>> from ultrajax import models
        >>> variables = models.Autoencoder(widths=(5, 3), outputs=2).init(jax.random.key(0), jnp.zeros(6))
        >>> params = variables["params"]
        >>> params["encoder"]["rbm_0"]["weights"].shape, params["rbm_0"]["weights"].shape
        ((6, 5), (2, 5))
    """

    widths: Sequence[int]
    outputs: int

    @nn.compact
    def __call__(self, x: Float[Array, "... visible"]) -> Float[Array, "... outputs"]:
        """Returns the lowest decoder's linear units.

        Args:
            x: The bottom layer's visible vectors, `[..., visible]`.

        Returns:
            Values in the units of the training targets, `[..., outputs]`.

        Example:
            >>> import jax
            >>> import jax.numpy as jnp
            >>> from ultrajax import models
            >>> network = models.Autoencoder(widths=(5, 3), outputs=2)
            >>> outputs, _ = network.init_with_output(jax.random.key(0), jnp.zeros((10, 6)))
            >>> outputs.shape
            (10, 2)
        """
        x = DBN(self.widths, name="encoder")(x)
        sizes = [self.outputs, *self.widths]
        for index in reversed(range(len(self.widths))):
            is_lowest = index == 0
            decoder = RBM(sizes[index], sizes[index + 1], gaussian=is_lowest, name=f"rbm_{index}")
            x = decoder.down(x)
        return x

    @staticmethod
    def params_from(encoders: Sequence[rbm.Params], decoders: Sequence[rbm.Params]) -> dict[str, Any]:
        """Returns the `params` of an autoencoder unrolled from trained RBMs.

        Args:
            encoders: The RBMs that run upward, from the bottom.
            decoders: The RBMs that run downward, also from the bottom. The first one's visible units are the
                outputs. The others usually start as the encoders above the first.

        Returns:
            The same arrays, under the layers' names.

        Example:
            >>> from ultrajax import models, rbm
            >>> image_layer = rbm.init_params(rbm.fast_key(0), visible=6, hidden=5)
            >>> label_layer = rbm.init_params(rbm.fast_key(1), visible=2, hidden=5)
            >>> top = rbm.init_params(rbm.fast_key(2), visible=5, hidden=3)
            >>> list(models.Autoencoder.params_from([image_layer, top], [label_layer, top]))
            ['encoder', 'rbm_0', 'rbm_1']
        """
        return {"encoder": DBN.params_from(encoders), **DBN.params_from(decoders)}
