"""Trains one model under a strategy and writes what it saw: `distributed_run.py STRATEGY FOLDER`.

Strategies must be made before TensorFlow starts, so each needs a process of its own.
"""

import json
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from tfp_symbnn import EmpiricalBayes, GaussianNLL, KLWarmup, MonteCarlo, PosteriorLogger, mlp
from tfp_symbnn._backend.replicas import DistributedModel
from tfp_symbnn._layers import training_draws

ROWS, BATCH = 21, 8  # The last batch splits unevenly.


def batches():
    x = np.random.default_rng(0).normal(size=(ROWS, 3)).astype("float32")
    return tf.data.Dataset.from_tensor_slices((x, np.sin(x[:, :2]))).batch(BATCH)


def train(strategy, folder):
    """With σ near 0 the objective is the same whatever the draws, so runs can be compared."""
    with strategy.scope():
        options = {"prior": EmpiricalBayes(), "initial_stddev": 1e-7, "seed": 0}
        model = MonteCarlo(
            mlp([3, 4, 2], num_data=ROWS, activation="tanh", scheme="heavy", **options), 2
        )
        model.compile(keras.optimizers.SGD(0.05), GaussianNLL(1.0), steps_per_execution=2)
    callbacks = [KLWarmup(3), PosteriorLogger(folder)]
    history = model.fit(
        batches(),
        epochs=2,
        validation_data=batches(),
        callbacks=callbacks,
        shuffle=False,
        verbose=0,
    )
    weights = np.concatenate([np.ravel(weight) for weight in model.get_weights()])
    return {"history": history.history, "weights": weights.tolist()}


def draws(strategy):
    """Each local replica's outputs for one input, by each of the three ways to draw."""
    with strategy.scope():
        network = mlp([1, 1], num_data=1, activation=None, seed=0, estimator="local")
        model = MonteCarlo(network, 1)

    def draw():
        x = tf.ones((1, 1))
        return tf.concat([network(x), model(x)[0], network(x, training=True)], axis=1)[0]

    results = tf.function(lambda: strategy.run(draw))()
    return [result.numpy().tolist() for result in strategy.experimental_local_results(results)]


def fails_without(strategy, method):
    """Tells whether `fit` fails when one work-around is replaced by Keras's own behaviour."""
    stock = getattr(keras.Model, method, lambda self, unchanged: unchanged)
    kind = type("Model", (DistributedModel,), {method: stock, "call": lambda m, x: m.dense(x)})
    with strategy.scope():
        model = kind()
        model.dense = keras.layers.Dense(2)
        model.compile("sgd", "mse", steps_per_execution=2)
    try:
        model.fit(batches(), shuffle=False, verbose=0)
    except (ValueError, tf.errors.InvalidArgumentError):
        return True
    return False


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    if name == "mirrored":
        training_draws._FEWEST_WEIGHTS_TO_FUSE = 12  # XLA draws the first kernel.
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    else:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    result = train(strategy, folder) | {"draws": draws(strategy)}
    methods = (
        ["_stepped_from_python"] if name == "mirrored" else ["_maybe_symbolic_build", "_reducible"]
    )
    result["needed"] = {method: fails_without(strategy, method) for method in methods}
    folder.mkdir(exist_ok=True)
    (folder / "result.json").write_text(json.dumps(result), encoding="utf-8")
