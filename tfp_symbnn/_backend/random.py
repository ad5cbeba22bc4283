"""Seeds and noise. All sampling is stateless, so that a seed repeats its draws."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from tfp_symbnn._backend import compiling

_FEWEST_FOR_ARRAYS = 4096
_MODULUS = 2**31 - 1
_STRIDE = 1_234_567_891  # Keeps a salted seed clear of the small seeds that people pick.


def spawn_seeds(seed: int | None, count: int) -> list[int]:
    """Returns unrelated seeds. Without `seed`, they follow `keras.utils.set_random_seed`."""
    if seed is None:
        seed = np.random.randint(_MODULUS)
    return np.random.default_rng(seed).integers(_MODULUS, size=count).tolist()


def _constant_when_possible(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """Runs `function` at once, even while a graph is traced, unless an argument is symbolic."""

    @functools.wraps(function)
    def run(*args: Any) -> tf.Tensor:
        if any(map(tf.is_symbolic_tensor, tf.nest.flatten(args))):
            return function(*args)
        with tf.init_scope():
            return function(*args)

    return run


@_constant_when_possible
def stream(seed: int | tf.Tensor, number: int | tf.Tensor) -> tf.Tensor:
    """Returns the seed, of shape (2,), of one of a scalar seed's numbered streams."""
    return tf.stack([tf.cast(seed, tf.int32), tf.cast(number, tf.int32)])


@_constant_when_possible
def folded(seed: tf.Tensor, number: int | tf.Tensor) -> tf.Tensor:
    """Returns a seed that is unrelated to `seed` and to all its salted ones."""
    return tf.random.fold_in(seed, number, alg="philox")


@_constant_when_possible
def salted(seed: tf.Tensor, salt: int | tf.Tensor) -> tf.Tensor:
    """Returns the int32 seed, of shape (2,), of another stream. TFP takes no other type."""
    shift = tf.cast(salt, tf.int64) * tf.constant([_STRIDE, 0], tf.int64)
    return tf.cast((tf.cast(seed, tf.int64) + shift) % _MODULUS, tf.int32)


@_constant_when_possible
def halves(seed: tf.Tensor) -> Any:
    """Returns two unrelated seeds."""
    return tf.unstack(tf.random.split(seed, alg="philox"))


def _philox() -> str:
    """Outside XLA the default is Philox too, and takes one operation where naming it takes 17."""
    return "philox" if compiling.is_in_xla() else "auto_select"


def uniform(shape: Sequence[int], seed: tf.Tensor, dtype: Any = "float32") -> tf.Tensor:
    """Returns noise between 0 and 1."""
    return tf.random.stateless_uniform(shape, seed, dtype=dtype, alg=_philox())


@_constant_when_possible
def normal(shape: Sequence[int] | tf.Tensor, seed: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """Returns standard normal noise."""
    return tf.random.stateless_normal(shape, seed, dtype=dtype, alg=_philox())


@_constant_when_possible
def many_normal(shape: Sequence[int], seed: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """`normal` for a shape known in advance, and twice as fast for a large one.

    This is TensorFlow's own method, Box–Muller, on whole arrays: its kernel takes the logarithm,
    sine and cosine one number at a time.
    """
    size = math.prod(shape)
    if size < _FEWEST_FOR_ARRAYS or size % 2 or dtype.size < 4:
        return normal(shape, seed, dtype)
    u, v = tf.unstack(uniform([2, size // 2], seed, dtype))
    radius, angle = tf.sqrt(-2 * tf.math.log(1 - u)), 2 * math.pi * v
    return tf.reshape(tf.stack([radius * tf.sin(angle), radius * tf.cos(angle)]), shape)


@compiling.xla
def compiled_normal(shape: Sequence[int], seed: tf.Tensor, number: tf.Tensor) -> tf.Tensor:
    """Returns one of a seed's numbered arrays of noise, in under half of `many_normal`'s time.

    This is Box–Muller in single precision, as one XLA program. XLA runs Threefry and polynomials on
    many numbers at a time, and sine and cosine on one. The series are exact to rounding here.
    """
    size = math.prod(shape)
    u, v = tf.unstack(
        tf.random.stateless_uniform([2, -(-size // 2)], folded(seed, number), alg="threefry")
    )
    radius, half_angle = tf.sqrt(-2 * tf.math.log(1 - u)), math.pi * (v - 0.5)
    sine, cosine = half_angle * _taylor(half_angle, 11), _taylor(half_angle, 12)
    noise = tf.concat([radius * (1 - 2 * sine * sine), radius * (2 * sine * cosine)], axis=0)
    return tf.reshape(noise[:size], shape)


def _taylor(x: tf.Tensor, degree: int) -> tf.Tensor:
    """Returns the series of cos x for an even degree, and that of sin x / x for an odd one."""
    terms = [(-1) ** (power // 2) / math.factorial(power) for power in range(degree, -1, -2)]
    return tf.math.polyval(terms, x * x)


@_constant_when_possible
def offspring(seed: tf.Tensor, number: int) -> tf.Tensor:
    """Returns one of a scalar seed's numbered scalar seeds."""
    return salted(stream(seed, 0), number)[0]


def independent(mean: tf.Tensor, stddev: tf.Tensor, count: int, seed: tf.Tensor) -> list[tf.Tensor]:
    """Returns independent draws of an array of Gaussians."""
    return tf.unstack(mean + stddev * many_normal([count, *mean.shape], seed, mean.dtype))
