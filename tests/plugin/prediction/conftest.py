import keras
import numpy as np
import pytest

from tfp_symbnn import BayesianDense, Likelihood, mlp


@pytest.fixture
def network(scramble):
    return scramble(mlp([3, 5, 5, 4], num_data=10, activation="tanh", scheme="heavy", seed=0))


@pytest.fixture
def linear():
    """Makes the model x ↦ x · kernel, with that standard deviation on every weight."""

    def make(kernel, stddev=0.05, activation=None):
        kernel = np.float32(kernel)
        layer = BayesianDense(kernel.shape[1], activation, num_data=1, initial_stddev=stddev)
        model = keras.Sequential([keras.Input(kernel.shape[:1]), layer])
        next(w for w in layer.weights if w.name == "kernel_mean").assign(kernel)
        return model

    return make


@pytest.fixture
def own():
    """Makes a user's likelihood from a function of the outputs."""
    return lambda function: type("Own", (Likelihood,), {"distribution": staticmethod(function)})()
