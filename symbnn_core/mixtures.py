"""Predictive mixtures, computed alike on NumPy arrays and on tensors.

A mixture's components lie along axis 0, and every other position is a mixture of its own.
"""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
from scipy import special

Cdf = Callable[..., Any]
"""Takes a value for each mixture, and the parameters, to the probability below that value."""


def invert_cdf(
    cdf: Cdf, parameters: Sequence[np.ndarray], probability: float, low: Any, high: Any
) -> np.ndarray:
    """Returns each mixture's quantile, which must lie between `low` and `high`."""
    from scipy.optimize import elementwise  # Slow to import.

    flat = [array.reshape(len(array), -1) for array in np.broadcast_arrays(*parameters)]

    def excess(values: np.ndarray, unsolved: np.ndarray) -> np.ndarray:
        below = cdf(values, *(a if len(unsolved) == low.size else a[:, unsolved] for a in flat))
        # On this scale a nearly Gaussian mixture is nearly a line, and a few steps solve it.
        return special.ndtri(np.clip(below, 1e-30, 1 - 1e-7)) - special.ndtri(probability)

    bracket, every = (low.ravel(), high.ravel()), np.arange(low.size)
    found = elementwise.find_root(excess, bracket, args=(every,), tolerances={"fatol": 1e-6})
    return found.x.reshape(low.shape)


class Arithmetic(NamedTuple):
    """An array library: `numpy` or `keras.ops`, and the functions that they spell differently."""

    ops: Any
    normal_cdf: Callable[[Any], Any]
    logsumexp: Callable[..., Any]
    invert_cdf: Callable[..., Any]


NUMPY = Arithmetic(np, special.ndtr, special.logsumexp, invert_cdf)


def gaussian_log_density(y: Any, mean: Any, stddev: Any, ops: Any = np) -> Any:
    """Returns log N(y; mean, stddev²), entry by entry."""
    return -ops.square((y - mean) / stddev) / 2 - ops.log(stddev) - math.log(2 * math.pi) / 2


class GaussianMixture(NamedTuple):
    """Gaussian components, whose `weights` sum to 1. The three arrays broadcast together."""

    means: Any
    stddevs: Any
    weights: Any
    arithmetic: Arithmetic = NUMPY

    def log_density(self, y: Any) -> Any:
        """Returns each mixture's log density at `y`."""
        ops = self.arithmetic.ops
        terms = gaussian_log_density(y, self.means, self.stddevs, ops) + ops.log(self.weights)
        return self.arithmetic.logsumexp(terms, axis=0)

    def cdf(self, y: Any) -> Any:
        """Returns each mixture's probability below `y`."""
        return self._cdf(y, *self[:3])

    def _cdf(self, y: Any, means: Any, stddevs: Any, weights: Any) -> Any:
        return self.arithmetic.ops.sum(
            weights * self.arithmetic.normal_cdf((y - means) / stddevs), 0
        )

    def quantile(self, probability: float) -> Any:
        """Returns the value that each mixture lies below with that probability."""
        if probability > 0.5:  # Small probabilities keep more digits than those near 1.
            return -self._replace(means=-self.means).quantile(1 - probability)
        ops, z = self.arithmetic.ops, NormalDist().inv_cdf(probability)
        # A mixture's quantile lies among those of its components.
        low = ops.min(self.means + (z - 0.1) * self.stddevs, axis=0)
        high = ops.max(self.means + (z + 0.1) * self.stddevs, axis=0)
        return self.arithmetic.invert_cdf(self._cdf, self[:3], probability, low, high)
