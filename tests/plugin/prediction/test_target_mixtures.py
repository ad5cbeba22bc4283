import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from scipy import special, stats

import tfp_symbnn as sb
from tfp_symbnn._prediction import quantiles, summaries
from tfp_symbnn._prediction.summaries import Calibration, mixture_of

tfd = tfp.distributions


def softplus(x):
    return np.logaddexp(0, x) + 1e-6


def negative_binomial(outputs):
    dispersion = softplus(outputs[..., 2:])
    return stats.nbinom(1 / dispersion, 1 / (1 + dispersion * np.exp(outputs[..., :2])))


def summarise(loss, draws, y=None, level=0.9, **options):
    y = None if y is None else tf.constant(y)
    draws = tf.constant(draws, tf.float32)
    summary = summaries.summarise(loss, Calibration(), draws, y, level, **options)
    return sb.Prediction(**{name: value.numpy() for name, value in summary.items()})


def check(loss, draws, components, level=0.9, **options):
    """Compares everything with SciPy's `components`, which have the draws on axis 0."""
    y, tail = components.rvs(random_state=0)[0], (1 - level) / 2
    p = summarise(loss, draws, y, level, **options)
    np.testing.assert_allclose(p.mean, components.mean().mean(0), rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(p.aleatoric, components.var().mean(0), rtol=1e-4)
    np.testing.assert_allclose(p.epistemic, components.mean().var(0), rtol=1e-3)
    if hasattr(components, "pmf"):
        log_densities = components.logpmf(y)
        for end, probability in ((p.lower, tail), (p.upper, 1 - tail)):
            assert not (end % 1).any()
            assert (components.cdf(end - 1).mean(0) < probability).all()
            assert (components.cdf(end).mean(0) >= probability).all()
    else:
        log_densities = components.logpdf(y)
        np.testing.assert_allclose(components.cdf(p.lower).mean(0), tail, rtol=2e-3)
        np.testing.assert_allclose(components.sf(p.upper).mean(0), tail, rtol=2e-3)
    expected = special.logsumexp(log_densities, axis=0) - np.log(len(draws))
    np.testing.assert_allclose(p.log_likelihood, expected, rtol=1e-4, atol=1e-4)
    mixture = mixture_of(loss, tf.constant(draws, tf.float32))
    covers = mixture.covers(mixture.targets(y), level)
    np.testing.assert_array_equal(covers, (p.lower <= y) & (y <= p.upper))


@pytest.mark.parametrize("level", [0.5, 0.999])
@pytest.mark.parametrize(
    ("loss", "reference"),
    [
        (sb.GaussianNLL("predicted"), lambda o: stats.norm(o[..., :2], softplus(o[..., 2:]))),
        (sb.StudentTNLL("predicted", 3), lambda o: stats.t(3, o[..., :2], softplus(o[..., 2:]))),
        (sb.StudentTNLL(0.3, 1.5), lambda o: stats.t(1.5, o, 0.3)),
        (sb.LogNormalNLL(0.01), lambda o: stats.lognorm(0.01, scale=np.exp(o))),
        (sb.LogNormalNLL(2.0), lambda o: stats.lognorm(2.0, scale=np.exp(o))),
        (sb.PoissonNLL(), lambda o: stats.poisson(np.exp(o))),
        (sb.NegativeBinomialNLL("predicted"), negative_binomial),
    ],
)
def test_summaries_match_scipy(loss, reference, level, normal):
    draws = normal(5, 7, 3, 4) + 2 * normal(7, 3, 4)
    check(loss, draws, reference(np.float64(draws)), level, arithmetic=quantiles.PORTABLE)


def test_tiny_and_huge_counts(normal):
    draws = 0.01 * normal(4, 4, 1) + np.float32([[-20], [0], [6], [12]])
    check(sb.PoissonNLL(), draws, stats.poisson(np.exp(np.float64(draws))))


def test_keras_poisson_predicts(linear):
    model = sb.MonteCarlo(linear([[1.0]], 0.2, "exponential"), 2)
    model.compile("adam", "poisson")
    p = sb.predict(model, [[0.5], [3.0]], [1, 30], num_samples=5, return_draws=True)
    components = stats.poisson(p.draws)
    np.testing.assert_allclose(p.mean, p.draws.mean(1), rtol=1e-5)
    cdf = components.cdf(np.arange(500)).mean(1)
    np.testing.assert_array_equal(p.upper[:, 0], (cdf < 0.975).sum(1))
    expected = np.log(components.pmf([[[1]], [[30]]]).mean(1))
    np.testing.assert_allclose(p.log_likelihood, expected, rtol=1e-4)


def test_users_own_distributions(own, normal):
    draws = normal(5, 7, 2)
    check(own(lambda o: tfd.Gamma(2.0, tf.exp(-o))), draws, stats.gamma(2, scale=np.exp(draws)))
    check(own(lambda o: tfd.Binomial(20.0, o)), draws, stats.binom(20, special.expit(draws)))
    # This one has no axis of targets, and takes the rows to be the only other axis.
    scalar = own(lambda o: tfd.Laplace(o[:, 0], tf.exp(o[:, 1])))
    check(scalar, draws, stats.laplace(draws[..., :1], np.exp(draws[..., 1:])))


def test_an_event_has_one_density_and_an_interval_for_each_target(own, normal):
    draws, y, root = normal(5, 7, 2), normal(7, 2), np.float32([[1, 0], [0.6, 0.8]])
    p = summarise(own(lambda o: tfd.MultivariateNormalTriL(o, root)), draws, y)
    densities = stats.multivariate_normal(cov=root @ root.T).pdf(y - draws)
    np.testing.assert_allclose(p.log_likelihood, np.log(densities.mean(0)), rtol=1e-4)
    np.testing.assert_allclose(stats.norm.cdf(p.lower, draws).mean(0), 0.05, rtol=1e-3)


def test_what_a_distribution_lacks_is_left_out(own, normal):
    draws = normal(5, 7, 2)
    p = summarise(own(lambda o: tfd.Cauchy(o, 30.0)), draws)
    assert np.isnan(p.mean).all()
    np.testing.assert_allclose(stats.cauchy.sf(p.upper, draws, 30).mean(0), 0.05, rtol=1e-3)
    p = summarise(own(lambda o: tfp.bijectors.Softplus()(tfd.Normal(o, 1.0))), draws)
    assert np.isnan(p.stddev).all()
    np.testing.assert_allclose(stats.norm.cdf(np.log(np.expm1(p.lower)), draws).mean(0), 0.05, 1e-3)
    with pytest.warns(UserWarning, match="no cdf .*conformal"):
        p = summarise(own(lambda o: tfd.Dirichlet(tf.exp(o))), draws)
    assert p.lower is None
    np.testing.assert_allclose(p.mean, special.softmax(draws, -1).mean(0), rtol=1e-5)


@pytest.mark.parametrize("loss", [sb.PoissonNLL(), sb.StudentTNLL(1.0), sb.GaussianNLL(1.0)])
def test_a_row_of_nan_stays_nan_and_alone(loss):
    p = summarise(loss, [[[np.nan], [1.0]]], arithmetic=quantiles.PORTABLE)
    np.testing.assert_array_equal(np.isnan([p.lower, p.upper])[..., 0], [[True, False]] * 2)
