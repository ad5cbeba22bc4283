import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from scipy import integrate, optimize, stats

from tfp_symbnn import BayesianDense, EmpiricalBayes, Prior, ScaleMixture, report, symmetry_masks

tfd = tfp.distributions
MASK = symmetry_masks([5, 4])[0]
ALPHA, BETA = 2.0, 0.3


@keras.saving.register_keras_serializable("tests")
@dataclasses.dataclass
class Logistic(Prior):
    scale: float

    def log_prob(self, weights):
        return tfd.Logistic(0.0, self.scale).log_prob(weights)


DENSITIES = [
    (Logistic(0.4), stats.logistic(0, 0.4).pdf),
    (
        ScaleMixture(0.3, 1.5, 0.2),
        lambda w: 0.3 * stats.norm.pdf(w, 0, 1.5) + 0.7 * stats.norm.pdf(w, 0, 0.2),
    ),
]


@pytest.fixture
def layer_with(scramble):
    def build(prior, **options):
        options = {"num_data": 1, "fixed_mask": MASK, "fixed_value": 7.0} | options
        layer = BayesianDense(4, prior=prior, **options)
        layer.build((None, 5))
        return scramble(layer)

    return build


def groups(layer, per):
    """The means and σ of each group of free weights. The biases come last."""
    q = layer.posterior()
    columns = [np.arange(4) == j for j in range(4)] if per == "unit" else [True]
    parts = [(q.kernel_mean[~MASK & c], q.kernel_stddev[~MASK & c]) for c in columns]
    return [*parts, (q.bias_mean, q.bias_stddev)]


def tfp_kl(mean, stddev, variance):
    prior = tfd.Normal(tf.zeros_like(mean), tf.sqrt(tf.cast(variance, mean.dtype)))
    return tf.reduce_sum(tfd.Normal(mean, stddev).kl_divergence(prior))


def best_variance(mean, stddev):
    def objective(log_s):
        kl = tfp_kl(tf.cast(mean, "float64"), tf.cast(stddev, "float64"), np.exp(log_s))
        return float(kl) - stats.invgamma.logpdf(np.exp(log_s), ALPHA, scale=BETA)

    return np.exp(optimize.minimize_scalar(objective, bounds=(-8, 8), method="bounded").x)


def test_gaussian_kl_equals_tfps_over_the_free_entries(layer_with):
    layer = layer_with(0.7, num_data=20, kl_weight=0.5)
    expected = sum(tfp_kl(*group, 0.7**2) for group in groups(layer, "kernel"))
    assert float(sum(layer.losses)) == pytest.approx(0.5 * float(expected) / 20, rel=1e-5)


@pytest.mark.parametrize("per", ["kernel", "unit"])
def test_empirical_bayes_is_the_numerical_optimum(layer_with, per):
    layer = layer_with(EmpiricalBayes(ALPHA, BETA, per))
    variances = [best_variance(*group) for group in groups(layer, per)]
    assert report(layer)[0].prior_variance == pytest.approx(np.mean(variances[:-1]), rel=1e-4)

    with tf.GradientTape(persistent=True) as tape:
        ours = sum(layer.losses)
        expected = sum(tfp_kl(*g, s) for g, s in zip(groups(layer, per), variances, strict=True))
    assert float(ours) == pytest.approx(float(expected), rel=1e-4)
    for weight in layer.trainable_weights:
        gradient = tf.convert_to_tensor(tape.gradient(expected, weight))
        np.testing.assert_allclose(tape.gradient(ours, weight), gradient, atol=1e-3)


@pytest.mark.parametrize("prior", [1.0, EmpiricalBayes(), EmpiricalBayes(per="unit")])
def test_fixed_entries_are_absent_from_the_kl_and_the_prior_variance(layer_with, prior):
    layer = layer_with(prior)
    before = float(sum(layer.losses)), report(layer)[0].prior_variance
    for weight in layer.weights:
        if weight.name in ("kernel_mean", "kernel_log_stddev", "fixed_values"):
            weight.assign(np.where(MASK, 3.0, weight.numpy()))
    assert (float(sum(layer.losses)), report(layer)[0].prior_variance) == before


@pytest.mark.parametrize(("prior", "density"), DENSITIES)
def test_sampled_kl_matches_quadrature(layer_with, prior, density):
    layer = layer_with(prior, seed=0)
    mean, stddev = map(np.concatenate, zip(*groups(layer, "kernel"), strict=True))
    nodes, weights = np.polynomial.hermite_e.hermegauss(80)
    w = mean + stddev * nodes[:, None]
    log_prior = np.log(density(w))
    expected = (weights @ (stats.norm.logpdf(w, mean, stddev) - log_prior)).sum() / weights.sum()

    estimate = tf.function(lambda: sum(layer.losses))
    estimates = [float(estimate()) for _ in range(1500)]
    assert np.std(estimates) > 0
    assert np.mean(estimates) == pytest.approx(expected, abs=4 * stats.sem(estimates))


@pytest.mark.parametrize(("prior", "density"), [*DENSITIES, (0.7, stats.norm(0, 0.7).pdf)])
def test_log_density_sums_the_free_entries(layer_with, normal, prior, density):
    weights = normal(5, 4)
    found = layer_with(prior)._prior._log_density(tf.constant(weights), tf.cast(~MASK, "float32"))
    assert float(found) == pytest.approx(np.log(density(weights[~MASK])).sum(), rel=1e-5)


@pytest.mark.parametrize("per", ["kernel", "unit"])
def test_empirical_bayes_density_integrates_the_variance_out(rng, per):
    def integrated(group):
        def joint(s):
            return stats.norm.pdf(group, 0, s**0.5).prod() * stats.invgamma.pdf(s, ALPHA, 0, BETA)

        return np.log(integrate.quad(joint, 0, 50, epsabs=0, epsrel=1e-6, points=[1])[0])

    prior, gaps = EmpiricalBayes(ALPHA, BETA, per), []
    columns = [np.arange(4) == j for j in range(4)] if per == "unit" else [True]
    for weights in rng.normal(0, 0.6, size=(2, 5, 4)):
        found = prior._log_density(tf.constant(weights), tf.cast(~MASK, "float64"))
        gaps.append(float(found) - sum(integrated(weights[~MASK & c]) for c in columns))
    assert gaps[0] == pytest.approx(gaps[1], abs=1e-3)
    assert float(prior.log_prob(tf.constant(0.8))) == pytest.approx(integrated(0.8), abs=1e-4)


def test_a_users_prior_trains_and_saves(normal, tmp_path):
    layer = BayesianDense(1, num_data=1, prior=Logistic(0.05), kernel_initializer="ones")
    model = keras.Sequential([keras.Input([3]), layer])
    model.compile(keras.optimizers.Adam(0.05), lambda y, outputs: 0 * outputs)
    model.fit(normal(100, 3), normal(100, 1), batch_size=1, verbose=0)
    assert np.abs(layer.posterior().kernel_mean).max() < 0.2

    keras.Sequential([keras.Input([3]), layer]).save(tmp_path / "model.keras")
    reloaded = keras.saving.load_model(tmp_path / "model.keras")
    assert reloaded.layers[0].get_config()["prior"]["config"] == {"scale": 0.05}
    assert np.isnan(report(reloaded)[0].prior_variance)


def test_a_summed_log_prob_is_refused(layer_with):
    class Summed(Prior):
        def log_prob(self, weights):
            return -tf.reduce_sum(tf.abs(weights))

    with pytest.raises(ValueError, match=r"Summed\.log_prob.* one value for each weight"):
        sum(layer_with(Summed()).losses)
