"""The base of all likelihoods, and those of real numbers, with fixed or predicted noise."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops
from tensorflow_probability import distributions as tfd

from symbnn_core import checks
from symbnn_core.mixtures import gaussian_log_density
from tfp_symbnn._backend.keras_internals import padding_mask
from tfp_symbnn._backend.tensors import Tensor, fail_if
from tfp_symbnn._serialization import register

_SMALLEST_NOISE = 1e-6

Noise = float | Sequence[float] | str


def shaped_like(y: Tensor, shape: Any) -> Tensor:
    """Adds or drops a single target's last axis, and refuses targets that would broadcast."""
    shaped = y
    if len(y.shape) == len(shape) - 1:
        shaped = y[..., None]
    elif len(y.shape) == len(shape) + 1 and y.shape[-1] == 1:
        shaped = y[..., 0]
    if not shaped.shape[1:].is_compatible_with(shape[1:]):
        raise ValueError(
            f"Each row of targets has shape {y.shape[1:]}, but the model predicts {shape[1:]}. "
            'With "predicted" noise a model has two outputs for each target, and otherwise one. '
            "A sparse cross-entropy takes class numbers, and a categorical one takes one-hot rows."
        )
    return shaped


def target_shape(distribution: tfd.Distribution) -> Any:
    """Returns the shape of a distribution's samples."""
    return distribution.batch_shape.concatenate(distribution.event_shape)


class Likelihood(keras.losses.Loss):
    """The negative log-likelihood of any TFP distribution. Subclass it and write `distribution`.

    To save a model that is compiled with it, register the subclass with
    `keras.saving.register_keras_serializable`, and add its arguments to `get_config`.

    Args:
        name: Name of the loss.
    """

    def __init__(self, name: str | None = None) -> None:
        # A likelihood needs full precision, whatever the layers' policy.
        super().__init__(name=name, dtype=keras.config.floatx())

    def distribution(self, outputs: Tensor) -> tfd.Distribution:
        """Returns the distribution of the targets, given a model's outputs (rows, ..., width).

        Its samples have the targets' shape, (rows, ..., targets). The last axis may belong to its
        batch shape, for independent targets, or to its event shape.
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define `distribution(self, outputs)`, which returns a "
            "TFP distribution."
        )

    def _distribution(self, outputs: Tensor) -> tfd.Distribution:
        distribution = self.distribution(outputs)
        if not isinstance(distribution, tfd.Distribution):
            checks.refuse("distribution(outputs)", "a TFP distribution", distribution)
        return distribution

    def _log_prob(self, y: Tensor, outputs: Tensor) -> Tensor:
        """Returns the log density of each target, or of each event."""
        distribution = self._distribution(outputs)
        return distribution.log_prob(shaped_like(y, target_shape(distribution)))

    def _mean(self, outputs: Tensor) -> Tensor:
        """Returns the mean, (rows, ..., targets), which is NaN where TFP knows none."""
        return statistic(self._distribution(outputs), "mean", outputs)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        # With one number for each row, the last axis is the batch and must not be summed.
        outputs = y_pred[:, None] if len(y_pred.shape) == 1 else y_pred
        if (mask := padding_mask(y_pred)) is not None and y_true.shape.rank >= mask.shape.rank:
            # Padding may lie outside the support, and its infinite loss times 0 would be NaN.
            mask = mask[(..., *[None] * (y_true.shape.rank - mask.shape.rank))]
            y_true = ops.where(mask, y_true, ops.ones_like(y_true))
        log_prob = self._log_prob(y_true, outputs)
        return -ops.sum(log_prob, list(range(len(outputs.shape) - 1, len(log_prob.shape))))

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name}


def statistic(distribution: tfd.Distribution, name: str, outputs: Tensor) -> Tensor:
    """Returns a mean or a variance, with a last axis of targets, or NaN if TFP lacks it."""
    try:
        value = ops.cast(getattr(distribution, name)(), outputs.dtype)
    except NotImplementedError:
        shape = ops.concatenate(
            [distribution.batch_shape_tensor(), distribution.event_shape_tensor()]
        )
        sizes = [size or shape[axis] for axis, size in enumerate(target_shape(distribution))]
        value = ops.full(sizes, math.nan, outputs.dtype)
    return value[..., None] if len(value.shape) < len(outputs.shape) else value


def has_distribution_of(likelihood: Any, *kinds: type[Likelihood]) -> bool:
    """Tells whether the closed forms of one of `kinds` hold, which a subclass may have undone."""
    return any(
        isinstance(likelihood, kind) and type(likelihood).distribution is kind.distribution
        for kind in kinds
    )


def refuse_targets(is_wrong: Tensor, likelihood: Likelihood, expected: str) -> None:
    """Stops at targets outside the support, which would otherwise turn every weight to NaN."""
    message = f"{type(likelihood).__name__} needs `y` to be {expected}."
    fail_if(ops.any(is_wrong), message)


class NoisyLikelihood(Likelihood):
    """A likelihood with a location and a positive noise level, fixed or predicted, for each target.

    Args:
        argument: What the subclass calls its noise level.
        noise: A number, one for each target, or "predicted".
        name: Name of the loss.
    """

    def __init__(self, argument: str, noise: Any, name: str) -> None:
        super().__init__(name)
        self._argument = argument
        if isinstance(noise, str):
            if noise != "predicted":
                checks.refuse(argument, "a positive number, a list of them or 'predicted'", noise)
        elif np.ndim(noise) == 1:
            noise = [checks.positive(argument, value) for value in noise]
        else:
            noise = checks.positive(argument, noise)
        self._noise = noise

    def _location_and_noise(self, outputs: Tensor) -> tuple[Tensor, Tensor]:
        """Splits a model's outputs into locations and noise levels that broadcast to them."""
        outputs = ops.convert_to_tensor(outputs)
        width = outputs.shape[-1]
        if self._noise == "predicted":
            if width % 2:
                raise ValueError(
                    f'{type(self).__name__}("predicted") needs a mean and a noise output for each '
                    f"target, but the model has {width} outputs. Double them, or end with "
                    "LearnedNoise()."
                )
            location, raw = ops.split(outputs, 2, axis=-1)
            return location, ops.softplus(raw) + _SMALLEST_NOISE
        if isinstance(self._noise, list) and len(self._noise) != width:
            checks.refuse(self._argument, f"one number, or {width} for this model", self._noise)
        return outputs, ops.convert_to_tensor(self._noise, outputs.dtype)

    def get_config(self) -> dict[str, Any]:
        return {self._argument: self._noise, "name": self.name}


