"""The layer that learns a noise level for each target."""

import math
from typing import Any

import keras
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._serialization import register


@register
class LearnedNoise(keras.Layer):
    """Appends a learned noise level for each target, for a likelihood with "predicted" noise.

    It takes (..., targets) to (..., 2 · targets). The levels are point estimates.

    Args:
        initial_stddev: Starting noise level: a standard deviation, a scale or a dispersion.
        **kwargs: Arguments of `keras.Layer`.
    """

    def __init__(self, initial_stddev: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._initial_stddev = checks.positive("initial_stddev", initial_stddev)
        self.supports_masking = True

    def build(self, input_shape: tuple[Any, ...]) -> None:
        inverse_softplus = self._initial_stddev + math.log(-math.expm1(-self._initial_stddev))
        start = keras.initializers.Constant(inverse_softplus)
        self._raw_stddev = self.add_weight(input_shape[-1:], start, name="raw_stddev")

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*input_shape[:-1], 2 * input_shape[-1])

    def call(self, inputs: Tensor) -> Tensor:
        return ops.concatenate([inputs, ops.zeros_like(inputs) + self._raw_stddev], axis=-1)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"initial_stddev": self._initial_stddev}
