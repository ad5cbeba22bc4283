import numpy as np

from symbnn_apps.regression._model.distribution import TargetDistribution
from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_apps.regression._model.noise import Noise, noise_mixture


def predictive(outputs, least_noise):
    noise = Noise(*(part[..., 0] for part in noise_mixture(outputs[None], least_noise)))
    return TargetDistribution(
        noise,
        np.zeros((1, len(outputs))),
        np.ones((1, 1)),
        TargetLikelihood("real", 0.0, 1.0, least_noise),
    )


def test_whatever_the_outputs_the_mean_and_std_agree_with_the_interval():
    rng = np.random.default_rng(0)
    outputs = rng.normal(size=(20_000, 5)) * rng.choice([1, 5, 50], size=(20_000, 5))
    found = predictive(outputs, 1e-3).summary(None, 0.95)
    assert np.all((found.lower < found.mean) & (found.mean < found.upper))
    assert np.all(found.std < found.upper - found.lower)


def test_the_least_noise_keeps_a_grid_from_gaining_probability():
    sharpest = predictive(np.tile([0.0, -50, 0, -50, 0], (21, 1)), 0.5)
    assert np.exp(sharpest.log_density(np.arange(-10.0, 11))).sum() < 1.015
