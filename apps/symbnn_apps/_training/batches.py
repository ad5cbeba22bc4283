"""Shuffled batches of arrays' rows, the same whether or not the run is resumed."""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf


def shuffled_batches(
    arrays: Sequence[np.ndarray],
    prepare: Callable[..., tuple[tf.Tensor, tf.Tensor]],
    turns: Sequence[tuple[range, np.ndarray]],
    *,
    rows_in_batch: int,
    rows_in_epoch: int,
    seed: int,
) -> tf.data.Dataset:
    """Returns what `prepare` makes of each batch. A turn is some epochs and the rows they see."""
    orders = [
        tf.data.Dataset.range(epochs.start, epochs.stop).map(
            functools.partial(_rows_of_epoch, rows, rows_in_epoch, seed)
        )
        for epochs, rows in turns
    ]
    order = functools.reduce(tf.data.Dataset.concatenate, orders).repeat()
    order = order.map(lambda rows: tf.reshape(rows, [-1, rows_in_batch])).unbatch()
    tensors = [tf.constant(array) for array in arrays]
    batches = order.map(lambda rows: prepare(*(tf.gather(tensor, rows) for tensor in tensors)))
    # Batches are too cheap to gain from tuning threads, which can take a minute to stop.
    options = tf.data.Options()
    options.autotune.enabled = False
    return batches.with_options(options)


def _rows_of_epoch(rows: np.ndarray, count: int, seed: int, epoch: tf.Tensor) -> tf.Tensor:
    """Takes rows from shuffled passes. Each epoch has its own seed, so a resume is exact."""
    passes = math.ceil(count / len(rows))
    keys = tf.random.stateless_uniform([passes, len(rows)], tf.stack([np.int64(seed), epoch]))
    return tf.gather(rows, tf.reshape(tf.argsort(keys), [-1])[:count])
