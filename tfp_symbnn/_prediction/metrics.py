"""Keras metrics that judge a whole predictive distribution."""

from typing import Any

import keras
from keras import ops

from symbnn_core import checks
from symbnn_core.uncertainty import CALIBRATION_BINS, confidence_bins
from tfp_symbnn._backend.keras_internals import attached_logits, padding_mask
from tfp_symbnn._backend.tensors import Tensor, multiply_no_nan
from tfp_symbnn._objective.point_prediction import attached_draws, with_target_axis
from tfp_symbnn._objective.stock_losses import CROSS_ENTROPIES, counted_labels, loss_name
from tfp_symbnn._prediction.class_mixture import ClassMixture
from tfp_symbnn._prediction.summaries import Mixture, check_likelihood, mixture_of
from tfp_symbnn._serialization import register


class _PredictiveMetric(keras.Metric):
    """A weighted mean of some value of each prediction, and of its target."""

    _total_shape: tuple[int, ...] = ()

    def __init__(self, likelihood: Any, name: str) -> None:
        super().__init__(name=name, dtype=keras.config.floatx())
        if likelihood is not None:
            check_likelihood(likelihood)
        self._likelihood = likelihood
        self._total = self.add_variable(self._total_shape, "zeros", name="total")
        self._weight = self.add_variable((), "zeros", name="weight")

    def _add(self, mixture: Mixture, y: Tensor, weights: Tensor) -> None:
        """Adds a batch, whose weights have the shape of the outputs without their last axis."""
        raise NotImplementedError

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        y_pred = ops.convert_to_tensor(y_pred)
        mixture, items, loss = self._mixture(y_pred)
        y = mixture.targets(ops.convert_to_tensor(y_true))
        weights = ops.ones(items, self.dtype)
        for factor in (sample_weight, padding_mask(y_pred), counted_labels(loss, y_true)):
            if factor is not None:
                weights *= _aligned(ops.cast(factor, self.dtype), weights)
        if isinstance(mixture, ClassMixture):  # A label that is no class counts for nothing.
            axes = list(range(len(weights.shape), len(y.shape)))
            weights *= ops.cast(ops.sum(y, axes) != 0, self.dtype)
        self._add(mixture, y, weights)

    def _mixture(self, y_pred: Tensor) -> tuple[Mixture, Any, Any]:
        """Returns the predictive distribution, the shape of its items, and its loss."""
        draws, loss = attached_draws(y_pred) or (y_pred, None)
        if draws is y_pred and self._likelihood is None:
            expected = f"given to {type(self).__name__}, except in a MonteCarlo or an Ensemble"
            checks.refuse("likelihood", expected, None)
        loss = loss if self._likelihood is None else self._likelihood
        check_likelihood(loss)
        # As in Keras's own losses, logits stand in for probabilities that may have been rounded.
        logits = attached_logits(draws) if loss_name(loss) in CROSS_ENTROPIES else None
        outputs = draws if logits is None else logits
        outputs = with_target_axis(
            outputs[None] if draws is y_pred else ops.swapaxes(outputs, 0, 1)
        )
        items = ops.shape(outputs)[1:-1]
        if logits is None:
            return mixture_of(loss, outputs), items, loss
        return ClassMixture(loss_name(loss), True, outputs, None), items, loss

    def _weighted(self, values: Tensor, weights: Tensor) -> Tensor:
        """Counts each value's weight, and returns the products."""
        values = ops.cast(values, self.dtype)
        weights = _aligned(weights, values) * ops.ones_like(values)
        self._weight.assign_add(ops.sum(weights))
        return multiply_no_nan(values, weights)

    def result(self) -> Tensor:
        return ops.divide_no_nan(self._total.value, self._weight.value)

    def get_config(self) -> dict[str, Any]:
        likelihood = keras.saving.serialize_keras_object(self._likelihood)
        return {"likelihood": likelihood, "name": self.name}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "_PredictiveMetric":
        return cls(**keras.saving.deserialize_keras_object(config))


def _aligned(weights: Tensor, values: Tensor) -> Tensor:
    """Gives weights the rank of the values, keeping the rows first."""
    extra = len(values.shape) - len(weights.shape)
    return weights[..., 0] if extra < 0 else weights[(..., *[None] * extra)]


@register
class PredictiveNLL(_PredictiveMetric):
    """The negative log density of the targets under the predictive mixture, summed over targets.

    It averages the draws' densities, as `predict` does. The logged `nll` averages their
    logarithms, and is never the smaller.

    Args:
        likelihood: The model's loss. `MonteCarlo` and `Ensemble` supply it, with their draws; any
            other model needs it here, and is judged on its one output.
        name: Name in the logs.
    """

    def __init__(self, likelihood: Any = None, *, name: str = "predictive_nll") -> None:
        super().__init__(likelihood, name)

    def _add(self, mixture: Mixture, y: Tensor, weights: Tensor) -> None:
        values = mixture.log_density(y)
        values = ops.sum(values, list(range(len(weights.shape), len(values.shape))))
        self._total.assign_sub(ops.sum(self._weighted(values, weights)))


@register
class ExpectedCalibrationError(_PredictiveMetric):
    """The mean gap between the likeliest class's probability and how often it is right.

    Predictions are grouped by that probability in 15 bins of equal width (Guo et al., 2017).

    Args:
        likelihood: As in `PredictiveNLL`; it must be a cross-entropy.
        name: Name in the logs.
    """

    _total_shape = (CALIBRATION_BINS,)

    def __init__(self, likelihood: Any = None, *, name: str = "ece") -> None:
        super().__init__(likelihood, name)

    def _add(self, mixture: Mixture, y: Tensor, weights: Tensor) -> None:
        if not isinstance(mixture, ClassMixture):
            raise ValueError(
                "ExpectedCalibrationError needs a cross-entropy as its `likelihood`. For numeric "
                "targets use Coverage."
            )
        confidence = ops.max(mixture.probabilities, axis=-1)
        chosen = ops.one_hot(ops.argmax(mixture.probabilities, -1), y.shape[-1], dtype=y.dtype)
        gaps = self._weighted(confidence - ops.sum(chosen * y, axis=-1), weights)
        bins = ops.cast(confidence_bins(confidence, ops), "int32")
        self._total.assign_add(ops.segment_sum(ops.ravel(gaps), ops.ravel(bins), CALIBRATION_BINS))

    def result(self) -> Tensor:
        return ops.sum(ops.abs(super().result()))


@register
class Coverage(_PredictiveMetric):
    """The share of targets inside the central interval of the predictive mixture.

    Args:
        likelihood: As in `PredictiveNLL`; it must have a cdf.
        level: Probability that the interval claims.
        name: Name in the logs.
    """

    def __init__(
        self, likelihood: Any = None, *, level: float = 0.95, name: str = "coverage"
    ) -> None:
        super().__init__(likelihood, name)
        self._level = checks.fraction("level", level)

    def _add(self, mixture: Mixture, y: Tensor, weights: Tensor) -> None:
        if isinstance(mixture, ClassMixture) or not mixture.has_cdf:
            raise ValueError(
                "Coverage needs a `likelihood` with a cdf for each target. Use PredictiveNLL, or "
                "for classes ExpectedCalibrationError."
            )
        is_covered = mixture.covers(y, self._level)
        self._total.assign_add(ops.sum(self._weighted(is_covered, weights)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"level": self._level}
