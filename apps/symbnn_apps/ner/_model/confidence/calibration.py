"""From the posterior's log odds to the probability that an entity's span and type are both right.

That probability is sigmoid(slope · log odds + the type's intercept), averaged over the posterior.
"""

import dataclasses

import numpy as np

from symbnn_apps.ner._model.confidence.log_odds import Evidence, evidence_of
from symbnn_apps.ner._model.network.decoding import Spans
from symbnn_apps.ner._model.network.heads import Heads, Passes

# Precisions of the priors, which a small dev set hardly moves.
_TOWARDS_UNIT_SLOPE = 2.0
_TOWARDS_NO_SHIFT = 0.5
_TOWARDS_OTHER_TYPES = 8.0

_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
_WEIGHTS /= _WEIGHTS.sum()


@dataclasses.dataclass(frozen=True)
class Calibrator:
    """A slope and an intercept, for each type or one for all. The default changes nothing."""

    slope: float | np.ndarray = 1.0
    intercepts: np.ndarray = dataclasses.field(default_factory=lambda: np.zeros(1))

    def moments(self, heads: Heads, passes: Passes, spans: Spans) -> tuple[np.ndarray, np.ndarray]:
        """Returns the posterior mean and variance of each entity's probability."""
        return posterior_moments(self.at_nodes(evidence_of(heads, passes, spans)))

    def confidence(self, evidence: Evidence) -> np.ndarray:
        """Returns the mean alone."""
        return posterior_mean(self.at_nodes(evidence))

    def at_nodes(self, evidence: Evidence) -> np.ndarray:
        """Returns the probabilities at the `nodes` of the entities' log odds."""
        slope, intercept = (
            (evidence.is_type * own).sum(axis=1)[:, None, None]
            for own in (self.slope, self.intercepts)
        )
        return (1 + np.tanh((slope * nodes(*evidence[:2]) + intercept) / 2)) / 2

    def keeping(self, earlier: "Calibrator", is_kept: np.ndarray) -> "Calibrator":
        """Leaves some types as they were. An older format's regression cannot be kept in part."""
        if type(earlier) is not Calibrator or not is_kept.any():
            return self
        pairs = (earlier.slope, self.slope), (earlier.intercepts, self.intercepts)
        return Calibrator(*(np.where(is_kept, *pair) for pair in pairs))


def nodes(mean: np.ndarray, stddev: np.ndarray) -> np.ndarray:
    """Returns the (entities, heads, nodes) points of Gauss-Hermite quadrature."""
    return mean[..., None] + stddev[..., None] * _NODES


def posterior_mean(values: np.ndarray) -> np.ndarray:
    """Integrates values at the `nodes` over the mixture of the heads' Gaussians."""
    return (values * _WEIGHTS).sum(axis=(1, 2)) / values.shape[1]


def posterior_moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns their mean and variance."""
    mean = posterior_mean(values)
    return mean, posterior_mean((values - mean[:, None, None]) ** 2)


def fit_calibration(
    evidence: Evidence, right: np.ndarray, weights: np.ndarray | float = 1.0
) -> Calibrator:
    """Returns the calibrator that best predicts `right`. A rare type follows the others."""
    from scipy.optimize import minimize  # Slow to import, and tagging does not need it.

    types, log_odds = evidence.is_type.shape[1], nodes(*evidence[:2])
    no_change = np.eye(2 + types)[0]  # The slope, a shared intercept, and what each type adds.
    precision = np.array([_TOWARDS_UNIT_SLOPE, _TOWARDS_NO_SHIFT, *[_TOWARDS_OTHER_TYPES] * types])

    def calibrator(coefficients: np.ndarray) -> Calibrator:
        return Calibrator(float(coefficients[0]), coefficients[1] + coefficients[2:])

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        values, away = calibrator(coefficients).at_nodes(evidence), coefficients - no_change
        mean = np.clip(posterior_mean(values), 1e-12, 1 - 1e-12)
        loss = precision @ away**2 / 2 - np.sum(weights * np.log(np.where(right, mean, 1 - mean)))
        error, steepness = weights * (mean - right) / (mean * (1 - mean)), values * (1 - values)
        shifts = (error * posterior_mean(steepness)) @ evidence.is_type
        gradient = [error @ posterior_mean(steepness * log_odds), shifts.sum(), *shifts]
        return loss, gradient + precision * away

    bounds = [(0.05, None), *[(None, None)] * (1 + types)]
    return calibrator(minimize(loss_and_gradient, no_change, jac=True, bounds=bounds).x)
