import gc
import weakref

import keras
import numpy as np
import pytest
import tensorflow as tf
import tensorflow_probability as tfp
from scipy import special, stats

from tfp_symbnn import (
    BayesianDense,
    Ensemble,
    GaussianNLL,
    Likelihood,
    MonteCarlo,
    PosteriorMean,
    calibrate,
    mlp,
    predict,
)
from tfp_symbnn._prediction.summaries import Calibration, summarise


def reference_draws(model, x, count=4000):
    """Draws by TFP's own sampling, one call at a time: (count, rows, ...)."""
    x = tf.constant(x)
    run = tf.function(lambda: tf.map_fn(lambda _: model(x), tf.zeros(count)), autograph=False)
    return run().numpy()


def test_a_linear_model_matches_its_closed_form(scramble, normal):
    layer = BayesianDense(2, num_data=10)
    layer.build((None, 3))
    x, y, q = normal(5, 3), normal(5, 2), scramble(layer).posterior()
    mean = x @ q.kernel_mean + q.bias_mean
    epistemic = x**2 @ q.kernel_stddev**2 + q.bias_stddev**2
    exact = stats.norm(mean, np.sqrt(epistemic + np.square([0.5, 1])))

    p = predict(layer, x, y, likelihood=GaussianNLL([0.5, 1]), num_samples=20_001, level=0.8)
    np.testing.assert_allclose(p.mean, mean, atol=0.03)
    np.testing.assert_allclose(p.epistemic, epistemic, rtol=0.04)
    np.testing.assert_allclose(p.aleatoric, np.tile([0.25, 1], (5, 1)))
    np.testing.assert_allclose(p.stddev, exact.std(), rtol=0.02)
    np.testing.assert_allclose([p.lower, p.upper], exact.interval(0.8), atol=0.04)
    np.testing.assert_allclose(p.log_likelihood, exact.logpdf(y), atol=0.1)


@pytest.mark.parametrize("level", [0.1, 0.95, 0.999])
def test_intervals_are_quantiles_of_awkward_mixtures(level, rng):
    scales = 10 ** rng.uniform(-2, 2, (1, 300, 1))
    means = scales * rng.standard_t(1.5, (20, 300, 1)) + rng.choice([0, 30], (20, 300, 1))
    draws = np.concatenate([means, rng.normal(-1, 2, means.shape)], -1).astype("float32")
    summary = summarise(GaussianNLL("predicted"), Calibration(), tf.constant(draws), None, level)
    mixture = stats.norm(draws[..., :1], np.logaddexp(0, draws[..., 1:]) + 1e-6)
    tail = (1 - level) / 2
    np.testing.assert_allclose(mixture.cdf(summary["lower"]).mean(0), tail, rtol=0.02)
    np.testing.assert_allclose(mixture.sf(summary["upper"]).mean(0), tail, rtol=0.02)


def test_classification_matches_real_weight_draws(network, normal):
    x, y = normal(6, 3), np.array([0, 1, 2, 3, 0, 1])
    draws = special.softmax(reference_draws(network, x), axis=-1)
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    p = predict(network, x, y, likelihood=loss, num_samples=4000)
    np.testing.assert_allclose(p.mean, draws.mean(0), atol=0.015)
    np.testing.assert_allclose(p.aleatoric, (draws * (1 - draws)).mean(0), atol=0.006)
    np.testing.assert_allclose(p.epistemic, draws.var(0), rtol=0.2)
    np.testing.assert_allclose(p.aleatoric + p.epistemic, p.mean * (1 - p.mean), atol=1e-5)
    np.testing.assert_allclose(p.log_likelihood, np.log(p.mean[range(6), y]), atol=1e-5)
    assert p.lower is None


@pytest.mark.parametrize("loss", ["BinaryCrossentropy", "CategoricalCrossentropy"])
def test_entropies_match_the_returned_draws(loss, network, normal):
    likelihood = getattr(keras.losses, loss)(from_logits=True)
    p = predict(network, normal(6, 3), likelihood=likelihood, num_samples=3, return_draws=True)
    assert p.draws.shape == (6, 3, 4)
    logits = np.stack([p.draws, 0 * p.draws], -1) if loss == "BinaryCrossentropy" else p.draws
    draws = special.softmax(logits, axis=-1)
    mean = draws.mean(1, keepdims=True)
    np.testing.assert_allclose(p.entropy, stats.entropy(mean[:, 0], axis=-1), rtol=1e-5)
    divergence = stats.entropy(draws, np.broadcast_to(mean, draws.shape), axis=-1).mean(1)
    np.testing.assert_allclose(p.mutual_information, divergence, atol=1e-5)


def test_two_likelihoods_with_one_config_do_not_share_a_graph(network, normal):
    class Scaled(Likelihood):
        def __init__(self, factor):
            super().__init__("scaled")
            self.factor = factor

        def distribution(self, outputs):
            return tfp.distributions.Laplace(self.factor * outputs, 1.0)

    x = normal(2, 3)
    once, twice = (predict(network, x, likelihood=Scaled(f), num_samples=1).mean for f in (1, 2))
    np.testing.assert_allclose(twice, 2 * once)


