"""Compiling a model for many small steps, once for all the runs of a kind."""

import contextlib
from collections.abc import Hashable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps._training.schedule import Schedule

# Tracing and compiling can cost more than training, so the last compiled model is kept for the
# next run of the same kind: another seed, split or fold.
_kept: dict[Hashable, "Compiled"] = {}


class Compiled:
    """A compiled `model` that trains the variables of others, taking `together` batches as one."""

    def __init__(self, model: keras.Model, loss: Any, schedule: Schedule, at_once: int) -> None:
        strategy = model.distribute_strategy
        with strategy.scope():
            optimizer = schedule.optimizer()
            model.compile(optimizer, loss, steps_per_execution=at_once, jit_compile=False)
            model.optimizer.build(model.trainable_variables)
        self.model, self.together = model, 1
        if schedule.xla and strategy.num_replicas_in_sync == 1:
            _compile_whole_executions(model, at_once)
            self.together = at_once
        self._fresh_optimizer = [variable.numpy() for variable in model.optimizer.variables]

    def start_from(self, other: keras.Model) -> None:
        """Takes another model's variables, with a fresh optimiser."""
        assign(self.model.variables, other.variables)
        assign(self.model.optimizer.variables, self._fresh_optimizer)


@contextlib.contextmanager
def compiled(
    model: keras.Model, loss: Any, schedule: Schedule, at_once: int, kind: Hashable
) -> Iterator[Compiled]:
    """Lends the last run's model if it was of this `kind`, or else compiles this one."""
    shapes = [tuple(variable.shape) for variable in model.variables]
    key = (kind, schedule, model.distribute_strategy, at_once, *shapes)
    own = _kept.pop(key, None) or Compiled(model, loss, schedule, at_once)
    yield own
    _kept.clear()
    _kept[key] = own


def assign(variables: list[keras.Variable], values: list[Any]) -> None:
    """Gives each variable its value."""
    for variable, value in zip(variables, values, strict=True):
        variable.assign(np.asarray(value))


def _compile_whole_executions(model: keras.Model, steps: int) -> None:
    """Makes `fit` take all the rows of an execution at once, and run them as one XLA program.

    Keras's `jit_compile` launches a program for each step, which costs as much as a small step.
    """

    @tf.function(jit_compile=True, autograph=False)
    def execute(x: tf.Tensor, y: tf.Tensor) -> dict[str, tf.Tensor]:
        x, y = (tf.reshape(rows, [steps, -1, *rows.shape[1:]]) for rows in (x, y))

        def step(index: tf.Tensor) -> list[tf.Tensor]:
            model.train_step((x[index], y[index]))
            return [index + 1]

        tf.while_loop(lambda index: index < steps, step, [0])
        return model.get_metrics_result()

    model.train_function = lambda batches: execute(*next(batches))
