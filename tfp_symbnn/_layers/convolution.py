"""Bayesian convolutions."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import keras
import tensorflow_probability as tfp
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.priors import Prior
from tfp_symbnn._layers.through_tfp import ThroughTFP
from tfp_symbnn._serialization import register

GEOMETRY = ("filters", "kernel_size", "strides", "padding", "dilation_rate")


class BayesianConv(ThroughTFP):
    """Base of the convolutions. `BayesianConv2D` documents the arguments."""

    _rank: ClassVar[int]
    _paddings: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        filters: int,
        kernel_size: int | Sequence[int],
        strides: int | Sequence[int] = 1,
        padding: str = "valid",
        *,
        num_data: int,
        activation: Any = None,
        dilation_rate: int | Sequence[int] = 1,
        prior: float | Prior = 1.0,
        fixed_mask: Any = None,
        fixed_value: Any = 0.0,
        kl_weight: float = 1.0,
        seed: int | None = None,
        use_bias: bool = True,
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
            use_bias=use_bias,
            kernel_initializer=kernel_initializer,
            bias_initializer=bias_initializer,
            initial_stddev=initial_stddev,
            **kwargs,
        )
        self.filters = checks.positive_int("filters", filters)
        self.kernel_size = self._for_each_axis("kernel_size", kernel_size)
        self.strides = self._for_each_axis("strides", strides)
        self.dilation_rate = self._for_each_axis("dilation_rate", dilation_rate)
        self.padding = checks.one_of("padding", padding, self._paddings)
        if max(self.strides) > 1 and max(self.dilation_rate) > 1:
            checks.refuse("strides", "1 when `dilation_rate` is above 1", strides)
        self.input_spec = keras.InputSpec(ndim=self._rank + 2)

    def _for_each_axis(self, name: str, value: Any) -> tuple[int, ...]:
        values = (value,) * self._rank if isinstance(value, numbers.Number) else value
        if not isinstance(values, Sequence) or len(values) != self._rank:
            checks.refuse(name, f"a positive integer, or {self._rank} of them", value)
        return tuple(checks.positive_int(name, item) for item in values)

    def _reach(self, axis: int) -> int:
        """Returns how far the kernel extends beyond its first position."""
        return self.dilation_rate[axis] * (self.kernel_size[axis] - 1)

    def build(self, input_shape: tuple[Any, ...]) -> None:
        if input_shape[-1] is None:
            checks.refuse("input_shape", "known in its last (channel) axis", input_shape)
        if any(
            size is not None and size < 1 for size in self.compute_output_shape(input_shape)[1:]
        ):
            checks.refuse("kernel_size", f"within inputs of shape {input_shape}", self.kernel_size)
        self._add_weights((*self.kernel_size, input_shape[-1], self.filters))
        self.input_spec = keras.InputSpec(ndim=self._rank + 2, axes={-1: input_shape[-1]})

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        def length(axis: int, size: int) -> int:
            lost = self._reach(axis) if self.padding == "valid" else 0
            return -((lost - size) // self.strides[axis])

        sizes = [size and length(axis, size) for axis, size in enumerate(input_shape[1:-1])]
        return (input_shape[0], *sizes, self.filters)

    def _geometry(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in GEOMETRY}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self._geometry()


@register
class BayesianConv1D(BayesianConv):
    """A 1-D convolution through `tfp.layers.Convolution1DReparameterization`.

    It takes (batch, steps, channels) to (batch, new steps, filters). The arguments are those of
    `BayesianConv2D`, and `padding` may also be "causal".
    """

    _rank = 1
    _paddings = ("valid", "same", "causal")

    def _tfp_layer(self, **kwargs: Any) -> Any:
        geometry = self._geometry() | {"padding": self.padding.replace("causal", "valid")}
        return tfp.layers.Convolution1DReparameterization(**geometry, **kwargs)

    def _through_tfp(self, inputs: Tensor, posterior: Any, draw: Callable[[Any], Tensor]) -> Tensor:
        if self.padding == "causal":
            inputs = ops.pad(inputs, [[0, 0], [self._reach(0), 0], [0, 0]])
        return super()._through_tfp(inputs, posterior, draw)


@register
class BayesianConv2D(BayesianConv):
    """A 2-D convolution through `tfp.layers.Convolution2DReparameterization`.

    It takes (batch, height, width, channels) to (batch, new height, new width, filters).
    `filters`, `kernel_size`, `strides`, `padding` ("valid" or "same") and `dilation_rate` are as in
    `keras.layers.Conv2D`, and the other arguments are as in `BayesianDense`. A `fixed_mask` of
    shape (channels, filters) fixes that connection at every position of the kernel.
    """

    _rank = 2
    _paddings = ("valid", "same")

    def _tfp_layer(self, **kwargs: Any) -> Any:
        return tfp.layers.Convolution2DReparameterization(**self._geometry(), **kwargs)
