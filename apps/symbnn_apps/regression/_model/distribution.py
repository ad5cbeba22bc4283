"""A target's predictive distribution for a block of rows, and the summary that is reported."""

from typing import NamedTuple

import numpy as np
from scipy import special

from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_apps.regression._model.noise import Noise, softplus
from symbnn_core.mixtures import GaussianMixture
from symbnn_core.uncertainty import Split

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(12)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()
_SUMMED_COUNTS = 12
_LEAST_PROBABILITY = 1e-300


class Summary(NamedTuple):
    """Predictions, each of shape (rows, targets). NaN marks what was not asked for.

    Attributes:
        mean: The predictive mean.
        aleatoric: The standard deviation due to noise.
        epistemic: The standard deviation due to uncertain weights and distance from the data.
        lower: The lower end of the central interval.
        upper: Its upper end.
        log_likelihood: The log density of the true value, or for a count its log probability.
        rank: The probability of a value below the true one. Where the true value has a probability
            of its own, this is the point of its stretch that is nearest to a half.
    """

    mean: np.ndarray
    aleatoric: np.ndarray
    epistemic: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    log_likelihood: np.ndarray
    rank: np.ndarray

    @property
    def std(self) -> np.ndarray:
        return np.hypot(self.aleatoric, self.epistemic)


class TargetDistribution:
    """One target's distribution in each of some rows. Values in and out are in original units.

    Args:
        noise: Components of shape (parts, draws, rows), on the likelihood's scale.
        widening: Shape (draws, rows): the sd of a further doubt about each draw's location.
        shares: Each draw's weight, of shape (draws, rows) or (draws, 1).
        likelihood: The scale.
        is_mean_widened: Whether the widening counts in the mean. A doubt that is even on a
            logarithmic scale raises the mean, and far enough out would turn any fall into a rise.
    """

    def __init__(
        self,
        noise: Noise,
        widening: np.ndarray,
        shares: np.ndarray,
        likelihood: TargetLikelihood,
        is_mean_widened: bool = True,
    ) -> None:
        self._noise, self._widening, self._likelihood = noise, widening, likelihood
        self._shares, self._is_mean_widened = shares, is_mean_widened
        self._weights, self._stddevs = np.exp(noise.log_weights), np.hypot(noise.stddevs, widening)
        parts = noise.means, self._stddevs, self._weights * shares
        self._mixture = GaussianMixture(*(part.reshape(-1, widening.shape[1]) for part in parts))

    def quantile(self, probability: float) -> np.ndarray:
        """Returns for each row the least value whose `cdf` reaches that probability."""
        return self._likelihood.values(self._mixture.quantile(probability))

    def cdf(self, y: np.ndarray) -> np.ndarray:
        """Returns each row's probability of a value up to and including `y`."""
        name = self._likelihood.name
        below = self._below(np.floor(y) + 1 if name == "count" else y)
        return below if name == "real" else np.where(y < 0, 0, below)

    def _below(self, y: np.ndarray) -> np.ndarray:
        return self._mixture.cdf(self._likelihood.scaled(y))

    def rank(self, y: np.ndarray) -> np.ndarray:
        """Returns `Summary.rank`."""
        name, through = self._likelihood.name, self.cdf(y)
        if name == "real":
            return through
        before = self._below(np.ceil(y)) if name == "count" else np.where(y > 0, through, 0)
        return np.minimum(np.maximum(before, 0.5), through)

    def log_density(self, y: np.ndarray) -> np.ndarray:
        """Returns each row's log density at `y`, or for a count its log probability.

        A value that the likelihood rules out scores about −690, which keeps a mean finite.
        """
        likelihood, mixture = self._likelihood, self._mixture
        if likelihood.name == "count":
            low, high = (likelihood.scaled(np.round(y) + edge) for edge in (0, 1))
            mirrored = mixture._replace(means=-mixture.means)  # Keeps the upper tail's digits.
            from_below, from_above = mixture.cdf(high), mirrored.cdf(-low)
            mass = np.where(
                from_below < from_above,
                from_below - mixture.cdf(low),
                from_above - mirrored.cdf(-high),
            )
            return np.log(np.maximum(mass, _LEAST_PROBABILITY))
        z = likelihood.scaled(y)
        with np.errstate(divide="ignore"):
            density = mixture.log_density(np.where(np.isinf(z), 0, z)) + likelihood.log_slope(y)
        return np.where(np.isinf(z), np.log(_LEAST_PROBABILITY), density)

    def moments(self) -> Split:
        """Returns the mean and the two variances. What the widening adds is epistemic."""
        plain = self._moments(self._noise.stddevs)
        wide = self._moments(self._stddevs) if self._widening.any() else plain
        aleatoric = np.minimum(plain.aleatoric, wide.aleatoric)
        mean = wide.mean if self._is_mean_widened else plain.mean
        return Split(mean, aleatoric, wide.epistemic + (wide.aleatoric - aleatoric))

    def _moments(self, stddevs: np.ndarray) -> Split:
        means, variances = _of_each(self._likelihood, self._noise.means, stddevs)
        of_draws = np.sum(self._weights * means, axis=0)
        within = np.sum(self._weights * (variances + (means - of_draws) ** 2), axis=0)
        mean = np.sum(self._shares * of_draws, axis=0)
        parts = within, (of_draws - mean) ** 2
        origin, unit = _origin_and_unit(self._likelihood)
        aleatoric, epistemic = (unit**2 * np.sum(self._shares * part, axis=0) for part in parts)
        return Split(origin + unit * mean, aleatoric, epistemic)

    def summary(self, y: np.ndarray | None, level: float | None) -> Summary:
        """Summarises each row.

        Args:
            y: The true values, if they are known.
            level: The probability that the interval holds, or None to save its cost.
        """
        mean, aleatoric, epistemic = self.moments()
        lower = upper = log_likelihood = rank = np.full_like(mean, np.nan)
        if level is not None:
            lower, upper = self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)
        if y is not None:
            log_likelihood, rank = self.log_density(y), self.rank(y)
        spreads = np.sqrt(aleatoric), np.sqrt(epistemic)
        return Summary(mean, *spreads, lower, upper, log_likelihood, rank)


