"""The base of the layers that TFP has too, and so can compute."""

from collections.abc import Callable
from typing import Any

import tensorflow_probability as tfp
from keras import ops

from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._layers.base import BayesianLayer


class ThroughTFP(BayesianLayer):
    """Base of the dense and convolution layers.

    TFP's layers are Keras 2 layers, which Keras 3 refuses. So this layer owns every variable, and
    each call hands a fresh posterior to a fresh TFP layer that owns nothing.
    """

    def _tfp_layer(self, **kwargs: Any) -> Any:
        """Returns the TFP layer that applies this layer's kernel."""
        raise NotImplementedError

    def _through_tfp(self, inputs: Tensor, posterior: Any, draw: Callable[[Any], Tensor]) -> Tensor:
        """Applies the kernel `draw(posterior)` to `inputs`, by TFP's layer."""
        layer = self._tfp_layer(
            kernel_posterior_fn=lambda *_: posterior,
            kernel_posterior_tensor_fn=lambda q: ops.cast(draw(q), self.compute_dtype),
            kernel_prior_fn=None,
            bias_posterior_fn=None,
            dtype=self.compute_dtype,
            name="tfp",
        )
        # Keras 2's `__call__` would only add bookkeeping, and its own mixed-precision rules.
        layer.build(inputs.shape)
        return layer.call(inputs)

    def _add_bias(self, outputs: Tensor, bias: Tensor | None) -> Tensor:
        return outputs if bias is None else ops.add(outputs, ops.cast(bias, outputs.dtype))

    def _apply(self, kernel: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
        return self._add_bias(self._through_tfp(inputs, None, lambda _: kernel), bias)

    def _draw_and_apply(self, inputs: Tensor, **_: Any) -> Tensor:
        """The reference path: TFP draws one kernel and applies it."""
        q, seed = self.posterior(), self._next_seed()
        kernel = tfp.distributions.Normal(q.kernel_mean, q.kernel_stddev)
        outputs = self._through_tfp(inputs, kernel, lambda kernel: kernel.sample(seed=seed))
        if not self.use_bias:
            return outputs
        bias = tfp.distributions.Normal(q.bias_mean, q.bias_stddev)
        return self._add_bias(outputs, bias.sample(seed=random.salted(seed, 1)))
