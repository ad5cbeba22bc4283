"""The predictive distribution of classes: the mean of each draw's probabilities."""

from typing import Any

from keras import ops

from symbnn_core import conformal
from symbnn_core.uncertainty import split_class_variance, split_entropy
from tfp_symbnn._backend.tensors import Tensor, multiply_no_nan
from tfp_symbnn._objective.likelihoods import shaped_like
from tfp_symbnn._prediction.target_mixtures import log_mean_exp

# Single precision has rounded anything nearer to 0, or to 1.
_SMALLEST_PROBABILITY, _SMALLEST_COMPLEMENT = 1e-37, 3e-8


class ClassMixture:
    """The classes' probabilities under several draws. Each binary label is two classes, 0 and 1.

    Args:
        loss: The name of a cross-entropy.
        from_logits: Whether the draws are logits.
        draws: The outputs, (samples, rows, ..., classes or binary labels).
        temperature: What to divide the logits by, or None.

    Attributes:
        split: The mean of each output's probability, and the parts of its variance.
        probabilities: The mean for each class, with a last axis of 2 for binary labels.
    """

    def __init__(self, loss: str, from_logits: bool, draws: Tensor, temperature: Any) -> None:
        self._is_binary, self._is_sparse = loss.startswith("binary"), loss.startswith("sparse")
        self._logits = draws if from_logits else None
        if temperature is not None:
            self._logits = (draws if from_logits else self._to_logits(draws)) / temperature
        if self._logits is not None:
            draws = ops.sigmoid(self._logits) if self._is_binary else ops.softmax(self._logits)
        self.split = split_class_variance(draws, ops)
        self._draws, self.probabilities = self._classes(draws), self._classes(self.split.mean)

    def _classes(self, values: Tensor) -> Tensor:
        return ops.stack([1 - values, values], axis=-1) if self._is_binary else values

    def _to_logits(self, probabilities: Tensor) -> Tensor:
        logits = ops.log(ops.maximum(probabilities, _SMALLEST_PROBABILITY))
        if self._is_binary:
            logits -= ops.log(ops.maximum(1 - probabilities, _SMALLEST_COMPLEMENT))
        return logits

    def targets(self, y: Tensor) -> Tensor:
        """Returns each class's weight. A label that is no class gives them all none."""
        mean = self.split.mean
        y = shaped_like(ops.cast(y, mean.dtype), mean.shape[:-1] if self._is_sparse else mean.shape)
        if self._is_sparse:
            return ops.cast(y[..., None] == ops.arange(mean.shape[-1], dtype=y.dtype), y.dtype)
        weights = self._classes(y)
        return weights * ops.cast(ops.min(weights, -1, keepdims=True) >= 0, y.dtype)

    def log_density(self, y: Tensor) -> Tensor:
        """Returns the log probability of each label, or NaN for one that is no class."""
        if self._logits is None:
            logs = ops.log(self._draws)
        elif self._is_binary:
            logs = ops.log_sigmoid(ops.stack([-self._logits, self._logits], axis=-1))
        else:
            logs = ops.log_softmax(self._logits)
        return _of_label(log_mean_exp(logs), y)

    def entropies(self) -> tuple[Tensor, Tensor]:
        """Returns the entropy and the mutual information."""
        return split_entropy(self._draws, ops)

    def scores(self, y: Tensor) -> Tensor:
        """Returns the conformal score of each label. A soft one stands for its likeliest class."""
        hard = ops.one_hot(ops.argmax(y, -1), y.shape[-1], dtype=y.dtype)
        weights = hard * ops.sign(ops.sum(y, -1, keepdims=True))
        scores = _of_label(conformal.class_scores(self.probabilities, ops), weights)
        return scores if self._is_binary else scores[..., None]

    def sets(self, thresholds: Any) -> Tensor:
        """Tells which classes score at most the threshold. Each binary label has its own."""
        thresholds = ops.convert_to_tensor(thresholds, self.probabilities.dtype)
        thresholds = thresholds[:, None] if self._is_binary else thresholds
        return conformal.class_sets(self.probabilities, thresholds, ops)


def _of_label(values: Tensor, weights: Tensor) -> Tensor:
    total = ops.sum(multiply_no_nan(values, weights), axis=-1)
    return total / ops.sum(weights, axis=-1)
