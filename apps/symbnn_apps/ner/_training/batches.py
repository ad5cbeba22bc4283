"""The rows of `Examples` as `tf.data` sets."""

import tensorflow as tf

from symbnn_apps.ner._training.examples import Examples, TokenRows


def training_data(examples: Examples, epochs: range, seed: int) -> tf.data.Dataset:
    """Returns the batches of the given epochs, one after another."""

    def batches_of(epoch: tf.Tensor) -> tf.data.Dataset:
        # Not `from_generator`, which retunes the process's allocator and so slows every step.
        types = [tf.int32, tf.int32, tf.float32]
        arrays = tf.numpy_function(lambda e: tuple(examples.epoch(int(e), seed)), [epoch], types)
        shapes = ([None, None, None, 4], [None] * 3, [None] * 3 + examples.weights_axis)
        return tf.data.Dataset.from_tensor_slices(tuple(map(tf.ensure_shape, arrays, shapes)))

    return _shared(tf.data.Dataset.range(epochs.start, epochs.stop).flat_map(batches_of))


def dev_data(rows: TokenRows) -> tf.data.Dataset:
    """Returns the rows in batches, in order."""
    return _shared(tf.data.Dataset.from_tensor_slices(tuple(rows)).batch(8))


def _shared(data: tf.data.Dataset) -> tf.data.Dataset:
    """Every worker makes the same batches, and takes its own rows of each."""
    options = tf.data.Options()
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return data.with_options(options)
