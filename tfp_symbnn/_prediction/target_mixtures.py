"""The predictive distribution of numeric targets: a likelihood's mixture over draws.

Draws have the shape (samples, rows, ..., width), and results (rows, ..., targets).
"""

import functools
import math
from collections.abc import Callable
from statistics import NormalDist
from typing import Any

import numpy as np
from keras import ops
from scipy import special
from tensorflow_probability import distributions as tfd

from symbnn_core.mixtures import Arithmetic, GaussianMixture
from symbnn_core.uncertainty import Split, split_variance
from tfp_symbnn._backend import compiling
from tfp_symbnn._backend.tensors import Tensor
from tfp_symbnn._objective.count_likelihoods import CountLikelihood
from tfp_symbnn._objective.likelihoods import (
    GaussianNLL,
    Likelihood,
    LogNormalNLL,
    StudentTNLL,
    has_distribution_of,
    shaped_like,
    statistic,
    target_shape,
)
from tfp_symbnn._objective.point_prediction import folded, per_draw
from tfp_symbnn._prediction import quantiles

SCALABLE = (GaussianNLL, LogNormalNLL, StudentTNLL)
"""The likelihoods whose spread a temperature can stretch."""

_SMALLEST_SPREAD = 1e-12
_ROUNDING = 1e-3  # A count that scores exactly the threshold must stay inside.


def log_mean_exp(log_values: Tensor) -> Tensor:
    """Takes each draw's log density to the mixture's."""
    count = ops.cast(ops.shape(log_values)[0], log_values.dtype)
    return ops.logsumexp(log_values, axis=0) - ops.log(count)


class TargetMixture:
    """Equally likely components, one for each draw.

    Attributes:
        split: The mean, and the parts of the variance.
        has_cdf: Whether each target has a cdf, without which it has no quantiles.
    """

    split: Split
    has_cdf = True
    _is_whole = False

    def log_density(self, y: Tensor) -> Tensor:
        """Returns the log density of each target, or of each event of several."""
        raise NotImplementedError

    def cdf(self, y: Tensor) -> Tensor:
        """Returns the probability of each target or less."""
        raise NotImplementedError

    def targets(self, y: Tensor) -> Tensor:
        """Returns `y` in the shape and type that the other methods take."""
        return shaped_like(ops.cast(y, self.split.mean.dtype), self.split.mean.shape)

    def quantile(self, probability: float) -> Tensor:
        """Returns the least value whose cdf reaches that probability."""
        # Where a moment is missing or infinite, any start will do.
        centre, spread = (
            ops.clip(ops.where(ops.isnan(moment), ops.ones_like(moment), moment), -1e9, 1e9)
            for moment in self._moments()
        )
        guess = centre + NormalDist().inv_cdf(probability) * spread
        return quantiles.bisect(self.cdf, probability, guess, spread / 2, self._is_whole)

    def covers(self, y: Tensor, level: float) -> Tensor:
        """Tells whether the central interval holds each target, without finding its ends."""
        before = y - 1 if self._is_whole else y - (1e-6 * ops.abs(y) + 1e-30)
        return (self.cdf(y) >= (1 - level) / 2) & ~(self.cdf(before) >= (1 + level) / 2)

    def scores(self, y: Tensor) -> Tensor:
        """Returns the conformal score: how many spreads each target lies from the centre."""
        centre, spread = self._centre_and_spread()
        return ops.abs(y - centre) / spread

    def within(self, thresholds: np.ndarray) -> tuple[Tensor, Tensor]:
        """Returns the least and the greatest value that score at most each target's threshold."""
        centre, spread = self._centre_and_spread()
        reach = spread * ops.convert_to_tensor(thresholds, spread.dtype)
        if not self._is_whole:
            return centre - reach, centre + reach
        reach = ops.maximum(reach, 0.5) + _ROUNDING
        return -ops.floor(reach - centre), ops.floor(centre + reach)

    def _moments(self) -> tuple[Tensor, Tensor]:
        variance = self.split.aleatoric + self.split.epistemic
        return self.split.mean, ops.maximum(ops.sqrt(variance), _SMALLEST_SPREAD)

    def _centre_and_spread(self) -> tuple[Tensor, Tensor]:
        return self._moments()


