"""Solving the linear model, with the variances that its evidence supports."""

import numpy as np
from scipy import linalg, optimize

from tfp_symbnn._layers.priors import EmpiricalBayes
from tfp_symbnn._posteriors.laplace.cover import Cover
from tfp_symbnn._posteriors.laplace.curvature import Equations

_DRAWS = 256
_MOST_ITERATIONS = 100
_TOLERANCE = 2e-3  # Of a variance's logarithm.
_VARIANCES = (1e-12, 1e12)
_SPLINE_VARIANCES = np.logspace(-6, 2, 49)
_PLAUSIBLE = 2.0  # A fall of the log evidence that marks the end of a 95% likelihood interval.
_SHIFTS = np.r_[0, np.logspace(-8, 0, 33)]
_MOST_STRETCH = 1e4


class LinearModel:
    """A Gaussian over the columns of some equations: the weights', and then the splines'.

    Its methods set one thing each, in the order in which they stand.

    Attributes:
        variances: The factor on the prior variance of each column of weights, or of all.
        spline_variance: That of the splines.
        noise: That of the noise's variance.
    """

    def __init__(self, equations: Equations, fits_noise: bool) -> None:
        self._equations, self._fits_noise = equations, fits_noise
        self.variances, self.spline_variance, self.noise = np.ones(1), 0.0, 1.0
        self._values, self._vectors = _spectrum(equations.weights @ equations.weights.T)
        self._coefficients = np.zeros(len(self._values))
        self._stretch = 1.0
        self._terms = equations.numbers / equations.size  # In each sum, whose noises add up.

    def fit_prior(self, cover: Cover, prior: float | EmpiricalBayes | None) -> None:
        """Sets the variances at the evidence's fixed point, s = Σw² / γ (MacKay, 1992).

        By default w is the linear model's own best fit, as a network that had no weight decay keeps
        much of its random start. `EmpiricalBayes` takes the trained weights, and its hyperprior
        makes that s = (Σw² + 2β) / (γ + 2α + 2) for each group.
        """
        matrix, groups = self._equations.weights, cover.groups
        targets = self._vectors.T @ (self._equations.fitted + self._equations.errors)
        missing = not self._equations.errors.any()  # Unknown errors count at their expected size.
        for _ in range(_MOST_ITERATIONS):
            old, noise = self.variances, self.noise
            self._update_noise(1.0)
            if prior is None and groups is not None:
                gains = 1 / (self._values + self.noise * self._terms)
                squares = targets**2 + missing * self.noise * self._terms
                ratio = self._values @ (squares * gains**2) / (self._values @ gains + 1e-300)
                self.variances = np.clip(old * ratio, *_VARIANCES)
                self._values = self._values * self.variances / old
            elif isinstance(prior, EmpiricalBayes) and groups is not None:
                gains = 1 / (self._values + self.noise)
                shares = np.bincount(groups, np.square(matrix.T @ self._vectors) @ gains * old)
                squares = np.bincount(groups, cover.values**2) + 2 * prior.beta
                self.variances = (squares / (shares + 2 * prior.alpha + 2))[groups]
                self._values, self._vectors = _spectrum(matrix * self.variances @ matrix.T)
            changes = np.log(np.r_[self.variances / old, self.noise / noise])
            if np.abs(changes).max() < _TOLERANCE:
                break

    def fit_splines(self) -> None:
        """Gives them the largest variance that the evidence does not rule out.

        The likeliest is often 0, since the network has been trained to explain these very rows.
        """
        equations, stddevs = self._equations, np.sqrt(self._values + self.noise * self._terms)
        splines = self._vectors.T @ equations.splines
        targets = self._vectors.T @ (equations.fitted + equations.errors) / stddevs
        kernel = splines @ splines.T
        values, vectors = _spectrum(kernel / np.outer(stddevs, stddevs))
        gains = np.outer(_SPLINE_VARIANCES, values)
        evidence = np.sum((targets @ vectors) ** 2 * gains / (1 + gains) - np.log1p(gains), 1) / 2
        self.spline_variance = _SPLINE_VARIANCES[evidence >= evidence.max() - _PLAUSIBLE].max()
        self._values, turn = _spectrum(np.diag(self._values) + self.spline_variance * kernel)
        self._vectors = self._vectors @ turn

    def fit_mean(self) -> None:
        """Fits the trained network's errors, under the likeliest share of the prior's variance.

        That share is 0 for a network that has converged, whose errors are noise.
        """
        errors = self._vectors.T @ self._equations.errors
        if not errors.any():
            return
        variances = self.noise + np.outer(shifts := _SHIFTS / self._terms, self._values)
        losses = np.log(variances / self.noise).sum(axis=1)
        losses += self._equations.size * np.log(np.sum(errors**2 / variances, axis=1))
        shift, variances = shifts[losses.argmin()], variances[losses.argmin()]
        self._coefficients = shift * errors / variances
        left = np.sum((errors * self.noise / variances) ** 2) / np.sum(errors**2)
        left /= self._sketch_share(shift) ** 2  # A fit to sums does worse on the rows themselves.
        for _ in range(_MOST_ITERATIONS):
            self._update_noise(left)

    def undo_sketch(self, at_any_price: bool) -> float:
        """Removes the variance that comes from adding equations together.

        Times `_sketch_share`, the covariance is on average the exact one under a prior narrower by
        that share. So the prior is stretched first. No stretch is enough if the rows determine
        more weights than there are sums.

        Args:
            at_any_price: Whether then to take the widest prior that the sums can resolve.

        Returns:
            That prior's variance as a share of this one's, or 1. It multiplies the covariance.
        """
        stretch, reached = _MOST_STRETCH, _MOST_STRETCH * self._sketch_share(_MOST_STRETCH)
        if reached > 1:
            stretch = optimize.brentq(lambda own: own * self._sketch_share(own) - 1, 1, stretch)
        if reached > 1 or at_any_price:
            self._stretch = stretch
        return min(reached, 1.0)

    def mean_and_factor(self, rng: np.random.Generator | None) -> tuple[np.ndarray, np.ndarray]:
        """Returns a `Gaussian`'s arrays: with draws from `rng`, or without one in full."""
        equations, precision = self._equations, self._stretch / self.noise
        parts = (
            equations.weights * self.variances**0.5,
            equations.splines * self.spline_variance**0.5,
        )
        matrix, roots = np.hstack(parts), np.sqrt(1 + precision * self._values)
        # With Φ = U √values Vᵀ, a draw is z − z V (1 − 1 / roots) Vᵀ. This form stays finite at 0.
        sums = (self._vectors * np.sqrt(precision / (roots * (1 + roots))))[:, roots > 1 + 1e-6]
        mean = self._vectors @ self._coefficients @ matrix
        if rng is None:
            return mean, sums.T @ matrix
        draws = rng.normal(size=(_DRAWS, matrix.shape[1]))
        draws -= draws @ matrix.T @ sums @ sums.T @ matrix
        return mean, draws / _DRAWS**0.5

    def _determined(self, stretch: float = 1.0) -> float:
        """Returns γ, how many weights the equations determine, under a stretched prior."""
        return float(np.sum(stretch * self._values / (stretch * self._values + self.noise)))

    def _sketch_share(self, stretch: float) -> float:
        """Returns (1 − γ / M) / (1 − γ / R), for M sums of R equations."""
        count, numbers = self._equations.size, self._equations.numbers
        determined = self._determined(stretch)
        return 1.0 if count >= numbers else (1 - determined / count) / (1 - determined / numbers)

    def _update_noise(self, left: float) -> None:
        """Goes half way to the squared errors over their degrees of freedom (MacKay, 1992).

        The trained network's errors have a mean square of 1, of which the share `left` remains.
        """
        if self._fits_noise:
            free = max(1 - self._determined() / self._equations.numbers, 1e-12)
            self.noise = float(np.clip(np.sqrt(self.noise * left / free), *_VARIANCES))


def _spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = linalg.eigh(matrix, driver="evd")
    return np.maximum(values, 0), vectors
