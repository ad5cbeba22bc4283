"""For each likelihood, the scale on which outputs are linearised, and its curvature there."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops
from scipy import special

from symbnn_core import checks
from tfp_symbnn._backend import gradients
from tfp_symbnn._backend.keras_internals import attached_logits
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._objective.count_likelihoods import CountLikelihood
from tfp_symbnn._objective.likelihoods import (
    GaussianNLL,
    Likelihood,
    LogNormalNLL,
    NoisyLikelihood,
    has_distribution_of,
    shaped_like,
)
from tfp_symbnn._objective.stock_losses import (
    CROSS_ENTROPIES,
    as_likelihood,
    loss_name,
    takes_logits,
)

_SAMPLED_TARGETS = 256
_TINY = 1e-30

Root = Callable[[np.ndarray], np.ndarray]
"""Multiplies an array (rows, ..., width) by a square root of each position's curvature."""


class Link:
    """Probabilities and rates would leave their range along a line, so their logits are used.

    Outputs on the linearised scale are called centres. This base suits any `Likelihood`.
    """

    slope = 3.0
    """Of the residual process beyond the rows, in standard deviations of outputs and of inputs."""

    trend = 1.3
    """Along a table's axes, how many times the network's mean slope counts towards a slab's."""

    def __init__(self, loss: Any) -> None:
        self.loss = loss
        self.is_logarithm = isinstance(as_likelihood(loss), CountLikelihood | LogNormalNLL)

    def forward(self, outputs: Tensor) -> Tensor:
        """Takes a model's outputs to the linearised scale."""
        return outputs

    def inverse(self, centres: Tensor) -> Tensor:
        """Takes them back."""
        return centres

    def locations(self, width: int) -> int:
        """Returns how many outputs come before those that predict the noise."""
        predicts_noise = isinstance(self.loss, NoisyLikelihood) and self.loss._noise == "predicted"
        return width // 2 if predicts_noise else width

    def errors(self, centres: np.ndarray, y: Tensor) -> np.ndarray:
        """Returns the targets less the centres where the noise is Gaussian, and else NaN."""
        return np.full_like(centres, np.nan)

    def chances(self, centres: np.ndarray) -> np.ndarray:
        """Returns each class's probability. Other outputs have none."""
        return np.zeros_like(centres)

    def add_labels(self, rates: np.ndarray, count: float) -> None:
        """For classes, gives each prediction `count` made-up labels, shared out by `rates`."""

    def root(self, centres: np.ndarray, seed: Tensor) -> Root:
        """The Fisher information is the covariance of the score, over targets the model draws."""
        copies = ops.convert_to_tensor(centres.repeat(_SAMPLED_TARGETS, 0), keras.config.floatx())
        targets = self.loss._distribution(copies).sample(seed=seed)
        scores = gradients.gradient(
            lambda own: ops.sum(self.loss._distribution(own).log_prob(targets)), copies
        )
        scores = np.nan_to_num(ops.convert_to_numpy(scores), posinf=0, neginf=0)
        scores = np.moveaxis(scores.reshape(-1, _SAMPLED_TARGETS, *centres.shape[1:]), 1, -2)
        # With scores = QR, the covariance is RᵀR over their number.
        factor = np.linalg.qr(scores, mode="r") / _SAMPLED_TARGETS**0.5
        return lambda v: np.einsum("...i,...ij->...j", v[..., : factor.shape[-2]], factor)


class _GaussianLink(Link):
    def errors(self, centres: np.ndarray, y: Tensor) -> np.ndarray:
        errors, count = super().errors(centres, y), self.locations(centres.shape[-1])
        y = ops.convert_to_numpy(shaped_like(y, centres[..., :count].shape))
        if self.is_logarithm:
            y = np.log(np.where(y > 0, y, np.nan))
        errors[..., :count] = y - centres[..., :count]
        return errors

    def root(self, centres: np.ndarray, seed: Tensor) -> Root:
        location, stddev = map(ops.convert_to_numpy, self.loss._location_and_noise(centres))
        roots = 1 / stddev
        if location.shape[-1] < centres.shape[-1]:
            slope = special.expit(centres[..., location.shape[-1] :])  # Of the softplus.
            roots = np.concatenate([roots, 2**0.5 * slope / stddev], axis=-1)
        return lambda v: v * roots


class _PoissonLink(Link):
    def forward(self, outputs: Tensor) -> Tensor:
        return _log(outputs)

    def inverse(self, centres: Tensor) -> Tensor:
        return ops.exp(centres)

    def root(self, centres: np.ndarray, seed: Tensor) -> Root:
        return lambda v: v * np.exp(centres / 2)


class _ClassLink(Link):
    slope = 1.0  # A logit that moves by its own spread already changes the class.
    trend = 8.0  # Or else it would be surest where it has seen nothing.

    def __init__(self, loss: Any) -> None:
        super().__init__(loss)
        self._is_binary = loss_name(loss).startswith("binary")
        self._takes_logits = takes_logits(loss)
        self._added: Any = 0.0
        self._labels = 1.0

    def forward(self, outputs: Tensor) -> Tensor:
        # Attached logits survive a probability that rounds to 0 or 1.
        logits = outputs if self._takes_logits else attached_logits(outputs)
        if logits is not None:
            return logits
        return _log(outputs) - _log(1 - outputs) if self._is_binary else _log(outputs)

    def inverse(self, centres: Tensor) -> Tensor:
        if self._takes_logits:
            return centres
        return ops.sigmoid(centres) if self._is_binary else ops.softmax(centres)

    def chances(self, centres: np.ndarray) -> np.ndarray:
        return special.expit(centres) if self._is_binary else special.softmax(centres, axis=-1)

    def add_labels(self, rates: np.ndarray, count: float) -> None:
        self._added, self._labels = count * rates, 1 + count

    def root(self, centres: np.ndarray, seed: Tensor) -> Root:
        p = (self.chances(centres) + self._added) / self._labels
        roots = np.sqrt(self._labels * p)
        if self._is_binary:
            return lambda v: v * roots * np.sqrt(np.maximum(1 - p, 0))
        return lambda v: roots * v - p * np.sum(roots * v, -1, keepdims=True)


def _log(values: Tensor) -> Tensor:
    return ops.log(ops.cast(values, keras.config.floatx()) + _TINY)


def link_of(loss: Any) -> Link:
    """Returns the link that suits a loss."""
    if has_distribution_of(loss, GaussianNLL, LogNormalNLL):
        return _GaussianLink(loss)
    if isinstance(loss, Likelihood):
        return Link(loss)
    if loss_name(loss) not in (*CROSS_ENTROPIES, "poisson"):
        expected = (
            "'mse' for Gaussian noise of an unknown level, a Likelihood such as GaussianNLL, a "
            "Keras cross-entropy or 'poisson', given here or compiled as the loss"
        )
        checks.refuse("likelihood", expected, loss)
    return _PoissonLink(loss) if loss_name(loss) == "poisson" else _ClassLink(loss)
