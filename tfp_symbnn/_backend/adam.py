"""Adam's update as one of TensorFlow's own operations."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from tfp_symbnn._backend import compiling

_ADAM = keras.optimizers.Adam
_PRIVATE = ("_momentums", "_velocities", "_get_variable_index")


@contextlib.contextmanager
def fused_updates(optimizer: Any) -> Iterator[None]:
    """Makes a stock Adam update each variable in one pass, while a step on one replica is traced.

    Keras writes the same formula as 27 operations for each variable, which is half of a small
    step's time. Any other optimiser is left alone, and so is an Adam whose private names have gone.
    """
    is_stock = (
        getattr(getattr(optimizer, "update_step", None), "__func__", None) is _ADAM.update_step
    )
    if not is_stock or optimizer.amsgrad or tf.distribute.has_strategy() or compiling.is_in_xla():
        yield
        return

    @functools.cache
    def constants(dtype: tf.DType, graph: tf.Graph) -> dict[str, tf.Tensor]:
        names = {"beta1": "beta_1", "beta2": "beta_2", "epsilon": "epsilon"}
        own = {ours: tf.cast(getattr(optimizer, name), dtype) for ours, name in names.items()}
        step = tf.cast(optimizer.iterations + 1, dtype)
        return own | {"beta1_power": own["beta1"] ** step, "beta2_power": own["beta2"] ** step}

    def update_step(gradient: Any, variable: Any, learning_rate: Any) -> None:
        if not isinstance(gradient, tf.Tensor) or not all(hasattr(optimizer, n) for n in _PRIVATE):
            return _ADAM.update_step(optimizer, gradient, variable, learning_rate)
        index, dtype = optimizer._get_variable_index(variable), variable.dtype
        return tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=optimizer._momentums[index].value.handle,
            v=optimizer._velocities[index].value.handle,
            lr=tf.cast(learning_rate, dtype),
            grad=tf.cast(gradient, dtype),
            **constants(dtype, tf.compat.v1.get_default_graph()),
        )

    vars(optimizer)["update_step"] = update_step
    try:
        yield
    finally:
        del vars(optimizer)["update_step"]
