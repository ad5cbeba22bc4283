"""Keras's attention layers with Bayesian projections, as `make_bayesian` makes them."""

import zlib
from typing import Any

import keras

from tfp_symbnn._backend import random
from tfp_symbnn._layers.base import bayesian_layers, serialize_prior
from tfp_symbnn._layers.einsum_dense import BayesianEinsumDense
from tfp_symbnn._layers.priors import Prior, as_prior
from tfp_symbnn._serialization import register, unversioned, versioned


class BayesianProjections(keras.Layer):
    """Makes each projection Bayesian as the stock layer's `build` assigns it.

    All else is the stock layer's own code, so masks, gates and windows work as they do there.
    """

    def __init__(
        self,
        *,
        num_data: int,
        prior: float | Prior,
        kl_weight: float,
        initial_stddev: float,
        weights_seed: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._prior = as_prior(prior)
        self._weights_seed = weights_seed
        self._options: dict[str, Any] = {
            "num_data": num_data,
            "kl_weight": kl_weight,
            "initial_stddev": initial_stddev,
        }

    def __setattr__(self, name: str, value: Any) -> None:
        if type(value) is keras.layers.EinsumDense:
            value = BayesianEinsumDense(
                value.equation,
                value.partial_output_shape,
                value.activation,
                value.bias_axes,
                prior=self._prior,
                seed=random.spawn_seeds(self._weights_seed + zlib.crc32(name.encode()), 1)[0],
                kernel_initializer=value.kernel_initializer,
                bias_initializer=value.bias_initializer,
                activity_regularizer=value.activity_regularizer,
                dtype=value.dtype_policy,
                name=value.name,
                **self._options,
            )
        super().__setattr__(name, value)

    def get_config(self) -> dict[str, Any]:
        own = {"prior": serialize_prior(self._prior), "weights_seed": self._weights_seed}
        for layer in bayesian_layers(self)[:1]:  # `set_kl` may have changed these.
            own |= {"num_data": layer.num_data, "kl_weight": layer.kl_weight}
        return versioned({**super().get_config(), **self._options, **own})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "BayesianProjections":
        config = unversioned(config)
        return cls(**config | {"prior": keras.saving.deserialize_keras_object(config["prior"])})


@register
class BayesianMultiHeadAttention(BayesianProjections, keras.layers.MultiHeadAttention):
    """`keras.layers.MultiHeadAttention` with Bayesian projections."""


@register
class BayesianGroupQueryAttention(BayesianProjections, keras.layers.GroupQueryAttention):
    """`keras.layers.GroupQueryAttention` with Bayesian projections."""
