"""The Bayesian dense layer."""

from typing import Any

import keras
import tensorflow_probability as tfp
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.priors import Prior
from tfp_symbnn._layers.through_tfp import ThroughTFP
from tfp_symbnn._serialization import register

_SMALLEST_VARIANCE = 1e-20  # The square root has no gradient at 0.


@register
class BayesianDense(ThroughTFP):
    """A dense layer with an independent Gaussian over every free weight and bias.

    Each call draws one kernel and one bias, and takes (..., inputs) to (..., units). The layer adds
    `kl_weight · KL / num_data` to the model's loss, so with a mean negative log-likelihood as loss,
    `fit` minimises −ELBO / `num_data`.

    In a plain call, `tfp.layers.DenseReparameterization` draws the kernel and multiplies by it.
    Under `MonteCarlo` and `predict`, and in training with `estimator="local"`, this library draws
    the noise and TFP's layer only multiplies.

    Args:
        units: Width of the output.
        activation: As in `keras.layers.Dense`.
        num_data: Size of the whole training set, counted in the items that the loss averages
            over: rows, or tokens for a tagger.
        prior: The standard deviation of a zero-mean Gaussian, or a `Prior`.
        fixed_mask: Boolean array of shape (inputs, units), True where the kernel is fixed. A fixed
            entry has no noise, no gradient and no part in the KL. See `symmetry_masks`.
        fixed_value: Value of the fixed entries: a number, or an array of the kernel's shape.
        kl_weight: Weight of the KL in the loss. Any other than 1 tempers the posterior.
        seed: Seed of the initial means and of the draws. Give each layer its own.
        use_bias: Whether there is a bias.
        kernel_initializer: Initializer of the kernel's means.
        bias_initializer: Initializer of the bias's means.
        initial_stddev: Starting value of every σ.
        estimator: How training draws. "weights" draws one kernel for the batch. "local" draws each
            row's outputs from the Gaussian that the weights imply (Kingma et al., 2015), which
            lowers the gradient's variance. It is exact when the layer is applied once to each item
            of the loss. Outside training, both draw weights.
        **kwargs: `name`, `dtype`, `trainable` and the other arguments of `keras.Layer`.
    """

    def __init__(
        self,
        units: int,
        activation: Any = None,
        *,
        num_data: int,
        prior: float | Prior = 1.0,
        fixed_mask: Any = None,
        fixed_value: Any = 0.0,
        kl_weight: float = 1.0,
        seed: int | None = None,
        use_bias: bool = True,
        kernel_initializer: Any = "glorot_uniform",
        bias_initializer: Any = "zeros",
        initial_stddev: float = 0.01,
        estimator: str = "weights",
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
        self.units = checks.positive_int("units", units)
        self._estimator = checks.one_of("estimator", estimator, ("weights", "local"))
        self.input_spec = keras.InputSpec(min_ndim=2)
        self.supports_masking = True

    def build(self, input_shape: tuple[Any, ...]) -> None:
        if input_shape[-1] is None:
            checks.refuse("input_shape", "known in its last axis", input_shape)
        self._add_weights((input_shape[-1], self.units))
        self.input_spec = keras.InputSpec(min_ndim=2, axes={-1: input_shape[-1]})

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*input_shape[:-1], self.units)

    def _tfp_layer(self, **kwargs: Any) -> Any:
        return tfp.layers.DenseReparameterization(self.units, **kwargs)

    def _output_moments(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the mean and standard deviation of each output, before the activation."""
        q = self.posterior()
        mean = self._apply(q.kernel_mean, q.bias_mean, inputs)
        # Squares of small σ vanish in half precision.
        squares = ops.square(ops.cast(inputs, self.variable_dtype))
        bias_variance = None if q.bias_stddev is None else ops.square(q.bias_stddev)
        variance = self._add_bias(squares @ ops.square(q.kernel_stddev), bias_variance)
        return mean, ops.cast(ops.sqrt(variance + _SMALLEST_VARIANCE), self.compute_dtype)

    def _draw_outputs(self, inputs: Tensor) -> Tensor:
        mean, stddev = self._output_moments(inputs)
        return mean + stddev * random.normal(ops.shape(mean), self._next_seed(), mean.dtype)

    def _own_estimator(self, training: bool | None) -> scope.Affine | None:
        return self._draw_outputs if self._estimator == "local" and training else None

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "estimator": self._estimator}
