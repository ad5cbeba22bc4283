"""Derivatives of functions of tensors and variables."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

LinearMap = Callable[[Sequence[tf.Tensor]], list[tf.Tensor]]


def gradient(function: Callable[[tf.Tensor], tf.Tensor], at: tf.Tensor) -> tf.Tensor:
    """Returns the gradient of a scalar function."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(at)
        value = function(at)
    return tape.gradient(value, at)


def vjp(
    function: Callable[[], list[tf.Tensor]], sources: Sequence[Any]
) -> tuple[list[tf.Tensor], LinearMap]:
    """Runs `function`, which reads some tensors or variables. Returns its outputs and v ↦ Jᵀv.

    The products are dense, and are zeros for a source that reaches no output.
    """
    watched = [own.value if isinstance(own, keras.Variable) else own for own in sources]
    with tf.GradientTape(persistent=True, watch_accessed_variables=False) as tape:
        tape.watch(watched)
        outputs = function()

    def pull(vectors: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        found = tape.gradient(outputs, watched, list(vectors), tf.UnconnectedGradients.ZERO)
        return list(map(tf.convert_to_tensor, found))

    return outputs, pull


def jvp(
    function: Callable[[], list[tf.Tensor]], sources: Sequence[Any]
) -> tuple[list[tf.Tensor], LinearMap]:
    """As `vjp`, but the map is δ ↦ Jδ, and does not run what precedes the sources again.

    Jᵀv is linear in v, so its own `vjp` is that map.
    """
    outputs, pull = vjp(function, sources)
    vectors = list(map(tf.zeros_like, outputs))
    _, transposed = vjp(lambda: pull(vectors), vectors)

    def push(changes: Sequence[tf.Tensor]) -> list[tf.Tensor]:
        moves = transposed(changes)
        for output, move in zip(outputs, moves, strict=True):
            move.set_shape(output.shape)  # Some gradients, such as a slice's, forget it.
        return moves

    return outputs, push


def reaching(function: Callable[[], list[tf.Tensor]], sources: Sequence[tf.Tensor]) -> list[bool]:
    """Tells which of the tensors that `function` reads have a gradient, be it 0."""
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(sources)
        outputs = function()
    return [own is not None for own in tape.gradient(outputs, sources)] if sources else []
