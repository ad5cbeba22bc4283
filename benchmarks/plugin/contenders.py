"""The implementations that `speed.py` times. Each runs in a process of its own.

A contender takes a workload and returns two functions: one that runs `steps` training steps, and
one that predicts the batch from 1,000 draws. Each returns the seconds that it took, or is None.
"""

import functools
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

NUM_DATA = 10_000
NOISE = 0.1
PREDICTION_DRAWS = 1000

Runners = tuple[Callable[[], float] | None, Callable[[], float] | None]


class Workload(NamedTuple):
    sizes: list[int]
    activation: str
    draws: int
    steps: int
    is_regression: bool
    rows: int = 512

    def batch(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        x = rng.normal(size=(rows, self.sizes[0])).astype("float32")
        signal = x[:, : self.sizes[-1]]
        return x, np.sin(signal) if self.is_regression else signal.argmax(axis=1)


WORKLOADS = {
    "small": Workload([8, 50, 50, 2], "tanh", draws=1, steps=2000, is_regression=True, rows=32),
    "energy": Workload([8, 50, 50, 2], "tanh", draws=16, steps=100, is_regression=True),
    "tagger": Workload([688, 256, 17], "relu", draws=1, steps=50, is_regression=False),
    "wide": Workload([1024, 1024, 1024, 10], "relu", draws=4, steps=3, is_regression=False),
}


def _timed(function: Callable[[], Any]) -> Callable[[], float]:
    def run() -> float:
        start = time.perf_counter()
        function()
        return time.perf_counter() - start

    return run


def _fitter(model: Any, loss: Any, work: Workload, rows: int) -> Callable[[], float]:
    """Times an epoch of `fit`, fed at its best: by `tf.data`, in one execution."""
    import keras
    import tensorflow as tf

    model.compile(keras.optimizers.Adam(), loss, steps_per_execution=work.steps)
    batches, ticks = tf.data.Dataset.from_tensors(work.batch(rows)).repeat(), []

    def tick(*_: Any) -> None:
        ticks.append(time.perf_counter())

    clock = keras.callbacks.LambdaCallback(on_epoch_begin=tick, on_epoch_end=tick)

    def train() -> float:
        model.fit(batches, steps_per_epoch=work.steps, callbacks=[clock], shuffle=False, verbose=0)
        return ticks[-1] - ticks[-2]

    return train


def keras_loss(work: Workload) -> Any:
    import keras

    from tfp_symbnn import GaussianNLL

    if work.is_regression:
        return GaussianNLL(NOISE)
    return keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def symbnn(work: Workload) -> Runners:
    """This project, with heavy masks and a learned c, and otherwise default settings."""
    from tfp_symbnn import MonteCarlo, mlp, predict

    network = mlp(work.sizes, num_data=NUM_DATA, activation=work.activation, scheme="heavy")
    model, (x, _) = MonteCarlo(network, work.draws), work.batch(work.rows)
    train = _fitter(model, keras_loss(work), work, work.rows)
    return train, _timed(lambda: predict(model, x, num_samples=PREDICTION_DRAWS))


def floor(work: Workload) -> Runners:
    """A plain Keras network on rows × draws rows, which does the same matrix products."""
    import keras

    hidden = [keras.layers.Dense(units, work.activation) for units in work.sizes[1:-1]]
    model = keras.Sequential([*hidden, keras.layers.Dense(work.sizes[-1])])
    loss = "mse" if work.is_regression else keras_loss(work)
    return _fitter(model, loss, work, work.rows * work.draws), None


def stock_tfp(work: Workload) -> Runners:
    """TFP's layers on tf-keras, with all the draws of a prediction in one graph."""
    import tensorflow as tf
    import tensorflow_probability as tfp
    import tf_keras

    bias = tfp.layers.default_mean_field_normal_fn()
    dense = functools.partial(tfp.layers.DenseReparameterization, bias_posterior_fn=bias)
    hidden = [dense(units, work.activation) for units in work.sizes[1:-1]]
    network, x = tf_keras.Sequential([*hidden, dense(work.sizes[-1])]), work.batch(work.rows)[0]

    @tf.function
    def predict(x: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        draws = tf.map_fn(lambda _: network(x), tf.zeros(PREDICTION_DRAWS))
        return tf.nn.moments(draws if work.is_regression else tf.nn.softmax(draws), axes=0)

    network(x)
    return None, _timed(lambda: predict(x))


CONTENDERS = {f.__name__: f for f in (symbnn, floor, stock_tfp)}


def serve(contender: str, workload: str, task: str) -> None:
    """Answers each line by doing the task, "train" or "predict", and printing its seconds."""
    run = CONTENDERS[contender](WORKLOADS[workload])[task == "predict"]
    for _ in sys.stdin:
        print(run(), flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
