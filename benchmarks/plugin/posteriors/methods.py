"""The contenders. Each trains the task's network, and has one setting that validation chooses."""

import functools
import time
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tasks import Digits, Layers, Split, Table

from tfp_symbnn import (
    BayesianConv2D,
    BayesianDense,
    EmpiricalBayes,
    Ensemble,
    MonteCarlo,
    laplace,
    mcmc,
)

Task = Table | Digits

MEMBERS = 5

# Each setting's candidates, for tables and for digits, and the method that it is chosen with.
CANDIDATES = {
    "decay": ("point", [1e-5, 1e-4, 1e-3, 3e-3], [1e-4, 3e-4, 1e-3]),
    "rate": ("dropout", [0.003, 0.01, 0.03, 0.1], [0.05, 0.1, 0.25]),
    "heat": ("mean_field", [0.01, 0.03, 0.1, 0.2], [0.003]),
    "chain_heat": ("mcmc", [0.03, 0.1, 0.2], [0.003]),
}
SETTINGS = {
    "point": ["decay"],
    "point_ensemble": ["decay"],
    "dropout": ["decay", "rate"],
    "mean_field": ["heat"],
    "ensemble": ["heat"],
    "laplace": ["decay"],
    "mcmc": ["chain_heat"],
}


def settings_of(task: Task, method: str) -> list[str]:
    """On digits the Bayesian layers' prior follows the point network's decay."""
    return list(dict.fromkeys(["decay"] * isinstance(task, Digits) + SETTINGS[method]))


class _AlwaysDropout(keras.layers.Dropout):
    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return super().call(inputs, training=True)


def _point(task: Task, decay: float, rate: float = 0.0) -> keras.Model:
    makers = (keras.layers.Dense, keras.layers.Conv2D)
    decayed = (
        functools.partial(m, kernel_regularizer=keras.regularizers.L2(decay)) for m in makers
    )
    return task.network(Layers(*decayed, lambda: [_AlwaysDropout(rate)] * (rate > 0)))


def _bayesian(task: Task, rows: int, decay: float | None, kl_weight: float = 1.0) -> keras.Model:
    """With a `decay`, the prior pulls the means as hard as that would."""
    prior = (kl_weight / (2 * decay * rows)) ** 0.5 if decay else EmpiricalBayes(1.0, 1.0)
    shared = {"num_data": rows, "prior": prior, "kl_weight": kl_weight}
    dense = functools.partial(BayesianDense, estimator="local", **shared)
    return task.network(Layers(dense, functools.partial(BayesianConv2D, **shared)))


def _compile(task: Task, model: keras.Model, loss: Any) -> None:
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.01, task.steps))
    model.compile(optimizer, loss, steps_per_execution=100)


def _batches(task: Task, split: Split) -> tuple[np.ndarray, ...]:
    rows = np.random.randint(len(split.train[0]), size=(task.steps, task.batch_size))
    return tuple(array[rows] for array in split.train)


def _train(task: Task, model: keras.Model, loss: Any, split: Split) -> keras.Model:
    _compile(task, model, loss)
    data = tf.data.Dataset.from_tensor_slices(_batches(task, split))
    model.fit(data, shuffle=False, verbose=0)
    return model


_loops: dict[Any, tuple[keras.Model, list[np.ndarray], Any]] = {}


def _train_in_one_program(
    key: Any, task: Task, fresh: keras.Model, loss: Any, split: Split
) -> keras.Model:
    """Takes the same steps as one XLA program, which all the runs of a kind share."""
    if key not in _loops:
        _compile(task, fresh, loss)
        fresh.optimizer.build(fresh.trainable_variables)

        @tf.function(jit_compile=True)
        def loop(x: tf.Tensor, y: tf.Tensor) -> None:
            for step in tf.range(task.steps):
                fresh.train_step((x[step], y[step]))

        _loops[key] = fresh, [variable.numpy() for variable in fresh.optimizer.variables], loop
    model, state, loop = _loops[key]
    model.set_weights(fresh.get_weights())
    model.optimizer.set_weights(state)
    loop(*_batches(task, split))
    return model


def fit(
    method: str, task: Task, split: Split, settings: dict[str, Any], is_timed: bool
) -> tuple[keras.Model, float]:
    """Returns the posterior and its CPU seconds. Laplace's leave out training the point network.

    On a table a "heat" is the noise that training assumes. On digits it is the KL's weight, or the
    chains' temperature. A timed run uses plain `fit`, and pays for its own tracing.
    """
    start, rows, is_table = time.process_time(), len(split.train[0]), isinstance(task, Table)
    heat, decay = settings.get("heat") or settings.get("chain_heat"), settings.get("decay")
    loss = task.likelihood(heat) if is_table and heat else task.likelihood()
    if method == "laplace":
        point, _ = fit("point", task, split, {"decay": decay}, False)
        start, loss = time.process_time(), "mse" if is_table else loss
        posterior = laplace(point, *split.train, likelihood=loss, verbose=False)
    elif method == "mcmc":
        posterior = mcmc(
            _bayesian(task, rows, decay),
            *split.train,
            likelihood=loss,
            method="sghmc",
            chains=MEMBERS,
            warmup=40,
            num_samples=20,
            temperature=1.0 if is_table else heat,
            batch_size=task.batch_size,
            seed=np.random.randint(2**31),
            verbose=False,
        )
    else:
        if heat:
            network = functools.partial(_bayesian, task, rows, decay, 1.0 if is_table else heat)
        else:
            network = functools.partial(_point, task, **settings)
        if method.endswith("ensemble"):
            fresh = Ensemble([network() for _ in range(MEMBERS)])
        else:
            fresh = MonteCarlo(network(), 1) if heat else network()
        shared = functools.partial(_train_in_one_program, (task.name, method, *settings.values()))
        posterior = (shared if is_table and not is_timed else _train)(task, fresh, loss, split)
    return posterior, time.process_time() - start
