"""Watching and nudging the layers that compute `patches @ kernel + bias`, inside any model."""

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
from keras import ops

from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.base import BayesianLayer


def kernel_of(layer: keras.Layer) -> Any:
    """Returns the variable that holds a layer's kernel, or its means."""
    return (
        layer._kernel_mean if isinstance(layer, BayesianLayer) else getattr(layer, "kernel", None)
    )


def patches(layer: keras.Layer, inputs: Tensor, height: int) -> Tensor:
    """Returns (rows, positions, height): what meets the kernel, and then 1 for any bias."""
    values, biases = ops.cast(inputs, keras.config.floatx()), int(has_bias(layer))
    height -= biases
    if hasattr(layer, "kernel_size"):
        padding = layer.padding
        if padding == "causal":
            reach = layer.dilation_rate[0] * (layer.kernel_size[0] - 1)
            values, padding = ops.pad(values, [[0, 0], [reach, 0], [0, 0]]), "valid"
        copier = ops.reshape(ops.eye(height), [*kernel_of(layer).shape[:-1], height])
        values = ops.conv(
            values, copier, layer.strides, padding, "channels_last", layer.dilation_rate
        )
    values = ops.reshape(values, [ops.shape(values)[0], -1, height])
    return ops.concatenate([values, *[ops.ones_like(values[..., :1])] * biases], axis=-1)


def has_bias(layer: keras.Layer) -> bool:
    """Tells whether a stock or Bayesian layer adds a bias."""
    return layer.use_bias if isinstance(layer, BayesianLayer) else layer.bias is not None


@contextlib.contextmanager
def tapped(layer: keras.Layer, nudge: Tensor | None = None) -> Iterator[list[Tensor]]:
    """Collects the inputs of each call, and adds `nudge` to the outputs before the activation."""
    seen: list[Tensor] = []
    own, call, activation = vars(layer), layer.call, layer.activation

    def call_and_record(inputs: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        seen.append(inputs)
        return call(inputs, *args, **kwargs)

    def nudged(outputs: Tensor) -> Tensor:
        if nudge is not None:
            outputs += ops.cast(ops.reshape(nudge, ops.shape(outputs)), outputs.dtype)
        return activation(outputs) if activation else outputs

    # Keras has no hooks. Written to `vars`, these two escape its tracking of attributes.
    own.update(call=call_and_record, activation=nudged)
    try:
        yield seen
    finally:
        own["activation"] = activation
        del own["call"]
