"""Gradients in plain arithmetic, for exporting the tangent that `laplace` predicts with.

TensorFlow makes these gradients with operations that LiteRT and ONNX lack. A `GradientTape` ignores
`gradient_override_map`, so TensorFlow's private functions are replaced while an export lasts.
"""

import contextlib
import functools
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np
import tensorflow as tf

_PACKAGE = "tensorflow.python.ops"
_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


def _is_positive(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values > 0, values.dtype)


def _leaky_relu(grad: tf.Tensor, inputs: tf.Tensor, alpha: float) -> tf.Tensor:
    return grad * (alpha + (1 - alpha) * _is_positive(inputs))


def _selu(grad: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    return grad * tf.where(outputs < 0, outputs + _SELU_SCALE * _SELU_ALPHA, _SELU_SCALE)


def _max_pool(
    inputs: tf.Tensor,
    outputs: tf.Tensor,
    grad: tf.Tensor,
    ksize: Sequence[int],
    strides: Sequence[int],
    **options: Any,
) -> tf.Tensor:
    """Handles windows that tile an image of known size, as they do by default."""
    is_default = (options["padding"], options["data_format"]) == (b"VALID", b"NHWC")
    if not is_default or list(ksize) != list(strides) or None in inputs.shape[1:]:
        return tf.raw_ops.MaxPoolGrad(
            orig_input=inputs,
            orig_output=outputs,
            grad=grad,
            ksize=ksize,
            strides=strides,
            **options,
        )
    (_, height, width, _), (_, rows, columns, channels) = ksize, outputs.shape
    # Each entry's place in its window: the earliest of equal maxima takes the gradient.
    earliness = np.arange(height * width, 0, -1).reshape(height, width)
    earliness = tf.constant(np.tile(earliness, [rows, columns])[..., None], inputs.dtype)

    def spread(pooled: tf.Tensor) -> tf.Tensor:
        wide = tf.stack([tf.reshape(pooled, [-1, columns, channels])] * width, axis=2)
        tall = tf.stack([tf.reshape(wide, [-1, columns * width * channels])] * height, axis=1)
        return tf.reshape(tall, [-1, rows * height, columns * width, channels])

    covered = inputs[:, : rows * height, : columns * width]
    claims = earliness * tf.cast(covered >= spread(outputs), inputs.dtype)
    chosen = claims >= spread(tf.nn.max_pool2d(claims, ksize, strides, "VALID"))
    rest = [
        [0, whole - part] for whole, part in zip(inputs.shape[1:], covered.shape[1:], strict=True)
    ]
    return tf.pad(spread(grad) * tf.cast(chosen, grad.dtype), [[0, 0], *rest])


def _broadcast_axes(*shapes: tf.Tensor) -> list[tf.Tensor]:
    """Returns the axes along which each of two shapes grows. Only the rows may be unknown."""
    known = [tf.fill(shape, 0).shape for shape in shapes]
    if not all(shape[1:].is_fully_defined() for shape in known):
        return tf.raw_ops.BroadcastGradientArgs(s0=shapes[0], s1=shapes[1])
    rank = max(map(len, known))
    padded = [[1] * (rank - len(shape)) + shape.as_list() for shape in known]
    return [tf.constant([i for i in range(rank) if own[i] == 1], tf.int32) for own in padded]


def _reduced_shape(
    original: Callable[..., tf.Tensor], shape: tf.Tensor, axes: tf.Tensor
) -> tf.Tensor:
    """Returns `shape` with 1 at the reduced axes, in a way that keeps known lengths known."""
    shape = tf.convert_to_tensor(shape)
    rank, known = shape.shape[0], tf.get_static_value(axes)
    if not rank or known is None:
        return original(shape, axes)
    reduced = set(np.ravel(known) % rank)
    return tf.stack([1 if axis in reduced else shape[axis] for axis in range(rank)])


_REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "array_ops.shape_n": lambda tensors, out_type=None, name=None: [
        tf.shape(t, out_type) for t in tensors
    ],
    "gen_array_ops.broadcast_gradient_args": _broadcast_axes,
    "gen_nn_ops.relu_grad": lambda grad, y: grad * _is_positive(y),
    "gen_nn_ops.relu6_grad": lambda grad, y: grad * _is_positive(y * (6 - y)),
    "gen_nn_ops.leaky_relu_grad": _leaky_relu,
    "gen_nn_ops.elu_grad": lambda grad, y: grad * tf.minimum(y + 1, 1),
    "gen_nn_ops.selu_grad": _selu,
    "gen_nn_ops.max_pool_grad": _max_pool,
    "gen_math_ops.tanh_grad": lambda y, grad: grad * (1 - y * y),
    "gen_math_ops.sigmoid_grad": lambda y, grad: grad * (y * (1 - y)),
    "gen_math_ops.sqrt_grad": lambda y, grad: grad * (0.5 / y),
    "gen_math_ops.rsqrt_grad": lambda y, grad: grad * (-0.5 * y * y * y),
}


@contextlib.contextmanager
def plain_gradients() -> Iterator[None]:
    """Makes the gradients that are taken inside it from operations that every format has."""
    original = pkgutil.resolve_name(f"{_PACKAGE}.math_ops.reduced_shape")
    own = {"math_ops.reduced_shape": functools.partial(_reduced_shape, original)}
    with contextlib.ExitStack() as stack:
        for name, function in (_REPLACEMENTS | own).items():
            stack.enter_context(mock.patch(f"{_PACKAGE}.{name}", function))
        yield
