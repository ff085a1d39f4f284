"""A large tracer on DINOv2's vision transformer (Oquab et al., 2024), for a small one to learn from."""

from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from ultrajax.models import tracer, unet
from ultrajax.models.folded import Maps, fold

_PATCH = 14  # The side of the transformer's patches, in its own pixels.
_TOKEN = 2 * tracer.STRIDE  # The same in canvas pixels.
_HEAD = 64  # The channels of an attention head.
_WIDTHS = (64, 128)  # Of the U-Net that refines the transformer's features.
_HALF = jnp.bfloat16


class Teacher(nn.Module):
    """Finds what `Tracer` does, with 70 times the work. It is for a GPU."""

    landmarks: int = 14

    @nn.compact
    def __call__(self, frames: Float[Array, "batch height width"]) -> tracer.Landmarks:
        """Returns each frame's landmarks. The sides must be multiples of 8."""
        tokens = Transformer(name="transformer")(frames)
        fine, coarse = unet.descend(tracer.stem(frames, _WIDTHS[0]), _WIDTHS)
        coarse += nn.Dense(_WIDTHS[1], name="merge")(tokens)
        return tracer.vote(unet.ascend([fine, coarse]), tokens.mean((1, 2)), self.landmarks, spread=True)


class Transformer(nn.Module):
    """DINOv2-small for grey frames, with a token for each 8 x 8 pixels."""

    width: int = 384
    depth: int = 12

    @nn.compact
    def __call__(self, frames: Float[Array, "batch height width"]) -> Maps:
        """Returns the last layer's features of each patch."""
        batch, height, width = frames.shape
        rows, columns = height // _TOKEN, width // _TOKEN
        enlarged = jax.image.resize(
            tracer.standardised(frames), (batch, rows * _PATCH, columns * _PATCH), "linear"
        )
        patches = nn.Dense(self.width, name="patches")(fold(enlarged[..., None], _PATCH))
        patches += self.param("places", nn.initializers.zeros, (rows, columns, self.width))
        first = self.param("class_token", nn.initializers.zeros, (self.width,))
        tokens = jnp.concatenate([jnp.tile(first, (batch, 1, 1)), patches.reshape(batch, -1, self.width)], 1)
        blocks = nn.scan(_Block, variable_axes={"params": 0}, split_rngs={"params": True}, length=self.depth)
        tokens, _ = blocks(name="blocks")(tokens)
        return nn.LayerNorm(name="norm")(tokens[:, 1:]).reshape(patches.shape)


class _Block(nn.Module):
    @nn.compact
    def __call__(self, tokens: Float[Array, "batch token width"]) -> tuple[Array, None]:
        batch, count, width = tokens.shape
        normed = nn.LayerNorm(name="norm1")(tokens)
        query, key, value = (
            nn.Dense(width, dtype=_HALF, name=name)(normed).reshape(batch, count, -1, _HEAD)
            for name in ("query", "key", "value")
        )
        attended = jax.nn.dot_product_attention(query, key, value).reshape(tokens.shape)
        attended = nn.Dense(width, dtype=_HALF, name="dense")(attended)
        tokens += self.param("layer_scale1", nn.initializers.ones, (width,)) * attended

        hidden = nn.Dense(4 * width, dtype=_HALF, name="fc1")(nn.LayerNorm(name="norm2")(tokens))
        mixed = nn.Dense(width, dtype=_HALF, name="fc2")(nn.gelu(hidden, approximate=False))
        return tokens + self.param("layer_scale2", nn.initializers.ones, (width,)) * mixed, None


def from_dinov2(published: Mapping[str, np.ndarray], canvas: tuple[int, int]) -> dict[str, Any]:
    """Returns a `Transformer`'s params for this canvas, from the arrays of `facebook/dinov2-small`."""

    def stacked(name: str) -> np.ndarray:
        return np.stack([published[f"encoder.layer.{index}.{name}"].T for index in range(Transformer.depth)])

    dense = [f"attention.attention.{name}" for name in ("query", "key", "value")]
    blocks: dict[str, Any] = {
        name.rpartition(".")[2]: {"kernel": stacked(f"{name}.weight"), "bias": stacked(f"{name}.bias")}
        for name in (*dense, "attention.output.dense", "mlp.fc1", "mlp.fc2")
    }
    for part in "12":
        blocks[f"norm{part}"] = {"scale": stacked(f"norm{part}.weight"), "bias": stacked(f"norm{part}.bias")}
        blocks[f"layer_scale{part}"] = stacked(f"layer_scale{part}.lambda1")

    places = published["embeddings.position_embeddings"][0]
    side = round((len(places) - 1) ** 0.5)
    grid = (canvas[0] // _TOKEN, canvas[1] // _TOKEN, Transformer.width)
    colour_kernel = published["embeddings.patch_embeddings.projection.weight"]
    params = {
        "patches": {
            "kernel": colour_kernel.sum(1).reshape(Transformer.width, -1).T,
            "bias": published["embeddings.patch_embeddings.projection.bias"],
        },
        "places": jax.image.resize(places[1:].reshape(side, side, -1), grid, "cubic"),
        "class_token": published["embeddings.cls_token"][0, 0] + places[0],
        "blocks": blocks,
        "norm": {"scale": published["layernorm.weight"], "bias": published["layernorm.bias"]},
    }
    return jax.tree.map(np.float32, params)
