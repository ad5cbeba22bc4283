"""The generalised Gauss-Newton matrix Σ JᵀΛJ of the training rows, whole or in factors.

Λ = Σ vvᵀ for some vectors v in the shape of the outputs, so each Jᵀv is one backward pass.
"""

import collections
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tfp_symbnn._backend import random
from tfp_symbnn._backend.compiling import own_graph
from tfp_symbnn._backend.keras_internals import padding_mask
from tfp_symbnn._data import count_rows, take_rows
from tfp_symbnn._posteriors.laplace import network
from tfp_symbnn._posteriors.laplace.blocks import Spectrum
from tfp_symbnn._posteriors.laplace.links import Link
from tfp_symbnn._posteriors.laplace.taps import Call, affine_weights, matrix_shape, tapped

MOST_PASSES = 16  # For more outputs than this, Λ is estimated from so many random directions.

Batch = tuple[Any, list[Any], tf.Tensor]
"""Inputs; for each output, None or which of its positions count; and a seed."""


def directions(
    outputs: list[tf.Tensor], links: list[Link], counted: list[Any], seed: tf.Tensor
) -> list[list[tf.Tensor]]:
    """Returns the vectors v, each as an array for every output."""
    sizes = [math.prod(output.shape[1:]) for output in outputs]
    rows, total, dtype = len(outputs[0]), sum(sizes), outputs[0].dtype
    if total <= MOST_PASSES:
        basis = tf.repeat(tf.eye(total, dtype=dtype)[:, None], rows, axis=1)
    else:
        basis = tf.sign(random.normal([MOST_PASSES, rows, total], seed, dtype)) / MOST_PASSES**0.5
    each = []
    parts = zip(outputs, links, counted, tf.split(basis, sizes, axis=-1), strict=True)
    for position, (output, link, is_counted, part) in enumerate(parts, start=1):
        shaped = output[:, None] if len(output.shape) == 1 else output
        root = link.root(shaped, random.salted(seed, position))
        vectors = root(tf.reshape(part, [-1, *shaped.shape]))
        for kept in (padding_mask(output), is_counted):
            if kept is not None:
                vectors *= tf.cast(tf.reshape(kept, [*shaped.shape[:-1], -1]), dtype)
        each.append(tf.unstack(tf.reshape(vectors, [-1, *output.shape])))
    return [list(direction) for direction in zip(*each, strict=True)]


def _tapped_passes(
    model: keras.Layer, layers: list[keras.Layer], links: list[Link], batch: Batch
) -> tuple[list[Call], Iterator[list[tf.Tensor]]]:
    """Returns the layers' calls, and for each v the gradients there: (rows, positions, width)."""
    inputs, counted, seed = batch
    tape = tf.GradientTape(persistent=True, watch_accessed_variables=False)
    with tape, tapped(layers, tape) as calls:
        outputs = network.linked(network.mean_outputs(model, inputs), links)

    def passes() -> Iterator[list[tf.Tensor]]:
        for direction in directions(outputs, links, counted, seed):
            found = network.gradients(tape, outputs, [call.outputs for call in calls], direction)
            yield [
                tf.reshape(tf.cast(g, outputs[0].dtype), [len(g), -1, matrix_shape(call.layer)[1]])
                for g, call in zip(found, calls, strict=True)
            ]

    return calls, passes()


def kronecker_factors(
    model: keras.Layer, layers: list[keras.Layer], links: list[Link], batches: Iterable[Batch]
) -> list[tuple[Spectrum, Spectrum]]:
    """Returns for each layer the mean of aaᵀ over its patches, and the sum of ggᵀ at its outputs.

    Their product stands for the layer's own part of the matrix (Martens and Grosse, 2015). A
    position that no gradient reaches, such as padding, adds nothing to that part and is left out.
    """
    sums: dict[tuple[int, str], Any] = collections.defaultdict(float)

    def add(layer: keras.Layer, side: str, values: np.ndarray) -> None:
        # The smallest eigenvalues decide the uncertainty, and single precision loses them.
        flat = values.reshape(-1, values.shape[-1]).astype(float)
        sums[id(layer), side] += flat.T @ flat
        sums[id(layer), f"{side} count"] += len(flat)

    for batch in batches:
        calls, passes = _tapped_passes(model, layers, links, batch)
        is_reached: list[Any] = [False] * len(calls)
        for found in passes:
            for number, gradient in enumerate(map(np.asarray, found)):
                add(calls[number].layer, "out", gradient)
                is_reached[number] |= gradient.any(axis=-1)
        for call, kept in zip(calls, is_reached, strict=True):
            add(call.layer, "in", call.patches().numpy()[kept])
    return [
        (Spectrum.of(sums[key, "in"] / (sums[key, "in count"] or 1)), Spectrum.of(sums[key, "out"]))
        for key in map(id, layers)
    ]


def tapped_roots(
    model: keras.Layer, layers: list[keras.Layer], links: list[Link], batches: Iterator[Batch]
) -> Iterator[np.ndarray]:
    """Yields each row's Jᵀv, as (rows, weights), for layers that can all be tapped."""
    for batch in batches:
        calls, passes = _tapped_passes(model, layers, links, batch)
        if any(len(call.outputs) != count_rows(batch[0]) for call in calls):
            # A layer whose first axis is not the rows does not tell their gradients apart.
            weights = [weight for layer in layers for weight in affine_weights(layer)]
            yield from row_by_row_roots(model, weights, links, itertools.chain([batch], batches))
            return
        patches = [call.patches() for call in calls]
        for found in passes:
            sums: dict[int, Any] = collections.defaultdict(float)
            for call, own, gradient in zip(calls, patches, found, strict=True):
                sums[id(call.layer)] += tf.matmul(own, gradient, transpose_a=True).numpy()
            yield np.hstack([sums[key].reshape(len(patches[0]), -1) for key in map(id, layers)])


def row_by_row_roots(
    model: keras.Layer, weights: list[keras.Variable], links: list[Link], batches: Iterable[Batch]
) -> Iterator[np.ndarray]:
    """Yields what `tapped_roots` does for any weights at all, at the cost of a pass for each."""
    variables = [weight.value for weight in weights]

    @own_graph
    def root(row: Any, direction: list[tf.Tensor]) -> tf.Tensor:
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(variables)
            outputs = network.linked(network.mean_outputs(model, row), links)
        found = network.gradients(tape, outputs, variables, direction)
        return tf.concat([tf.reshape(gradient, [-1]) for gradient in found], axis=0)

    for inputs, counted, seed in batches:
        outputs = network.linked(network.mean_outputs(model, inputs), links)
        for direction in directions(outputs, links, counted, seed):
            arrays = keras.tree.map_structure(keras.ops.convert_to_numpy, (inputs, direction))
            yield np.array([root(*take_rows(arrays, i, i + 1)) for i in range(len(outputs[0]))])


def full_matrix(roots: Iterable[np.ndarray], is_free: np.ndarray) -> Spectrum:
    """Sums the roots' outer products. Until they outnumber the weights, they are only kept."""
    kept: list[np.ndarray] = []
    matrix: Any = 0
    for root in roots:
        kept.append(root * is_free)
        if sum(map(len, kept)) >= len(is_free):
            joined, kept = np.vstack(kept, dtype=float), []
            matrix += joined.T @ joined
    joined = np.vstack([np.empty((0, len(is_free))), *kept])
    return Spectrum.of(matrix + joined.T @ joined) if np.ndim(matrix) else Spectrum.of_root(joined)