@register
class GaussianNLL(NoisyLikelihood):
    """The negative log-likelihood of Gaussian noise, summed over the last axis.

    Args:
        stddev: The noise's standard deviation: a number, one for each target, or "predicted". With
            "predicted" the model's last axis holds the means and then as many raw values r, and
            the standard deviation is softplus(r) + 1e-6. Make the last layer twice as wide for
            input-dependent noise, or end with `LearnedNoise` for one level for each target.
        name: Name of the loss.
    """

    def __init__(self, stddev: Noise, name: str = "gaussian_nll") -> None:
        super().__init__("stddev", stddev, name)

    def distribution(self, outputs: Tensor) -> tfd.Distribution:
        return tfd.Normal(*self._location_and_noise(outputs))

    # These two spare each training step the building of a TFP distribution.
    def _log_prob(self, y: Tensor, outputs: Tensor) -> Tensor:
        if not has_distribution_of(self, GaussianNLL):
            return super()._log_prob(y, outputs)
        mean, stddev = self._location_and_noise(outputs)
        return gaussian_log_density(shaped_like(y, mean.shape), mean, stddev, ops)

    def _mean(self, outputs: Tensor) -> Tensor:
        if not has_distribution_of(self, GaussianNLL):
            return super()._mean(outputs)
        return self._location_and_noise(outputs)[0]


@register
class StudentTNLL(NoisyLikelihood):
    """The negative log-likelihood of Student-t noise, which outliers pull less than a Gaussian.

    Args:
        scale: The noise's scale, given as `GaussianNLL`'s `stddev` is. The noise's variance is
            scale² · df / (df − 2), and infinite for a `df` of 2 or less.
        df: Degrees of freedom, above 1. Fewer give heavier tails.
        name: Name of the loss.
    """

    def __init__(self, scale: Noise, df: float = 4.0, name: str = "student_t_nll") -> None:
        super().__init__("scale", scale, name)
        self._df = checks.positive("df", df)
        if df <= 1:
            checks.refuse("df", "above 1, for the noise to have a mean", df)

    def distribution(self, outputs: Tensor) -> tfd.Distribution:
        return tfd.StudentT(self._df, *self._location_and_noise(outputs))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"df": self._df}


@register
class LogNormalNLL(NoisyLikelihood):
    """The negative log-likelihood of positive targets whose logarithm has Gaussian noise.

    The model predicts the mean of log y. Give the targets as they are; predictions are in their
    units too.

    Args:
        stddev: The standard deviation of log y, given as in `GaussianNLL`.
        name: Name of the loss.
    """

    def __init__(self, stddev: Noise, name: str = "log_normal_nll") -> None:
        super().__init__("stddev", stddev, name)

    def distribution(self, outputs: Tensor) -> tfd.Distribution:
        return tfd.LogNormal(*self._location_and_noise(outputs))

    def _log_prob(self, y: Tensor, outputs: Tensor) -> Tensor:
        refuse_targets(y <= 0, self, "above 0. For counts use NegativeBinomialNLL")
        return super()._log_prob(y, outputs)
