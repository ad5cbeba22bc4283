"""From draws of the network to the probability that an entity's span and type are both right.

In each draw, the product of the probabilities of an entity's tags is turned into log odds. A
logistic regression, fitted on the dev set, scales these and shifts them by a few clues. What
it learns holds only for text like the dev set, so a second one may cap it on other text.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._model.confidence.clues import CAUTIOUS_CLUES, CLUES, Bounds
from symbnn_apps.ner._model.confidence.likeness import KnownText

_SHRINKAGE = 2.0  # Precision of the coefficients' prior, which a small dev set hardly moves.
_NAMES = ("log_odds", *CLUES)
_CAUTIOUS_NAMES = ("log_odds", *CAUTIOUS_CLUES)


class Caution(NamedTuple):
    """The coefficients that cap the confidence in passages unlike the `known` text."""

    coefficients: np.ndarray
    known: KnownText

    def named(self) -> dict[str, float]:
        """Returns the coefficients as a model's file holds them."""
        return dict(zip(_CAUTIOUS_NAMES, self.coefficients.tolist(), strict=True))

    @classmethod
    def from_named(cls, named: dict[str, float], known: KnownText) -> "Caution":
        """Undoes `named`."""
        return cls(np.array([named[name] for name in _CAUTIOUS_NAMES], float), known)


class Calibrator(NamedTuple):
    """The coefficients of the log odds and of each clue. The default changes nothing.

    A file of format 1 has other clues, which need its `memory` of the training corpus.
    """

    coefficients: np.ndarray = np.eye(len(_NAMES))[0]
    memory: np.ndarray | None = None
    caution: Caution | None = None

    def named(self) -> dict[str, float]:
        """Returns the coefficients as a model's file holds them."""
        return dict(zip(_NAMES, self.coefficients.tolist(), strict=True))

    @classmethod
    def from_named(cls, named: dict[str, float]) -> "Calibrator":
        """Undoes `named`."""
        return cls(np.array([named[name] for name in _NAMES], float))


class Evidence(NamedTuple):
    """For each entity, its log odds in every draw (entities, samples) and its clues."""

    log_odds: np.ndarray
    clues: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable["Evidence"]) -> "Evidence":
        """Returns the entities of all parts. There must be at least one."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, chosen: np.ndarray) -> "Evidence":
        """Returns the chosen entities."""
        return Evidence(self.log_odds[chosen], self.clues[chosen])


def calibrated_draws(evidence: Evidence, calibration: Calibrator) -> np.ndarray:
    """Returns each entity's probability in each draw, before any caution."""
    log_odds, coefficients = evidence.log_odds, calibration.coefficients
    if coefficients.size:
        shift = (evidence.clues * coefficients[1:]).sum(axis=1, keepdims=True)
        log_odds = coefficients[0] * log_odds + shift
    return 1 / (1 + np.exp(-log_odds))


def fit_calibration(
    evidence: Evidence, right: np.ndarray, weights: np.ndarray | float = 1.0, clues: Bounds = CLUES
) -> Calibrator:
    """Returns the coefficients under which the mean over draws best predicts `right`."""
    from scipy.optimize import minimize  # Slow to import, and tagging does not need it.

    identity = np.eye(1 + evidence.clues.shape[1])[0]

    def loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        draws = calibrated_draws(evidence, Calibrator(coefficients))
        mean = np.clip(draws.mean(axis=1), 1e-12, 1 - 1e-12)
        slopes = (weights * (mean - right) / (mean * (1 - mean)))[:, None] * draws * (1 - draws)
        gradient = np.append(np.sum(slopes * evidence.log_odds), slopes.sum(1) @ evidence.clues)
        away = coefficients - identity
        loss = _SHRINKAGE * away @ away / 2 - np.sum(
            weights * np.log(np.where(right, mean, 1 - mean))
        )
        return loss, gradient / draws.shape[1] + _SHRINKAGE * away

    bounds = [(0.05, None), *clues.values()]
    return Calibrator(minimize(loss_and_gradient, identity, jac=True, bounds=bounds).x)
