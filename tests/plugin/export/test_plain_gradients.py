import keras
import numpy as np
import pytest
import tensorflow as tf

from tfp_symbnn._export.plain_gradients import plain_gradients

FUNCTIONS = {
    **{
        name: keras.activations.get(name) for name in ("relu", "relu6", "leaky_relu", "elu", "selu")
    },
    "broadcast": lambda x: x * tf.tanh(x[..., :1]) * x[0, 0] / 9,
    "mean": lambda x: tf.reduce_mean(x, [1, -2]),
    "tanh": tf.tanh,
    "sigmoid": tf.sigmoid,
    "roots": lambda x: tf.sqrt(x + 20) + tf.math.rsqrt(x + 20),
    "pool": lambda x: tf.nn.max_pool2d(x, [2, 3], [2, 3], "VALID"),
    "overlapping": lambda x: tf.nn.max_pool2d(x, 3, 2, "SAME"),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_they_equal_tensorflows_own_and_need_no_fused_operation(name, normal):
    x = tf.constant(np.round(4 * normal(2, 5, 7, 3)) + 0.5)  # With ties.

    def tangent(x):  # As `laplace` takes it: the gradient of a gradient.
        with tf.GradientTape() as backward:
            backward.watch(x)
            y = FUNCTIONS[name](x)
        with tf.GradientTape() as forward:
            forward.watch(vector := tf.zeros_like(y))
            pulled = backward.gradient(y, x, vector)
        return forward.gradient(pulled, vector, tf.sin(100 * tf.cumsum(x, 1)))

    with plain_gradients():
        plain = tf.function(tangent, autograph=False).get_concrete_function(
            tf.TensorSpec([None, 5, 7, 3])
        )
    np.testing.assert_allclose(plain(x), tangent(x), atol=1e-5)
    is_fused = any(
        op.type.endswith(("Grad", "GradientArgs")) and "Slice" not in op.type
        for op in plain.graph.get_operations()
    )
    assert is_fused == (name == "overlapping")
