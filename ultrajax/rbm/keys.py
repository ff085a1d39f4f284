"""Keys for `jax.random` whose bits are cheap. Threefry's would take a CPU as long as a small RBM's products.

The bits are a keyed counter passed twice through Wellons' lowbias32 integer hash, which XLA fuses
into whatever uses them. That is ample for sampling, and useless for cryptography.

A GPU gets the same bits, so that a seed means one run on any device, and a run resumes on another kind.
"""

import math

import jax
import jax.extend.random
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Integer, PRNGKeyArray, UInt32

_KeyData = UInt32[Array, "2"]

# These salts keep the three uses of a key apart.
_BITS_SALT = np.uint32(0)
_SPLIT_SALT = np.uint32(0x9E3779B9)
_FOLD_IN_SALT = np.uint32(0x3C6EF372)


@jax.jit
def fast_key(seed: int | Array) -> PRNGKeyArray:
    """Returns a key like `jax.random.key`'s, whose bits cost a CPU a tenth as much.

    The functions of `jax.random` and the kernels take either kind. The bits are a keyed counter passed twice
    through Wellons' lowbias32 hash, which is ample for sampling and useless for cryptography.

    Args:
        seed: An integer, of which the lowest 32 bits count.

    Returns:
        One typed key, of shape `[]`.

    Example:
        >>> import jax
        >>> from ultrajax import rbm
        >>> first, second = jax.random.split(rbm.fast_key(0))
        >>> print(f"{jax.random.uniform(first, (10_000,)).mean():.1f}")
        0.5
    """
    return jax.random.key(seed, impl=_GENERATOR)


def _lowbias32(word: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    word = (word ^ (word >> 16)) * np.uint32(0x7FEB352D)
    word = (word ^ (word >> 15)) * np.uint32(0x846CA68B)
    return word ^ (word >> 16)


def _hash(key: _KeyData, counter: UInt32[Array, "*shape"], salt: np.uint32) -> UInt32[Array, "*shape"]:
    return _lowbias32(_lowbias32(counter + key[0]) ^ key[1] ^ salt)


def _derive_keys(
    key: _KeyData, counter: UInt32[Array, "*shape"], salt: np.uint32
) -> UInt32[Array, "*shape 2"]:
    first_word = _hash(key, counter, salt)
    second_word = _hash(key[::-1], counter, ~salt)
    return jnp.stack([first_word, second_word], -1)


def _counter(shape: tuple[int, ...]) -> UInt32[Array, "*shape"]:
    return jnp.arange(math.prod(shape), dtype=jnp.uint32).reshape(shape)


def _seed(seed: Integer[Array, ""]) -> _KeyData:
    return _derive_keys(jnp.ones(2, jnp.uint32), seed.astype(jnp.uint32), _FOLD_IN_SALT)


def _split(key: _KeyData, shape: tuple[int, ...]) -> UInt32[Array, "*shape 2"]:
    return _derive_keys(key, _counter(shape), _SPLIT_SALT)


def _fold_in(key: _KeyData, data: int | Array) -> _KeyData:
    return _derive_keys(key, jnp.uint32(data), _FOLD_IN_SALT)


def _random_bits(key: _KeyData, width: int, shape: tuple[int, ...]) -> Integer[Array, "*shape"]:
    if width == 64:
        halves = _hash(key, _counter((*shape, 2)), _BITS_SALT)
        return jax.lax.bitcast_convert_type(halves, jnp.uint64)
    return _hash(key, _counter(shape), _BITS_SALT).astype(f"uint{width}")


_GENERATOR = jax.extend.random.define_prng_impl(
    key_shape=(2,),
    seed=_seed,
    split=_split,
    fold_in=_fold_in,
    random_bits=_random_bits,
    name="ultrajax_lowbias32",
    tag="lb32",
)
