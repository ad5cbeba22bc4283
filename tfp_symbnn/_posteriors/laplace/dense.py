"""Each row's gradient in closed form, where all the covered weights are `BayesianDense` layers'.

A kernel's is the outer product of the layer's inputs and its outputs' gradient. So one backward
pass serves a whole batch, and nothing needs tracing.
"""

import functools
from typing import Any

import keras
import numpy as np
from keras import ops

from tfp_symbnn._backend import gradients
from tfp_symbnn._layers import scope
from tfp_symbnn._layers.base import bayesian_layers
from tfp_symbnn._layers.dense import BayesianDense
from tfp_symbnn._layers.plans import mean_plan
from tfp_symbnn._posteriors.laplace.links import Link
from tfp_symbnn._posteriors.laplace.network import linked


def are_dense(model: keras.Layer, layers: list[keras.Layer], row: Any) -> bool:
    """Tells whether each layer is a `BayesianDense` that reads one vector of a row, once."""
    if any(type(own) is not BayesianDense or own.compute_dtype != own.dtype for own in layers):
        return False
    _, read = _tapped(model, layers, [0] * len(layers), row)
    return all([tuple(x.shape[:-1]) for x in own] == [(1,)] for own in read)


def summed_gradients(
    model: keras.Layer, layers: list[keras.Layer], links: list[Link], pieces: Any, vectors: Any
) -> np.ndarray:
    """Returns Σ Jᵀv, (pieces, weights), for inputs and vectors of shape (pieces, rows, ...)."""
    count, together = vectors[0].shape[:2]
    inputs, vectors = keras.tree.map_structure(
        lambda own: ops.reshape(own, [count * together, *own.shape[2:]]), (pieces, vectors)
    )
    marks = [ops.zeros((count * together, layer.units), layer.dtype) for layer in layers]
    read: list[list[Any]] = []

    def run() -> list[Any]:
        outputs, read[:] = _tapped(model, layers, marks, inputs)
        return linked(outputs, links)

    parts, pulled = [], gradients.vjp(run, marks)[1](vectors)
    for layer, (before,), after in zip(layers, read, pulled, strict=True):
        before, after = (np.reshape(own, (count, together, -1)) for own in (before, after))
        outer = np.multiply if together == 1 else np.matmul
        parts.append(outer(before.swapaxes(1, 2), after).reshape(count, -1))
        if layer.use_bias:
            parts.append(after.sum(axis=1))
    return np.hstack(parts)


def _tapped(
    model: keras.Layer, layers: list[keras.Layer], marks: list[Any], inputs: Any
) -> tuple[Any, list[list[Any]]]:
    """Adds a mark to each layer's affine map. Returns the outputs, and all that each layer read."""
    plan, read = dict(mean_plan(bayesian_layers(model))), [[] for _ in layers]  # type: ignore[var-annotated]

    def tap(affine: scope.Affine, mark: Any, seen: list[Any], x: Any) -> Any:
        seen.append(x)
        return affine(x) + mark

    for layer, mark, seen in zip(layers, marks, read, strict=True):
        plan[id(layer)] = functools.partial(tap, plan[id(layer)], mark, seen)
    with scope.following(plan):
        return model(inputs, training=False), read
