"""Running `model.fit` for a set number of steps on arrays, at little cost for each step."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps._files.files import PathLike
from symbnn_apps._training.checkpoint import Checkpoint
from symbnn_apps._training.monitored_fit import fit
from tfp_symbnn import KLWarmup

_EPOCHS = 40  # An epoch here is a share of the run, after which logs are written.
_EPOCHS_PER_TURN = 10
_MOST_STEPS_PER_EXECUTION = 50

# Tracing and compiling can cost more than training, so the last compiled model is kept for the
# next run of the same kind: another seed, split or fold.
_compiled: dict[Hashable, tuple[keras.Model, list[np.ndarray]]] = {}


@dataclasses.dataclass(frozen=True)
class Schedule:
    """How Adam is run.

    Attributes:
        steps: Steps in all, rounded up to fill the epochs evenly.
        batch_size: Rows in a step. `train` takes no more than there are.
        first_rate: Learning rate at the start.
        last_rate: Learning rate at the end.
        cosine: Whether the rate falls along a cosine rather than a line.
        beta_2: Adam's decay of squared gradients.
        clip_norm: Limit on the gradient's norm.
        warmup: Share of the steps over which the KL's weight rises to 1.
        xla: Whether to compile with XLA, which pays only for steps made of small operations.
    """

    steps: int
    batch_size: int
    first_rate: float
    last_rate: float
    cosine: bool = False
    beta_2: float = 0.999
    clip_norm: float | None = None
    warmup: float = 0.0
    xla: bool = False

    def optimizer(self) -> keras.Optimizer:
        """Returns a fresh optimiser."""
        schedules, first, last = keras.optimizers.schedules, self.first_rate, self.last_rate
        if self.cosine:
            rate = schedules.CosineDecay(first, self.steps, alpha=last / first)
        else:
            rate = schedules.PolynomialDecay(first, self.steps, last)
        return keras.optimizers.Adam(rate, beta_2=self.beta_2, global_clipnorm=self.clip_norm)


class Monitor(NamedTuple):
    """What a run shows and keeps. See `symbnn_apps._training.monitored_fit.fit`."""

    progress: str | None = None
    logdir: PathLike | None = None
    checkpoint: Checkpoint | None = None


def train(
    model: keras.Model,
    loss: Any,
    arrays: tuple[np.ndarray, ...],
    schedule: Schedule,
    **options: Any,
) -> None:
    """Trains one model in place, on every row. `train_in_turn` explains the arguments."""
    rows = len(arrays[0])
    schedule = dataclasses.replace(schedule, batch_size=min(schedule.batch_size, rows))
    options["kind"] = options["kind"], rows
    train_in_turn(model, [(model, np.arange(rows))], loss, arrays, schedule, **options)


def train_in_turn(
    worker: keras.Model,
    turns: Sequence[tuple[keras.Model, np.ndarray]],
    loss: Any,
    arrays: tuple[np.ndarray, ...],
    schedule: Schedule,
    *,
    seed: int,
    monitor: Monitor,
    kind: Hashable,
    prepare: Callable[..., tuple[tf.Tensor, tf.Tensor]] = lambda x, y: (x, y),
    callbacks: Sequence[keras.callbacks.Callback] = (),
    before_turn: Callable[[int], None] = lambda turn: None,
) -> None:
    """Trains models in place, one after another, under the strategy in whose scope they were built.

    They share one `fit`, and so one compiled step, progress bar, log and checkpoint.

    Args:
        worker: The built model that is compiled, and takes each turn's variables.
        turns: Models that differ from it only in those, each with the rows that it sees.
        loss: Their loss.
        arrays: Arrays with one row for each example.
        schedule: How to run Adam for each model.
        seed: Seed of the order of rows.
        monitor: Progress bar, logs and checkpoint.
        kind: Must differ between runs whose models or losses differ in more than their variables.
        prepare: Takes a batch of each array to inputs and targets.
        callbacks: Further callbacks.
        before_turn: Called before each turn but the first, when the earlier models are trained.
    """
    epochs = _EPOCHS if len(turns) == 1 else _EPOCHS_PER_TURN
    epochs = min(epochs, math.ceil(schedule.steps / _MOST_STEPS_PER_EXECUTION))
    executions = math.ceil(schedule.steps / epochs / _MOST_STEPS_PER_EXECUTION / (1 + schedule.xla))
    steps_per_execution = math.ceil(schedule.steps / epochs / executions)
    steps_per_epoch = executions * steps_per_execution

    strategy = worker.distribute_strategy
    xla = schedule.xla and strategy.num_replicas_in_sync == 1
    shapes = [tuple(variable.shape) for variable in worker.variables]
    key = (kind, schedule, strategy, len(turns), *shapes)
    if (kept := _compiled.pop(key, None)) is not None:
        twin, fresh_optimizer = kept
        _assign(twin.optimizer.variables, fresh_optimizer)
    else:
        twin = worker
        with strategy.scope():
            twin.compile(
                schedule.optimizer(),
                loss,
                steps_per_execution=steps_per_execution,
                jit_compile=False,
            )
            twin.optimizer.build(twin.trainable_variables)
        if xla:
            _compile_whole_executions(twin, steps_per_execution)
        fresh_optimizer = [variable.numpy() for variable in twin.optimizer.variables]

    models = [model for model, _ in turns]
    _assign(twin.variables, models[0].variables)
    first_epoch = monitor.checkpoint.restore(twin) if monitor.checkpoint else 0
    size = schedule.batch_size
    orders = [
        tf.data.Dataset.range(max(first_epoch, turn * epochs), (turn + 1) * epochs).map(
            functools.partial(_batches_of_rows, rows, size, steps_per_epoch, seed)
        )
        for turn, (_, rows) in enumerate(turns)
    ]
    order = functools.reduce(tf.data.Dataset.concatenate, orders).repeat()
    tensors = [tf.constant(array) for array in arrays]
    together = steps_per_execution if xla else 1
    order = order.map(lambda rows: tf.reshape(rows, [-1, together * size])).unbatch()
    batches = order.map(lambda rows: prepare(*(tf.gather(tensor, rows) for tensor in tensors)))
    # Batches are too cheap to gain from tuning threads, which can take a minute to stop.
    options = tf.data.Options()
    options.autotune.enabled = False
    finished = monitor.checkpoint.state if monitor.checkpoint else {}

    def collect(trained: int) -> None:
        for turn, model in enumerate(models[:trained]):
            _assign(model.variables, [finished[f"turn{turn}/{i}"] for i in range(len(shapes))])

    def change_turn(epoch: int, logs: Any) -> None:
        turn, into_turn = divmod(epoch, epochs)
        if turn and not into_turn:
            finished.update(
                {f"turn{turn - 1}/{i}": v.numpy() for i, v in enumerate(twin.variables)}
            )
            collect(turn)
            before_turn(turn)
            _assign(twin.variables, models[turn].variables)
            _assign(twin.optimizer.variables, fresh_optimizer)

    callbacks = [keras.callbacks.LambdaCallback(on_epoch_begin=change_turn), *callbacks]
    warmup_steps = round(schedule.warmup * schedule.steps)
    fit(
        twin,
        batches.with_options(options),
        epochs=epochs * len(turns),
        steps_per_epoch=steps_per_epoch,
        callbacks=[KLWarmup(warmup_steps), *callbacks] if warmup_steps else callbacks,
        **monitor._asdict(),
    )
    _assign(models[-1].variables, twin.variables)
    collect(len(models) - 1)
    _compiled.clear()
    _compiled[key] = twin, fresh_optimizer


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


def _assign(variables: list[keras.Variable], values: list[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(np.asarray(value))


def _batches_of_rows(
    rows: np.ndarray, size: int, steps: int, seed: int, epoch: tf.Tensor
) -> tf.Tensor:
    """Gives an epoch's rows from shuffled passes. It has its own seed, so a resume is exact."""
    passes = math.ceil(size * steps / len(rows))
    keys = tf.random.stateless_uniform([passes, len(rows)], tf.stack([np.int64(seed), epoch]))
    order = tf.reshape(tf.argsort(keys), [-1])[: size * steps]
    return tf.gather(rows, order)