def noisy_values(
    noise: Noise, likelihood: TargetLikelihood, rng: np.random.Generator
) -> np.ndarray:
    """Returns one value of the target from each mixture of a core and a tail."""
    in_core = rng.random(noise.means.shape[1:]) < np.exp(noise.log_weights[0])
    means, stddevs = (np.where(in_core, *part) for part in noise[:2])
    return likelihood.values(rng.normal(means, stddevs))


def expected_values(noise: Noise, likelihood: TargetLikelihood) -> np.ndarray:
    """Returns the target's mean under each such mixture."""
    means, _ = _of_each(likelihood, noise.means, noise.stddevs)
    origin, unit = _origin_and_unit(likelihood)
    return origin + unit * np.sum(np.exp(noise.log_weights) * means, axis=0)


def _of_each(
    likelihood: TargetLikelihood, means: np.ndarray, stddevs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the mean and variance under each Gaussian, by quadrature if need be.

    They are in the units of `_origin_and_unit`.
    """
    if likelihood.name == "real":
        return means, stddevs**2
    is_count, unit = likelihood.name == "count", _origin_and_unit(likelihood)[1]
    centres, spreads = likelihood.centre + likelihood.spread * means, likelihood.spread * stddevs
    # Rounding hardly matters above the counts that are summed below.
    least = (likelihood.shift + is_count * (_SUMMED_COUNTS + 0.5)) / unit

    def excess(warped: np.ndarray) -> np.ndarray:
        return np.clip(softplus(warped), least, np.inf)

    middle = excess(centres)
    first, second = np.zeros_like(means), np.zeros_like(means)
    if not likelihood.most or likelihood.most > _SUMMED_COUNTS:
        for node, weight in zip(_NODES.tolist(), _NODE_WEIGHTS.tolist(), strict=True):
            change = excess(centres + node * spreads) - middle
            first += (weighted := weight * change)
            second += weighted * change
        first, second = first + (middle - least), second - first**2
    if is_count:  # A count is the sum of its excess and of a 1 for each count that it reaches.
        low, squares, sharpness = np.zeros_like(means), np.zeros_like(means), 1 / stddevs
        for count in range(1, min(_SUMMED_COUNTS, likelihood.most or _SUMMED_COUNTS) + 1):
            edge = float(likelihood.scaled(np.array(count)))
            reached = special.ndtr((means - edge) * sharpness)
            low += reached
            squares += (2 * count - 1) * reached
        second += (squares - low**2) / unit**2 + 2 * first * (_SUMMED_COUNTS - low) / unit
        first += low / unit
    return first, np.maximum(second, 0)


def _origin_and_unit(likelihood: TargetLikelihood) -> tuple[float, float]:
    is_real = likelihood.name == "real"
    return (likelihood.centre, likelihood.spread) if is_real else (0.0, likelihood.knee)
