"""Writing summaries for TensorBoard."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf


def open_writer(folder: str, strategy: tf.distribute.Strategy) -> Any:
    """Returns a writer, to be closed. Among several workers only the chief's writes anything."""
    if strategy.cluster_resolver and not strategy.extended.should_save_summary:
        return tf.summary.create_noop_writer()
    return tf.summary.create_file_writer(folder)


def write(writer: Any, step: int, values: Mapping[str, Any]) -> None:
    """Writes each number as a scalar, and each array as a histogram."""
    with writer.as_default(step=step):
        for tag, value in values.items():
            (tf.summary.histogram if np.ndim(value) else tf.summary.scalar)(tag, value)
    writer.flush()
