"""Which stock layers have a Bayesian counterpart, and how each is made from a trained one."""

from typing import Any

import keras

from tfp_symbnn._layers.attention import (
    BayesianGroupQueryAttention,
    BayesianMultiHeadAttention,
    BayesianProjections,
)
from tfp_symbnn._layers.base import is_for_point_weights
from tfp_symbnn._layers.convolution import GEOMETRY, BayesianConv1D, BayesianConv2D
from tfp_symbnn._layers.dense import BayesianDense
from tfp_symbnn._layers.einsum_dense import BayesianEinsumDense
from tfp_symbnn._layers.embedding import BayesianEmbedding
from tfp_symbnn._layers.nesting import children
from tfp_symbnn._layers.recurrent.base import LOOP, BayesianRecurrent
from tfp_symbnn._layers.recurrent.gru import BayesianGRU
from tfp_symbnn._layers.recurrent.lstm import BayesianLSTM

_AFFINE = ("activation", "use_bias")
# A copy must pass on a padding mask only if its original does, which depends on Keras's version.
_RECURRENT = (
    *_AFFINE,
    *LOOP,
    "units",
    "recurrent_activation",
    "dropout",
    "recurrent_dropout",
    "supports_masking",
)

# Each stock layer's counterpart, and the attributes that become its arguments.
_COUNTERPARTS: dict[type, tuple[Any, tuple[str, ...]]] = {
    keras.layers.Dense: (BayesianDense, (*_AFFINE, "units")),
    keras.layers.Conv1D: (BayesianConv1D, (*_AFFINE, *GEOMETRY)),
    keras.layers.Conv2D: (BayesianConv2D, (*_AFFINE, *GEOMETRY)),
    keras.layers.EinsumDense: (BayesianEinsumDense, ("activation", "equation", "bias_axes")),
    keras.layers.Embedding: (BayesianEmbedding, ("input_dim", "output_dim", "mask_zero")),
    keras.layers.LSTM: (BayesianLSTM, (*_RECURRENT, "unit_forget_bias")),
    keras.layers.GRU: (BayesianGRU, (*_RECURRENT, "reset_after")),
    keras.layers.MultiHeadAttention: (BayesianMultiHeadAttention, ()),
    keras.layers.GroupQueryAttention: (BayesianGroupQueryAttention, ()),
}
KINDS = tuple(_COUNTERPARTS)


def obstacle(layer: Any) -> str | None:
    """Returns why a layer cannot be converted, or None if it can."""
    if type(layer) not in KINDS:
        return f"{type(layer).__name__} has no Bayesian counterpart"
    traits = {
        "channels-first": getattr(layer, "data_format", None) == "channels_first",
        "grouped": getattr(layer, "groups", 1) != 1,
        "stateful": getattr(layer, "stateful", False),
        "quantised": any(part.quantization_mode for part in (layer, *children(layer))),
    }
    return next((f"it is {trait}" for trait, applies in traits.items() if applies), None)


def counterpart(layer: keras.Layer, **options: Any) -> keras.Layer:
    """Returns an unbuilt Bayesian layer like `layer`, with these further arguments."""
    kind, names = _COUNTERPARTS[type(layer)]
    if issubclass(kind, BayesianProjections):
        config = {k: v for k, v in layer.get_config().items() if not is_for_point_weights(k)}
        return kind(weights_seed=options.pop("seed"), **config, **options)
    if kind is BayesianEinsumDense:
        options["output_shape"] = layer.partial_output_shape
    return kind(
        activity_regularizer=layer.activity_regularizer,
        dtype=layer.dtype_policy,
        name=layer.name,
        **{name: _unshared(getattr(layer, name)) for name in names},
        **options,
    )


def copy_means(layer: keras.Layer, twin: keras.Layer) -> None:
    """Makes a trained layer's weights the means of its built counterpart."""
    if isinstance(twin, BayesianProjections):
        twins = {part.name: part for part in children(twin)}
        for part in children(layer):
            if part.weights:
                copy_means(part, twins[part.name])
        return
    if isinstance(twin, BayesianRecurrent):
        layer = layer.cell
        twin._kernel_mean.assign(keras.ops.concatenate([layer.kernel, layer.recurrent_kernel]))
    else:
        is_table = isinstance(twin, BayesianEmbedding)
        twin._kernel_mean.assign(layer.embeddings if is_table else layer.kernel)
    if twin.use_bias:
        twin._bias_mean.assign(layer.bias)


def _unshared(argument: Any) -> Any:
    """Copies an activation that has weights, such as PReLU."""
    if not getattr(argument, "weights", None):
        return argument
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(argument))
    copy.set_weights(argument.get_weights())
    return copy
