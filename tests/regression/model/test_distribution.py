import numpy as np
import pytest
from scipy import integrate, stats

from symbnn_apps.regression._loss import count_nll, density_nll, loss_targets
from symbnn_apps.regression._model.distribution import (
    TargetDistribution,
    expected_values,
    noisy_values,
)
from symbnn_apps.regression._model.likelihoods import TargetLikelihood
from symbnn_apps.regression._model.noise import Noise, noise_mixture

LIKELIHOODS = {
    "real": TargetLikelihood("real", 3.0, 2.0, 0.01),
    "positive": TargetLikelihood("positive", -0.5, 1.0, 0.01, knee=5.0),
    "with zeros": TargetLikelihood("positive", -1.0, 1.0, 0.01, knee=5.0, shift=1.0),
    "low counts": TargetLikelihood("count", -1.5, 1.0, 0.01, knee=8.0),
    "high counts": TargetLikelihood("count", 1.0, 1.0, 0.01, knee=300.0),
    "0 or 1": TargetLikelihood("count", 0.0, 1.0, 0.01, knee=1.5, most=1),
}
each_likelihood = pytest.mark.parametrize("likelihood", LIKELIHOODS.values(), ids=LIKELIHOODS)


def mixture(likelihood, draws=7, rows=3, widening=0.3):
    """Returns random outputs and their distribution."""
    outputs = np.random.default_rng(0).normal(size=(draws, rows, 5))
    noise = Noise(*(part[..., 0] for part in noise_mixture(outputs, likelihood.least_noise)))
    return outputs, TargetDistribution(
        noise, np.full((draws, rows), widening), np.full((draws, 1), 1 / draws), likelihood
    )


def sample(outputs, likelihood, count, seed, widening=0.3):
    """Returns (count, rows) values from the draws of `mixture`, one step after another."""
    rng = np.random.default_rng(seed)
    outputs = outputs[
        rng.integers(len(outputs), size=(count, outputs.shape[1])), np.arange(outputs.shape[1])
    ]
    outputs[..., 0] += widening * rng.normal(size=outputs.shape[:2])
    noise = Noise(*(part[..., 0] for part in noise_mixture(outputs, likelihood.least_noise)))
    return noisy_values(noise, likelihood, rng)


def gaussian(mean, stddev, likelihood, widening=0.0):
    noise = Noise(*np.reshape([mean, stddev, 0.0], (3, 1, 1, 1)))
    return TargetDistribution(noise, np.full((1, 1), widening), np.ones((1, 1)), likelihood)


def test_one_gaussian_has_its_closed_form():
    found = gaussian(3.0, 1.2, TargetLikelihood("real", 1.0, 10.0, 0.0), widening=1.6)
    truth = stats.norm(31, 20)
    expected = [31, 12, 16, *truth.interval(0.9), truth.logpdf(41), truth.cdf(41)]
    assert np.ravel(found.summary(np.array([41.0]), 0.9)) == pytest.approx(expected, rel=1e-5)


def test_far_below_the_knee_a_positive_target_is_log_normal():
    found = gaussian(0.0, 0.7, TargetLikelihood("positive", -np.log(1e8), 1.0, 0.0, knee=1e8))
    truth = stats.lognorm(0.7)
    expected = [truth.mean(), truth.std(), 0, *truth.interval(0.9), truth.logpdf(2), truth.cdf(2)]
    assert np.ravel(found.summary(np.array([2.0]), 0.9)) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("name", ["real", "positive"])
def test_the_density_integrates_to_the_cdf(name):
    _, found = mixture(LIKELIHOODS[name], rows=1)
    grid = np.linspace(0.5, 9, 400)[:, None]
    density = [np.exp(found.log_density(y)).item() for y in grid]
    mass = found.cdf(grid[-1]) - found.cdf(grid[0])
    assert integrate.simpson(density, x=grid[:, 0]) == pytest.approx(mass.item(), rel=1e-4)


def test_the_probabilities_of_counts_add_up_to_the_cdf():
    _, found = mixture(LIKELIHOODS["low counts"])
    counts = np.arange(-1.0, 30)[:, None] * np.ones(3)
    masses = np.exp([found.log_density(count) for count in counts])
    np.testing.assert_allclose(masses.cumsum(axis=0), [found.cdf(c) for c in counts], atol=1e-9)


@each_likelihood
def test_summaries_agree_with_samples(likelihood):
    outputs, found = mixture(likelihood)
    samples, summary = sample(outputs, likelihood, 100_000, 0), found.summary(None, 0.8)
    np.testing.assert_allclose(summary.mean, samples.mean(axis=0), rtol=0.02)
    np.testing.assert_allclose(summary.std, samples.std(axis=0), rtol=0.03)
    for end, probability in ((summary.lower, 0.1), (summary.upper, 0.9)):
        assert np.all((samples < end).mean(axis=0) < probability + 0.005)
        assert np.all((samples <= end).mean(axis=0) > probability - 0.005)
    assert likelihood.name == "real" or samples.min() >= 0
    assert likelihood.name != "count" or not np.any(samples % 1)


@each_likelihood
def test_the_rank_tells_whether_the_interval_holds_the_value(likelihood):
    outputs, found = mixture(likelihood, rows=500)
    y = sample(outputs, likelihood, 1, 1)[0]
    summary = found.summary(y, 0.6)
    inside = (summary.lower <= y) & (y <= summary.upper)
    assert np.array_equal(np.abs(summary.rank - 0.5) <= 0.3, inside)


@each_likelihood
def test_the_loss_is_what_predictions_report(likelihood):
    outputs, found = mixture(likelihood, draws=1, rows=200, widening=0.0)
    y = sample(outputs, likelihood, 1, 1, widening=0.0)[0]
    is_count = likelihood.name == "count"
    reported = found.log_density(y) - (0 if is_count else likelihood.log_slope(y))
    for loss in [count_nll] if is_count else [count_nll, density_nll]:
        ours = loss(loss_targets([likelihood], y[:, None]), outputs[0].astype(np.float32))
        np.testing.assert_allclose(ours, -reported, atol=2e-3)


@pytest.mark.parametrize("name", ["positive", "low counts"])
def test_an_impossible_value_scores_badly_and_is_not_covered(name):
    summary = mixture(LIKELIHOODS[name])[1].summary(np.full(3, -2.0), None)
    assert np.all((summary.log_likelihood > -700) & (summary.log_likelihood < -600))
    assert not summary.rank.any()


@each_likelihood
def test_a_function_s_value_is_the_mean_of_its_noisy_ones(likelihood):
    outputs, _ = mixture(likelihood, draws=1)
    noise = Noise(*(part[..., 0] for part in noise_mixture(outputs, likelihood.least_noise)))
    noisy = sample(outputs, likelihood, 100_000, 0, widening=0.0)
    np.testing.assert_allclose(
        expected_values(noise, likelihood)[0], noisy.mean(axis=0), rtol=0.01, atol=0.005
    )
