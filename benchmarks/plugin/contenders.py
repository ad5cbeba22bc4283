"""The implementations that `speed.py` times. Each runs in a process of its own.

A contender takes a workload and returns two functions: one that runs `steps` training steps, and
one that predicts the batch from 1,000 draws. Each returns the seconds that it took.
"""

import itertools
import resource
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

ROWS = 512
NUM_DATA = 10_000
NOISE = 0.1
PREDICTION_DRAWS = 1000

Runners = tuple[Callable[[], float], Callable[[], float]]


class Workload(NamedTuple):
    sizes: list[int]
    activation: str
    draws: int
    steps: int
    is_regression: bool

    def batch(self, rows: int = ROWS) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(0)
        x = rng.normal(size=(rows, self.sizes[0])).astype("float32")
        signal = x[:, : self.sizes[-1]]
        return x, np.sin(signal) if self.is_regression else signal.argmax(axis=1)


WORKLOADS = {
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


def _fitter(
    keras: Any, model: Any, loss: Any, work: Workload, **options: Any
) -> Callable[[], float]:
    """Times an epoch of `fit` in Keras 2 or 3, fed at its best: by `tf.data`, in one execution."""
    import tensorflow as tf

    model.compile(keras.optimizers.Adam(), loss, steps_per_execution=work.steps, **options)
    batches, ticks = tf.data.Dataset.from_tensors(work.batch()).repeat(), []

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


def symbnn(work: Workload, **options: Any) -> Runners:
    """This project, with default settings."""
    import keras

    from tfp_symbnn import MonteCarlo, mlp, predict

    model = MonteCarlo(
        mlp(work.sizes, num_data=NUM_DATA, activation=work.activation, scheme="heavy"), work.draws
    )
    x, _ = work.batch()
    train = _fitter(keras, model, keras_loss(work), work, **options)
    return train, _timed(lambda: predict(model, x, num_samples=PREDICTION_DRAWS))


def symbnn_xla(work: Workload) -> Runners:
    """This project, with the whole step compiled by XLA."""
    return symbnn(work, jit_compile=True)


def dense(work: Workload) -> Runners:
    """Point weights, one pass: the floor."""
    import keras

    hidden = [keras.layers.Dense(units, work.activation) for units in work.sizes[1:-1]]
    model = keras.Sequential([*hidden, keras.layers.Dense(work.sizes[-1])])
    x, _ = work.batch()
    return _fitter(keras, model, keras_loss(work), work), _timed(lambda: model.predict_on_batch(x))


def stock_tfp(work: Workload, tuned: bool = False, **options: Any) -> Runners:
    """TFP's layers on tf-keras. Each call adds its own KL, and a draw is one compiled call."""
    import tensorflow as tf
    import tensorflow_probability as tfp
    import tf_keras

    def divergence(q: Any, p: Any, _: Any) -> tf.Tensor:
        return q.kl_divergence(p) / (NUM_DATA * work.draws)

    layers = [
        tfp.layers.DenseReparameterization(
            units,
            work.activation if depth < len(work.sizes) - 1 else None,
            bias_posterior_fn=tfp.layers.default_mean_field_normal_fn(),
            bias_prior_fn=tfp.layers.default_multivariate_normal_fn,
            kernel_divergence_fn=None if tuned else divergence,
            bias_divergence_fn=None if tuned else divergence,
        )
        for depth, units in enumerate(work.sizes[1:], start=1)
    ]
    network = tf_keras.Sequential(layers)

    class Model(tf_keras.Model):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def call(self, x: tf.Tensor) -> tf.Tensor:
            draws = tf.stack([self.network(x) for _ in range(work.draws)], axis=1)
            for layer in layers if tuned else []:
                kl = layer.kernel_posterior.kl_divergence(layer.kernel_prior)
                self.add_loss(
                    (kl + layer.bias_posterior.kl_divergence(layer.bias_prior)) / NUM_DATA
                )
            return draws

    def loss(y: tf.Tensor, draws: tf.Tensor) -> tf.Tensor:
        if work.is_regression:
            return tf.reduce_sum(tf.square((y[:, None] - draws) / NOISE), axis=-1) / 2
        labels = tf.tile(tf.reshape(y, [-1, 1]), [1, work.draws])
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, draws)

    x = tf.constant(work.batch()[0])
    one_draw = tf.function(lambda: network(x))
    all_draws = tf.function(lambda: tf.map_fn(lambda _: network(x), tf.zeros(PREDICTION_DRAWS)))

    def predict() -> tuple[tf.Tensor, tf.Tensor]:
        draws = all_draws() if tuned else tf.stack([one_draw() for _ in range(PREDICTION_DRAWS)])
        return tf.nn.moments(draws if work.is_regression else tf.nn.softmax(draws), axes=0)

    return _fitter(tf_keras, Model(), loss, work, **options), _timed(predict)


def tuned_tfp(work: Workload) -> Runners:
    """The same layers, reworked by hand: one KL for each step, and all draws in one graph."""
    return stock_tfp(work, tuned=True)


def tuned_tfp_xla(work: Workload) -> Runners:
    """`tuned_tfp`, with the whole step compiled by XLA."""
    return stock_tfp(work, tuned=True, jit_compile=True)


def bayesian_torch(work: Workload) -> Runners:
    """Intel Labs' bayesian-torch, in eager mode."""
    import torch
    from bayesian_torch.layers import LinearReparameterization

    layers = torch.nn.ModuleList(
        itertools.starmap(LinearReparameterization, itertools.pairwise(work.sizes))
    )
    activation = getattr(torch, work.activation)
    optimizer = torch.optim.Adam(layers.parameters())
    x, y = map(torch.from_numpy, work.batch())

    def network() -> torch.Tensor:
        hidden = x
        for layer in layers[:-1]:
            hidden = activation(layer(hidden, return_kl=False))
        return layers[-1](hidden, return_kl=False)

    def nll(outputs: torch.Tensor) -> torch.Tensor:
        if work.is_regression:
            return ((y - outputs) / NOISE).square().sum(-1).mean() / 2
        return torch.nn.functional.cross_entropy(outputs, y)

    def train() -> None:
        for _ in range(work.steps):
            optimizer.zero_grad()
            kl = sum(layer.kl_loss() for layer in layers)
            loss = sum(nll(network()) for _ in range(work.draws)) / work.draws + kl / NUM_DATA
            loss.backward()
            optimizer.step()

    @torch.no_grad()
    def predict() -> tuple[torch.Tensor, torch.Tensor]:
        draws = torch.stack([network() for _ in range(PREDICTION_DRAWS)])
        return torch.var_mean(draws if work.is_regression else draws.softmax(-1), dim=0)

    return _timed(train), _timed(predict)


CONTENDERS = {
    f.__name__: f
    for f in (symbnn, symbnn_xla, stock_tfp, tuned_tfp, tuned_tfp_xla, bayesian_torch, dense)
}


def serve(contender: str, workload: str) -> None:
    """Answers each line "train" or "predict" with the seconds it took and the peak memory in MB."""
    train, predict = CONTENDERS[contender](WORKLOADS[workload])
    for line in sys.stdin:
        seconds = {"train": train, "predict": predict}[line.strip()]()
        print(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
