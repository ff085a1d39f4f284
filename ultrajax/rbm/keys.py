"""Keys for `jax.random` whose bits are cheap. Threefry's would take a CPU as long as a small RBM's products.

The bits are a keyed counter passed twice through Wellons' lowbias32 integer hash, which XLA fuses
into whatever uses them. That is ample for sampling, and useless for cryptography.
"""

import math

import jax
import jax.extend.random
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, UInt32

_BITS, _SPLIT, _FOLD = np.uint32([0, 0x9E3779B9, 0x3C6EF372])  # Keep the three uses of a key apart.


@jax.jit
def fast_key(seed: int | Array) -> PRNGKeyArray:
    """Like `jax.random.key`, with bits that cost a CPU a tenth as much. The kernels take either."""
    return jax.random.key(seed, impl=_GENERATOR)


def _mix(x: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    x = (x ^ (x >> 16)) * np.uint32(0x7FEB352D)
    x = (x ^ (x >> 15)) * np.uint32(0x846CA68B)
    return x ^ (x >> 16)


def _hash(
    key: UInt32[Array, "2"], counter: UInt32[Array, "*shape"], use: np.uint32
) -> UInt32[Array, "*shape"]:
    return _mix(_mix(counter + key[0]) ^ key[1] ^ use)


def _derive(
    key: UInt32[Array, "2"], counter: UInt32[Array, "*shape"], use: np.uint32
) -> UInt32[Array, "*shape 2"]:
    return jnp.stack([_hash(key, counter, use), _hash(key[::-1], counter, ~use)], -1)


def _counter(shape: tuple[int, ...]) -> UInt32[Array, "*shape"]:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _random_bits(key: UInt32[Array, "2"], width: int, shape: tuple[int, ...]) -> Array:
    if width == 64:
        return jax.lax.bitcast_convert_type(_hash(key, _counter((*shape, 2)), _BITS), jnp.uint64)
    return _hash(key, _counter(shape), _BITS).astype(f"uint{width}")


_GENERATOR = jax.extend.random.define_prng_impl(
    key_shape=(2,),
    seed=lambda seed: _derive(jnp.ones(2, jnp.uint32), seed.astype(jnp.uint32), _FOLD),
    split=lambda key, shape: _derive(key, _counter(shape), _SPLIT),
    fold_in=lambda key, data: _derive(key, jnp.uint32(data), _FOLD),
    random_bits=_random_bits,
    name="ultrajax_lowbias32",
    tag="lb32",
)
