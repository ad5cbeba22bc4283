"""The regressor's training loss: minus what `TargetDistribution.log_density` reports."""

import math
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf
import tensorflow_probability as tfp

from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_apps.regression._model.noise import noise_mixture
from symbnn_core.mixtures import gaussian_log_density

_FARTHEST = 100.0  # In spreads. The tail cannot reach a wilder target, which would rule each step.
_OPEN_STRETCH = 50.0  # Stands for the endless stretch of the lowest or the highest count.
_NARROW = 0.02  # In noise sds. A stretch this narrow is as likely as its middle.


def loss_targets(likelihoods: Sequence[TargetLikelihood], y: np.ndarray) -> np.ndarray:
    """Returns three blocks of columns: scaled targets, least noise, and half a count's stretch.

    As data and not constants, these let one compiled model serve every fold.
    """
    targets = np.zeros((len(y), 3, len(likelihoods)), np.float32)
    for index, likelihood in enumerate(likelihoods):
        low = high = likelihood.scaled(y[:, index])
        if likelihood.name == "count":
            high = likelihood.scaled(y[:, index] + 1)
            low = np.where(np.isinf(low), high - _OPEN_STRETCH, low)
            high = np.where(np.isinf(high), low + _OPEN_STRETCH, high)
        targets[:, 0, index] = np.clip((low + high) / 2, -_FARTHEST, _FARTHEST)
        targets[:, 1, index] = likelihood.least_noise
        targets[:, 2, index] = (high - low) / 2
    return targets.reshape(len(y), -1)


def density_nll(targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    """The loss where no target is a count, summed over targets."""
    y, least_noise, _ = tf.split(targets, 3, axis=-1)
    means, stddevs, log_weights = noise_mixture(outputs, least_noise, keras.ops)
    return _total(log_weights + gaussian_log_density(y, means, stddevs, keras.ops))


def count_nll(targets: tf.Tensor, outputs: tf.Tensor) -> tf.Tensor:
    """The loss where some targets are counts, summed over targets."""
    y, least_noise, half = tf.split(targets, 3, axis=-1)
    means, stddevs, log_weights = noise_mixture(outputs, least_noise, keras.ops)
    middle, reach = -tf.abs(y - means) / stddevs, half / stddevs
    wide = tf.maximum(reach, _NARROW)
    high, low = (tfp.distributions.Normal(0.0, 1.0).log_cdf(middle + s * wide) for s in (1, -1))
    mass = high + tf.math.log(-tf.math.expm1(tf.minimum(low - high, -_NARROW)))
    density = gaussian_log_density(y, means, stddevs, keras.ops)
    density += tf.where(half > 0, tf.math.log(half) + math.log(2), 0.0)
    return _total(log_weights + tf.where(reach > _NARROW, mass, density))


def _total(log_terms: tf.Tensor) -> tf.Tensor:
    return -tf.reduce_sum(tf.reduce_logsumexp(log_terms, axis=0), axis=-1)
