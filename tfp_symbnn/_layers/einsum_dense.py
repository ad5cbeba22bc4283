"""The Bayesian layer for any product that `einsum` can write."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from tfp_symbnn._backend import compiling
from tfp_symbnn._backend.tensors import Tensor, read
from tfp_symbnn._layers.base import BayesianLayer
from tfp_symbnn._layers.priors import Prior
from tfp_symbnn._serialization import register


@register
class BayesianEinsumDense(BayesianLayer):
    """`keras.layers.EinsumDense` with an independent Gaussian over every free weight and bias.

    `equation`, `output_shape`, `activation` and `bias_axes` are as in that layer, and so are the
    shapes of the kernel and the bias. The other arguments are as in `BayesianDense`. A `fixed_mask`
    has the shape of the kernel, or of its last two axes.
    """

    def __init__(
        self,
        equation: str,
        output_shape: int | Sequence[int | None],
        activation: Any = None,
        bias_axes: str | None = None,
        *,
        num_data: int,
        prior: float | Prior = 1.0,
        fixed_mask: Any = None,
        fixed_value: Any = 0.0,
        kl_weight: float = 1.0,
        seed: int | None = None,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        initial_stddev: float = 0.01,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            activation=activation,
            num_data=num_data,
            prior=prior,
            fixed_mask=fixed_mask,
            fixed_value=fixed_value,
            kl_weight=kl_weight,
            seed=seed,
            use_bias=bias_axes is not None,
            kernel_initializer=kernel_initializer,
            bias_initializer=bias_initializer,
            initial_stddev=initial_stddev,
            **kwargs,
        )
        self.equation = equation
        self.bias_axes = bias_axes
        self.partial_output_shape = keras.tree.flatten(output_shape)

    def _stock(self, input_shape: tuple[Any, ...]) -> keras.Layer:
        """Returns a built stock layer that reads the equation for this one, and is then dropped."""
        kernel, bias = self._mean_initializers()
        stock = keras.layers.EinsumDense(
            self.equation,
            tuple(self.partial_output_shape),
            bias_axes=self.bias_axes,
            kernel_initializer=kernel,
            bias_initializer=bias,
            dtype=self.variable_dtype,
            name="stock",
        )
        with compiling.eagerly():
            stock.build(input_shape)
        return stock

    def build(self, input_shape: tuple[Any, ...]) -> None:
        stock = self._stock(input_shape)
        self._add_weights(
            stock.kernel.shape,
            stock.bias.shape if self.use_bias else None,
            (
                lambda shape, dtype: read(stock.kernel),
                lambda shape, dtype: read(stock.bias),
            ),
        )
        self.input_spec = keras.InputSpec(ndim=len(input_shape))

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(self._stock(input_shape).compute_output_shape(input_shape))

    def _apply(self, kernel: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
        outputs = ops.einsum(self.equation, inputs, ops.cast(kernel, self.compute_dtype))
        return outputs if bias is None else outputs + ops.cast(bias, outputs.dtype)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        del config["use_bias"]
        return config | {
            "equation": self.equation,
            "output_shape": tuple(self.partial_output_shape),
            "bias_axes": self.bias_axes,
        }
