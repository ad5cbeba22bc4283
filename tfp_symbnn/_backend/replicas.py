"""Training on several replicas, under `tf.distribute`.

`tests/plugin/test_distributed.py` fails when a work-around in `DistributedModel` can go.
"""

import itertools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tfp_symbnn._backend import random
from tfp_symbnn._backend.keras_internals import require

_PACKED = "\n"  # Comes before each name in the key of logs that travel together.


def own_seed(seed: tf.Tensor) -> tf.Tensor:
    """Returns a seed that differs between replicas, whose seed generators move in step."""
    context = tf.distribute.get_replica_context()
    if context is None or context.num_replicas_in_sync == 1:
        return seed
    return random.folded(seed, context.replica_id_in_sync_group)


def mean(value: tf.Tensor) -> tf.Tensor:
    """Returns the mean of every replica's `value`."""
    context = tf.distribute.get_replica_context()
    return value if context is None else context.all_reduce("MEAN", value)


class DistributedModel(keras.Model):
    """Mends the places where Keras's `fit` fails under `tf.distribute`."""

    def _is_replicated(self) -> bool:
        return bool(self.distribute_strategy.num_replicas_in_sync > 1)

    def _has_several_workers(self) -> bool:
        resolver = self.distribute_strategy.cluster_resolver
        jobs = resolver.cluster_spec().as_dict() if resolver else {}
        return sum(len(jobs.get(job, ())) for job in ("chief", "worker")) > 1

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        # Keras averages the first batch over replicas, which fails for a whole (x, y) tuple.
        if iterator is not None and self._is_replicated():
            _, _, batches = next(iter(iterator))
            data_batch = self.distribute_strategy.experimental_local_results(next(batches))[0]
            iterator = None
        super()._maybe_symbolic_build(iterator, data_batch)

    def _stepped_from_python(self, function: Callable[..., Any]) -> Callable[..., Any]:
        # Keras's loop for `steps_per_execution` gives an invalid graph with several replicas. Fed
        # from a plain iterator, Keras runs the steps from Python.
        if not self._is_replicated():
            return function
        if self._has_several_workers():
            require(keras.Model, "_maybe_symbolic_build")
            require(keras.Model, "_make_function")
        return lambda batches: function(itertools.chain([next(batches)], batches))

    def _begin(self, phase: str, force: bool) -> None:
        """Makes the function of "train" or "test", as each `fit` or `evaluate` starts."""
        if force or getattr(self, f"{phase}_function") is None:
            getattr(super(), f"make_{phase}_function")(force)
            function = self._stepped_from_python(getattr(self, f"{phase}_function"))
            setattr(self, f"{phase}_function", function)

    def make_train_function(self, force: bool = False) -> None:
        self._begin("train", force)

    def make_test_function(self, force: bool = False) -> None:
        self._begin("test", force)

    def _make_function(self, step: Callable[[Any], Any]) -> Callable[..., Any]:
        if not self._has_several_workers():
            return super()._make_function(step)
        function = super()._make_function(lambda data: self._reducible(step(data)))
        return lambda batches: _unpacked(function(batches))

    def _reducible(self, logs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        # Keras reduces the logs of several workers along an axis 0 that scalars do not have. Each
        # entry takes two exchanges, so the scalars travel as one.
        logs = keras.tree.map_structure(tf.convert_to_tensor, logs)
        names = [name for name, value in logs.items() if _is_plain_scalar(value)]
        if names:
            logs[_PACKED + _PACKED.join(names)] = tf.stack([logs.pop(name) for name in names])
        return keras.tree.map_structure(lambda value: value[None], logs)


def _is_plain_scalar(value: Any) -> bool:
    return tf.is_tensor(value) and value.shape.rank == 0 and value.dtype == keras.config.floatx()


def _unpacked(logs: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
    """Parts the scalars that `_reducible` joined."""
    for key in [key for key in logs if key.startswith(_PACKED)]:
        logs.update(zip(key.split(_PACKED)[1:], tf.unstack(logs.pop(key)), strict=True))
    return logs
