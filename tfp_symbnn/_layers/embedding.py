"""The Bayesian embedding, whose draws cost little however large its table is."""

import functools
import math
from typing import Any

import keras
import numpy as np
from keras import ops

from symbnn_core import checks
from tfp_symbnn._backend import random
from tfp_symbnn._backend.tensors import Tensor, gather
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import BayesianLayer, Gaussians, look_up
from tfp_symbnn._layers.priors import Prior
from tfp_symbnn._serialization import register

_NOISE_ROWS = 2039  # A prime, so that regularly spaced ids do not meet.


@register
class BayesianEmbedding(BayesianLayer):
    """An embedding with an independent Gaussian over every free entry of its table.

    It takes ids of any shape to (..., output_dim). Within a draw, an id has one vector wherever it
    stands. The table is the layer's kernel, of shape (input_dim, output_dim), and there is no bias.

    A draw makes at most 2,039 rows of noise. Ids that differ by a multiple of that number share a
    row, with independent random signs, as in Flipout (Wen et al., 2018). So each vector is an exact
    draw, and any two are uncorrelated.

    `input_dim`, `output_dim`, `embeddings_initializer`, `mask_zero` and `weights` (the starting
    means) are as in `keras.layers.Embedding`, and the other arguments are as in `BayesianDense`.
    """

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        *,
        num_data: int,
        mask_zero: bool = False,
        weights: Any = None,
        prior: float | Prior = 1.0,
        fixed_mask: Any = None,
        fixed_value: Any = 0.0,
        kl_weight: float = 1.0,
        seed: int | None = None,
        initial_stddev: float = 0.01,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            activation=None,
            num_data=num_data,
            prior=prior,
            fixed_mask=fixed_mask,
            fixed_value=fixed_value,
            kl_weight=kl_weight,
            seed=seed,
            use_bias=False,
            kernel_initializer=look_up(
                keras.initializers.get, "embeddings_initializer", embeddings_initializer
            ),
            bias_initializer="zeros",
            initial_stddev=initial_stddev,
            **kwargs,
        )
        self.input_dim = checks.positive_int("input_dim", input_dim)
        self.output_dim = checks.positive_int("output_dim", output_dim)
        self.mask_zero = self.supports_masking = checks.boolean("mask_zero", mask_zero)
        self.autocast = False  # Half precision would round ids that come as floats.
        if weights is not None:
            shape, table = (self.input_dim, self.output_dim), np.asarray(weights)
            if table.shape not in (shape, (1, *shape)):
                raise ValueError(
                    f"`weights` must have the shape (input_dim, output_dim) = {shape}. "
                    f"Received: weights of shape {table.shape}"
                )
            self.build(None)
            self._kernel_mean.assign(table.reshape(shape))

    def build(self, input_shape: Any = None) -> None:
        if not self.built:
            self._add_weights((self.input_dim, self.output_dim))

    def compute_output_shape(self, input_shape: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*input_shape, self.output_dim)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return ops.not_equal(inputs, 0) if self.mask_zero else None

    def _kl(self, draws: int = 1) -> Tensor:
        return super()._kl()  # A sampled KL needs the whole table, and one draw has many terms.

    def _apply(self, kernel: Tensor, bias: Tensor | None, inputs: Tensor) -> Tensor:
        return ops.cast(gather(_with_dense_gradient(kernel), inputs), self.compute_dtype)

    def _draws(
        self, q: Gaussians, count: int, seed: Tensor, draw_kernels: Any = None
    ) -> list[scope.Affine]:
        """Returns the layer's map under `count` draws, none of which makes the whole table."""
        mean, stddev = _with_dense_gradient(q.kernel_mean), _with_dense_gradient(q.kernel_stddev)
        rows, blocks = min(self.input_dim, _NOISE_ROWS), math.ceil(self.input_dim / _NOISE_ROWS)

        def look_up_drawn(noise: Tensor, signs: Tensor, ids: Tensor) -> Tensor:
            epsilon = gather(noise, ids % rows) * gather(signs, ids // rows)
            vectors = gather(mean, ids) + gather(stddev, ids) * epsilon
            return ops.cast(vectors, self.compute_dtype)

        noise = random.many_normal([count, rows, self.output_dim], seed, mean.dtype)
        flips = random.normal([count, blocks, self.output_dim], random.salted(seed, 1), mean.dtype)
        signs = 1 - 2 * ops.cast(flips < 0, mean.dtype)
        pairs = zip(ops.unstack(noise), ops.unstack(signs), strict=True)
        return [functools.partial(look_up_drawn, *pair) for pair in pairs]

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        ids = inputs if inputs.dtype in ("int32", "int64") else ops.cast(inputs, "int32")
        ids = ops.where(ids < 0, ids + self.input_dim, ids)  # Keras counts these from the end.
        return (scope.planned(self) or self._draw_and_apply)(ids)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        for name in ("activation", "use_bias", "bias_initializer"):
            del config[name]
        config["embeddings_initializer"] = config.pop("kernel_initializer")
        names = ("input_dim", "output_dim", "mask_zero")
        return config | {name: getattr(self, name) for name in names}


def _with_dense_gradient(table: Tensor) -> Tensor:
    """A lookup's gradient is sparse, with repeated rows. The KL's is dense, so nothing is lost."""
    return ops.reshape(table, table.shape)
