"""For each likelihood, the scale on which outputs are linearised, and its curvature there."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from symbnn_core import checks
from tfp_symbnn._backend.keras_internals import attached_logits
from tfp_symbnn._objective.likelihoods import (
    GaussianNLL,
    Likelihood,
    LogNormalNLL,
    has_distribution_of,
)
from tfp_symbnn._objective.stock_losses import loss_name, takes_logits

_SAMPLED_TARGETS = 256
_TINY = 1e-30

Root = Callable[[tf.Tensor], tf.Tensor]
"""Multiplies arrays (columns, rows, ..., width) by a square root of each position's curvature."""


class Link(NamedTuple):
    """Probabilities and rates would leave their range along a line, so their logits are used.

    Attributes:
        forward: Takes a model's outputs to the linearised scale.
        inverse: Takes them back.
        root: Takes linearised outputs and a seed to the `Root` of their Fisher information, which
            is the likelihood's expected Hessian.
    """

    forward: Callable[[tf.Tensor], tf.Tensor]
    inverse: Callable[[tf.Tensor], tf.Tensor]
    root: Callable[[tf.Tensor, tf.Tensor], Root]


def link_of(loss: Any) -> Link:
    """Returns the link that suits a loss."""
    if isinstance(loss, Likelihood):
        is_gaussian = has_distribution_of(loss, GaussianNLL, LogNormalNLL)
        root = _gaussian_root if is_gaussian else _sampled_root
        return Link(tf.identity, tf.identity, functools.partial(root, loss))
    link = _STOCK_LINKS.get(loss_name(loss).removeprefix("sparse_"))
    if link is None:
        expected = "a Likelihood or a Keras cross-entropy; for 'mse', GaussianNLL(residuals' sd)"
        checks.refuse("likelihood", expected, loss)
    return Link(tf.identity, tf.identity, link.root) if takes_logits(loss) else link


def _log(values: tf.Tensor) -> tf.Tensor:
    return tf.math.log(tf.cast(values, keras.config.floatx()) + _TINY)


def _logits(otherwise: Callable[[tf.Tensor], tf.Tensor], probabilities: tf.Tensor) -> tf.Tensor:
    logits = attached_logits(probabilities)  # These survive a probability that rounds to 0 or 1.
    return otherwise(probabilities) if logits is None else logits


def _categorical_root(logits: tf.Tensor, _: tf.Tensor) -> Root:
    p = tf.nn.softmax(logits)
    return lambda v: tf.sqrt(p) * v - p * tf.reduce_sum(tf.sqrt(p) * v, -1, keepdims=True)


def _binary_root(logits: tf.Tensor, _: tf.Tensor) -> Root:
    return lambda v: v * tf.sqrt(tf.sigmoid(logits) * tf.sigmoid(-logits))


def _poisson_root(log_rates: tf.Tensor, _: tf.Tensor) -> Root:
    return lambda v: v * tf.exp(log_rates / 2)


def _gaussian_root(likelihood: GaussianNLL, outputs: tf.Tensor, _: tf.Tensor) -> Root:
    location, stddev = likelihood._location_and_noise(outputs)
    roots = 1 / stddev
    if location.shape[-1] < outputs.shape[-1]:
        slope = tf.sigmoid(outputs[..., location.shape[-1] :])  # Of the softplus.
        roots = tf.concat([roots, 2**0.5 * slope / stddev], axis=-1)
    return lambda v: v * roots


def _sampled_root(likelihood: Likelihood, outputs: tf.Tensor, seed: tf.Tensor) -> Root:
    """The Fisher information is the covariance of the score, over targets that the model draws."""
    copies = tf.repeat(outputs, _SAMPLED_TARGETS, axis=0)
    targets = likelihood._distribution(copies).sample(seed=seed)
    with tf.GradientTape() as tape:
        tape.watch(copies)
        log_prob = likelihood._distribution(copies).log_prob(targets)
    scores = tf.reshape(tape.gradient(log_prob, copies), [-1, _SAMPLED_TARGETS, *outputs.shape[1:]])
    scores = keras.ops.moveaxis(tf.where(tf.math.is_finite(scores), scores, 0), 1, -2)
    # With scores = QR, the covariance is RᵀR over their number.
    factor = tf.linalg.qr(scores).r / _SAMPLED_TARGETS**0.5
    return lambda v: tf.linalg.matvec(factor, v[..., : factor.shape[-2]], transpose_a=True)


_STOCK_LINKS = {
    "categorical_crossentropy": Link(
        functools.partial(_logits, _log), tf.nn.softmax, _categorical_root
    ),
    "binary_crossentropy": Link(
        functools.partial(_logits, lambda p: _log(p) - _log(1 - p)), tf.sigmoid, _binary_root
    ),
    "poisson": Link(_log, tf.exp, _poisson_root),
}
