"""Running `model.fit` for a set number of steps on arrays, at little cost for each step."""

import dataclasses
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from symbnn_apps._training.batches import shuffled_batches
from symbnn_apps._training.compiled import assign, compiled
from symbnn_apps._training.monitored_fit import Monitor, fit
from symbnn_apps._training.schedule import Schedule
from tfp_symbnn import KLWarmup

_EPOCHS = 40  # An epoch here is a share of the run, after which logs are written.
_EPOCHS_PER_TURN = 10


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
    before_turn: Callable[[int, Any], None] = lambda turn, model: None,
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
        before_turn: Takes the turn and the compiled model when a turn starts or resumes, by which
            time the earlier models are trained.
    """
    epochs, steps, at_once = schedule.divided(_EPOCHS if len(turns) == 1 else _EPOCHS_PER_TURN)
    models = [model for model, _ in turns]
    finished = monitor.checkpoint.state if monitor.checkpoint else {}
    begun: set[int] = set()

    def batches_from(first: int) -> tf.data.Dataset:
        left = [
            (range(max(first, turn * epochs), (turn + 1) * epochs), rows)
            for turn, (_, rows) in enumerate(turns)
        ]
        size = schedule.batch_size
        sizes = {"rows_in_batch": twin.together * size, "rows_in_epoch": steps * size}
        return shuffled_batches(arrays, prepare, left, seed=seed, **sizes)

    def collect(trained: int) -> None:
        for turn, model in enumerate(models[:trained]):
            saved = [finished[f"turn{turn}/{i}"] for i in range(len(model.variables))]
            assign(model.variables, saved)

    def change_turn(epoch: int, logs: Any) -> None:
        turn, into_turn = divmod(epoch, epochs)
        if turn and not into_turn:
            variables = enumerate(twin.model.variables)
            finished.update({f"turn{turn - 1}/{i}": v.numpy() for i, v in variables})
            twin.start_from(models[turn])
        if turn not in begun:
            begun.add(turn)
            collect(turn)
            before_turn(turn, twin.model)

    callbacks = [keras.callbacks.LambdaCallback(on_epoch_begin=change_turn), *callbacks]
    if warmup_steps := round(schedule.warmup * schedule.steps):
        callbacks = [KLWarmup(warmup_steps), *callbacks]
    with compiled(worker, loss, schedule, at_once, (kind, len(turns))) as twin:
        twin.start_from(models[0])
        options = {"epochs": epochs * len(turns), "steps_per_epoch": steps}
        fit(twin.model, batches_from, monitor, callbacks=callbacks, **options)
        assign(models[-1].variables, twin.model.variables)
    collect(len(models) - 1)