def test_binary_classification(normal):
    layer, y = BayesianDense(1, "sigmoid", num_data=1, initial_stddev=1.0), np.array([0, 1])
    p = predict(layer, normal(2, 3), y, likelihood="binary_crossentropy", num_samples=8)
    np.testing.assert_allclose(
        p.log_likelihood[:, 0], stats.bernoulli.logpmf(y, p.mean[:, 0]), atol=1e-5
    )


@pytest.mark.parametrize("shape", ["shared", "pooled", "wide"])
def test_fast_paths_match_real_weight_draws(shape, scramble, normal):
    if shape == "shared":  # Both calls must see the same weights.
        layer, inputs = BayesianDense(2, num_data=1), keras.Input([3])
        model = keras.Model(inputs, layer(inputs) + layer(-inputs))
    elif shape == "pooled":  # The steps of a row are correlated.
        pool = keras.layers.GlobalAveragePooling1D()
        model = keras.Sequential([keras.Input([4, 3]), BayesianDense(2, num_data=1), pool])
    else:
        model = keras.Sequential(
            [
                keras.Input([3]),
                BayesianDense(260, "relu", num_data=1),
                BayesianDense(260, num_data=1),
            ]
        )
    x = normal(3, *scramble(model).input_shape[1:])
    if shape == "shared":
        expected = np.tile(4 * layer.posterior().bias_stddev ** 2, (3, 1))
    else:
        expected = reference_draws(model, x, 1500).var(0)
    p = predict(model, x, likelihood=GaussianNLL(1.0), num_samples=1500)
    np.testing.assert_allclose(p.epistemic, expected, rtol=0.3)
    assert np.mean(p.epistemic / expected) == pytest.approx(1, abs=0.08)


def test_result_depends_on_the_seed_and_not_on_the_batches(network, normal):
    model, x = MonteCarlo(network, 2), normal(23, 3)
    model.compile("adam", GaussianNLL("predicted"))
    whole = predict(model, x, num_samples=12, seed=5)
    np.testing.assert_array_equal(whole.mean, predict(model, x, num_samples=12, seed=5).mean)
    for same in (
        predict(model, x, num_samples=12, seed=5, batch_size=4),
        predict(model, tf.data.Dataset.from_tensor_slices(x).batch(10), num_samples=12, seed=5),
    ):
        np.testing.assert_allclose([same.mean, same.upper], [whole.mean, whole.upper], atol=1e-4)
    assert (predict(model, x, num_samples=12, seed=6).mean != whole.mean).all()


@pytest.mark.parametrize("kind", ["mean-field", "ensemble", "conformal"])
def test_each_returned_draw_is_one_function_across_batches(kind, normal):
    """For f = w · x, these rows correlate 1, −1 and 0 with the first, and the last is a sum."""
    x = np.float32([[1, 0], [2, 0], [-1, 0], [0, 1], [1, 1]])
    options = {"use_bias": False, "kernel_initializer": "zeros", "initial_stddev": 1.0}
    model, other = (BayesianDense(1, num_data=1, **options) for _ in range(2))
    options = {"likelihood": GaussianNLL(1.0), "num_samples": 400}
    if kind == "ensemble":
        model = Ensemble([model, other])
    elif kind == "conformal":
        model = calibrate(model, normal(30, 2), normal(30), method="conformal", **options)
    p = predict(model, x, batch_size=2, return_draws=True, **options)
    draws = p.draws[..., 0]
    np.testing.assert_allclose(np.corrcoef(draws)[0, 1:4], [1, -1, 0], atol=0.15)
    np.testing.assert_allclose(draws[4], draws[0] + draws[3], atol=1e-5)
    if kind == "conformal":
        np.testing.assert_allclose(p.upper, predict(model, x).upper, atol=1e-5)
    else:
        np.testing.assert_allclose(p.epistemic[:, 0], draws.var(1), rtol=1e-4)


def test_prediction_follows_the_weights(network, normal, scramble):
    x, options = normal(2, 3), {"likelihood": GaussianNLL(1.0), "num_samples": 2}
    before = predict(network, x, **options).mean
    assert (predict(scramble(network), x, **options).mean != before).all()


def test_posterior_mean_mode_has_no_epistemic_part(network, normal):
    model = MonteCarlo(network, 2)
    model.compile("adam", GaussianNLL(0.5))
    x, mean = normal(4, 3), PosteriorMean(model)
    p = predict(mean, x, num_samples=3)
    np.testing.assert_array_equal(MonteCarlo(mean, 2)(x)[:, 1], mean(x))
    np.testing.assert_allclose(p.mean, mean(x), atol=1e-6)
    np.testing.assert_allclose(p.upper - p.mean, 0.5 * stats.norm.ppf(0.975), rtol=1e-4)
    assert not p.epistemic.any()


