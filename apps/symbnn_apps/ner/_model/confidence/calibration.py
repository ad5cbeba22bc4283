"""From draws of the network to the probability that an entity's span and type are both right.

In each draw, the product of the probabilities of an entity's tags is turned into log odds. A
logistic regression, fitted on the dev set, scales these and shifts them by a few clues. What
it learns holds only for text like the dev set, so a second one may cap it on other text.
"""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from symbnn_apps.ner._model.confidence.clues import CLUES, Bounds, clues_of
from symbnn_apps.ner._model.confidence.likeness import KnownText
from symbnn_apps.ner._model.confidence.log_odds import LogOdds
from symbnn_apps.ner._model.network.decoding import Spans
from symbnn_apps.ner._model.network.heads import Passes

_SHRINKAGE = 2.0  # Precision of the coefficients' prior, which a small dev set hardly moves.


class Caution(NamedTuple):
    """The coefficients that cap the confidence in passages unlike the `known` text."""

    coefficients: np.ndarray
    known: KnownText


@dataclasses.dataclass(frozen=True)
class Calibrator:
    """The coefficients of the log odds and of each clue. The default changes nothing."""

    coefficients: np.ndarray = dataclasses.field(default_factory=lambda: np.eye(1 + len(CLUES))[0])
    caution: Caution | None = None

    def clues(self, passes: Passes, spans: Spans, log_odds: LogOdds) -> np.ndarray:
        """Returns, for each entity, the clues that the coefficients weigh."""
        return clues_of(passes, spans, log_odds)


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
    coefficients = calibration.coefficients
    shift = (evidence.clues * coefficients[1:]).sum(axis=1, keepdims=True)
    return 1 / (1 + np.exp(-(coefficients[0] * evidence.log_odds + shift)))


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