def target_mixture(
    likelihood: Likelihood, draws: Tensor, temperature: Any, arithmetic: Arithmetic, smooths: bool
) -> TargetMixture:
    """Returns the mixture. A `temperature` that is not None stretches a `SCALABLE` one."""
    if not has_distribution_of(likelihood, *SCALABLE):
        return (_Counts if isinstance(likelihood, CountLikelihood) else _Any)(likelihood, draws)
    locations, scales = likelihood._location_and_noise(draws)
    if temperature is not None:  # The whole mixture widens about its mean.
        mean = ops.mean(locations, axis=0)
        locations, scales = mean + temperature * (locations - mean), temperature * scales
    if isinstance(likelihood, StudentTNLL):
        return _StudentT(locations, scales, likelihood._df)
    kind = _LogNormal if isinstance(likelihood, LogNormalNLL) else _Normal
    return kind(locations, scales, arithmetic, smooths)


def _split(means: Tensor, variances: Tensor) -> Split:
    return split_variance(means, ops.broadcast_to(variances, ops.shape(means)), ops)


class _Normal(TargetMixture):
    def __init__(
        self, means: Tensor, stddevs: Tensor, arithmetic: Arithmetic, smooths: bool
    ) -> None:
        self.split = _split(means, ops.square(stddevs))
        weight = 1 / ops.cast(ops.shape(means)[0], means.dtype)
        # Centred, it keeps its digits however far the mean is from 0.
        means -= self.split.mean
        if smooths:
            # A share of the draws' variance goes to each component, as in a kernel estimate with
            # Scott's bandwidth that keeps the mean and the variance.
            share = ops.power(weight, 0.4)
            means *= ops.sqrt(1 - share)
            stddevs = ops.sqrt(ops.square(stddevs) + share * self.split.epistemic)
        self._centred = GaussianMixture(means, stddevs, weight, arithmetic)

    def log_density(self, y: Tensor) -> Tensor:
        return self._centred.log_density(y - self.split.mean)

    def cdf(self, y: Tensor) -> Tensor:
        return self._centred.cdf(y - self.split.mean)

    def quantile(self, probability: float) -> Tensor:
        return self.split.mean + self._centred.quantile(probability)


class _LogNormal(TargetMixture):
    def __init__(
        self, means: Tensor, stddevs: Tensor, arithmetic: Arithmetic, smooths: bool
    ) -> None:
        self._logs, variances = _Normal(means, stddevs, arithmetic, smooths), ops.square(stddevs)
        means = ops.exp(means + variances / 2)
        expm1 = ops.tanh(variances / 2) * (ops.exp(variances) + 1)  # ONNX has no expm1.
        self.split = _split(means, expm1 * ops.square(means))

    def log_density(self, y: Tensor) -> Tensor:
        density = self._logs.log_density(ops.log(y)) - ops.log(y)
        return ops.where(y <= 0, -math.inf, density)

    def cdf(self, y: Tensor) -> Tensor:
        return self._logs.cdf(ops.log(ops.relu(y)))

    def quantile(self, probability: float) -> Tensor:
        return ops.exp(self._logs.quantile(probability))

    def scores(self, y: Tensor) -> Tensor:
        return self._logs.scores(ops.log(y))

    def within(self, thresholds: np.ndarray) -> tuple[Tensor, Tensor]:
        lower, upper = self._logs.within(thresholds)
        return ops.exp(lower), ops.exp(upper)


class _StudentT(TargetMixture):
    def __init__(self, means: Tensor, scales: Tensor, df: float) -> None:
        self._means, self._scales, self._df = means, scales, df
        self.split = _split(means, ops.square(scales) * (df / (df - 2) if df > 2 else math.inf))
        self._standard_cdf = quantiles.tabulated(
            functools.partial(special.stdtr, df), functools.partial(special.stdtrit, df)
        )

    def log_density(self, y: Tensor) -> Tensor:
        return log_mean_exp(tfd.StudentT(self._df, self._means, self._scales).log_prob(y))

    def cdf(self, y: Tensor) -> Tensor:
        return ops.mean(self._standard_cdf((y - self._means) / self._scales), axis=0)

    def _moments(self) -> tuple[Tensor, Tensor]:
        """The scale stands in for the standard deviation, which may be infinite."""
        mean, aleatoric, epistemic = _split(self._means, ops.square(self._scales))
        return mean, ops.sqrt(aleatoric + epistemic)


