"""The tensor type, and the few operations on tensors and datasets that `keras.ops` lacks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow import Tensor

Spec = tf.TensorSpec
Dataset = tf.data.Dataset

multiply_no_nan = tf.math.multiply_no_nan
erfc = tf.math.erfc  # Older versions of Keras lack it.
ndtri = tf.math.ndtri

gather = tf.gather
"""Takes rows. Unlike `keras.ops.take`, it spends nothing on negative indices and refuses them."""

read = tf.convert_to_tensor
"""Returns a variable's present value. `keras.ops.convert_to_tensor` returns the variable itself."""


def is_endless(dataset: tf.data.Dataset) -> bool:
    """Tells whether a dataset repeats for ever."""
    return bool(dataset.cardinality() == tf.data.INFINITE_CARDINALITY)


def unsaved_variable(value: Sequence[float], dtype: str) -> Any:
    """Returns a variable that compiled steps read, and that Keras neither lists nor saves."""
    with tf.init_scope():
        return tf.Variable(value, trainable=False, dtype=dtype)


def fail_if(condition: Tensor, message: str) -> None:
    """Raises an error when the graph runs. XLA drops the check."""
    tf.raw_ops.Assert(condition=~condition, data=[message])


def stacked_loop(
    function: Callable[[Tensor], list[Tensor]], count: int | Tensor, dtypes: Any
) -> Any:
    """Stacks `function`'s outputs for 0 to `count` − 1. `keras.ops.map` would trace it twice."""
    return tf.map_fn(function, tf.range(count), fn_output_signature=dtypes, parallel_iterations=2)


def filled_in(values: Tensor, is_open: np.ndarray, others: np.ndarray) -> Tensor:
    """Returns the vector `others`, with `values` at its open places."""

    # The usual gradient of a gather is a scatter, which is many times slower.
    @tf.custom_gradient
    def fill(values: Tensor) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        spread = tf.gather(values, np.maximum(np.cumsum(is_open, dtype=np.int32) - 1, 0))
        places = np.flatnonzero(is_open).astype(np.int32)
        return tf.where(is_open, spread, others), lambda upstream: tf.gather(upstream, places)

    return fill(values)
