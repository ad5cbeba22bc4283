"""The networks of "Structured Partial Stochasticity in Bayesian Neural Networks"."""

import dataclasses
import math
import warnings
from pathlib import Path
from typing import Any

import keras
import numpy as np

from symbnn_apps._training.monitored_fit import Monitor
from symbnn_apps._training.schedule import Schedule
from symbnn_apps._training.steps import train
from tfp_symbnn import GaussianNLL, MonteCarlo, Prediction, SymmetryWarning, mlp, predict

_TRAINING_DRAWS = 16
_INITIAL_MEAN_STDDEV = 0.1
_INITIAL_STDDEV = math.exp(-3)


class IndependentDraws(MonteCarlo):
    """Trains on independent draws, as the paper does, where `MonteCarlo` would pair them."""

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        return super().call(inputs, training=False)


@dataclasses.dataclass(frozen=True)
class Protocol:
    """One experiment's network, noise sd, optimiser and number of draws for predicting."""

    sizes: tuple[int, ...]
    activation: str
    noise: float
    schedule: Schedule
    draws: int

    def lasting(self, steps: int | None) -> "Protocol":
        """Returns the protocol with another number of steps, if one is given."""
        schedule = dataclasses.replace(self.schedule, steps=steps or self.schedule.steps)
        return dataclasses.replace(self, schedule=schedule)


@dataclasses.dataclass(frozen=True)
class Fixing:
    """Which weights are fixed, and to "signs", "zero" or "map" values. See `tfp_symbnn.mlp`."""

    scheme: str
    values: str = "signs"
    scale: float | None = None
    learn_scale: bool = True


def fit_and_predict(
    protocol: Protocol,
    fixing: Fixing,
    x: np.ndarray,
    y: np.ndarray,
    test_x: np.ndarray,
    test_y: np.ndarray | None = None,
    *,
    seed: int,
    monitor: Monitor,
) -> Prediction:
    """Trains one network with the prior N(0, 1), and predicts."""
    arrays = x.astype(np.float32), y.astype(np.float32)
    loss = GaussianNLL(protocol.noise)
    fixed = (
        _map_network(protocol, arrays, seed, monitor) if fixing.values == "map" else fixing.values
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SymmetryWarning)  # Comparing such schemes is the point.
        network = mlp(
            protocol.sizes,
            num_data=len(x),
            activation=protocol.activation,
            scheme=fixing.scheme,
            fixed=fixed,
            scale=fixing.scale,
            learn_scale=fixing.learn_scale,
            seed=seed,
            kernel_initializer=keras.initializers.RandomNormal(stddev=_INITIAL_MEAN_STDDEV),
            initial_stddev=_INITIAL_STDDEV,
        )
    model = IndependentDraws(network, _TRAINING_DRAWS)
    kind = (protocol, fixing.scheme == "none")
    train(model, loss, arrays, protocol.schedule, seed=seed, monitor=monitor, kind=kind)
    test_x = test_x.astype(np.float32)
    return predict(network, test_x, test_y, likelihood=loss, num_samples=protocol.draws, seed=seed)


def _map_network(
    protocol: Protocol, arrays: tuple[np.ndarray, np.ndarray], seed: int, monitor: Monitor
) -> keras.Model:
    """Trains point weights to a mode of the same posterior."""
    prior = keras.regularizers.L2(0.5 / len(arrays[0]))
    seeds = np.random.default_rng(seed).integers(2**31 - 1, size=len(protocol.sizes)).tolist()
    model = keras.Sequential([keras.Input(protocol.sizes[:1])])
    for depth, width in enumerate(protocol.sizes[1:], 1):
        start = keras.initializers.RandomNormal(stddev=_INITIAL_MEAN_STDDEV, seed=seeds[depth])
        activation = protocol.activation if depth < len(protocol.sizes) - 1 else None
        model.add(
            keras.layers.Dense(
                width,
                activation,
                kernel_initializer=start,
                kernel_regularizer=prior,
                bias_regularizer=prior,
            )
        )
    monitor = Monitor(
        monitor.progress and f"{monitor.progress} (MAP)",
        monitor.logdir and Path(monitor.logdir, "map"),
    )
    loss, kind = GaussianNLL(protocol.noise), (protocol, "map")
    train(model, loss, arrays, protocol.schedule, seed=seed, monitor=monitor, kind=kind)
    return model
