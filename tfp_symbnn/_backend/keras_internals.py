"""Private Keras names, each with a clear error for a Keras that has dropped it."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

_MASK, _LOGITS = "_keras_mask", "_keras_logits"


def require(owner: Any, name: str) -> Any:
    """Returns a private attribute of one of Keras's objects."""
    if getattr(owner, name, None) is None:
        raise RuntimeError(
            f"tfp-symbnn needs Keras's private name `{name}`, which Keras {keras.__version__} no "
            'longer has. Upgrade tfp-symbnn, or install "keras<3.17".'
        )
    return getattr(owner, name)


@functools.cache
def _check_attachments() -> None:
    """A missing attachment looks like a tensor without one, so this tries tensors that have one."""
    with tf.init_scope():
        require(keras.layers.Masking()(tf.ones([1, 1, 1])), _MASK)
        require(keras.activations.softmax(tf.ones([1, 2])), _LOGITS)


def padding_mask(tensor: tf.Tensor) -> tf.Tensor | None:
    """Returns the padding mask that Keras has attached to a tensor."""
    _check_attachments()
    return getattr(tensor, _MASK, None)


def attached_logits(probabilities: tf.Tensor) -> tf.Tensor | None:
    """Returns the logits that a softmax or a sigmoid has attached to its result."""
    _check_attachments()
    return getattr(probabilities, _LOGITS, None)


def rearranged(function: Callable[..., tf.Tensor], *tensors: tf.Tensor) -> tf.Tensor:
    """Applies a function that only moves entries, and moves what Keras has attached with them.

    Losses obey the padding mask, and use a softmax's logits in place of clipped probabilities.
    """
    result = function(*tensors)
    for name, read in ((_MASK, padding_mask), (_LOGITS, attached_logits)):
        if read(tensors[0]) is not None:
            setattr(result, name, function(*map(read, tensors)))
    return result


def with_padding_mask(tensor: tf.Tensor, mask: tf.Tensor | None) -> tf.Tensor:
    """Attaches a padding mask."""
    if mask is not None:
        setattr(tensor, _MASK, mask)
    return tensor


def graph_nodes(model: keras.Function) -> Iterator[tuple[keras.Operation, list[Any], list[Any]]]:
    """Yields the operation, input tensors and output tensors of each call in a functional model."""
    for _, nodes in sorted(require(model, "_nodes_by_depth").items(), reverse=True):
        for node in nodes:
            if not node.is_input:
                yield node.operation, node.input_tensors, node.outputs
