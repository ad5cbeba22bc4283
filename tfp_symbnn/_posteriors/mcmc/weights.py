"""The weights of a model's Bayesian layers as one vector."""

import math
from collections.abc import Sequence

import numpy as np
from keras import ops

from tfp_symbnn._backend.tensors import Tensor, filled_in
from tfp_symbnn._layers.base import BayesianLayer
from tfp_symbnn._layers.plans import Weights


def unflatten(layers: Sequence[BayesianLayer], vector: Tensor) -> Weights:
    """Splits the last axis of `vector`, which holds every kernel and bias, fixed entries too."""
    shapes = [[q.mean.shape for q in layer._mean_fields()] for layer in layers]
    ends = np.cumsum([math.prod(shape) for own in shapes for shape in own], dtype=np.int32)
    parts = iter(ops.split(vector, ends[:-1] if len(ends) > 1 else 1, axis=-1))
    weights = []
    for layer, own in zip(layers, shapes, strict=True):
        arrays = [ops.reshape(next(parts), [*vector.shape[:-1], *shape]) for shape in own]
        kernel, *bias = (ops.cast(array, layer.variable_dtype) for array in arrays)
        weights.append((kernel, bias[0] if bias else None))
    return weights


class FreeWeights:
    """Maps the vector that a sampler moves, which has no fixed entry, to the layers' weights."""

    def __init__(self, layers: Sequence[BayesianLayer]) -> None:
        self.layers = layers
        self._fields = [layer._mean_fields() for layer in layers]
        self.dtype = np.result_type("float32", *(layer.variable_dtype for layer in layers))
        means, stddevs, spreads, is_free = [], [], [], []
        for layer, fields in zip(layers, self._fields, strict=True):
            for q, mean in zip(fields, layer.posterior()[::2], strict=False):
                means.append(mean)
                stddevs.append(np.exp(q.log_stddev))
                spreads.append(np.full(q.mean.shape, math.prod(fields[0].mean.shape[:-1]) ** -0.5))
                is_free.append(np.ones(q.mean.shape) if q.free is None else q.free)
        self._means, self._stddevs, self._spreads = map(self._joined, (means, stddevs, spreads))
        self.is_free = self._joined(is_free) > 0
        self.size = int(self.is_free.sum())

    def _joined(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.ravel(array) for array in arrays]).astype(self.dtype)

    def start(self, kind: str, rng: np.random.Generator) -> np.ndarray:
        """Draws free weights from the "model", or "random" ones of an ordinary initial size."""
        noise = rng.standard_normal(len(self._means), self.dtype)
        vector = self._means + self._stddevs * noise if kind == "model" else self._spreads * noise
        return vector[self.is_free]

    def with_fixed(self, free: np.ndarray) -> np.ndarray:
        """Returns the vector of all weights."""
        vector = self._means.copy()
        vector[self.is_free] = free
        return vector

    def weights(self, free: Tensor) -> Weights:
        """Returns each layer's kernel and bias."""
        whole = free if self.is_free.all() else filled_in(free, self.is_free, self._means)
        return unflatten(self.layers, whole)

    def log_prior(self, weights: Weights) -> Tensor:
        """Returns the log prior density of the free entries, less a constant."""
        terms = []
        for layer, fields, (kernel, bias) in zip(self.layers, self._fields, weights, strict=True):
            terms.append(layer._prior._log_density(kernel, fields[0].free))
            if bias is not None:  # One group, whatever its shape.
                terms.append(layer._prior._log_density(ops.reshape(bias, [-1]), None))
        return sum(ops.cast(term, self.dtype.name) for term in terms)
