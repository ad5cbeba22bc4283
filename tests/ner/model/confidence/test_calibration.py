import numpy as np

from symbnn_apps.ner._model.confidence.calibration import (
    Calibrator,
    Evidence,
    calibrated_draws,
    fit_calibration,
)
from symbnn_apps.ner._model.confidence.clues import CLUES
from symbnn_apps.ner._model.saving import named


def test_the_calibrator_recovers_known_coefficients():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(1, 3, (20_000, 1)) + rng.normal(size=(20_000, 4))
    clues = np.column_stack([np.ones(20_000), rng.integers(2, size=(20_000, 2))])
    evidence, truth = Evidence(log_odds, clues), np.array([0.6, -0.5, -0.7, 1.0])
    right = rng.random(20_000) < calibrated_draws(evidence, Calibrator(truth)).mean(axis=1)
    np.testing.assert_allclose(fit_calibration(evidence, right).coefficients, truth, atol=0.08)


def test_a_wider_posterior_never_raises_the_confidence():
    spread = np.arange(2_000) % 2
    evidence = Evidence(np.zeros((2_000, 1)), np.column_stack([np.ones(2_000), spread, 0 * spread]))
    assert named(fit_calibration(evidence, spread == 1).coefficients, CLUES)["spread"] == 0
