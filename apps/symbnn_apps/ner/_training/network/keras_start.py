"""Starting a Keras network from a trained head, whose posterior becomes the prior."""

import math

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps.ner._model.network.layout import Head
from tfp_symbnn import Prior

_NARROWEST = 0.005  # A weight that a mask fixed gets this, since the new network has no mask.
_WIDEST_START = 0.05


class EarlierPosterior(Prior):
    """The Gaussian that each weight of one layer ended with."""

    def __init__(self, head: Head, layer: str) -> None:
        self._by_shape = {
            head[f"{layer}_{part}_mean"].ndim: (
                head[f"{layer}_{part}_mean"],
                np.maximum(head[f"{layer}_{part}_stddev"], _NARROWEST),
            )
            for part in ("kernel", "bias")
        }

    def log_prob(self, weights: tf.Tensor) -> tf.Tensor:
        mean, stddev = self._by_shape[len(weights.shape) - 1]  # The first axis is of draws.
        return -tf.square((weights - mean) / stddev) / 2 - np.log(stddev * math.sqrt(2 * math.pi))


class _PointPrior(keras.regularizers.Regularizer):
    """A Gaussian prior for point weights, as a penalty."""

    def __init__(self, centre: np.ndarray, strength: float) -> None:
        self._centre = centre
        self._strength = strength

    def __call__(self, weights: tf.Tensor) -> tf.Tensor:
        return self._strength * tf.nn.l2_loss(weights - self._centre)


def start_from(network: keras.Model, head: Head, strength: float) -> None:
    """Sets the weights, and ties the point weights to their values with `strength` / 2 · Δ²."""
    embedder = network.get_layer("embedder")
    names = ("hashed", "embedding_kernel", "embedding_bias")
    for variable, name in zip(
        (embedder.hashed, embedder.kernel, embedder.bias), names, strict=True
    ):
        variable.assign(head[name])
        variable.regularizer = _PointPrior(head[name], strength)
    for layer in ("hidden", "output"):
        values = []
        for part in (f"{layer}_kernel", f"{layer}_bias"):
            stddev = np.clip(head[f"{part}_stddev"], _NARROWEST, _WIDEST_START)
            values += [head[f"{part}_mean"], np.log(stddev)]
        network.get_layer(layer).set_weights(values)
