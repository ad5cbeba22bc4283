import numpy as np
import pytest
from scipy.special import expit

from symbnn_apps.ner._model.confidence.calibration import (
    Calibrator,
    fit_calibration,
    posterior_moments,
)
from symbnn_apps.ner._model.confidence.log_odds import Evidence


def entities(rng, labels, types=3):
    """Two heads' Gaussians, and whole draws from their mixture."""
    mean = rng.normal(1, 3, (len(labels), 1)) + rng.normal(size=(len(labels), 2))
    evidence = Evidence(mean, rng.uniform(0, 2, mean.shape), np.eye(types, dtype=bool)[labels])
    return evidence, lambda count: np.hstack(
        [rng.normal(mean, evidence.stddev) for _ in range(count // 2)]
    )


def test_the_integral_is_the_mean_and_variance_of_many_draws():
    labels = np.arange(12) % 3
    evidence, draw = entities(np.random.default_rng(0), labels)
    calibrator = Calibrator(0.7, np.array([-1, 0, 0.5]))
    drawn = expit(0.7 * draw(40_000) + calibrator.intercepts[labels, None])
    mean, variance = posterior_moments(calibrator.at_nodes(evidence))
    np.testing.assert_allclose(mean, drawn.mean(axis=1), atol=0.004)
    np.testing.assert_allclose(variance, drawn.var(axis=1), rtol=0.08)


def test_the_calibrator_recovers_known_coefficients():
    rng = np.random.default_rng(0)
    labels, intercepts = rng.integers(3, size=30_000), np.array([-0.5, -0.7, 1.0])
    evidence, draw = entities(rng, labels)
    right = rng.random(len(labels)) < expit(0.6 * draw(20) + intercepts[labels, None]).mean(axis=1)
    fitted = fit_calibration(evidence, right)
    np.testing.assert_allclose([fitted.slope, *fitted.intercepts], [0.6, *intercepts], atol=0.08)


def test_a_rare_or_unseen_type_follows_the_others():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [3_000, 2])
    evidence, draw = entities(rng, labels)
    right = (rng.random(len(labels)) < expit(draw(20) - 2).mean(axis=1)) | (labels == 1)
    common, *others = fit_calibration(evidence, right).intercepts
    assert common == pytest.approx(-2, abs=0.2)
    assert others == pytest.approx([common] * 2, abs=0.5)


def test_a_wider_posterior_draws_the_confidence_towards_a_half():
    stddev = np.arange(6.0)[:, None]
    for mean in (-3, 3):
        evidence = Evidence(np.full_like(stddev, mean), stddev, np.ones_like(stddev, bool))
        assert (np.diff(np.abs(Calibrator().confidence(evidence) - 0.5)) < 0).all()