def test_batches_shrink_as_draws_grow(normal, monkeypatch):
    sizes, convert = [], keras.ops.convert_to_tensor
    x = normal(3000, 3)

    def spy(value, *args, **kwargs):
        if isinstance(value, np.ndarray) and value.base is x:
            sizes.append(len(value))
        return convert(value, *args, **kwargs)

    monkeypatch.setattr(keras.ops, "convert_to_tensor", spy)
    layer = BayesianDense(10, "softmax", num_data=1)
    p = predict(layer, x, likelihood="categorical_crossentropy", num_samples=1000)
    assert p.mean.shape == (3000, 10)
    assert 1 < max(sizes) * 1000 * 10 <= 2**22


def test_cached_graphs_do_not_keep_a_model_alive(normal):
    model = mlp([3, 2], num_data=1, activation=None)
    predict(model, normal(2, 3), likelihood=GaussianNLL(1.0), num_samples=1)
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_randomness_before_the_first_bayesian_layer_counts():
    class AlwaysDropout(keras.layers.Dropout):
        def call(self, inputs):
            return super().call(inputs, training=True)

    head = BayesianDense(1, num_data=1, kernel_initializer="ones", initial_stddev=1e-6)
    model = keras.Sequential([keras.Input([4]), AlwaysDropout(0.5), head])
    p = predict(model, [[0.0] * 4, [1.0] * 4], likelihood=GaussianNLL(1.0), num_samples=2000)
    np.testing.assert_allclose(p.epistemic[:, 0], [0, 4], rtol=0.1, atol=1e-6)


def test_log_likelihood_of_extreme_logits_and_of_labels_that_are_no_class():
    def log_likelihood(units, loss, y):
        layer = BayesianDense(units, num_data=1, kernel_initializer="ones", initial_stddev=1e-9)
        options = {"likelihood": loss(from_logits=True), "num_samples": 2}
        return predict(layer, [[200.0], [-200.0]], y, **options).log_likelihood.ravel()

    np.testing.assert_allclose(log_likelihood(1, keras.losses.BinaryCrossentropy, [0, 1]), -200)
    sparse = log_likelihood(2, keras.losses.SparseCategoricalCrossentropy, [1, -1])
    np.testing.assert_allclose(sparse, [np.log(0.5), np.nan], rtol=1e-4)


def test_likely_mistakes_are_reported(normal):
    options = {"likelihood": GaussianNLL(1.0), "num_samples": 1}
    with pytest.warns(UserWarning, match="no Bayesian layer"):
        predict(keras.layers.Dense(1), normal(2, 3), **options)
    ragged = tf.data.Dataset.range(1, 3).map(lambda length: tf.ones([1, length, 3]))
    with pytest.raises(ValueError, match="Pad them to one length"):
        predict(BayesianDense(1, num_data=1), ragged, **options)


@pytest.mark.parametrize("activation", [None, "softmax"])
def test_a_mix_up_of_logits_and_probabilities_warns(activation, linear):
    loss = keras.losses.CategoricalCrossentropy(from_logits=activation is not None)
    with pytest.warns(UserWarning, match=f"from_logits={activation is None}") as caught:
        predict(linear([[2, -2]], 0.1, activation), [[1.0]], likelihood=loss, num_samples=1)
    assert caught[0].filename == __file__


def test_targets_may_change_their_shape_between_calls():
    model, x, y = BayesianDense(1, num_data=1), np.ones((3, 2)), np.arange(3.0)
    options = {"likelihood": GaussianNLL(1.0), "num_samples": 1}
    flat, column = (predict(model, x, own, **options).log_likelihood for own in (y, y[:, None]))
    np.testing.assert_array_equal(flat, column)
    with pytest.raises(ValueError, match=r"Each row of targets has shape \(2,\)"):
        predict(model, x, x, **options)


@pytest.mark.parametrize("structure", [dict, lambda heads: list(heads.values())])
def test_a_misspelled_output_is_refused(structure):
    inputs = keras.Input([1])
    heads = {name: BayesianDense(1, num_data=1, name=name)(inputs) for name in ("price", "size")}
    likelihood = {"price": GaussianNLL(1.0), "Size": GaussianNLL(9.0)}
    with pytest.raises(ValueError, match=r"keyed by .*\['price', 'size'\]"):
        predict(keras.Model(inputs, structure(heads)), [[1.0]], likelihood=likelihood)


def test_a_binary_label_outside_0_to_1_is_no_class():
    model = BayesianDense(1, "sigmoid", num_data=1)
    labels = [-1, 0, 0.5, 1, 2]
    found = predict(model, np.ones((5, 1)), labels, likelihood="binary_crossentropy", num_samples=1)
    assert np.isnan(found.log_likelihood).ravel().tolist() == [True, False, False, False, True]