class _Any(TargetMixture):
    """Asks TFP for everything."""

    def __init__(self, likelihood: Likelihood, draws: Tensor) -> None:
        self._likelihood, self._draws = likelihood, draws
        outputs = folded(draws)
        self._components = likelihood._distribution(outputs)
        means, variances = (
            per_draw(statistic(self._components, name, outputs), draws)
            for name in ("mean", "variance")
        )
        self.split = split_variance(means, variances, ops)
        self._inspect()

    def _inspect(self) -> None:
        """Tries the distribution on made-up outputs, since TFP does not declare what it can do."""
        shape = [1, *(size or 2 for size in self._draws.shape[2:])]
        with compiling.eagerly():
            outputs = ops.cast(
                np.linspace(0.3, 0.7, math.prod(shape)).reshape(shape), self._draws.dtype
            )
            example = self._likelihood._distribution(outputs)
            samples = _if_implemented(lambda: example.sample(256, seed=(0, 0)))
            self._is_whole = samples is not None and not np.any(np.float64(samples) % 1)
            self._has_variance = np.isfinite(statistic(example, "variance", outputs)).all()
            marginals = _marginals(example)
            y = ops.ones(target_shape(example), outputs.dtype)
            self.has_cdf = marginals.event_shape.rank == 0 and (
                _if_implemented(lambda: marginals.cdf(y)) is not None
            )

    def _of_each_draw(self, method: Callable[[Tensor], Tensor], y: Tensor) -> Tensor:
        y = ops.tile(y, [ops.shape(self._draws)[0], *[1] * (len(y.shape) - 1)])
        values = method(shaped_like(y, target_shape(self._components)))
        return per_draw(values, self._draws)

    def log_density(self, y: Tensor) -> Tensor:
        log_density = log_mean_exp(self._of_each_draw(self._components.log_prob, y))
        return log_density if self._components.event_shape.rank else self.targets(log_density)

    def cdf(self, y: Tensor) -> Tensor:
        return self.targets(ops.mean(self._of_each_draw(_marginals(self._components).cdf, y), 0))

    def _centre_and_spread(self) -> tuple[Tensor, Tensor]:
        if self._has_variance:
            return self._moments()
        if not self.has_cdf:
            raise ValueError(
                "Conformal intervals need a `likelihood` whose distribution has a variance or a "
                f"cdf, and {self._components.name} has neither."
            )
        spread = self.quantile(0.75) - self.quantile(0.25)
        return self.quantile(0.5), ops.maximum(spread, float(self._is_whole) + _SMALLEST_SPREAD)


class _Counts(_Any):
    """Takes its probabilities in double precision, which large counts need."""

    _is_whole = _has_variance = True

    def _inspect(self) -> None:
        self._components = self._likelihood._distribution(ops.cast(folded(self._draws), "float64"))

    def _of_each_draw(self, method: Callable[[Tensor], Tensor], y: Tensor) -> Tensor:
        return super()._of_each_draw(method, ops.cast(y, "float64"))

    def within(self, thresholds: np.ndarray) -> tuple[Tensor, Tensor]:
        lower, upper = super().within(thresholds)
        return ops.relu(lower), upper


def _if_implemented(function: Callable[[], Tensor]) -> Tensor | None:
    try:
        return function()
    except NotImplementedError:
        return None


def _marginals(distribution: tfd.Distribution) -> tfd.Distribution:
    """Returns each target's own distribution, where it is known, and else `distribution`."""
    if isinstance(distribution, tfd.Independent):
        return _marginals(distribution.distribution)
    if isinstance(distribution, tfd.MultivariateNormalLinearOperator):
        return tfd.Normal(distribution.mean(), distribution.stddev())
    return distribution
